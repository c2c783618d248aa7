"""What a review's judgements say of a model's precision, and of the threshold that suits it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from decal.data.dataset import Annotation, Dataset, Sample
from decal.imaging.images import open_image
from decal.utils.console import plural, say
from train.data.own_photos.teacher import Teacher

FEWEST_JUDGEMENTS = 10
_MOST_RESCORED = 200
_THRESHOLDS = np.arange(10, 91) / 100
_SLOPE = 1.5
"""How fast the log-odds that a detection is right rise with its score's log-odds."""
_PRIOR_DEVIATION = 0.7
"""How far, in log-odds, the best threshold on real photos may lie from the model's own."""
_CARELESS = 0.02
"""The share of judgements that are slips, so that no single one decides."""


def say_precision(review: Dataset) -> None:
    """Print the share of the reviewed model's detections that are right, at its threshold.

    People judge the doubtful detections first, so the judged ones are no fair sample. Each
    unjudged one therefore counts as the judgements nearest in score do.
    """
    labels = [one for sample in review.samples for one in sample.annotations]
    labels = [one for one in labels if one.score is not None]
    counted = [one for one in labels if (one.score or 0) >= (review.threshold or 0)]
    judged = [one for one in counted if one.review]
    if not judged:
        return
    line = f"'{review.path}': {sum(map(_is_right, judged))} of "
    line += f"{plural(len(judged), 'judged detection')} were right."
    if len(judged) >= FEWEST_JUDGEMENTS:
        lowest = review.threshold or min(one.score or 0 for one in counted)
        line += (
            f" The estimated precision of all {len(counted)} from a score of {lowest:.2f} "
            f"is {estimate_precision(counted):.2f}."
        )
    say(line)


def estimate_precision(detections: Sequence[Annotation]) -> float:
    """The share of scored `detections` that are right, of which at least one is judged."""
    judged = sorted((one for one in detections if one.review), key=lambda one: one.score or 0)
    groups = np.array_split(np.arange(len(judged)), max(1, len(judged) // FEWEST_JUDGEMENTS))
    scores = np.array([one.score for one in judged])
    is_right = np.array([_is_right(one) for one in judged])
    shares = np.interp(
        [one.score or 0 for one in detections if not one.review],
        [scores[group].mean() for group in groups],
        [is_right[group].mean() for group in groups],
    )
    return float(is_right.sum() + shares.sum()) / len(detections)


def judged_threshold(
    finished: Teacher, reviews: Sequence[Dataset], subjects: Sequence[Sample]
) -> float | None:
    """The score at which a detection in the user's photos is as likely right as wrong.

    The finished model has learnt the judged boxes, so its scores only show where the threshold
    can't be. The scores that they were reviewed at are unbiased, and count as well.

    Args:
        finished: The new model. Its own threshold is the prior.
        reviews: The reviews that it has learnt from.
        subjects: `Lessons.subjects`.

    Returns:
        None for fewer than `FEWEST_JUDGEMENTS`.
    """
    labels = (one for review in reviews for s in review.samples for one in s.annotations)
    judged = [one for one in labels if one.review and one.score is not None]
    if len(judged) < FEWEST_JUDGEMENTS:
        return None
    scores, is_right = [one.score or 0 for one in judged], [_is_right(one) for one in judged]
    subjects = subjects[:: 1 + len(subjects) // _MOST_RESCORED]
    looks = finished.look_at((open_image(s.path), s.annotations[0].box_xyxy) for s in subjects)
    for sample, by_class in zip(subjects, looks, strict=True):
        (label,) = sample.annotations
        is_right.append(label.review == "accepted")
        scores.append(by_class[label.class_index] if is_right[-1] else by_class.max())
    return fit_threshold(np.array(scores), np.array(is_right), finished.detector.threshold)


def fit_threshold(scores: np.ndarray, is_right: np.ndarray, prior: float) -> float:
    """The midpoint of a logistic curve through judgements (count,), drawn towards `prior`."""
    midpoints = _log_odds(_THRESHOLDS)
    right = expit(_SLOPE * (_log_odds(scores) - midpoints[:, None]))
    likelihoods = _CARELESS + (1 - 2 * _CARELESS) * np.where(is_right, right, 1 - right)
    penalty = ((midpoints - _log_odds(np.array(prior))) / _PRIOR_DEVIATION) ** 2 / 2
    return float(_THRESHOLDS[(np.log(likelihoods).sum(1) - penalty).argmax()])


def _is_right(judged: Annotation) -> bool:
    return judged.review == "accepted" and not judged.renamed


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(0.001, 0.999))
