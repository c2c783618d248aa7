"""Which of a data set's labels a model is scored against, and under which class numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from decal.data.class_names import match_names, select_names
from decal.data.dataset import Annotation, Dataset, Sample
from decal.imaging.boxes import boxes_of
from decal.inference.box_fusion import group_boxes
from decal.utils.console import plural, say
from decal.utils.errors import DecalError

ANY_CLASS = "any class"
_MOST_NAMED = 20


@dataclass(frozen=True)
class Truth:
    """Labels that are numbered as a model's classes.

    Attributes:
        samples: The labelled images.
        names: The model's classes, or only `ANY_CLASS`.
        scored: The indices in `names` of the classes that the labels cover and the user chose.
        any_class: Whether all classes count as one.
    """

    samples: list[Sample]
    names: list[str]
    scored: frozenset[int]
    any_class: bool = False

    @property
    def has_masks(self) -> bool:
        return any(a.polygons and not a.crowd for s in self.samples for a in s.annotations)

    def comparable(self, found: list[Annotation]) -> list[Annotation]:
        """One image's detections, numbered as the labels are.

        Where classes don't count, the guesses at one object's class become one detection, with
        the sum of their scores.
        """
        if not self.any_class:
            return found
        scores = np.array([one.score for one in found])
        leaders = group_boxes(boxes_of(found), scores, np.zeros(len(found)))
        return [
            replace(found[row], class_index=0, score=min(1, float(scores[leaders == row].sum())))
            for row in np.unique(leaders)
        ]


def refuse_unfit(dataset: Dataset) -> None:
    """Raise unless `dataset` is images in which a person has labelled every object."""
    if dataset.reviewed:
        judgements = [a.review for s in dataset.samples for a in s.annotations if a.review]
        raise DecalError(
            f"'{dataset.path}' is a review, which accepts {judgements.count('accepted')} of "
            f"{plural(len(judgements), 'judged detection')}. It lacks the marks that the model "
            "missed, so it can't be scored against. Give fully labelled photos."
        )
    if dataset.predicted:
        raise DecalError(
            f"'{dataset.path}' holds a model's detections, which are not labels. "
            "Correct them in a labelling tool, and give its export."
        )
    for sample in dataset.samples:
        if sample.page is not None or sample.time is not None:
            raise DecalError(
                f"'{dataset.path}' labels a page or a frame of '{sample.path}'. "
                "Only image files can be scored."
            )


def choose_truth(
    dataset: Dataset, names: list[str], classes: str | Sequence[str] | None, any_class: bool
) -> Truth:
    """Match a data set's classes to a model's by name, and say which are left unscored.

    Args:
        dataset: The labels, with all their classes.
        names: The model's classes.
        classes: The only ones to score, as `--classes` gives them.
        any_class: Score finding the objects, whatever their class.
    """
    chosen = select_names(dataset.names, classes)
    present = sorted(dataset.labelled_names.intersection(chosen))
    if not present:
        raise DecalError(f"'{dataset.path}' has no labelled objects to score against.")
    if any_class:
        return Truth(_as_one_class(dataset, chosen), [ANY_CLASS], frozenset([0]), any_class=True)

    index_of = dict(zip(dataset.names, match_names(dataset.names, names), strict=True))
    unknown = [name for name in present if index_of[name] is None]
    if unknown == present:
        raise DecalError(
            f"The model knows {_listed(names)}, but the data set has {_listed(unknown)}. "
            "Classes are matched by name; --any-class ignores them."
        )
    if unknown:
        say(f"Not scored, as the model has no such class: {_listed(unknown)}.")
    scored = frozenset(index for name in chosen if (index := index_of[name]) is not None)
    if not classes and (unlabelled := [n for k, n in enumerate(names) if k not in scored]):
        say(f"Not scored, as the labels have no such class: {_listed(unlabelled)}.")
    samples = [
        replace(sample, annotations=[a for a in sample.annotations if a.class_index in scored])
        for sample in dataset.renumbered(names).samples
    ]
    return Truth(samples, names, scored)


def _as_one_class(dataset: Dataset, chosen: list[str]) -> list[Sample]:
    """Objects of the classes that aren't chosen become crowds, so that finding one is no error."""
    kept = {index for index, name in enumerate(dataset.names) if name in chosen}
    return [
        replace(
            sample,
            annotations=[
                replace(label, class_index=0, crowd=label.crowd or label.class_index not in kept)
                for label in sample.annotations
            ],
        )
        for sample in dataset.samples
    ]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
