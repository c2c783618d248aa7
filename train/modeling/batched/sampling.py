"""Matches a whole batch's proposals with its labels, and samples the regions to learn from."""

import numpy as np
import torch
from detectron2.modeling.roi_heads import ROIHeads
from detectron2.structures import Boxes, Instances
from torch.nn.utils.rnn import pad_sequence

from decal.imaging.boxes import box_area, box_iou
from train.modeling.matching import padded_labels

_BACKGROUND, _UNUSED = -1, -2


@torch.no_grad()
def sample_regions(
    heads: ROIHeads, proposals: list[Instances], targets: list[Instances]
) -> tuple[list[Instances], list[np.ndarray]]:
    """Draw each image's regions as Detectron2's `label_and_sample_proposals` does.

    Args:
        heads: Gives the IoU thresholds, the regions an image, and the share of objects in them.
        proposals: Each image's `proposal_boxes`.
        targets: Each image's `gt_boxes` and `gt_classes`.

    Returns:
        Each image's regions, with `proposal_boxes`, `gt_boxes` and `gt_classes`. Those on objects
        come first, in a random order. Then, for those, each one's index in the image's targets.
    """
    truth, truth_classes = padded_labels(targets)
    boxes = pad_sequence([one.proposal_boxes.tensor for one in proposals], batch_first=True)
    if heads.proposal_append_gt:
        boxes = torch.cat([boxes, truth], 1)
    iou, matches = box_iou(truth[:, :, None], boxes[:, None]).max(1)
    matcher = heads.proposal_matcher
    verdicts = torch.full_like(matches, matcher.labels[0])
    for threshold, label in zip(matcher.thresholds[1:-1], matcher.labels[1:], strict=True):
        verdicts.masked_fill_(iou >= threshold, label)
    is_object = (verdicts == 1) & (iou > 0)
    is_background = (verdicts == 0) & (box_area(boxes) > 0)  # Padding has no area.

    # The objects that fit their share get priorities under 1, and the background gets 1 to 2.
    wanted, draws = heads.batch_size_per_image, torch.rand_like(iou)
    ranks = draws.masked_fill(~is_object, torch.inf).argsort(1).argsort(1)
    is_object &= ranks < int(wanted * heads.positive_fraction)
    priority = torch.where(is_object, draws, torch.where(is_background, draws + 1, torch.inf))
    priority, chosen = priority.topk(min(wanted, priority.shape[1]), largest=False)

    is_object, matches = is_object.gather(1, chosen), matches.gather(1, chosen)
    boxes = boxes.gather(1, chosen[..., None].expand(-1, -1, 4))
    truth = truth.gather(1, matches[..., None].expand(-1, -1, 4))
    classes = torch.where(is_object, truth_classes.gather(1, matches), heads.num_classes)
    outcomes = torch.where(is_object, matches, _BACKGROUND).masked_fill(priority.isinf(), _UNUSED)

    regions, objects = [], []
    for number, outcome in enumerate(outcomes.cpu().numpy()):
        used = number, slice(np.count_nonzero(outcome != _UNUSED))
        regions.append(
            Instances(
                proposals[number].image_size,
                proposal_boxes=Boxes(boxes[used]),
                gt_boxes=Boxes(truth[used]),
                gt_classes=classes[used],
            )
        )
        objects.append(outcome[outcome >= 0])
    return regions, objects
