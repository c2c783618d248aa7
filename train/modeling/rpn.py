"""Detectron2's region proposal network, taught by every anchor and not by a sample of them."""

import math
from typing import Any

import torch
from detectron2.config import configurable
from detectron2.modeling import PROPOSAL_GENERATOR_REGISTRY
from detectron2.modeling.proposal_generator import RPN
from detectron2.modeling.proposal_generator.proposal_utils import find_top_rpn_proposals
from detectron2.structures import Boxes, Instances
from torch.nn import functional

from decal.imaging.boxes import box_iou
from train.modeling.batched.proposals import select_proposals
from train.modeling.matching import Indices, giou_loss, match, padded_labels


@PROPOSAL_GENERATOR_REGISTRY.register()
class DenseRPN(RPN):
    """Objectness learns the IoU that its box will reach, under a focal loss on all anchors.

    In a short run, a random sample of anchors would seldom include the few hard negatives.
    """

    @configurable
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        torch.nn.init.constant_(self.rpn_head.objectness_logits.bias, -math.log(99))

    @torch.no_grad()
    def label_and_sample_anchors(
        self, anchors: list[Boxes], gt_instances: list[Instances]
    ) -> tuple[Indices, torch.Tensor]:
        """The positive anchors, as indices of image and anchor, and their labels' boxes."""
        truth, _ = padded_labels(gt_instances)
        positive, labels = match(box_iou(truth[:, :, None], Boxes.cat(anchors).tensor))
        return positive, truth[labels]

    @torch.no_grad()
    def predict_proposals(
        self,
        anchors: list[Boxes],
        pred_objectness_logits: list[torch.Tensor],
        pred_anchor_deltas: list[torch.Tensor],
        image_sizes: list[tuple[int, int]],
    ) -> list[Instances]:
        """As Detectron2's, but it decodes and sorts only the boxes that could be chosen."""
        boxes, logits, most = [], [], self.pre_nms_topk[self.training]
        levels = zip(anchors, pred_objectness_logits, pred_anchor_deltas, strict=True)
        for level_anchors, level_logits, level_deltas in levels:
            count: Any = level_logits.shape[1]  # A tensor, in a trace.
            count = count.clamp(max=most) if torch.jit.is_tracing() else min(count, most)
            best, rows = level_logits.topk(count, sorted=False)
            deltas = level_deltas.gather(1, rows[..., None].expand(-1, -1, 4)).flatten(0, 1)
            chosen = level_anchors.tensor[rows.flatten()]
            decoded = self.box2box_transform.apply_deltas(deltas, chosen)
            boxes.append(decoded.view(len(image_sizes), -1, 4))
            logits.append(best)
        limits = self.post_nms_topk[self.training], self.min_box_size
        if self.training:
            return select_proposals(boxes, logits, image_sizes, self.nms_thresh, *limits)
        return find_top_rpn_proposals(
            boxes, logits, image_sizes, self.nms_thresh, most, *limits, training=False
        )

    def losses(
        self,
        anchors: list[Boxes],
        pred_objectness_logits: list[torch.Tensor],
        positive: Indices,
        pred_anchor_deltas: list[torch.Tensor],
        gt_boxes: torch.Tensor,
    ) -> dict[str, torch.Tensor]:
        """The losses. `positive` and `gt_boxes` are what `label_and_sample_anchors` returned."""
        logits = torch.cat(pred_objectness_logits, 1).float()
        deltas = torch.cat(pred_anchor_deltas, 1)[positive]
        boxes = self.box2box_transform.apply_deltas(deltas, Boxes.cat(anchors).tensor[positive[1]])
        target = torch.zeros_like(logits)
        target[positive] = box_iou(boxes.detach(), gt_boxes)
        entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        count = max(len(boxes), 8 * len(logits))
        losses = {
            "loss_rpn_cls": (entropy * (logits.sigmoid() - target).square()).sum(),
            "loss_rpn_loc": giou_loss(boxes, gt_boxes),
        }
        return {name: loss / count * self.loss_weight[name] for name, loss in losses.items()}
