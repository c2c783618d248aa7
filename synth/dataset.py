"""The one type that holds a data set, whatever format it came from."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

Box = tuple[float, float, float, float]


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

    def __len__(self) -> int:
        return len(self.samples)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        return f"Dataset('{self.path}', {len(self)} images, {len(self.names)} classes)"

    def _repr_jpeg_(self) -> bytes:
        from synth.draw import sample_sheet
        from synth.images import encode_jpeg

        return encode_jpeg(sample_sheet(self.samples, self.names))
