"""The same mark as another designer would draw it: other strokes, proportions and parts."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from decal.imaging.layers import grown, inked, over
from decal.imaging.textures import flat
from synth.assets.anatomy import InnerParts
from synth.assets.artwork import Artwork

_SMALLEST = 64
"""Strokes are changed at this many pixels or more, however small the mark will be."""


@dataclass(frozen=True)
class Redrawing:
    """Lengths are shares of the artwork's long side. The defaults change nothing."""

    weight: float = 0
    """How far each edge of a stroke moves outwards."""
    bends: np.ndarray | None = None
    """(rows, columns, 2): smooth shifts, as shares of the width and the height."""
    inner_scale_xy: tuple[float, float] | None = None
    """How the parts inside a frame are resized. None leaves them as they are."""
    inner_shift_xy: tuple[float, float] = (0, 0)
    """How far those parts move, as shares of the width and the height."""
    inner_weight: float = 0
    hollow: float = 0
    """The width of an outline that replaces the fill."""
    filled: bool = False
    """Fill the outer line, and cut the lines inside it out of the fill."""

    def apply(self, artwork: Artwork, width: float, height: float) -> np.ndarray:
        """Redraw artwork, within its own rectangle.

        Args:
            artwork: What to redraw.
            width: About how wide it will be shown, in pixels.
            height: About how high.

        Returns:
            Premultiplied uint8 RGBA of about that size.
        """
        zoom = max(1.0, _SMALLEST / max(width, height))
        pixels = artwork.sampled_for(width * zoom, height * zoom)
        long_side, inner = max(pixels.shape[:2]), None
        if self.inner_scale_xy and artwork.anatomy.inner:
            pixels, inner = self._lifted(pixels, artwork.anatomy.inner, self.inner_scale_xy)

        margin = max(0, math.ceil(self.weight * long_side))
        pixels = _reweighted(_padded(pixels, margin), self.weight * long_side)
        if inner is not None:
            over(pixels, _reweighted(_padded(inner, margin), self.inner_weight * long_side))
        if self.hollow:
            pixels = _hollowed(pixels, max(1.5, self.hollow * long_side))
        if self.filled:
            stroke = (artwork.anatomy.stroke + 2 * self.weight) * long_side
            pixels = inked(_filled(cv2.extractChannel(pixels, 3), stroke), artwork.mean_colour)
        if self.bends is not None:
            pixels = _bent(pixels, self.bends)
        if zoom > 1.2:
            size_wh = math.ceil(width), math.ceil(height)
            pixels = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
        return pixels

    def _lifted(
        self, pixels: np.ndarray, parts: InnerParts, scale_xy: tuple[float, float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The artwork without its inner parts, and a layer with those in their new place."""
        size_wh = width, height = pixels.shape[1], len(pixels)
        mask = cv2.resize(parts.mask, size_wh)
        inner = cv2.copyTo(pixels, mask)
        rest = cv2.copyTo(flat(parts.ground, size_wh), mask, pixels.copy())
        x, y = (parts.box[0] + parts.box[2]) / 2, (parts.box[1] + parts.box[3]) / 2
        (scale_x, scale_y), (shift_x, shift_y) = scale_xy, self.inner_shift_xy
        matrix = [
            [scale_x, 0, (x * (1 - scale_x) + shift_x) * width],
            [0, scale_y, (y * (1 - scale_y) + shift_y) * height],
        ]
        return rest, cv2.warpAffine(inner, np.array(matrix), size_wh)


def _padded(pixels: np.ndarray, margin: int) -> np.ndarray:
    return cv2.copyMakeBorder(pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)


def _reweighted(pixels: np.ndarray, radius: float) -> np.ndarray:
    """Bolder or thinner strokes, unless thinning would lose most of the ink."""
    if abs(radius) < 0.1:
        return pixels
    changed = grown(pixels, radius)
    if radius < 0 and cv2.sumElems(changed)[3] < 0.5 * cv2.sumElems(pixels)[3]:
        return pixels
    return changed


def _hollowed(pixels: np.ndarray, width: float) -> np.ndarray:
    pixels = _padded(pixels, 1)
    rim = cv2.bitwise_not(grown(cv2.extractChannel(pixels, 3), -width))
    return cv2.multiply(pixels, cv2.merge([rim] * 4), scale=1 / 255)


def _filled(alpha: np.ndarray, stroke: float) -> np.ndarray:
    alpha = _padded(alpha, 1)
    solid = (alpha >= 96).view(np.uint8)
    outlines = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    whole = cv2.drawContours(alpha.copy(), outlines, -1, 255, cv2.FILLED)
    return cv2.subtract(whole, cv2.min(alpha, grown(whole, -math.ceil(1.3 * stroke + 0.1))))


def _bent(pixels: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Shift every pixel smoothly. The canvas grows, so that nothing leaves it."""
    reach_x, reach_y = np.abs(bends).max((0, 1)).tolist()
    height, width = pixels.shape[:2]
    left, top = math.ceil(reach_x * width), math.ceil(reach_y * height)
    size_wh = width + 2 * left, height + 2 * top
    coarse = (bends * (width, height) - (left, top)).astype(np.float32)
    shifts = cv2.resize(coarse, size_wh)
    shifts += _positions(1 << max(size_wh).bit_length())[: size_wh[1], : size_wh[0]]
    return cv2.remap(pixels, shifts, None, cv2.INTER_LINEAR)


@cache
def _positions(side: int) -> np.ndarray:
    steps = np.arange(side, dtype=np.float32)
    return np.dstack(np.meshgrid(steps, steps))
