"""Weighted box fusion: joins the candidates for one object at several scales into a detection."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from decal.imaging.boxes import box_iou, box_size, long_side, share_inside, sides_wh

Band = tuple[float, float]
"""The least and the greatest size, in pixels, of the objects that a model was trained on."""
CLOSE_UP = -1
"""The level of a look at one candidate, at the size that a model knows best. Other levels are
indices of scales."""
_SAME_OBJECT = 0.45
_NESTED = 0.8
"""A box with this share of its area inside another of its class is a part of the same object."""
_FEWEST_VOTES = 2.0
_UNSEEN_SHARE = 0.7
"""A scale that was not searched at a box is taken to score this share of the others' mean."""


@dataclass
class Fused:
    """Detections, best first.

    Attributes:
        boxes_xyxy: float32 (count, 4).
        scores: float32 (count,).
        leaders: int (count,), the input row that gives each its class and mask.
    """

    boxes_xyxy: np.ndarray
    scores: np.ndarray
    leaders: np.ndarray


def nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    iou: float = _SAME_OBJECT,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Non-maximum suppression. Returns the rows that are kept, best first.

    Args:
        boxes: (count, 4), as xyxy.
        scores: (count,).
        iou: A box is dropped if a better one that is kept overlaps it by more.
        groups: int (count,). If given, a box suppresses only those of its own group.
    """
    order = np.argsort(-scores, kind="stable")
    xywh = np.hstack([boxes[:, :2], sides_wh(boxes)]).astype(float)[order]
    if groups is not None:
        xywh[:, 0] += groups[order] * (2.0 * np.abs(boxes).max(initial=0) + 1)
    # OpenCV keeps the order of equal scores.
    return order[np.array(cv2.dnn.NMSBoxes(xywh, np.ones(len(order), np.float32), 0, iou), int)]


def touching(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of rows at which boxes of `first` (n, 4) and of `second` (m, 4) meet."""
    rows, others = shapely.STRtree(shapely.box(*second.T)).query(shapely.box(*first.T))
    return rows, others


def group_boxes(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each box, the row of the best box of its class that is taken for the same object.

    Args:
        boxes: (count, 4), as xyxy.
        scores: (count,).
        classes: (count,).
    """
    kept = nms(boxes, scores, _SAME_OBJECT, classes)
    rows, ranks = touching(boxes, boxes[kept])
    same = classes[rows] == classes[kept[ranks]]
    same &= box_iou(boxes[rows], boxes[kept[ranks]]) > _SAME_OBJECT
    best = np.full(len(boxes), len(kept))
    np.minimum.at(best, rows[same], ranks[same])
    leaders, is_claimed = np.arange(len(boxes)), best < len(kept)
    leaders[is_claimed] = kept[best[is_claimed]]
    return leaders


def scale_votes(
    boxes: np.ndarray, scales: list[float], band: Band, close_up_share: float = 0
) -> np.ndarray:
    """How well each scale, and last the close-up, suits boxes (count, 4): (count, scales + 1).

    See `fuse_scales` for the arguments.
    """
    size, length = (np.log(np.outer(side, scales)) for side in (box_size(boxes), long_side(boxes)))
    low, high = np.log(band)
    big_enough = np.interp(size - low, [-0.3, 0.5], [0, 1])
    small_enough = np.interp(length - high, [0.1, 0.55], [1, 0])
    close_up = np.interp(size[:, 0] - low, [0.4, 0.7], [1, 0]) * small_enough[:, 0]
    votes = np.column_stack([big_enough * small_enough, close_up])
    # One of a page's many words will pass its close-up by chance, so the finest scale must agree.
    votes[:, 0] = np.maximum(votes[:, 0], close_up)
    votes[:, -1] = np.maximum(close_up, close_up_share * votes[:, :-1].sum(1))
    return votes + 1e-3


def fuse_scales(
    boxes: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    levels: np.ndarray,
    scales: list[float],
    band: Band,
    coverage: Callable[[np.ndarray], np.ndarray] | None = None,
    close_up_share: float = 0,
) -> Fused:
    """Fuse each object's boxes, and score it by its mean over the scales that suit its size.

    A real object is found at all of those, and a false alarm at few. No score rises above that of
    the object's best candidate.

    Args:
        boxes: (count, 4), as xyxy in the image's pixels.
        scores: (count,).
        classes: int (count,).
        levels: int (count,), indices into `scales`, or `CLOSE_UP`.
        scales: The scales of the search, finest first.
        band: The sizes that the model knows.
        coverage: Tells for boxes (n, 4) which levels were searched there, as boolean
            (n, scales + 1). By default all were.
        close_up_share: A close-up gets at least this share of the votes of all the scales.
    """
    trust = scale_votes(boxes, scales, band, close_up_share)[np.arange(len(boxes)), levels]
    strength = scores * np.minimum(trust + 0.1, 1)
    leaders, group = np.unique(group_boxes(boxes, strength, classes), return_inverse=True)
    weights = strength.astype(float) ** 2
    fused = np.column_stack([np.bincount(group, weights * edge) for edge in boxes.T])
    fused = fused / np.bincount(group, weights)[:, None]

    seen = np.zeros((len(leaders), len(scales) + 1))
    np.maximum.at(seen, (group, levels), scores)
    votes = scale_votes(fused, scales, band, close_up_share)
    total = (seen * votes).sum(1)
    if coverage:
        cast = np.where(coverage(fused) | (seen > 0), votes, 0).sum(1)
        total += _UNSEEN_SHARE * total / np.maximum(cast, 1) * (votes.sum(1) - cast)
    # A long, thin object has few scales that suit it, and is not marked down for that.
    widths, heights = sides_wh(fused).T
    fewest = np.interp(np.abs(np.log(widths / heights)), [1, 2.3], [_FEWEST_VOTES, 0.3])
    agreed = np.minimum(total / np.maximum(votes.sum(1), fewest), scores[leaders])
    # However far it is enlarged, a mark of under 20 px has too few pixels to be sure of.
    agreed *= np.interp(long_side(fused), [6, 19], [0.4, 1])
    agreed = _mark_down_nested(fused, agreed, classes[leaders])
    order = np.argsort(-agreed, kind="stable")
    return Fused(fused[order].astype(np.float32), agreed[order].astype(np.float32), leaders[order])


def _mark_down_nested(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Soft NMS for a box inside a better one of its class, which IoU does not catch.

    A box round a better one keeps its score, as it may be the only one that covers the whole mark.
    """
    rows, others = touching(boxes, boxes)
    rivals = (classes[rows] == classes[others]) & (scores[others] > scores[rows])
    rows, others = rows[rivals], others[rivals]
    nested = share_inside(boxes[rows], boxes[others]) > _NESTED
    best = np.zeros(len(boxes))
    np.maximum.at(best, rows[nested], scores[others[nested]])
    return scores * (1 - best)
