"""Assigns anchors to labelled boxes, for a whole batch at once."""

import torch
from detectron2.structures import Instances
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from decal.imaging.boxes import box_area, intersection

POSITIVE_IOU = 0.5
_FEWEST_POSITIVES = 4
Indices = tuple[torch.Tensor, torch.Tensor]


def padded_labels(instances: list[Instances]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each image's labels, padded with boxes of no size to one length, which is at least 1.

    Returns:
        Boxes as xyxy (images, labels, 4), and classes (images, labels).
    """
    boxes = pad_sequence([one.gt_boxes.tensor for one in instances], batch_first=True)
    classes = pad_sequence([one.gt_classes for one in instances], batch_first=True)
    if boxes.shape[1] == 0:
        return functional.pad(boxes, (0, 0, 0, 1)), functional.pad(classes, (0, 1))
    return boxes, classes


def match(iou: torch.Tensor) -> tuple[Indices, Indices]:
    """Find the positive anchors. A box that no anchor fits well takes its best few.

    Args:
        iou: (images, labels, anchors). A box of no size takes no anchor.

    Returns:
        The positives' image and anchor, and then their image and label, as indices.
    """
    enough = iou.topk(_FEWEST_POSITIVES).values[..., -1:].clamp(0.1, POSITIVE_IOU)
    fits = iou >= enough
    image, anchor = fits.any(1).nonzero(as_tuple=True)
    label = torch.where(fits[image, :, anchor], iou[image, :, anchor], 0).argmax(1)
    return (image, anchor), (image, label)


def giou_loss(boxes: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The summed generalised IoU loss of pairs of boxes, both (count, 4) as xyxy.

    torchvision's indexes by masks, for each of which the host waits for a GPU.
    """
    shared = intersection(boxes, truth)
    union = box_area(boxes) + box_area(truth) - shared
    low, high = boxes[:, :2].minimum(truth[:, :2]), boxes[:, 2:].maximum(truth[:, 2:])
    hull = box_area(torch.cat([low, high], 1))
    return (1 - shared / (union + 1e-7) + (hull - union) / (hull + 1e-7)).sum()
