"""Non-maximum suppression of a whole batch's proposals."""

import numpy as np
import torch
from detectron2.structures import Boxes, Instances
from torchvision.ops import nms

from train.modeling.batched.transfer import upload

BOXES_PER_NMS = {"cpu": 1, "cuda": 20_000}
"""About how many boxes go into one call, as whole levels of whole images. The cost is quadratic in
their number, which decides on a CPU. A GPU makes the host wait once a call."""


def select_proposals(
    boxes: list[torch.Tensor],
    logits: list[torch.Tensor],
    image_sizes: list[tuple[int, int]],
    nms_iou: float,
    most: int,
    min_size: float,
) -> list[Instances]:
    """What Detectron2's `find_top_rpn_proposals` gives in training: each image's best proposals.

    Args:
        boxes: For each level, its candidates as xyxy, (images, count, 4).
        logits: For each level, their objectness, (images, count).
        image_sizes: Each image's height and width, to which its boxes are clipped.
        nms_iou: Of two boxes on one level that overlap by more, the worse is dropped.
        most: The most proposals for an image.
        min_size: A box's width and height must be more than this, in pixels.

    Raises:
        FloatingPointError: A box or a logit is not finite.
    """
    counts = [level.shape[1] for level in logits]
    all_boxes, scores = torch.cat(boxes, 1), torch.cat(logits, 1).float()
    is_finite = all_boxes.isfinite().all() & scores.isfinite().all()
    limits = np.array([(width, height) * 2 for height, width in image_sizes], np.float32)
    all_boxes = all_boxes.clamp(min=0).minimum(upload(limits, scores.device)[:, None])
    is_large = (all_boxes[..., 2:] - all_boxes[..., :2] > min_size).all(2)
    # A box of no size suppresses no other.
    rivals = torch.where(is_large[..., None], all_boxes, 0)
    kept = is_large & _survivors(rivals, scores, counts, float(limits.max()), nms_iou)

    scores, order = scores.masked_fill(~kept, -torch.inf).topk(min(most, sum(counts)))
    all_boxes = all_boxes.gather(1, order[..., None].expand(-1, -1, 4))
    totals = torch.where(is_finite, kept.sum(1), -1).tolist()
    if totals[0] < 0:
        raise FloatingPointError("The proposals are not finite: training has diverged.")
    return [
        Instances(size, proposal_boxes=Boxes(own[:total]), objectness_logits=own_scores[:total])
        for size, own, own_scores, total in zip(image_sizes, all_boxes, scores, totals, strict=True)
    ]


def _survivors(
    boxes: torch.Tensor, scores: torch.Tensor, counts: list[int], extent: float, nms_iou: float
) -> torch.Tensor:
    """Whether each of (images, candidates) survives NMS within its own image and level."""
    sizes = counts * len(scores)
    groups = np.repeat(np.arange(len(sizes), dtype=np.float32), sizes)
    # Each group is shifted to a place of its own, so that groups can share a call.
    shifted = boxes.flatten(0, 1) + upload(groups * (extent + 1), boxes.device)[:, None]
    flat_scores, starts = scores.flatten(), np.cumsum([0, *sizes]).tolist()
    step = max(1, BOXES_PER_NMS[boxes.device.type] // max(sizes))
    survives = torch.zeros_like(flat_scores, dtype=torch.bool)
    for first in range(0, len(sizes), step):
        part = slice(starts[first], starts[min(first + step, len(sizes))])
        survives[part].index_fill_(0, nms(shifted[part], flat_scores[part], nms_iou), True)
    return survives.view_as(scores)
