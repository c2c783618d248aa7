"""The metric loss: Online Instance Matching (Xiao, Li, Wang, Lin and Wang, CVPR 2017).

A table holds a running mean of each recent design's embeddings. A box must be nearer to its own
design's mean than to any other, and a box on the background must be near to none. The means have
no gradient, so a design can join the table at any time, and leave it after a few dozen views.
"""

from typing import Any

import torch
from detectron2.layers import ShapeSpec
from detectron2.modeling.roi_heads import FastRCNNOutputLayers
from detectron2.structures import Instances
from torch import nn
from torch.nn import functional

from decal.imaging.boxes import box_iou

_SCALE = 20.0
"""Cosines are multiplied by this before the softmax."""
_NO_MATCH = 0.4
"""The cosine below which a box matches no design."""
_LEAST_SHARE = 0.2
"""The least weight of a new view in its design's mean."""
_WELL_FRAMED = 0.7
"""The IoU from which a box adds to its design's mean."""


class DesignTable(nn.Module):
    """The mean embeddings of the last `rows` designs, each of `width` numbers."""

    designs: torch.Tensor
    means: torch.Tensor
    views: torch.Tensor
    centre: torch.Tensor

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.register_buffer("designs", torch.full((rows,), -1))
        self.register_buffer("means", torch.zeros(rows, width))
        self.register_buffer("views", torch.zeros(rows))
        self.register_buffer("centre", torch.zeros(width))

    def enrol(self, designs: torch.Tensor) -> torch.Tensor:
        """The row of each design's number. A new design takes the row of an old one."""
        rows = designs % len(self.designs)
        fresh = rows[self.designs[rows] != designs]
        self.means[fresh], self.views[fresh] = 0, 0
        self.designs[rows] = designs
        return rows

    def forward(
        self, features: torch.Tensor, rows: torch.Tensor, iou: torch.Tensor
    ) -> torch.Tensor:
        """The loss of some boxes, which then join the table's means.

        Args:
            features: The box head's output, (boxes, width).
            rows: Each box's row in the table, or the number of rows for the background.
            iou: How well each box frames its object.
        """
        is_mark = rows < len(self.designs)
        embeddings = functional.normalize(features - self.centre)
        cosines = embeddings @ functional.normalize(self.means).T
        logits = _SCALE * functional.pad(cosines, (0, 1), value=_NO_MATCH)
        seen_before = functional.pad(self.views, (0, 1), value=1)[rows] > 0
        losses = functional.cross_entropy(logits, rows, reduction="none") * seen_before
        if is_mark.any():
            self.centre.lerp_(features[is_mark].detach().mean(0), 0.05)
        framed = is_mark & (iou >= _WELL_FRAMED)
        self._remember(embeddings[framed].detach(), rows[framed])
        return losses.mean()

    def _remember(self, embeddings: torch.Tensor, rows: torch.Tensor) -> None:
        shown, groups = rows.unique(return_inverse=True)
        sums = embeddings.new_zeros(len(shown), embeddings.shape[1]).index_add_(
            0, groups, embeddings
        )
        self.views[shown] += 1
        share = (1 / self.views[shown, None]).clamp(min=_LEAST_SHARE)
        self.means[shown] = self.means[shown].lerp(functional.normalize(sums), share)


class OIMOutputLayers(FastRCNNOutputLayers):
    """A predictor of one class, any mark, that adds the metric loss. Its labels are table rows.

    Args:
        like: The predictor that it replaces.
        rows: The size of the table, which is also the label of the background.
    """

    def __init__(self, like: FastRCNNOutputLayers, rows: int) -> None:
        width = like.cls_score.in_features
        super().__init__(
            ShapeSpec(channels=width),
            box2box_transform=like.box2box_transform,
            num_classes=1,
            cls_agnostic_bbox_reg=True,
            loss_weight=like.loss_weight,
        )
        self.table = DesignTable(rows, width)

    def forward(self, x: torch.Tensor) -> Any:
        return *super().forward(x), x

    def losses(self, predictions: Any, proposals: list[Instances]) -> dict[str, torch.Tensor]:
        logits, deltas, features = (tensor.float() for tensor in predictions)
        rows = torch.cat([one.gt_classes for one in proposals])
        boxes = torch.cat([one.proposal_boxes.tensor for one in proposals])
        truth = torch.cat(
            [
                (one.gt_boxes if one.has("gt_boxes") else one.proposal_boxes).tensor
                for one in proposals
            ]
        )
        classes = (rows == len(self.table.designs)).long()
        with torch.autocast(features.device.type, enabled=False):
            return {
                "loss_cls": functional.cross_entropy(logits, classes),
                "loss_box_reg": self.loss_weight["loss_box_reg"]
                * self.box_reg_loss(boxes, truth, deltas, classes),
                "loss_oim": self.table(features, rows, box_iou(boxes, truth)),
            }
