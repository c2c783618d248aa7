"""Measures a mark's strokes and finds the parts inside its frame, so that it can be redrawn."""

from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.boxes import Box

_LINE_ART = 0.075
"""Strokes up to this share of the long side are lines, and wider ones are shapes."""
_ENLARGEMENTS = (3.0, 2.3, 1.8, 1.5, 1.3)


@dataclass(frozen=True)
class InnerParts:
    """What a frame or a plate encloses: the digits in a tub, or the pip on a card."""

    mask: np.ndarray
    """uint8 (height, width) over the whole artwork: 255 on the parts and just around them."""
    count: int
    box: Box
    """As shares of the artwork's width and height."""
    most_scale: float
    """How far they can be enlarged before they run into the rest."""
    ground: np.ndarray
    """The premultiplied RGBA that lies behind them."""


@dataclass(frozen=True)
class Anatomy:
    """Lengths are shares of the artwork's long side."""

    stroke: float
    """The mean width of the strokes."""
    gap: float
    """How far the ink can spread before it fills about half of the room between the strokes."""
    inner: InnerParts | None

    @property
    def is_line_art(self) -> bool:
        return self.stroke < _LINE_ART


def measure_anatomy(pixels: np.ndarray, is_plate: bool) -> Anatomy:
    """Measure artwork.

    Args:
        pixels: Premultiplied uint8 RGBA (height, width, 4), about 128 px long.
        is_plate: Whether the design lies in the colours, and not in the outline.
    """
    long_side = max(pixels.shape[:2])
    alpha = cv2.extractChannel(pixels, 3)
    solid = (alpha > alpha.max() // 2).view(np.uint8)
    outlines = cv2.findContours(solid, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return Anatomy(0, 0, None)
    perimeter = sum(cv2.arcLength(outline, True) for outline in outlines)
    stroke = 2 * cv2.countNonZero(solid) / max(perimeter, 4)

    hull = cv2.fillConvexPoly(np.zeros_like(solid), cv2.convexHull(np.concatenate(outlines)), 1)
    distances = np.sort(cv2.distanceTransform(1 - solid, cv2.DIST_L2, 3)[hull > solid])
    gap = max(0, float(distances[len(distances) // 2]) - 1) if len(distances) else long_side

    design, ground = solid, np.zeros(4)
    if is_plate:
        ground = np.median(pixels[solid > 0][::7], axis=0)
        design = (cv2.inRange(pixels, ground - 60, ground + 60) == 0).view(np.uint8)
    return Anatomy(stroke / long_side, gap / long_side, _inner_parts(design, ground))


def _inner_parts(design: np.ndarray, ground: np.ndarray) -> InnerParts | None:
    """The small, central pieces of a design, if they stand clear inside a larger whole."""
    size_wh = np.array(design.shape[::-1])
    _, labels, stats, centres = cv2.connectedComponentsWithStats(design)
    sides = stats[:, 2:4] / size_wh
    is_inner = (sides < 0.7).all(1) & (np.abs(centres / size_wh - 0.5) < 0.3).all(1)
    is_inner[0] = False
    is_framed = ground.any() or (sides[1:] > 0.8).all(1).any()
    if not is_framed or stats[is_inner, cv2.CC_STAT_AREA].sum() < 0.003 * design.size:
        return None
    mask = is_inner[labels].view(np.uint8)
    rest = design - mask
    left, top, width, height = cv2.boundingRect(mask)
    centre, half = np.array([left + width / 2, top + height / 2]), np.array([width, height]) / 2

    def is_clear(scale: float) -> bool:
        x, y, x2, y2 = np.append(centre - half * scale, centre + half * scale).round().astype(int)
        inside = min(x, y) >= 0 and x2 <= size_wh[0] and y2 <= size_wh[1]
        return bool(inside and rest[y:y2, x:x2].mean() < 0.04)

    if not is_clear(1):
        return None
    x, y, x2, y2 = (np.append(centre - half, centre + half) / np.tile(size_wh, 2)).tolist()
    around = cv2.dilate(mask, None, iterations=2) > cv2.dilate(rest, None)
    around = np.maximum(around.view(np.uint8), mask) * np.uint8(255)
    most_scale = next(filter(is_clear, _ENLARGEMENTS), 1.15)
    return InnerParts(around, int(is_inner.sum()), (x, y, x2, y2), most_scale, ground)
