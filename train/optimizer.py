"""The optimiser: Muon for weight matrices, and Adam for the rest."""

from typing import Any

import torch
from detectron2.config import CfgNode
from torch import nn

_MOMENTUM = 0.9
_SECOND_MOMENTUM = 0.98
_ADAM_RMS = 0.3
"""The usual size of an Adam step. Muon's are scaled to it, so that both take one learning rate."""
_PREDICTORS = ("cls_score", "bbox_pred", "objectness_logits", "anchor_deltas")


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring all singular values near 1, by Newton-Schulz steps on the smaller Gram matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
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
        self.pace = 1.0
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
        for group in self.param_groups:
            (weight,) = group["params"]
            if (gradient := weight.grad) is None:
                continue
            state, rate = self.state[weight], group["lr"] * self.pace
            steps = state["steps"].add_(1).item()
            momentum = state["momentum"].lerp_(gradient, 1 - _MOMENTUM)
            if group["decay"]:
                weight.mul_(1 - rate * group["decay"])
            if group["muon"]:
                update = gradient.lerp(momentum, _MOMENTUM)
                if group["relative"]:
                    update *= state["magnitude"]
                update = orthogonalised(update.flatten(1))
                rate *= _ADAM_RMS * max(update.shape) ** 0.5
                update = update.reshape(weight.shape)
            else:
                variance = state["variance"].lerp_(gradient.square(), 1 - _SECOND_MOMENTUM)
                update = momentum / variance.sqrt().add_(1e-9)
                rate *= (1 - _SECOND_MOMENTUM**steps) ** 0.5 / (1 - _MOMENTUM**steps)
            if group["relative"]:
                weight.addcmul_(update, state["magnitude"], value=-rate)
            else:
                weight.add_(update, alpha=-rate)

    def tensors(self) -> dict[str, torch.Tensor]:
        """The live state, by name, for a checkpoint to read or fill."""
        return {
            f"{group['name']}/{key}": value
            for group in self.param_groups
            for key, value in self.state[group["params"][0]].items()
        }
