"""Finds room for each object: clear of the others, inside the allowed region, on a surface."""

import math
from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np

from decal.imaging.boxes import Box
from decal.utils.rng import Rng
from synth.recipe import Objects
from synth.rendering.scene import Backdrop

_TRIES = 32
_STEP = 4
_SMOOTH = 6


def _sum_in(integral: np.ndarray, left: float, top: float, right: float, bottom: float) -> int:
    height, width = len(integral) - 1, integral.shape[1] - 1
    x, y = min(max(int(left), 0), width - 1), min(max(int(top), 0), height - 1)
    x2, y2 = min(max(math.ceil(right), 1), width), min(max(math.ceil(bottom), 1), height)
    at = integral.item
    return at(y2, x2) - at(y, x2) - at(y2, x) + at(y, x)


class Placer:
    """Keeps track of the free room in one frame.

    Args:
        backdrop: The frame's background, and where on it objects may lie.
        settings: The recipe's `objects`.
        rng: The source of the places that are tried.
    """

    def __init__(self, backdrop: Backdrop, settings: Objects, rng: Rng) -> None:
        self._settings = settings
        self._rng = rng.branch()
        self._pixels = backdrop.pixels
        self._size_wh = backdrop.pixels.shape[1::-1]
        self._taken: list[Box] = []
        self._forbidden = self._roughness = None
        self._choices = 1
        if backdrop.allowed is not None:
            self._forbidden = cv2.integral((~backdrop.allowed).view(np.uint8))
        if settings.placement == "surface":
            self._choices = _TRIES if backdrop.is_page else 4
            small = cv2.resize(backdrop.pixels, None, fx=1 / _STEP, fy=1 / _STEP)
            grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
            edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
            self._roughness = cv2.integral(edges)

    def place(self, bounds: Box, cut_off: bool) -> tuple[float, float] | None:
        """Find a free place for a box, and take it.

        Args:
            bounds: The box, in pixels.
            cut_off: Whether it should run off the frame.

        Returns:
            The x and y by which to shift it, or None if there is no room.
        """
        width, height = bounds[2] - bounds[0], bounds[3] - bounds[1]
        free = filter(self._is_free, self._tries(width, height, cut_off))
        if not (boxes := list(islice(free, self._choices))):
            return None
        best = boxes[0]
        if self._roughness is not None:
            sums = [_sum_in(self._roughness, *(edge / _STEP for edge in box)) for box in boxes]
            # Places that are about as smooth count alike, so that JPEG noise decides nothing.
            smooth = 1.25 * min(sums) + _SMOOTH * (width / _STEP + 1) * (height / _STEP + 1)
            best = next(box for box, total in zip(boxes, sums, strict=True) if total <= smooth)
        self._taken.append(best)
        return best[0] - bounds[0], best[1] - bounds[1]

    def _tries(self, width: float, height: float, cut_off: bool) -> Iterator[Box]:
        # Every call takes one number from the placer's stream, however many places it tries.
        rng = self._rng.branch()
        room = self._size_wh[0] - width, self._size_wh[1] - height
        if min(room) < 0:
            return
        axis, beyond, before = rng.randrange(2), rng.uniform(0.08, 0.4), rng.happens(0.5)
        outside = (width, height)[axis] * beyond
        for _ in range(_TRIES if self._forbidden is None else 8 * _TRIES):
            corner = [rng.random() * room[0], rng.random() * room[1]]
            if cut_off:
                corner[axis] = -outside if before else room[axis] + outside
            yield corner[0], corner[1], corner[0] + width, corner[1] + height

    def _is_free(self, box: Box) -> bool:
        left, top, right, bottom = box
        for x, y, x2, y2 in self._taken:
            if left < x2 and x < right and top < y2 and y < bottom:
                shared = (min(right, x2) - max(left, x)) * (min(bottom, y2) - max(top, y))
                smaller = min((right - left) * (bottom - top), (x2 - x) * (y2 - y))
                if shared > self._settings.overlap * smaller:
                    return False
        return self._forbidden is None or not _sum_in(
            self._forbidden, left - 2, top - 2, right + 2, bottom + 2
        )

    def colour_under_last(self) -> np.ndarray:
        """The background's mean colour in the box that was placed last."""
        bounds = self._taken[-1]
        left, top = (max(0, math.floor(value)) for value in bounds[:2])
        region = self._pixels[top : math.ceil(bounds[3]), left : math.ceil(bounds[2])]
        return np.array(cv2.mean(region)[:3])
