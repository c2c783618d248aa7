"""Pairing one image's detections with its labels, by COCO's rules."""

from collections.abc import Sequence

import numpy as np
from pycocotools import mask as rle

from decal.data.dataset import Annotation
from decal.imaging.boxes import FOUND_IOU, box_iou, boxes_of, share_inside
from decal.imaging.polygons import polygons_to_rle

TIGHT_IOU = 0.5
"""Below this overlap, the two boxes disagree: the find is loose."""
UNMATCHED = -1


def best_first(found: Sequence[Annotation]) -> list[Annotation]:
    """Detections by falling score. Equal ones keep their order."""
    return sorted(found, key=lambda one: -(one.score or 0))


def classes_of(annotations: Sequence[Annotation]) -> np.ndarray:
    """The class indices, (count,)."""
    return np.array([one.class_index for one in annotations], int)


def crowds_of(labels: Sequence[Annotation]) -> np.ndarray:
    """Boolean (count,): which labels are crowds."""
    return np.array([one.crowd for one in labels], bool)


def box_overlaps(found: Sequence[Annotation], labels: Sequence[Annotation]) -> np.ndarray:
    """IoU, (detections, labels). With a crowd, it is the share of the detection inside it."""
    first, second, crowds = boxes_of(found)[:, None], boxes_of(labels), crowds_of(labels)
    overlaps = box_iou(first, second)
    overlaps[:, crowds] = share_inside(first, second[crowds])
    return overlaps


def mask_overlaps(
    found: Sequence[Annotation], labels: Sequence[Annotation], size_wh: tuple[int, int]
) -> np.ndarray:
    """As `box_overlaps`, for the masks in an image of `size_wh`.

    A label with no polygon overlaps wholly with each detection whose box finds it, so that it can
    be set aside with its detection at every threshold.
    """
    by_box = box_overlaps(found, labels)
    overlaps = (by_box >= FOUND_IOU).astype(float)
    rows = np.flatnonzero(by_box.any(1)).tolist()
    columns = [column for column, label in enumerate(labels) if label.polygons]
    if rows and columns:
        overlaps[np.ix_(rows, columns)] = rle.iou(
            [polygons_to_rle(found[row].polygons, size_wh) for row in rows],
            [polygons_to_rle(labels[column].polygons, size_wh) for column in columns],
            [labels[column].crowd for column in columns],
        )
    return overlaps


def match(
    found: Sequence[Annotation],
    labels: Sequence[Annotation],
    overlaps: np.ndarray,
    thresholds: Sequence[float],
    ignored: np.ndarray,
) -> np.ndarray:
    """Give each detection in turn the free label of its class that it overlaps most.

    Args:
        found: Detections, best first.
        labels: The image's labels. A crowd takes any number of detections.
        overlaps: (detections, labels), from 0 to 1.
        thresholds: The least overlaps to match at, each on its own.
        ignored: Boolean (labels,): those that aren't scored. They come last in every choice.

    Returns:
        (thresholds, detections): the index of each one's label, or `UNMATCHED`.
    """
    least, crowds = np.array(thresholds)[:, None], crowds_of(labels)
    in_reach = (overlaps >= least.min()) & (classes_of(found)[:, None] == classes_of(labels))
    matches = np.full((len(least), len(found)), UNMATCHED)
    taken = np.zeros((len(least), len(labels)), bool)
    for row in np.flatnonzero(in_reach.any(1)):
        columns = np.flatnonzero(in_reach[row])[::-1]  # COCO gives a tie to the last label.
        overlap = overlaps[row, columns]
        free = (overlap >= least) & ~taken[:, columns]
        preference = np.where(ignored[columns], overlap, overlap + 1)
        levels = np.flatnonzero(free.any(1))
        chosen = columns[np.where(free, preference, -1).argmax(1)[levels]]
        matches[levels, row] = chosen
        taken[levels, chosen] = ~crowds[chosen]
    return matches
