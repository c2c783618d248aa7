"""The one warp from a flat plane of artwork into the frame.

Corners and matrices are plain floats: on so few numbers, NumPy costs several times more.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from decal.imaging.boxes import Box, corners_of
from synth.assets.artwork import Artwork
from synth.rendering.redrawing import Redrawing

_GRID = 4
"""A curved warp is computed every few pixels, and interpolated."""


@dataclass(frozen=True)
class Warp:
    """Plane to frame. The object is centred on the plane's origin, with a long side of 1."""

    matrix: tuple[tuple[float, ...], ...]
    """A 3x3 homography: scale, mirror, skew, rotation, perspective and position."""
    wrap: float = 0
    """The angle, in radians, from the centre to the side of an object on a cylinder."""
    sag: float = 0
    """How far horizontal lines bow, as on a cylinder seen from above."""
    waves: tuple[tuple[float, float, float, float, float], ...] = ()
    """Folds, each as frequency x and y, phase, and displacement x and y."""

    def moved(self, x: float, y: float, scale: float = 1) -> "Warp":
        """This warp, scaled about the frame's origin and then shifted by `x` and `y` pixels."""
        (a, b, c), (d, e, f), (g, h, i) = self.matrix
        first = scale * a + x * g, scale * b + x * h, scale * c + x * i
        second = scale * d + y * g, scale * e + y * h, scale * f + y * i
        return Warp((first, second, (g, h, i)), self.wrap, self.sag, self.waves)

    def project(self, points: Iterable[Sequence[float]]) -> list[tuple[float, float]]:
        """Map plane points to the frame, leaving out curves and folds."""
        (a, b, c), (d, e, f), (g, h, i) = self.matrix
        return [
            (
                (a * x + b * y + c) / (depth := max(g * x + h * y + i, 0.2)),
                (d * x + e * y + f) / depth,
            )
            for x, y in points
        ]

    def bounds(self, rect: Box) -> Box:
        """A frame box that holds the whole of a rectangle of the plane."""
        left, top, right, bottom = rect
        reach_x, reach_y = 0.0, abs(self.sag) * max(left**2, right**2)
        for *_, shift_x, shift_y in self.waves:
            reach_x, reach_y = reach_x + abs(shift_x), reach_y + abs(shift_y)
        if self.wrap:  # Wrapping moves each column outwards, by less than this.
            reach_x += 0.12 if max(abs(left), abs(right)) != 0.5 else 0
        grown = left - reach_x, top - reach_y, right + reach_x, bottom + reach_y
        xs, ys = zip(*self.project(corners_of(grown)), strict=True)
        return min(xs), min(ys), max(xs), max(ys)

    def apply(
        self, artwork: Artwork, rect: Box, margin: int, redrawing: Redrawing | None = None
    ) -> tuple[np.ndarray, int, int]:
        """Draw artwork into the frame.

        Args:
            artwork: What to draw.
            rect: Where it lies on the plane.
            margin: Clear pixels to leave on each side.
            redrawing: Changes to make to the artwork first.

        Returns:
            A premultiplied uint8 RGBA layer, and its left and top in the frame.
        """
        bounds = self.bounds(rect)
        left, top = (math.floor(value) - margin for value in bounds[:2])
        width, height = math.ceil(bounds[2]) + margin - left, math.ceil(bounds[3]) + margin - top
        corners = self.project(corners_of(rect))
        sides = [math.dist(corners[k], corners[k - 3]) for k in range(4)]
        shown_wh = (sides[0] + sides[2]) / 2, (sides[1] + sides[3]) / 2
        if redrawing:
            pixels = redrawing.apply(artwork, *shown_wh)
        else:
            pixels = artwork.sampled_for(*shown_wh)

        scale_x = pixels.shape[1] / (rect[2] - rect[0])
        scale_y = pixels.shape[0] / (rect[3] - rect[1])
        start_x, start_y = -rect[0] * scale_x - 0.5, -rect[1] * scale_y - 0.5
        to_plane = cv2.invert(np.array(self.moved(-left - 0.5, -top - 0.5).matrix))[1]
        if not (self.wrap or self.sag or self.waves):
            to_artwork = np.dot([[scale_x, 0, start_x], [0, scale_y, start_y], [0, 0, 1]], to_plane)
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpPerspective(pixels, to_artwork, (width, height), flags=flags), left, top

        knots = _knots(1 << max(width, height).bit_length())
        knots = knots[: height // _GRID + 3, : width // _GRID + 3]
        x, y = self._flatten(*cv2.split(cv2.perspectiveTransform(knots, to_plane)))
        coarse = cv2.merge([x * scale_x + start_x, y * scale_y + start_y])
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


@cache
def _knots(side: int) -> np.ndarray:
    """The x and y at which a curved warp is computed, over a square and one step around it."""
    steps = np.arange(-1, side // _GRID + 2, dtype=np.float32) * _GRID + (_GRID - 1) / 2
    return np.dstack(np.meshgrid(steps, steps))
