"""Anchors that are listed one by one."""

from collections.abc import Sequence

import torch
from detectron2.modeling import ANCHOR_GENERATOR_REGISTRY
from detectron2.modeling.anchor_generator import DefaultAnchorGenerator


@ANCHOR_GENERATOR_REGISTRY.register()
class PairedAnchorGenerator(DefaultAnchorGenerator):
    """Gives each size its own ratio, where Detectron2's gives every size every ratio."""

    def generate_cell_anchors(
        self, sizes: Sequence[float], aspect_ratios: Sequence[float]
    ) -> torch.Tensor:
        one = super().generate_cell_anchors
        return torch.cat([one([s], [r]) for s, r in zip(sizes, aspect_ratios, strict=True)])
