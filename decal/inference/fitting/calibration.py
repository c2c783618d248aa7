"""Chooses a model's threshold from labelled images that it has not learnt from."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, logit

from decal.imaging.boxes import box_iou, boxes_of
from decal.inference.detector import Detector
from decal.inference.fitting.classifier import Scene

_LOWEST_SCORE = 0.03
_FOUND_IOU = 0.25
_THRESHOLDS = np.arange(5, 96) / 100
_ALARM_WEIGHT = 5
"""A composite is crowded with marks. Real photos have fewer for each thing that resembles one."""
_BLUR = 0.12
"""In log-odds. A score this near a threshold counts in part, or a few chance ones would decide."""
_AS_GOOD = 0.01
"""Thresholds whose F-score is this near the best count alike, which evens out chance."""


def calibrate_threshold(detector: Detector, scenes: Iterable[Scene]) -> float:
    """The threshold, to two decimals, that suits `detector` on the labelled `scenes`."""
    return best_threshold(*score_scenes(detector, scenes))


def best_threshold(objects: np.ndarray, alarms: np.ndarray, confusions: np.ndarray) -> float:
    """The middle of the thresholds with the best F1, where false alarms count several times.

    Args:
        objects: The score at which each object is found, or 0.
        alarms: The score of each detection where there is no object.
        confusions: The score of each detection that gives an object the wrong class. These count
            once, as they grow in number with the objects.
    """
    hits, false, confused = (
        expit((logit(scores[:, None].clip(0, 1)) - logit(_THRESHOLDS)) / _BLUR).sum(0)
        for scores in (objects, alarms, confusions)
    )
    f_scores = 2 * hits / np.maximum(hits + _ALARM_WEIGHT * false + confused + len(objects), 1)
    return round(float(_THRESHOLDS[f_scores >= f_scores.max() - _AS_GOOD].mean()), 2)


def score_scenes(
    detector: Detector, scenes: Iterable[Scene]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search labelled scenes, and give the three arguments of `best_threshold`."""
    objects, alarms, confusions = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
    for image, labels in scenes:
        found = detector.search(image, masks_from=None).detections(_LOWEST_SCORE)
        hits = overlaps = box_iou(boxes_of(labels)[:, None], found.boxes_xyxy) >= _FOUND_IOU
        if not detector.info.any_class:
            classes = np.array([label.class_index for label in labels], int)
            hits = overlaps & (classes[:, None] == found.class_indices)
        is_single = np.array([not label.crowd for label in labels], bool)
        objects.append((hits * found.scores).max(1, initial=0)[is_single])
        alarms.append(found.scores[~overlaps.any(0)])
        confusions.append(found.scores[overlaps.any(0) & ~hits.any(0)])
    return np.concatenate(objects), np.concatenate(alarms), np.concatenate(confusions)
