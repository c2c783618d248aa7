"""The optimiser: Muon for weight matrices, and Adam for the rest."""

from typing import Any

import torch
from detectron2.config import CfgNode
from torch import distributed, nn

_MOMENTUM = 0.9
_SECOND_MOMENTUM = 0.98
_ADAM_RMS = 0.3
"""The usual size of an Adam step. Muon's are scaled to it, so that both take one learning rate."""
_BLOCK = 128
_PREDICTORS = ("cls_score", "class_logits", "bbox_pred", "objectness_logits", "anchor_deltas")


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring all singular values near 1, by Newton-Schulz steps on the smaller Gram matrix.

    Their cost is cubic in its side, so a large matrix is taken in blocks of rows.
    """
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    if len(matrix) >= 2 * _BLOCK:
        return torch.cat([orthogonalised(rows) for rows in matrix.chunk(len(matrix) // _BLOCK)])
    gram = matrix @ matrix.T
    norm = gram.norm() + 1e-30
    gram, mix = gram / norm, None
    for remaining in reversed(range(4)):
        factor = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        factor.diagonal().add_(3.4445)
        mix = factor / norm.sqrt() if mix is None else factor @ mix
        if remaining:
            gram = factor @ gram @ factor
    assert mix is not None
    return mix @ matrix


def _all_orthogonalised(matrices: list[torch.Tensor]) -> list[torch.Tensor]:
    """The processes of a CPU run, which all hold the same matrices, take a share each."""
    if not (matrices and distributed.is_initialized()) or matrices[0].is_cuda:
        return list(map(orthogonalised, matrices))
    world, own = distributed.get_world_size(), distributed.get_rank()
    costs = [matrix.numel() * min(*matrix.shape, _BLOCK) for matrix in matrices]
    loads, ends, places = [0] * world, [0] * world, {}
    for number in sorted(range(len(matrices)), key=costs.__getitem__, reverse=True):
        rank = loads.index(min(loads))
        places[number] = rank, slice(ends[rank], ends[rank] + matrices[number].numel())
        loads[rank] += costs[number]
        ends[rank] += matrices[number].numel()
    shares = [torch.empty(end) for end in ends]
    results = [shares[places[n][0]][places[n][1]].view(m.shape) for n, m in enumerate(matrices)]
    for number, (rank, _) in places.items():
        if rank == own:
            results[number].copy_(orthogonalised(matrices[number]))
    for sending in [distributed.broadcast(s, r, async_op=True) for r, s in enumerate(shares)]:
        sending.wait()
    return results


class Optimizer(torch.optim.Optimizer):
    """Each pretrained row of weights moves in proportion to its own magnitude.

    Folding BatchNorm leaves rows whose magnitudes differ a thousandfold.
    """

    def __init__(self, cfg: CfgNode, model: nn.Module) -> None:
        groups = []
        for name, weight in model.named_parameters():
            if not weight.requires_grad:
                continue
            pretrained = name.startswith("backbone.bottom_up.")
            is_matrix = weight.ndim > 1 and min(weight.shape[:2]) >= 16
            groups.append(
                {
                    "params": [weight],
                    "name": name,
                    "lr": cfg.DECAL.BACKBONE_LR if pretrained else cfg.SOLVER.BASE_LR,
                    "decay": 0 if pretrained or weight.ndim < 2 else cfg.SOLVER.WEIGHT_DECAY,
                    "muon": cfg.DECAL.MUON and is_matrix and name.split(".")[-2] not in _PREDICTORS,
                    "relative": pretrained and weight.ndim > 1,
                }
            )
        super().__init__(groups, {})
        self.lr_multiplier = 1.0
        """The schedule's present multiple of the learning rates."""
        for group in self.param_groups:
            (weight,) = group["params"]
            state = self.state[weight]
            state["steps"] = torch.zeros(())
            state["momentum"] = torch.zeros_like(weight)
            if not group["muon"]:
                state["variance"] = torch.zeros_like(weight)
            if group["relative"]:
                rows = (
                    weight.detach().square().mean(tuple(range(1, weight.ndim)), keepdim=True).sqrt()
                )
                state["magnitude"] = rows.clamp(min=0.1 * rows.median())

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        waiting = []
        for group in self.param_groups:
            (weight,) = group["params"]
            if (gradient := weight.grad) is None:
                continue
            state = self.state[weight]
            steps = state["steps"].add_(1).item()
            momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            if group["muon"]:
                update = gradient.lerp(momentum, _MOMENTUM)
                if group["relative"]:
                    update *= state["magnitude"]
                waiting.append((group, update.movedim(1, -1).flatten(1)))
            else:
                variance = state["variance"].lerp_(gradient.square(), 1 - _SECOND_MOMENTUM)
                unbiased = (1 - _SECOND_MOMENTUM**steps) ** 0.5 / (1 - _MOMENTUM**steps)
                self._move(group, momentum / variance.sqrt().add_(1e-9), unbiased)
        updates = _all_orthogonalised([matrix for _, matrix in waiting])
        for (group, _), update in zip(waiting, updates, strict=True):
            shape = group["params"][0].movedim(1, -1).shape
            self._move(
                group, update.reshape(shape).movedim(-1, 1), _ADAM_RMS * max(update.shape) ** 0.5
            )

    def _move(self, group: dict[str, Any], update: torch.Tensor, scale: float) -> None:
        (weight,), rate = group["params"], group["lr"] * self.lr_multiplier
        if group["decay"]:
            weight.mul_(1 - rate * group["decay"])
        if group["relative"]:
            weight.addcmul_(update, self.state[weight]["magnitude"], value=-rate * scale)
        else:
            weight.add_(update, alpha=-rate * scale)

    def tensors(self) -> dict[str, torch.Tensor]:
        """The live state, by name, for a checkpoint to read or fill."""
        return {
            f"{group['name']}/{key}": value
            for group in self.param_groups
            for key, value in self.state[group["params"][0]].items()
        }
