"""Artwork that is ready to warp: cropped, premultiplied, and kept at several sizes."""

import math
from functools import cached_property

import cv2
import numpy as np

from decal.imaging.images import LUMA, scaled_size_wh, shrink_to
from decal.imaging.textures import flat
from synth.assets.anatomy import Anatomy, measure_anatomy


class Artwork:
    """One picture of a mark.

    Args:
        rgba: Straight uint8 RGBA (height, width, 4) that has some ink.
        long_side: The most pixels to keep along its long side.
        variant: Its name within its class, such as a font's.

    Attributes:
        pixels: Premultiplied uint8 RGBA, cropped to the ink.
        extent_wh: Its width and height, as shares of its long side.
    """

    def __init__(self, rgba: np.ndarray, long_side: int = 4096, variant: str = "") -> None:
        alpha = rgba[..., 3]
        left, top, width, height = cv2.boundingRect((alpha > alpha.max() // 32).view(np.uint8))
        ink = cv2.cvtColor(rgba[top : top + height, left : left + width], cv2.COLOR_RGBA2mRGBA)
        self.pixels = shrink_to(ink, long_side)
        self.variant = variant
        self.extent_wh = width / max(width, height), height / max(width, height)
        self.line_span = (top / len(rgba), (top + height) / len(rgba))
        """The ink's top and bottom within the file's height, which sets a glyph on its line."""
        self._levels = {0: self.pixels}

    @classmethod
    def from_coverage(cls, coverage: np.ndarray, colour: np.ndarray) -> "Artwork":
        """Artwork in one RGB `colour`, from uint8 (height, width) `coverage`."""
        return cls(cv2.merge([flat(colour, (coverage.shape[1], len(coverage))), coverage]))

    def sampled_for(self, width: float, height: float) -> np.ndarray:
        """The pixels, averaged down so that a warp to `width` by `height` skips no detail."""
        scale = max(width / self.pixels.shape[1], height / self.pixels.shape[0])
        level = max(0, round(-2 * math.log2(scale)))
        if level not in self._levels:
            size_wh = scaled_size_wh(self.pixels, 2 ** (-level / 2))
            self._levels[level] = cv2.resize(self.pixels, size_wh, interpolation=cv2.INTER_AREA)
        pixels = self._levels[level]
        if pixels.shape[1] > 1.5 * width or pixels.shape[0] > 1.5 * height:
            size_wh = min(pixels.shape[1], math.ceil(width)), min(len(pixels), math.ceil(height))
            pixels = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
        return pixels

    @cached_property
    def _ink(self) -> np.ndarray:
        """The straight colours of a sample of the solid pixels, (count, 3)."""
        step = max(1, min(self.pixels.shape[:2]) // 32)
        sample = cv2.cvtColor(self.pixels[::step, ::step], cv2.COLOR_mRGBA2RGBA).reshape(-1, 4)
        return sample.compress(sample[:, 3] >= sample[:, 3].max() / 2, axis=0)[:, :3]

    @cached_property
    def mean_colour(self) -> np.ndarray:
        return np.array(cv2.mean(self._ink[None])[:3])

    @cached_property
    def luma_span(self) -> tuple[float, float]:
        """The brightness of its dark and of its light parts."""
        levels = np.sort(self._ink @ LUMA)
        return float(levels[len(levels) // 25]), float(levels[-1 - len(levels) // 25])

    @cached_property
    def _silhouette(self) -> np.ndarray:
        alpha = self.pixels[..., 3]
        return (alpha > int(alpha.max()) // 2 - 1).view(np.uint8)

    @cached_property
    def is_plate(self) -> bool:
        """Whether its outline is a plain convex shape, so that the design lies in its colours."""
        if cv2.meanStdDev(self._ink[None])[1].max() <= 15:
            return False
        outlines = cv2.findContours(self._silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        hull = cv2.contourArea(cv2.convexHull(np.concatenate(outlines)))
        return bool(cv2.countNonZero(self._silhouette) > 0.9 * hull)

    @cached_property
    def is_lettered(self) -> bool:
        """Whether it has the several sizeable parts of a word."""
        areas = cv2.connectedComponentsWithStats(self._silhouette)[2][1:, cv2.CC_STAT_AREA]
        return bool((areas > 0.03 * areas.sum()).sum() >= 3)

    @cached_property
    def is_reversible(self) -> bool:
        """Whether it is a plate that looks the same upside down, as a playing card does."""
        if not self.is_plate:
            return False
        coarse = cv2.resize(self.pixels, (12, 12), interpolation=cv2.INTER_AREA)[1:-1, 1:-1, :3]
        return cv2.matchTemplate(coarse, cv2.flip(coarse, -1), cv2.TM_CCOEFF_NORMED).item() > 0.8

    @cached_property
    def anatomy(self) -> Anatomy:
        """The width of its strokes, and its inner parts."""
        pixels = self.sampled_for(*(128 * side for side in self.extent_wh))
        return measure_anatomy(pixels, self.is_plate)
