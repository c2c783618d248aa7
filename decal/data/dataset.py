"""The one type that holds a data set, whatever format it came from."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from decal.data.class_names import match_names
from decal.imaging.boxes import Box
from decal.imaging.drawing import contact_sheet, draw
from decal.imaging.images import encode_jpeg, open_image

SHEET_IMAGES = 12
Review = Literal["accepted", "rejected"]


@dataclass(slots=True)
class Annotation:
    """One object. Its box ends one past the last pixel; each polygon is (points, 2), as x, y."""

    class_index: int
    box_xyxy: Box
    polygons: list[np.ndarray] = field(default_factory=list)
    area: float | None = None
    crowd: bool = False
    """A crowd, or an object marked difficult: neither trained on nor scored."""
    score: float | None = None
    review: Review | None = None
    """A person's judgement of a detection, if it has had one."""
    renamed: bool = False
    """Whether that person gave it another class than the model had."""


@dataclass(slots=True)
class Sample:
    """One image, page or video frame, with its objects."""

    path: Path
    size_wh: tuple[int, int]
    annotations: list[Annotation] = field(default_factory=list)
    split: str | None = None
    page: int | None = None
    """Counted from 1, where `path` is a document."""
    time: float | None = None
    """In seconds, where `path` is a video."""
    fingerprint: str | None = None
    """In a search's results, what `fingerprint` gave for the file when it was searched."""
    decoys_xyxy: list[Box] = field(default_factory=list)
    """Things that resemble the classes and are none of them. Training looks at them closely."""


class Dataset:
    """Labelled images. It serves wherever its path does, and draws itself in a notebook.

    Args:
        path: The folder or annotation file.
        names: The classes, in the order of `Annotation.class_index`.
        samples: The images, or a function that is called when they are first needed.
        synthetic: Whether the generator made the images.
        predicted: Whether the annotations are a model's detections, reviewed or not.
        threshold: The score from which that model's detections count, where it is known.
            Evaluation also stores those below it.

    Example:
        `load_dataset("generated").samples[0].annotations[0].box_xyxy`
    """

    def __init__(
        self,
        path: Path,
        names: list[str],
        samples: list[Sample] | Callable[[], list[Sample]],
        synthetic: bool = False,
        *,
        predicted: bool = False,
        threshold: float | None = None,
    ) -> None:
        self.path = path
        self.names = names
        self.synthetic = synthetic
        self.predicted = predicted
        self.threshold = threshold
        self._samples = samples

    @cached_property
    def samples(self) -> list[Sample]:
        return self._samples() if callable(self._samples) else self._samples

    @property
    def has_masks(self) -> bool:
        return any(a.polygons and not a.crowd for s in self.samples for a in s.annotations)

    @property
    def reviewed(self) -> bool:
        """Whether a person has judged some annotations. The rest of each image is then unknown."""
        return any(a.review for s in self.samples for a in s.annotations)

    @property
    def unreviewed(self) -> bool:
        """Whether it holds only a model's guesses, which are no labels to train or score on."""
        return self.predicted and not self.reviewed

    def with_samples(self, samples: list[Sample], names: list[str] | None = None) -> "Dataset":
        """A data set of the same origin with other `samples`, and other `names` if given."""
        return Dataset(
            self.path,
            self.names if names is None else names,
            samples,
            self.synthetic,
            predicted=self.predicted,
            threshold=self.threshold,
        )

    def renumbered(self, names: list[str]) -> "Dataset":
        """The same images with their classes numbered as `names`, less the objects of any other.

        Classes are matched by `match_names`, so `DHL` becomes a model's `dhl`.
        """
        if names == self.names:
            return self
        matches = enumerate(match_names(self.names, names))
        index_of = {own: index for own, index in matches if index is not None}
        samples = [
            replace(
                sample,
                annotations=[
                    replace(annotation, class_index=index_of[annotation.class_index])
                    for annotation in sample.annotations
                    if annotation.class_index in index_of
                ],
            )
            for sample in self.samples
        ]
        return self.with_samples(samples, names)

    @property
    def labelled_names(self) -> set[str]:
        """The classes that have an object, crowds aside."""
        return {
            self.names[a.class_index] for s in self.samples for a in s.annotations if not a.crowd
        }

    def __len__(self) -> int:
        return len(self.samples)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"Dataset('{self.path}', {len(self)} images, {len(self.names)} classes)"

    def _repr_jpeg_(self) -> bytes:
        return encode_jpeg(sample_sheet(self.samples, self.names))


def sample_sheet(samples: Sequence[Sample], names: Sequence[str]) -> np.ndarray:
    """A contact sheet of the first few samples with their labels."""
    return contact_sheet(
        [
            draw(open_image(sample.path), sample.annotations, names, 480 / max(sample.size_wh))
            for sample in samples[:SHEET_IMAGES]
        ]
    )
