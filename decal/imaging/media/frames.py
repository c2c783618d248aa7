"""What every kind of input becomes: `Media`, which yields `Frame`s."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from decal.utils.errors import DecalError


class Frame:
    """A photo, a page or a moment of a video, and where it came from.

    Args:
        pixels: RGB uint8 (height, width, 3).
        source: The file, if there is one.
        page: Counted from 1, in a PDF or in an image of several frames.
        to_points: For a PDF, the (2, 3) affine map from pixels to the page's own coordinates.
    """

    time: float | None = None
    """In a video, when the frame appears, in seconds from the start."""
    duration: float | None = None
    """In a video, how many seconds the frame stays."""
    page: int | None = None
    to_points: np.ndarray | None = None

    def __init__(
        self,
        pixels: np.ndarray,
        source: Path | None = None,
        page: int | None = None,
        to_points: np.ndarray | None = None,
    ) -> None:
        self._pixels = pixels
        self.size_wh: tuple[int, int] = (pixels.shape[1], len(pixels))
        self.source, self.page, self.to_points = source, page, to_points

    @property
    def pixels(self) -> np.ndarray:
        """RGB uint8 (height, width, 3), upright."""
        return self._pixels


@dataclass(frozen=True)
class Damage:
    """What was wrong with a file that could be read in part."""

    message: str
    incomplete: bool
    """Whether pages or seconds went unread, and not just a frame or two."""


class NotMediaError(DecalError):
    """A file is neither an image, a PDF nor a video, and its name doesn't claim so."""


class Media:
    """An input whose header has been read. A subclass reads one kind, listed in `open_media`.

    Args:
        source: The file or its bytes. A subclass raises `DecalError` if it is of another kind.
    """

    kind: ClassVar[str]
    suffixes: ClassVar[frozenset[str]]
    count: int | None
    """How many frames there are, if that is known beforehand."""

    def __init__(self, source: Path | bytes) -> None:
        self.source = source
        self.path = source if isinstance(source, Path) else None
        self.name = f"'{self.path}'" if self.path else "the given data"
        self.damage: Damage | None = None
        """Known once the frames have been read."""

    def frames(self, after: int = 0) -> Iterator[Frame]:
        """Yield the frames that can be read, in order. Raise `DecalError` only if none can.

        Args:
            after: How many to pass over first.
        """
        raise NotImplementedError
