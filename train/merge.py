"""Joins the sightings of one object at several scales into one detection."""

from dataclasses import dataclass

import numpy as np

_SAME_OBJECT = 0.45


@dataclass
class Merged:
    boxes_xyxy: np.ndarray
    scores: np.ndarray
    leaders: np.ndarray
    """For each detection, the input row that gives its class and mask."""


def overlaps(box: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The IoU of one box with many, and the share of each of them that lies inside it."""
    shared = (np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])).clip(0).prod(1)
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared / (areas + (box[2:] - box[:2]).prod() - shared), shared / areas


def merge_scales(
    boxes: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    levels: np.ndarray,
    scales: list[float],
    band: tuple[float, float],
) -> Merged:
    """A real object is seen at every scale that brings it into the band; an accident is not."""
    merged = []
    for class_index in np.unique(classes):
        left = np.flatnonzero(classes == class_index)
        left = left[np.argsort(-scores[left], kind="stable")]
        while len(left):
            same = overlaps(boxes[left[0]], boxes[left])[0] >= _SAME_OBJECT
            group, left = left[same], left[~same]
            box = np.average(boxes[group], axis=0, weights=scores[group] ** 2)
            by_level = np.zeros(len(scales))
            np.maximum.at(by_level, levels[group], scores[group])
            sizes = np.sqrt((box[2:] - box[:2]).prod()) * np.array(scales)
            expected = np.count_nonzero((sizes > 1.3 * band[0]) & (sizes < band[1]))
            score = np.sort(by_level)[::-1][: max(1, min(3, expected))].mean()
            merged.append((box, score, group[0]))
    merged.sort(key=lambda entry: -entry[1])
    return Merged(
        np.array([entry[0] for entry in merged], np.float32).reshape(-1, 4),
        np.array([entry[1] for entry in merged], np.float32),
        np.array([entry[2] for entry in merged], int),
    )
