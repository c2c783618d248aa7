"""Chooses a model's threshold from labelled images that it has not learnt from."""

from collections.abc import Iterable

import numpy as np

from decal.imaging.boxes import box_iou, boxes_of
from decal.inference.detector import Detector
from decal.inference.fitting.classifier import Scene

_LOWEST_SCORE = 0.03
_FOUND_IOU = 0.25
_THRESHOLDS = np.arange(5, 96) / 100
_ALARM_WEIGHT = 2
"""A composite is crowded with marks. Real photos have fewer for each thing that resembles one."""
_AS_GOOD = 0.01
"""Thresholds whose F-score is this near the best count alike, which evens out chance."""


def calibrate_threshold(detector: Detector, scenes: Iterable[Scene]) -> float:
    """The threshold, to two decimals, that suits `detector` on the labelled `scenes`."""
    return best_threshold(*score_scenes(detector, scenes))


def best_threshold(objects: np.ndarray, alarms: np.ndarray) -> float:
    """The middle of the thresholds with the best F1, where a false alarm counts twice.

    Args:
        objects: The score at which each object is found, or 0.
        alarms: The score of each false alarm.
    """
    hits, false = ((scores[:, None] >= _THRESHOLDS).sum(0) for scores in (objects, alarms))
    f_scores = 2 * hits / np.maximum(hits + _ALARM_WEIGHT * false + len(objects), 1)
    return round(float(_THRESHOLDS[f_scores >= f_scores.max() - _AS_GOOD].mean()), 2)


def score_scenes(detector: Detector, scenes: Iterable[Scene]) -> tuple[np.ndarray, np.ndarray]:
    """The score at which each labelled object is found, or 0, and each false alarm's score."""
    objects, alarms = [np.zeros(0)], [np.zeros(0)]
    for image, labels in scenes:
        found = detector.search(image, masks_from=None).detections(_LOWEST_SCORE)
        truth = boxes_of(labels)
        hits = box_iou(truth[:, None], found.boxes_xyxy) >= _FOUND_IOU
        if not detector.info.any_class:
            classes = np.array([label.class_index for label in labels], int)
            hits &= classes[:, None] == found.class_indices
        is_single = np.array([not label.crowd for label in labels], bool)
        objects.append((hits * found.scores).max(1, initial=0)[is_single])
        alarms.append(found.scores[~hits.any(0)])
    return np.concatenate(objects), np.concatenate(alarms)
