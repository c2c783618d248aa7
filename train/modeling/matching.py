"""Which anchors answer for which labelled boxes."""

import torch
from detectron2.structures import Instances
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

POSITIVE_IOU = 0.5
_FEWEST_POSITIVES = 4


def padded_labels(instances: list[Instances]) -> tuple[torch.Tensor, torch.Tensor]:
    """Boxes (images, most, 4) and classes (images, most). Boxes of no size fill the gaps."""
    boxes = pad_sequence([one.gt_boxes.tensor for one in instances], batch_first=True)
    classes = pad_sequence([one.gt_classes for one in instances], batch_first=True)
    spare = int(boxes.shape[1] == 0)
    return functional.pad(boxes, (0, 0, 0, spare)), functional.pad(classes, (0, spare))


def match(iou: torch.Tensor) -> tuple[torch.Tensor, tuple[torch.Tensor, torch.Tensor]]:
    """From IoUs (images, labels, anchors): the positive anchors, and each one's image and label.

    A box that no anchor fits well takes its best few. A box of no size takes none.
    """
    enough = iou.topk(_FEWEST_POSITIVES).values[..., -1:].clamp(0.1, POSITIVE_IOU)
    fits = iou >= enough
    positive = fits.any(1)
    image, anchor = positive.nonzero(as_tuple=True)
    return positive, (image, (iou[image, :, anchor] * fits[image, :, anchor]).argmax(1))
