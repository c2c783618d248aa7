"""Where the covers go, and what they do to the pixels under them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

from decal.imaging.boxes import box_size, intersection

STYLES = ("blur", "pixelate", "fill")
MARGIN = 0.15
_LEAST_MARGIN = 2
"""Pixels. A tiny mark's box is off by about that much."""
_MOST_CELLS, _FEWEST_CELLS = 4, 2
"""Blur and pixelation keep only the mean colours of a grid, with so many cells along a side."""


def default_threshold(model_threshold: float) -> float:
    """The score from which to hide, as a miss costs more than a false alarm: 0.26 for 0.65."""
    return round(min(0.1 + model_threshold / 4, 0.75 * model_threshold), 3)


def cover_boxes(boxes_xyxy: np.ndarray, size_wh: tuple[int, int], margin: float) -> np.ndarray:
    """The covers for some detections.

    Args:
        boxes_xyxy: (count, 4), in pixels.
        size_wh: The picture's size.
        margin: What to add on every side, as a share of the side of a square of the box's area.

    Returns:
        (count, 4) xyxy, from 0 to 1 across the picture, so that they fit it at any resolution.
    """
    reach = np.maximum(margin * box_size(boxes_xyxy), _LEAST_MARGIN if margin else 0)
    grown = boxes_xyxy + reach[:, None].astype(float) * [-1, -1, 1, 1]
    return (grown.round() / np.tile(size_wh, 2)).clip(0, 1)


def region(pixels: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """A view of every pixel of (height, width, ...) that a cover from `cover_boxes` touches."""
    box = cover * np.tile(pixels.shape[1::-1], 2)
    left, top = np.floor(box[:2] + 1e-3).astype(int)
    right, bottom = np.ceil(box[2:] - 1e-3).astype(int)
    return pixels[top:bottom, left:right]


def upright_view(stored: np.ndarray, orientation: object) -> np.ndarray:
    """A writable view of (height, width, ...) pixels, turned as an EXIF orientation says."""
    view = stored.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else stored
    view = view[:, ::-1] if orientation in (2, 3, 6, 7) else view
    return view[::-1] if orientation in (3, 4, 7, 8) else view


@dataclass
class Covers:
    """All that is to be hidden in one file.

    Attributes:
        style: One of `STYLES`.
        boxes: From `cover_boxes`, by the index from 0 of each page or frame that has any.
    """

    style: str
    boxes: dict[int, np.ndarray] = field(default_factory=dict)

    def apply(self, index: int, pixels: np.ndarray, black: ArrayLike = 0) -> None:
        """Cover one page or frame, in place.

        Args:
            index: Which one it is.
            pixels: Upright (height, width[, channels]), of any type, colour model and resolution.
            black: Each channel's value in opaque black.
        """
        for part in self._regions(index, pixels):
            part[:] = self._hidden(part, black)

    def apply_to_indices(self, index: int, pixels: np.ndarray, palette: np.ndarray) -> None:
        """Cover one page or frame of a palette image, in place, with the nearest colours.

        Args:
            index: Which one it is.
            pixels: Upright (height, width) indices into `palette`.
            palette: (colours, 3) or (colours, 4), from 0 to 255.
        """
        palette = palette.astype(np.float32)
        black = [0, 0, 0, 255][: palette.shape[1]]
        for part in self._regions(index, pixels):
            colours = self._hidden(palette.take(part, axis=0, mode="clip"), black)
            for row, wanted in zip(part, colours, strict=True):
                row[:] = ((palette**2).sum(1) - 2 * wanted @ palette.T).argmin(1)

    def bridged(self, most_frames: int) -> "Covers":
        """With covers also in an animation's short gaps between two detections in one place."""
        boxes = dict(self.boxes)
        for first, before in self.boxes.items():
            waiting = before
            for last in range(first + 1, first + most_frames + 2):
                after = self.boxes.get(last, before[:0])
                rows, columns = np.nonzero(intersection(waiting[:, None], after) > 0)
                pairs = np.stack([waiting[rows], after[columns]])
                spans = np.hstack([pairs[..., :2].min(0), pairs[..., 2:].max(0)])
                for index in range(first + 1, last) if len(spans) else ():
                    boxes[index] = np.vstack([boxes.get(index, before[:0]), spans])
                waiting = np.delete(waiting, rows, axis=0)
        return Covers(self.style, boxes)

    def _regions(self, index: int, pixels: np.ndarray) -> list[np.ndarray]:
        parts = (region(pixels, cover) for cover in self.boxes.get(index, ()))
        return [part for part in parts if part.size]

    def _hidden(self, part: np.ndarray, black: ArrayLike) -> np.ndarray:
        if self.style == "fill":
            return np.broadcast_to(np.asarray(black, part.dtype), part.shape)
        size_wh = np.array(part.shape[1::-1])
        cells = np.maximum(np.round(size_wh / size_wh.max() * _MOST_CELLS), _FEWEST_CELLS)
        # A cell is never under 4 pixels, or a tiny mark would keep most of its detail.
        cells_wh = np.minimum(cells, np.maximum(size_wh // 4, 1)).astype(int).tolist()
        planes = np.moveaxis(np.atleast_3d(part), -1, 0)
        enlarge = _smoothly if self.style == "blur" else _in_blocks
        hidden = np.dstack([_coarsened(plane, cells_wh, enlarge) for plane in planes])
        hidden = hidden.reshape(part.shape)
        return (hidden if part.dtype.kind == "f" else hidden.round()).astype(part.dtype)


def _coarsened(plane: np.ndarray, cells_wh: list[int], enlarge: Callable) -> np.ndarray:
    means = cv2.resize(plane.astype(np.float32), cells_wh, interpolation=cv2.INTER_AREA)
    return enlarge(means, plane.shape[::-1])


def _in_blocks(means: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    return cv2.resize(means, size_wh, interpolation=cv2.INTER_NEAREST_EXACT)


def _smoothly(means: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    fine = cv2.resize(means, None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST)
    return cv2.resize(cv2.GaussianBlur(fine, (0, 0), 4), size_wh)
