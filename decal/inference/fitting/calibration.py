"""Chooses a model's threshold from labelled images that it has not learnt from."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit, logit

from decal.data.dataset import Annotation
from decal.imaging.boxes import FOUND_IOU, Box, box_iou, boxes_of
from decal.inference.detector import Detector

HeldOut = tuple[np.ndarray, Sequence[Annotation], Sequence[Box]]
"""RGB uint8 pixels of (height, width, 3), the labels of all their objects, and any decoys."""

_LOWEST_SCORE = 0.03
_THRESHOLDS = np.arange(5, 96) / 100
_DECOY_WEIGHT = 10
"""A composite has more marks than decoys. Real photos have far more of other people's marks."""
_BLUR = 0.2
"""In log-odds. A score this near a threshold counts in part, or a few chance ones would decide."""
_AS_GOOD = 0.01
"""Thresholds whose F-score is this near the best count alike, which evens out chance."""


def calibrate_threshold(
    detector: Detector, scenes: Iterable[HeldOut], decoy_weight: float = _DECOY_WEIGHT
) -> float:
    """The threshold, to two decimals, that suits `detector` on `scenes`. See `best_threshold`."""
    return best_threshold(*score_scenes(detector, scenes), decoy_weight)


def best_threshold(
    objects: np.ndarray,
    decoy_alarms: np.ndarray,
    alarms: np.ndarray,
    decoy_weight: float = _DECOY_WEIGHT,
) -> float:
    """The middle of the thresholds with the best F1, where an alarm on a decoy counts many times.

    Args:
        objects: The score at which each object is found, or 0.
        decoy_alarms: The score of each detection of a decoy.
        alarms: The score of each other false alarm. These count once, as a background photo may
            really show a class, such as a digit, and may show it many times.
        decoy_weight: How many times an alarm on a decoy counts.
    """
    hits, on_decoys, others = (
        expit((logit(scores[:, None].clip(0, 1)) - logit(_THRESHOLDS)) / _BLUR).sum(0)
        for scores in (objects, decoy_alarms, alarms)
    )
    f_scores = 2 * hits / np.maximum(hits + decoy_weight * on_decoys + others + len(objects), 1)
    return round(float(_THRESHOLDS[f_scores >= f_scores.max() - _AS_GOOD].mean()), 2)


def score_scenes(
    detector: Detector, scenes: Iterable[HeldOut]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Search labelled scenes, and give the three arrays of `best_threshold`."""
    objects, decoy_alarms, alarms = [np.zeros(0)], [np.zeros(0)], [np.zeros(0)]
    for image, labels, decoys in scenes:
        found = detector.search(image, masks_from=None).detections(_LOWEST_SCORE)
        hits, on_decoys = (
            box_iou(np.reshape(boxes, (-1, 1, 4)), found.boxes_xyxy) >= FOUND_IOU
            for boxes in (boxes_of(labels), np.array(decoys))
        )
        is_decoy = on_decoys.any(0) & ~hits.any(0)
        if not detector.info.any_class:
            classes = np.array([label.class_index for label in labels], int)
            hits &= classes[:, None] == found.class_indices
        is_single = np.array([not label.crowd for label in labels], bool)
        objects.append((hits * found.scores).max(1, initial=0)[is_single])
        decoy_alarms.append(found.scores[is_decoy])
        alarms.append(found.scores[~is_decoy & ~hits.any(0)])
    return np.concatenate(objects), np.concatenate(decoy_alarms), np.concatenate(alarms)
