"""Joins the sightings of one object at several scales into one detection."""

from dataclasses import dataclass

import numpy as np

from decal.imaging.boxes import box_iou

Band = tuple[float, float]
_SAME_OBJECT = 0.45
_FEWEST_VOTES = 2.0


@dataclass
class Fused:
    boxes_xyxy: np.ndarray
    scores: np.ndarray
    leaders: np.ndarray
    """For each detection, the input row that gives its class and mask."""


def group_boxes(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each box, the row of the best box of its class that claims it as the same object."""
    leaders = np.empty(len(boxes), int)
    order = np.argsort(-scores, kind="stable")
    for class_index in np.unique(classes):
        left = order[classes[order] == class_index]
        while len(left):
            same = box_iou(boxes[left[0]], boxes[left]) >= _SAME_OBJECT
            leaders[left[same]] = left[0]
            left = left[~same]
    return leaders


def _votes(boxes: np.ndarray, scales: list[float], band: Band) -> np.ndarray:
    """How far each scale, and last the close-up, can be trusted: (boxes, scales + 1)."""
    extents = boxes[:, 2:] - boxes[:, :2]
    size, length = (
        np.log(np.outer(side, scales)) for side in (extents.prod(1) ** 0.5, extents.max(1))
    )
    low, high = np.log(band)
    big_enough = np.interp(size - low, [-0.3, 0.5], [0, 1])
    small_enough = np.interp(length - high, [0.1, 0.55], [1, 0])
    close_up = np.interp(size[:, 0] - low, [0.4, 0.7], [1, 0]) * small_enough[:, 0]
    votes = np.column_stack([big_enough * small_enough, close_up])
    # One of a page's words will pass its close-up by accident, so the finest scale must agree.
    votes[:, 0] = np.maximum(votes[:, 0], close_up)
    return votes + 1e-3


def fuse_scales(
    boxes: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    levels: np.ndarray,
    scales: list[float],
    band: Band,
) -> Fused:
    """A real object is seen at every scale that brings it into the band; an accident is not.

    `levels` indexes `scales`, and is -1 for a close-up. No score rises above its leader's.
    """
    trust = _votes(boxes, scales, band)[np.arange(len(boxes)), levels]
    strength = scores * np.minimum(trust + 0.1, 1)
    leaders, group = np.unique(group_boxes(boxes, strength, classes), return_inverse=True)
    weights = strength.astype(float) ** 2
    merged = np.column_stack([np.bincount(group, weights * edge) for edge in boxes.T])
    merged = merged / np.bincount(group, weights)[:, None]

    seen = np.zeros((len(leaders), len(scales) + 1))
    np.maximum.at(seen, (group, levels), scores)
    votes = _votes(merged, scales, band)
    # A long, thin object has few scales that suit it, and is not marked down for that.
    aspect = (merged[:, 2] - merged[:, 0]) / (merged[:, 3] - merged[:, 1])
    fewest = np.interp(np.abs(np.log(aspect)), [1, 2.3], [_FEWEST_VOTES, 0.3])
    agreed = np.minimum((seen * votes).sum(1) / np.maximum(votes.sum(1), fewest), scores[leaders])
    # However far it is enlarged, a mark of under 20 px has too few pixels to be sure of.
    agreed *= np.interp((merged[:, 2:] - merged[:, :2]).max(1), [6, 19], [0.4, 1])
    order = np.argsort(-agreed, kind="stable")
    return Fused(merged[order].astype(np.float32), agreed[order].astype(np.float32), leaders[order])
