"""Finds room for each object: clear of the others, inside the allowed region, on a surface."""

import math

import cv2
import numpy as np

from synth.backgrounds import Backdrop
from synth.chance import Chance
from synth.recipe import Objects

_TRIES = 32
_STEP = 4
_SMOOTH = 6


def _box_sums(integral: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    height, width = np.subtract(integral.shape[:2], 1)
    left, top = np.floor(boxes[:, :2]).clip(0, (width - 1, height - 1)).astype(int).T
    right, bottom = np.ceil(boxes[:, 2:]).clip(1, (width, height)).astype(int).T
    return (
        integral[bottom, right]
        - integral[top, right]
        - integral[bottom, left]
        + integral[top, left]
    )


class Floor:
    def __init__(self, backdrop: Backdrop, settings: Objects, chance: Chance) -> None:
        self._settings = settings
        self._draws = chance.arrays()
        self._pixels = backdrop.pixels
        self._size_wh = np.array(backdrop.pixels.shape[1::-1])
        self._taken = np.empty((0, 4))
        self._forbidden = self._roughness = None
        self._choices = _TRIES if backdrop.is_page else 4
        if backdrop.allowed is not None:
            self._forbidden = cv2.integral((~backdrop.allowed).view(np.uint8))
        if settings.placement == "surface":
            small = cv2.resize(backdrop.pixels, None, fx=1 / _STEP, fy=1 / _STEP)
            grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
            edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
            self._roughness = cv2.integral(edges)

    def place(self, bounds: np.ndarray, cut_off: bool) -> np.ndarray | None:
        """Choose the shift for a box, as xyxy, and take its room. None if there is none."""
        extent = bounds[2:] - bounds[:2]
        room = self._size_wh - extent
        if room.min() < 0:
            return None
        corners = self._draws.random((_TRIES if self._forbidden is None else 8 * _TRIES, 2)) * room
        if cut_off:
            axis, beyond = self._draws.integers(2), self._draws.uniform(0.08, 0.4)
            outside = extent[axis] * beyond
            corners[:, axis] = -outside if self._draws.random() < 0.5 else room[axis] + outside
        boxes = np.hstack([corners, corners + extent])
        if self._forbidden is not None:
            boxes = boxes[_box_sums(self._forbidden, boxes + (-2, -2, 2, 2)) == 0]
        if len(self._taken):
            low = np.maximum(boxes[:, None, :2], self._taken[:, :2])
            shared = (np.minimum(boxes[:, None, 2:], self._taken[:, 2:]) - low).clip(0).prod(2)
            smaller = np.minimum(extent.prod(), (self._taken[:, 2:] - self._taken[:, :2]).prod(1))
            boxes = boxes[(shared <= self._settings.overlap * smaller).all(1)]
        if not len(boxes):
            return None
        best = 0
        if self._roughness is not None:
            cells = boxes[: self._choices] / _STEP
            roughness = _box_sums(self._roughness, cells) / (extent / _STEP + 1).prod()
            # Places that are about as smooth count alike, so that JPEG noise decides nothing.
            best = int((roughness <= 1.25 * roughness.min() + _SMOOTH).argmax())
        self._taken = np.vstack([self._taken, boxes[best]])
        return boxes[best, :2] - bounds[:2]

    def colour_under_last(self) -> np.ndarray:
        """The background's mean colour in the box that was placed last."""
        bounds = self._taken[-1]
        left, top = (max(0, math.floor(value)) for value in bounds[:2])
        region = self._pixels[top : math.ceil(bounds[3]), left : math.ceil(bounds[2])]
        return np.array(cv2.mean(region)[:3])
