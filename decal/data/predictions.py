"""Turns a model's detections into labels, as far as they can serve as such."""

from dataclasses import replace

from decal.data.dataset import Dataset
from decal.utils.console import plural, say
from decal.utils.errors import DecalError

_LOWEST_LIKELY_THRESHOLD = 0.1


def usable_labels(dataset: Dataset) -> Dataset:
    """A review's accepted detections, or a model's at its threshold. Labels pass unchanged.

    What is left out is counted on the console.

    Raises:
        DecalError: Nothing is accepted, or there are low scores and the threshold is unknown.
    """
    if dataset.reviewed:
        return _accepted(dataset)
    if not dataset.predicted:
        return dataset
    scores = [a.score for s in dataset.samples for a in s.annotations if a.score is not None]
    threshold = dataset.threshold
    if threshold is None and min(scores, default=1) < _LOWEST_LIKELY_THRESHOLD:
        raise DecalError(
            f"'{dataset.path}' holds a model's guesses, scored as low as {min(scores):.2f}, which "
            "are no labels. Convert the predictions.json of train.predict instead."
        )
    if threshold and (low := sum(score < threshold for score in scores)):
        say(f"Left out {plural(low, 'guess')} scored below the model's threshold of {threshold}.")
        samples = [
            replace(
                s, annotations=[a for a in s.annotations if a.score is None or a.score >= threshold]
            )
            for s in dataset.samples
        ]
        dataset = dataset.with_samples(samples)
    say("These are a model's guesses. Correct them in a labelling tool before training on them.")
    return dataset


def _accepted(dataset: Dataset) -> Dataset:
    """An image with nothing accepted goes too, as it would pass for one that shows no object."""
    samples = [
        replace(sample, annotations=accepted)
        for sample in dataset.samples
        if (accepted := [a for a in sample.annotations if a.review == "accepted"])
    ]
    if not samples:
        raise DecalError(f"'{dataset.path}' has no accepted detection to convert.")
    before, after = (sum(len(s.annotations) for s in some) for some in (dataset.samples, samples))
    say(
        f"Left out {plural(before - after, 'detection')} that the review doesn't accept, and "
        f"{plural(len(dataset) - len(samples), 'image')} with none that it does."
    )
    return dataset.with_samples(samples)
