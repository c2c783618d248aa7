"""The one type that holds a data set, whatever format it came from."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from decal.imaging.boxes import Box
from decal.imaging.drawing import contact_sheet, draw
from decal.imaging.images import encode_jpeg, open_image

SHEET_IMAGES = 12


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


@dataclass(slots=True)
class Sample:
    path: Path
    size_wh: tuple[int, int]
    annotations: list[Annotation] = field(default_factory=list)
    split: str | None = None
    page: int | None = None
    """Counted from 1, where `path` is a document."""


class Dataset:
    """Labelled images. It serves wherever its path does, and draws itself in a notebook."""

    def __init__(
        self,
        path: Path,
        names: list[str],
        samples: list[Sample] | Callable[[], list[Sample]],
        synthetic: bool = False,
    ) -> None:
        """`samples` may be a function, which is called when they are first needed."""
        self.path = path
        self.names = names
        self.synthetic = synthetic
        self._samples = samples

    @cached_property
    def samples(self) -> list[Sample]:
        return self._samples() if callable(self._samples) else self._samples

    @property
    def has_masks(self) -> bool:
        return any(a.polygons and not a.crowd for s in self.samples for a in s.annotations)

    def renumbered(self, names: list[str]) -> "Dataset":
        """The same images with their classes numbered as `names`, less the objects of any other."""
        if names == self.names:
            return self
        index_of = {own: names.index(name) for own, name in enumerate(self.names) if name in names}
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
        return Dataset(self.path, names, samples, self.synthetic)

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
