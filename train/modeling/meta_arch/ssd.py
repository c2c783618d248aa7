"""SSD: a softmax over the classes and the background at each default box."""

import math

import torch
from detectron2.modeling import META_ARCH_REGISTRY
from detectron2.modeling.box_regression import Box2BoxTransform
from torch.nn import functional

from decal.imaging.boxes import box_iou
from train.modeling.matching import match
from train.modeling.meta_arch.one_stage import OneStage, Outputs

_CODER = Box2BoxTransform(weights=(10, 10, 5, 5))
_NEGATIVES_PER_POSITIVE = 3
_FEWEST_NEGATIVES = 32
"""For each image, so that one with no objects still gives a loss."""
_NEGATIVE_IOU = 0.4


@META_ARCH_REGISTRY.register()
class SSD(OneStage):
    @staticmethod
    def starting_outputs(classes: int) -> dict[str, list[float]]:
        return {"cls_score": [0.0] * classes + [math.log(99 * classes)], "bbox_pred": [0.0] * 4}

    def losses(
        self, outputs: Outputs, anchors: torch.Tensor, boxes: torch.Tensor, classes: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        logits, priors = outputs["cls_score"], anchors[:, :4]
        with torch.no_grad():
            iou = box_iou(boxes[:, :, None], priors)
            positive, labels = match(iou)
            count = len(labels[0])
            # Hard negative mining: the background anchors that have the highest loss.
            negative_loss = logits.logsumexp(2) - logits[..., -1]
            negative_loss.masked_fill_(iou.amax(1) > _NEGATIVE_IOU, -1)
            positive_rows = positive[0] * len(priors) + positive[1]
            negative_loss = negative_loss.flatten().index_fill_(0, positive_rows, -1)
            wanted = max(_NEGATIVES_PER_POSITIVE * count, _FEWEST_NEGATIVES * len(logits))
            worst, hardest = negative_loss.topk(min(wanted, len(negative_loss)), sorted=False)
            hardest = hardest[worst >= 0]
            deltas = _CODER.get_deltas(priors[positive[1]], boxes[labels])
        rows = torch.cat([positive_rows, hardest])
        truth = functional.pad(classes[labels], (0, len(hardest)), value=logits.shape[2] - 1)
        losses = {
            "loss_cls": functional.cross_entropy(
                logits.flatten(0, 1)[rows], truth, reduction="sum"
            ),
            "loss_box_reg": functional.smooth_l1_loss(
                outputs["bbox_pred"][positive], deltas, reduction="sum"
            ),
        }
        return {name: loss / max(count, 8 * len(logits)) for name, loss in losses.items()}

    def scores(self, outputs: Outputs) -> torch.Tensor:
        return outputs["cls_score"].softmax(1)[:, :-1]

    def decode(self, deltas: torch.Tensor, anchors: torch.Tensor) -> torch.Tensor:
        return _CODER.apply_deltas(deltas, anchors[:, :4])
