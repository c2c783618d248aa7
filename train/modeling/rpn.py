"""Detectron2's region proposal network, taught by every anchor and not by a sample of them."""

import math
from typing import Any

import torch
from detectron2.config import configurable
from detectron2.modeling import PROPOSAL_GENERATOR_REGISTRY
from detectron2.modeling.proposal_generator import RPN
from detectron2.structures import Boxes, Instances
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torchvision.ops import generalized_box_iou_loss

_POSITIVE_IOU = 0.5
_FEWEST_POSITIVES = 4


def box_iou(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The IoU of xyxy boxes, broadcast over all but the last axis."""
    a, b = first.unbind(-1), second.unbind(-1)
    width = (torch.minimum(a[2], b[2]) - torch.maximum(a[0], b[0])).clamp_(min=0)
    shared = width * (torch.minimum(a[3], b[3]) - torch.maximum(a[1], b[1])).clamp_(min=0)
    areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1])
    return shared / (areas - shared).clamp_(min=1e-6)


@PROPOSAL_GENERATOR_REGISTRY.register()
class DenseRPN(RPN):
    """Objectness learns the IoU that its box will reach, under a focal loss on all anchors.

    A short run can't wait for random samples to hit the few hard negatives.
    """

    @configurable
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        torch.nn.init.constant_(self.rpn_head.objectness_logits.bias, -math.log(99))

    @torch.no_grad()
    def label_and_sample_anchors(
        self, anchors: list[Boxes], gt_instances: list[Instances]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Whether each anchor is positive, (images, anchors), and its box, (images, anchors, 4)."""
        priors = Boxes.cat(anchors).tensor
        truth = pad_sequence([one.gt_boxes.tensor for one in gt_instances], batch_first=True)
        truth = functional.pad(truth, (0, 0, 0, int(truth.shape[1] == 0)))
        iou = box_iou(truth[:, :, None], priors)
        enough = iou.topk(_FEWEST_POSITIVES).values[..., -1:].clamp(0.1, _POSITIVE_IOU)
        best, matched = (iou * (iou >= enough)).max(1)
        return best > 0, truth.gather(1, matched[..., None].expand(-1, -1, 4))

    def losses(
        self,
        anchors: list[Boxes],
        pred_objectness_logits: list[torch.Tensor],
        gt_labels: torch.Tensor,
        pred_anchor_deltas: list[torch.Tensor],
        gt_boxes: torch.Tensor,
    ) -> dict[str, torch.Tensor]:
        positive = gt_labels.nonzero(as_tuple=True)
        logits = torch.cat(pred_objectness_logits, 1).float()
        deltas = torch.cat(pred_anchor_deltas, 1)[positive]
        boxes = self.box2box_transform.apply_deltas(deltas, Boxes.cat(anchors).tensor[positive[1]])
        target = torch.zeros_like(logits)
        target[positive] = box_iou(boxes.detach(), gt_boxes[positive])
        entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
        count = max(len(boxes), 8 * len(logits))
        losses = {
            "loss_rpn_cls": (entropy * (logits.sigmoid() - target).square()).sum(),
            "loss_rpn_loc": generalized_box_iou_loss(boxes, gt_boxes[positive], reduction="sum"),
        }
        return {name: loss / count * self.loss_weight[name] for name, loss in losses.items()}
