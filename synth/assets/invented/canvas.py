"""A drawing surface whose pixels hold the number of an ink. `palettes` colours it afterwards.

A mask is uint8 coverage, (height, width). Points are (count, 2) as x and y, from -1 to 1 across
the canvas, with y downwards.
"""

import math

import cv2
import numpy as np

SIDE = 320
"""Marks are drawn without antialiasing, at twice their final size."""
CLEAR, MAIN, ACCENT, THIRD, PAPER = range(5)
"""The inks. `PAPER` contrasts with the others, and is a hole in a mark of one ink."""
INKS = (MAIN, ACCENT, THIRD)
Pair = tuple[float, float]


def crop(image: np.ndarray) -> np.ndarray:
    """A mask or a canvas's pixels, cut down to the ink."""
    left, top, width, height = cv2.boundingRect(image)
    return image[top : top + height, left : left + width] if width else image


def resized(mask: np.ndarray, width: float, height: float) -> np.ndarray:
    """`mask` at `width` by `height`, rounded to whole pixels and at least 1 by 1."""
    return cv2.resize(mask, (max(1, round(width)), max(1, round(height))))


def grown(mask: np.ndarray, radius: int) -> np.ndarray:
    """The mask, thickened by `radius` pixels, and larger by as much on every side."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    return cv2.dilate(np.pad(mask, radius), disc)


def slanted(image: np.ndarray, slant: float, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The image with its top moved right by `slant` times its height."""
    height, width = image.shape
    shear = np.array([[1, -slant, slant * height], [0, 1, 0]])
    size_wh = width + math.ceil(slant * height), height
    return cv2.warpAffine(image, shear, size_wh, flags=interpolation)


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    """The points, turned clockwise about the centre by `angle` radians."""
    cos, sin = math.cos(angle), math.sin(angle)
    return points @ np.array([[cos, sin], [-sin, cos]])


class Canvas:
    """A square of `SIDE` pixels. Lengths are in units of half its side."""

    def __init__(self) -> None:
        self.pixels = np.zeros((SIDE, SIDE), np.uint8)

    def mask(self) -> np.ndarray:
        """Where it has any ink but `PAPER`, cropped."""
        return crop(cv2.inRange(self.pixels, np.array(MAIN), np.array(THIRD)))

    @staticmethod
    def _fixed_point(points: np.ndarray) -> list[np.ndarray]:
        return [((np.asarray(points) + 1) * (8 * SIDE - 8)).astype(np.int32)]

    def fill(self, points: np.ndarray, ink: int = MAIN) -> None:
        """Fill the polygon `points` with `ink`."""
        cv2.fillPoly(self.pixels, self._fixed_point(points), ink, shift=4)

    def stroke(
        self, points: np.ndarray, width: float, ink: int = MAIN, closed: bool = False
    ) -> None:
        """Draw a line of `width` through `points` in `ink`. If `closed`, it ends at its start."""
        thickness = max(2, round(width * SIDE / 2))
        cv2.polylines(self.pixels, self._fixed_point(points), closed, ink, thickness, shift=4)

    def disc(self, centre: Pair | np.ndarray, radius: float, ink: int = MAIN) -> None:
        """Fill the circle of `radius` around `centre` with `ink`."""
        x, y = self._fixed_point(np.array(centre))[0].tolist()
        cv2.circle(self.pixels, (x, y), round(radius * 8 * SIDE), ink, cv2.FILLED, shift=4)

    def box(self, centre: Pair, half_wh: Pair, ink: int = MAIN) -> None:
        """Fill the rectangle that reaches `half_wh` from `centre` with `ink`."""
        self.fill(np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * half_wh + centre, ink)

    def place(
        self, mask: np.ndarray, centre: Pair, half_wh: Pair, ink: int = MAIN, stretch: float = 1
    ) -> Pair:
        """Paint a mask as large as fits a box, and return half its width and height.

        Args:
            mask: uint8 coverage, (height, width).
            centre: The box's x and y.
            half_wh: Half its width and height.
            ink: What to paint with.
            stretch: The factor by which the mask's aspect may change to fill the box.
        """
        size_wh = self._fit(mask, half_wh, stretch)
        solid = cv2.threshold(resized(mask, *size_wh), 120, ink + 1, cv2.THRESH_BINARY)[1]
        self._paste(cv2.subtract(solid, np.ones_like(solid)), solid, centre)
        return size_wh[0] / SIDE, size_wh[1] / SIDE

    def inlay(self, pixels: np.ndarray, centre: Pair, half_wh: Pair) -> None:
        """Paint another canvas's `pixels` in their own inks. `centre` and `half_wh` are the box."""
        small = cv2.resize(pixels, self._fit(pixels, half_wh, 1), interpolation=cv2.INTER_NEAREST)
        self._paste(small, small, centre)

    @staticmethod
    def _fit(image: np.ndarray, half_wh: Pair, stretch: float) -> tuple[int, int]:
        height, width = image.shape
        across, down = half_wh[0] * SIDE / width, half_wh[1] * SIDE / height
        return (
            max(1, round(width * min(across, down * stretch))),
            max(1, round(height * min(down, across * stretch))),
        )

    def _paste(self, inks: np.ndarray, where: np.ndarray, centre: Pair) -> None:
        inks, where = inks[:SIDE, :SIDE], where[:SIDE, :SIDE]
        height, width = inks.shape
        left = min(max(0, round(((centre[0] + 1) * SIDE - width) / 2)), SIDE - width)
        top = min(max(0, round(((centre[1] + 1) * SIDE - height) / 2)), SIDE - height)
        cv2.copyTo(inks, where, self.pixels[top : top + height, left : left + width])
