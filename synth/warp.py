"""The one warp from a flat plane of artwork into the frame."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from synth.art import Art
from synth.chance import Chance
from synth.dataset import Box
from synth.recipe import Geometry

_GRID = 4
"""A curved warp is computed every few pixels, and interpolated."""


@dataclass(frozen=True)
class Warp:
    """Plane to frame. The object is centred on the plane's origin, with a long side of 1."""

    matrix: np.ndarray
    """A 3x3 homography: scale, mirror, skew, rotation, perspective and position."""
    wrap: float = 0
    """The angle, in radians, from the centre to the side of an object on a cylinder."""
    sag: float = 0
    """How far horizontal lines bow, as on a cylinder seen from above."""
    waves: tuple[tuple[float, float, float, float, float], ...] = ()
    """Folds, each as frequency x and y, phase, and displacement x and y."""

    def moved(self, x: float, y: float, scale: float = 1) -> "Warp":
        return replace(
            self, matrix=np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]]) @ self.matrix
        )

    def project(self, points: np.ndarray) -> np.ndarray:
        """Map (count, 2) plane points to the frame, leaving out curves and folds."""
        mapped = points @ self.matrix[:, :2].T + self.matrix[:, 2]
        return mapped[:, :2] / np.maximum(mapped[:, 2:], 0.2)

    def bounds(self, rect: Box) -> np.ndarray:
        """A frame box, as xyxy, that holds the whole of a rectangle of the plane."""
        left, top, right, bottom = rect
        reach_x, reach_y = 0.0, abs(self.sag) * max(left**2, right**2)
        for *_, shift_x, shift_y in self.waves:
            reach_x, reach_y = reach_x + abs(shift_x), reach_y + abs(shift_y)
        if self.wrap:  # Wrapping moves each column outwards, by less than this.
            reach_x += 0.12 if max(abs(left), abs(right)) != 0.5 else 0
        corners = self.project(
            corners_of((left - reach_x, top - reach_y, right + reach_x, bottom + reach_y))
        )
        return np.concatenate([corners.min(0), corners.max(0)])

    def apply(self, art: Art, rect: Box, margin: int) -> tuple[np.ndarray, int, int]:
        """Draw `art`, lying on `rect`, as premultiplied RGBA with its left and top in the frame."""
        bounds = self.bounds(rect)
        left, top = (math.floor(value) - margin for value in bounds[:2])
        width, height = math.ceil(bounds[2]) + margin - left, math.ceil(bounds[3]) + margin - top
        corners = self.project(corners_of(rect))
        sides = np.hypot(*(corners - corners[[1, 2, 3, 0]]).T)
        pixels = art.sampled_for((sides[0] + sides[2]) / 2, (sides[1] + sides[3]) / 2)

        scale_x = pixels.shape[1] / (rect[2] - rect[0])
        scale_y = pixels.shape[0] / (rect[3] - rect[1])
        to_art = np.array(
            [
                [scale_x, 0, -rect[0] * scale_x - 0.5],
                [0, scale_y, -rect[1] * scale_y - 0.5],
                [0, 0, 1],
            ]
        )
        to_plane = np.linalg.inv(self.matrix) @ [[1, 0, left + 0.5], [0, 1, top + 0.5], [0, 0, 1]]
        if not (self.wrap or self.sag or self.waves):
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return (
                cv2.warpPerspective(pixels, to_art @ to_plane, (width, height), flags=flags),
                left,
                top,
            )

        xs, ys = (
            np.arange(-1, side // _GRID + 2) * _GRID + (_GRID - 1) / 2 for side in (width, height)
        )
        x, y, depth = (row[0] * xs + row[1] * ys[:, None] + row[2] for row in to_plane)
        x, y = self._flatten(x / depth, y / depth)
        coarse = np.dstack([x * scale_x + to_art[0, 2], y * scale_y + to_art[1, 2]]).astype(
            np.float32
        )
        fine = cv2.resize(coarse, None, fx=_GRID, fy=_GRID)[_GRID:, _GRID:][:height, :width]
        return cv2.remap(pixels, fine, None, cv2.INTER_LINEAR), left, top

    def _flatten(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where on the flat artwork each point of the curved and folded plane comes from."""
        seen_x, seen_y = x, y
        for along_x, along_y, phase, shift_x, shift_y in self.waves:
            wave = np.sin(along_x * seen_x + along_y * seen_y + phase)
            x, y = x + shift_x * wave, y + shift_y * wave
        if self.wrap:
            front = x.clip(-0.5, 0.5)
            x = x - front + np.arcsin(2 * front * math.sin(self.wrap)) / (2 * self.wrap)
        return x, y - self.sag * x * x


def corners_of(rect: Box) -> np.ndarray:
    left, top, right, bottom = rect
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def draw_warp(chance: Chance, geometry: Geometry, long_side: float) -> Warp:
    """A random warp about the frame's origin."""
    degrees = chance.within(geometry.rotation)
    if geometry.perspective:  # A view from the side tilts an object already, and most hang level.
        degrees *= chance.random()
    if chance.happens(geometry.any_angle):
        degrees += chance.choice(
            [90, -90, chance.within(70), chance.within(70), chance.within(180)]
        )
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))

    squeeze = 1 - abs(chance.mostly_small(geometry.foreshortening))
    scale_x, scale_y = (squeeze, 1.0) if chance.happens(0.7) else (1.0, squeeze)
    if chance.happens(geometry.mirror):
        scale_x = -scale_x
    shear_x = chance.within(geometry.shear)
    shear_y = chance.mostly_small(geometry.perspective)
    matrix = np.eye(3)
    matrix[:2, :2] = np.array([[cos, -sin], [sin, cos]]) @ [[1, shear_x], [shear_y, 1]]
    matrix[:2, :2] *= (scale_x * long_side, scale_y * long_side)
    matrix[2, :2] = chance.within(geometry.perspective), chance.mostly_small(geometry.perspective)

    warp = Warp(matrix)
    if chance.happens(geometry.cylinder):
        warp = replace(warp, wrap=chance.uniform(0.5, 1.35), sag=chance.within(0.4))
    if chance.happens(geometry.folds):
        waves = []
        for _ in range(2):
            frequency, heading = chance.uniform(3, 12), chance.within(math.pi)
            along = frequency * math.cos(heading), frequency * math.sin(heading)
            shift = chance.within(0.2 / frequency), chance.within(0.2 / frequency)
            waves.append((*along, chance.within(math.pi), *shift))
        warp = replace(warp, waves=tuple(waves))
    return warp
