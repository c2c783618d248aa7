"""What the SVG and PDF readers share: their result, and zooming in on a small drawing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

Window = tuple[float, float, float, float]
"""Left, top, right and bottom, in the pixels of the whole page as first drawn."""
SIDE = 1536


class UnsupportedFormatError(Exception):
    """A sound file of a kind that can't be drawn. The message completes "The file is ..."."""


class Drawing(NamedTuple):
    """One page of vector artwork."""

    rgba: np.ndarray
    """Straight uint8 (height, width, 4)."""
    page_count: int = 1
    """Of the file that it came from."""
    warnings: tuple[str, ...] = ()


def zoom_if_small(page: Image.Image, redraw: Callable[[Window], Image.Image]) -> np.ndarray:
    """The pixels of an RGBA `page`, or of `redraw(window)` around ink that is small on it."""
    if ink := page.getbbox():
        left, top, right, bottom = ink
        if max(right - left, bottom - top) < max(page.size) / 3:
            # The margin is in proportion, so that a plate isn't then taken for a page.
            margin = 1 + max(right - left, bottom - top) / 16
            page = redraw(
                (
                    max(0, left - margin),
                    max(0, top - margin),
                    min(page.width, right + margin),
                    min(page.height, bottom + margin),
                )
            )
    return np.asarray(page)
