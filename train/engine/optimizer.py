"""The optimiser: Muon for weight matrices, and Adam for the rest."""

from typing import Any

import torch
from detectron2.config import CfgNode
from torch import nn

from train.engine.muon import Orthogonaliser

Group = dict[str, Any]
"""One weight, with its name, learning rate, decay and kind of update."""
_MOMENTUM = 0.9
_SECOND_MOMENTUM = 0.98
_ADAM_RMS = 0.3
"""The usual size of an Adam step. Muon's are scaled to it, so that both take one learning rate."""
_PREDICTORS = ("cls_score", "class_logits", "bbox_pred", "objectness_logits", "anchor_deltas")


class _Workspace:
    """One flat buffer for the updates of some weights, so that one operation covers them all.

    Each update has its weight's strides: otherwise `_foreach` would launch a kernel a tensor.

    Args:
        groups: The weights' groups, with Muon's first.
        magnitudes: For each, what its rows' updates are multiplied by, or None.
    """

    def __init__(self, groups: list[Group], magnitudes: list[torch.Tensor | None]) -> None:
        self.weights = [group["params"][0] for group in groups]
        self.muon_count = sum(group["muon"] for group in groups)
        size = sum(weight.numel() for weight in self.weights)
        self.flat = self.weights[0].new_zeros(size + 1)
        self.updates = self._views(self.flat)
        self.magnitudes = torch.ones_like(self.flat)
        for view, magnitude in zip(self._views(self.magnitudes), magnitudes, strict=True):
            if magnitude is not None:
                view.copy_(magnitude)
        places = self._views(torch.arange(size, dtype=torch.int32))[: self.muon_count]
        matrices = [one.movedim(1, -1).flatten(1) for one in places]
        self.orthogonalise = Orthogonaliser(self.flat, matrices)
        self.muon_scales = [_ADAM_RMS * max(matrix.shape) ** 0.5 for matrix in matrices]

    def _views(self, flat: torch.Tensor) -> list[torch.Tensor]:
        views, start = [], 0
        for weight in self.weights:
            views.append(flat.as_strided(weight.shape, weight.stride(), start))
            start += weight.numel()
        return views


class Optimizer(torch.optim.Optimizer):
    """Updates a model's trainable weights, in a number of operations that doesn't grow with them.

    Each pretrained row of weights moves in proportion to its own magnitude, because folding
    BatchNorm leaves rows whose magnitudes differ a thousandfold.

    Args:
        cfg: Gives the learning rates and the weight decay, and says whether to use Muon.
        model: The model, on its device and with its starting weights.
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
        super().__init__(sorted(groups, key=lambda group: not group["muon"]), {})
        self.lr_multiplier = 1.0
        """The schedule's present multiple of the learning rates."""
        self._layout: object = None
        for group in self.param_groups:
            (weight,) = group["params"]
            state = self.state[weight]
            state["steps"] = torch.zeros(())  # On the CPU, so that reading it is no wait.
            state["momentum"] = torch.zeros_like(weight)
            if not group["muon"]:
                state["variance"] = torch.zeros_like(weight)
            if group["relative"]:
                other_axes = tuple(range(1, weight.ndim))
                rows = weight.detach().square().mean(other_axes, keepdim=True).sqrt()
                state["magnitude"] = rows.clamp(min=0.1 * rows.median())

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Move each weight that has a gradient."""
        groups = [group for group in self.param_groups if group["params"][0].grad is not None]
        if not groups:
            return
        states = [self.state[group["params"][0]] for group in groups]
        space = self._workspace(groups, states)
        muon, adam = slice(space.muon_count), slice(space.muon_count, None)
        momenta = [state["momentum"] for state in states]

        torch._foreach_add_([state["steps"] for state in states], 1)
        torch._foreach_copy_(space.updates, [weight.grad for weight in space.weights])
        torch._foreach_lerp_(momenta, space.updates, 1 - _MOMENTUM)
        scales = []
        if momenta[muon]:
            torch._foreach_lerp_(space.updates[muon], momenta[muon], _MOMENTUM)  # Nesterov's.
            space.flat *= space.magnitudes
            space.orthogonalise()
            scales += space.muon_scales
        if momenta[adam]:
            scales += _adam(space.updates[adam], space.weights[adam], states[adam])
        space.flat *= space.magnitudes

        rates = [group["lr"] * self.lr_multiplier for group in groups]
        torch._foreach_mul_(space.updates, [a * b for a, b in zip(rates, scales, strict=True)])
        if decaying := [number for number, group in enumerate(groups) if group["decay"]]:
            torch._foreach_mul_(
                [space.weights[number] for number in decaying],
                [1 - rates[number] * groups[number]["decay"] for number in decaying],
            )
        torch._foreach_sub_(space.weights, space.updates)

    def _workspace(self, groups: list[Group], states: list[dict[str, Any]]) -> _Workspace:
        """The last step's, unless other weights have gradients or a checkpoint was restored."""
        magnitudes = [state.get("magnitude") for state in states]
        versions = [magnitude._version for magnitude in magnitudes if magnitude is not None]
        layout = [group["name"] for group in groups], versions
        if layout != self._layout:
            self._layout, self._space = layout, _Workspace(groups, magnitudes)
        return self._space

    def tensors(self) -> dict[str, torch.Tensor]:
        """The live state, by name, for a checkpoint to read or fill."""
        return {
            f"{group['name']}/{key}": value
            for group in self.param_groups
            for key, value in self.state[group["params"][0]].items()
        }


def _adam(
    updates: list[torch.Tensor], weights: list[Any], states: list[dict[str, Any]]
) -> list[float]:
    """Write Adam's directions into `updates`, and return each one's correction for bias."""
    variances = [state["variance"] for state in states]
    gradients = [weight.grad for weight in weights]
    torch._foreach_lerp_(variances, torch._foreach_mul(gradients, gradients), 1 - _SECOND_MOMENTUM)
    deviations = torch._foreach_sqrt(variances)
    torch._foreach_add_(deviations, 1e-9)
    torch._foreach_copy_(updates, [state["momentum"] for state in states])
    torch._foreach_div_(updates, deviations)
    counts = torch.stack([state["steps"] for state in states]).tolist()
    return [(1 - _SECOND_MOMENTUM**count) ** 0.5 / (1 - _MOMENTUM**count) for count in counts]
