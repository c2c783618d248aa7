"""YOLOv3: objectness and a logistic output for each class, at three priors a cell.

A box is learnt by every near prior that fits it, not only by its best, to learn faster.
"""

import math
from typing import Any

import torch
from detectron2.modeling import META_ARCH_REGISTRY
from detectron2.structures import Boxes, Instances
from torch.nn import functional

from decal.imaging.boxes import box_iou
from train.modeling.matching import POSITIVE_IOU, giou_loss, match
from train.modeling.meta_arch.one_stage import OneStage, Outputs

_ZOOMS = (1.0, 0.82, 1.09, 0.91, 1.18)
"""Multi-scale training. They are taken in turn, so that all processes have equal work."""


@META_ARCH_REGISTRY.register()
class YOLOv3(OneStage):
    _batches_seen = 0

    @staticmethod
    def starting_outputs(classes: int) -> dict[str, list[float]]:
        return {
            "objectness_logits": [-math.log(199)],
            "class_logits": [-math.log(classes)] * classes,
            "bbox_pred": [0.0] * 4,
        }

    def forward(self, batched_inputs: list[dict[str, Any]]) -> Any:
        if self.training:
            zoom, step = _ZOOMS[self._batches_seen % len(_ZOOMS)], self.backbone.size_divisibility
            batched_inputs = [_zoomed(one, zoom, step) for one in batched_inputs]
            self._batches_seen += 1
        return super().forward(batched_inputs)

    def losses(
        self, outputs: Outputs, anchors: torch.Tensor, boxes: torch.Tensor, classes: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        with torch.no_grad():
            iou = box_iou(boxes[:, :, None], anchors[:, :4])
            distance = (_centres(boxes)[:, :, None] - _centres(anchors)).abs().amax(3)
            is_near = distance < 0.95 * anchors[:, 4]
            positive, labels = match(torch.where(is_near, iou, 0))
            is_ignored = iou.amax(1) >= POSITIVE_IOU
        found = self.decode(outputs["bbox_pred"][positive], anchors[positive[1]])
        objectness, logits = outputs["objectness_logits"][..., 0], outputs["class_logits"][positive]
        entropy = functional.binary_cross_entropy_with_logits
        target = torch.zeros_like(objectness).index_put_(positive, objectness.new_ones(()))
        objectness_loss = entropy(objectness, target, reduction="none")
        # Easy negatives are so many that they would drown the hard ones.
        weight = objectness.detach().sigmoid().masked_fill(is_ignored, 0).maximum(target)
        truth = functional.one_hot(classes[labels], logits.shape[1]).float()
        losses = {
            "loss_objectness": (objectness_loss * weight).sum(),
            "loss_cls": entropy(logits, truth, reduction="sum"),
            "loss_box_reg": 2 * giou_loss(found, boxes[labels]),
        }
        return {name: loss / max(len(found), 8 * len(boxes)) for name, loss in losses.items()}

    def scores(self, outputs: Outputs) -> torch.Tensor:
        return outputs["objectness_logits"].sigmoid() * outputs["class_logits"].sigmoid()

    def decode(self, deltas: torch.Tensor, anchors: torch.Tensor) -> torch.Tensor:
        """The centre lies within one stride of its cell's."""
        centres = _centres(anchors) + (2 * deltas[:, :2].sigmoid() - 1) * anchors[:, 4:]
        half = (anchors[:, 2:4] - anchors[:, :2]) * deltas[:, 2:].clamp(max=4).exp() / 2
        return torch.cat([centres - half, centres + half], 1)


def _centres(boxes: torch.Tensor) -> torch.Tensor:
    return (boxes[..., :2] + boxes[..., 2:4]) / 2


def _zoomed(inputs: dict[str, Any], zoom: float, step: int) -> dict[str, Any]:
    """A square training image at about `zoom` times its size, in whole cells."""
    image, labels = inputs["image"].float(), inputs["instances"]
    side = round(image.shape[1] * zoom / step) * step
    boxes = Boxes(labels.gt_boxes.tensor * side / image.shape[1])
    return {
        "image": functional.interpolate(image[None], (side, side), mode="bilinear")[0],
        "instances": Instances((side, side), gt_boxes=boxes, gt_classes=labels.gt_classes),
    }
