"""Training images: tiles from several photos, each scaled to bring its object into the size band.

A step costs the same whatever its pixels show, so they are packed with objects. A batch for a
GPU has 150 tiles, so their geometry is worked out in plain floats: NumPy's calls would cost more.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from decal.imaging.boxes import Box, clip_box
from decal.imaging.camera import CameraParams, add_noise, grade
from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from train.data.crop_sampler import Source, View

Affine = tuple[float, float, float, float, float, float]
"""A 2x3 matrix, row by row, from a source's pixels to a tile's."""
PADDING = (124, 116, 104)
_LEAST_VISIBLE = 0.5
_MOST_ENLARGED = 3.5
_LEAST_WARP_SCALE = 0.6
"""To shrink more, a warp starts from a halved image, or it would skip pixels."""
_BACKGROUND_TRIES = 3
_OVERFLOWING = 0.15
"""The share of objects that may run off their tiles, as a close-up runs off a photo's edges."""
_PROBE_STEP = 8
_LUMA = LUMA.tolist()


@dataclass
class Mosaic:
    """A training image and its labels, in its pixels."""

    pixels: np.ndarray
    """uint8 RGB (side, side, 3)."""
    boxes_xyxy: list[Box] = field(default_factory=list)
    classes: list[int] = field(default_factory=list)
    polygons: list[list[np.ndarray]] = field(default_factory=list)
    """Each object's rings, as (points, 2)."""


def make_mosaic(
    rng: Rng, views: Iterator[View], side: int, tiles: float, band: tuple[float, float]
) -> Mosaic:
    """Fill a square with tiles. Nothing is mirrored and no hue changes, as classes may differ so.

    Args:
        rng: The source of all choices.
        views: Gives what each tile shows.
        side: The square's side, in pixels.
        tiles: The mean number of tiles.
        band: The least and the greatest size of an object, in pixels.
    """
    mosaic = Mosaic(np.empty((side, side, 3), np.uint8))
    rects = _split(rng, side, max(1, round(tiles * rng.uniform(0.45, 1.55))))
    chosen = [next(views) for _ in rects]
    # Wide objects go to wide tiles.
    rects.sort(key=lambda rect: rect[2] / rect[3])
    chosen.sort(key=_aspect)
    for (left, top, width, height), view in zip(rects, chosen, strict=True):
        tile_wh, source = (width, height), view.source
        if view.target_xyxy is None:
            # Flat background teaches nothing, so the busiest cut is taken. The cuts share a zoom,
            # or the most reduced would win.
            zoom = rng.log_uniform(0.5, _MOST_ENLARGED)
            tries = [_framing(rng, view, tile_wh, band, zoom) for _ in range(_BACKGROUND_TRIES)]
            _, affine = max((_busyness(source, one, tile_wh), one) for one in tries)
        else:
            affine = _framing(rng, view, tile_wh, band)
        place = mosaic.pixels[top : top + height, left : left + width]
        _jitter(rng, _cut(source, affine, tile_wh), place)
        _carry_labels(mosaic, source, affine, (left, top), tile_wh, band[0] / 2)
    return mosaic


def _split(rng: Rng, side: int, count: int) -> list[tuple[int, int, int, int]]:
    """Cut a square into rectangles, as xywh, always splitting the largest."""
    rects = [(0, 0, side, side)]
    while len(rects) < count:
        rects.sort(key=lambda rect: rect[2] * rect[3])
        x, y, width, height = rects.pop()
        share = rng.uniform(0.35, 0.65)
        if width * rng.log_uniform(0.5, 1.4) > height:
            cut = round(width * share)
            rects += [(x, y, cut, height), (x + cut, y, width - cut, height)]
        else:
            cut = round(height * share)
            rects += [(x, y, width, cut), (x, y + cut, width, height - cut)]
    return rects


def _aspect(view: View) -> float:
    if view.target_xyxy is None:
        return 1
    left, top, right, bottom = view.target_xyxy
    return (right - left) / (bottom - top)


def _framing(
    rng: Rng, view: View, tile_wh: tuple[int, int], band: tuple[float, float], zoom: float = 1
) -> Affine:
    """A random scale, turn and position that show the view's object, or else any part at `zoom`."""
    source = view.source
    (source_height, source_width), (width, height) = source.pixels.shape[:2], tile_wh
    # A turned box is no longer tight, so only outlined objects are turned.
    angle = rng.mostly_small(0.2) if source.is_outlined else 0
    stretch = math.exp(rng.within(0.1))
    cos, sin = math.cos(angle), math.sin(angle)
    xx, xy, yx, yy = cos * stretch, -sin / stretch, sin * stretch, cos / stretch
    if view.target_xyxy is None:
        filling = max(width / source_width, height / source_height)
        scale = max(zoom, min(_MOST_ENLARGED, filling))
        centre_x, centre_y = source_width / 2, source_height / 2
        slack_x, slack_y = abs(source_width * scale - width), abs(source_height * scale - height)
    else:
        left, top, right, bottom = view.target_xyxy
        span_x = abs(xx) * (right - left) + abs(xy) * (bottom - top)
        span_y = abs(yx) * (right - left) + abs(yy) * (bottom - top)
        size, fitting = math.sqrt(span_x * span_y), min(width / span_x, height / span_y)
        largest = min(0.95 * fitting, band[1] / size, _MOST_ENLARGED)
        largest = max(largest, min(band[0] / size, fitting))
        smallest = min(largest, max(0.4 * largest, band[0] / size))
        scale = rng.uniform(smallest, largest)
        centre_x, centre_y = (left + right) / 2, (top + bottom) / 2
        slack_x, slack_y = width - span_x * scale, height - span_y * scale
        if rng.happens(_OVERFLOWING):
            overflowing = min(fitting * rng.uniform(1, 1.35), 1.3 * band[1] / size, _MOST_ENLARGED)
            scale = max(scale, overflowing)
            slack_x = abs(width - span_x * scale) + 0.4 * span_x * scale
            slack_y = abs(height - span_y * scale) + 0.4 * span_y * scale
    x, y = (width + slack_x * rng.within(1)) / 2, (height + slack_y * rng.within(1)) / 2
    if rng.happens(0.9):  # Fill the tile where the source allows, but show some edges too.
        x = min(max(x, width - (source_width - centre_x) * scale), centre_x * scale)
        y = min(max(y, height - (source_height - centre_y) * scale), centre_y * scale)
    xx, xy, yx, yy = xx * scale, xy * scale, yx * scale, yy * scale
    return xx, xy, x - xx * centre_x - xy * centre_y, yx, yy, y - yx * centre_x - yy * centre_y


def _cut(source: Source, affine: Affine, tile_wh: tuple[int, int], step: int = 1) -> np.ndarray:
    """A tile's pixels, or only every `step`th column of them."""
    xx, xy, x, yx, yy, y = affine
    scale = math.sqrt(abs(xx * yy - xy * yx))
    pixels = source.halved(max(0, math.ceil(math.log2(_LEAST_WARP_SCALE / scale))))
    across, down = source.pixels.shape[1] / pixels.shape[1], len(source.pixels) / len(pixels)
    xx, xy, yx, yy = xx * across, xy * down, yx * across, yy * down
    # OpenCV counts from pixels' centres, and labels from their corners.
    x, y = x + (xx + xy - 1) / 2, y + (yx + yy - 1) / 2
    matrix = np.array([[xx / step, xy / step, x / step], [yx, yy, y]])
    size_wh = math.ceil(tile_wh[0] / step), tile_wh[1]
    return cv2.warpAffine(pixels, matrix, size_wh, borderValue=PADDING)


def _busyness(source: Source, affine: Affine, tile_wh: tuple[int, int]) -> float:
    """The summed steps between a tile's rows, in a sample of its columns."""
    columns = _cut(source, affine, tile_wh, _PROBE_STEP)
    return cv2.norm(columns[1:], columns[:-1], cv2.NORM_L1)


def _jitter(rng: Rng, tile: np.ndarray, out: np.ndarray) -> None:
    """Write `tile` to `out` with mild changes of focus, exposure, colour and noise."""
    if rng.happens(0.15):
        tile = cv2.GaussianBlur(tile, (0, 0), rng.uniform(0.5, 1.3))
    exposure, saturation = 2 ** rng.mostly_small(0.8), 1 + rng.mostly_small(0.4)
    mix = []
    for channel, balance in enumerate((1 + rng.mostly_small(0.1), 1, 1 + rng.mostly_small(0.1))):
        row = [exposure * balance * (1 - saturation) * share for share in _LUMA]
        row[channel] += exposure * balance * saturation
        mix.append(row)
    curve = _gamma_curve(round(100 * rng.mostly_small(0.6)))
    cv2.LUT(cv2.transform(tile, np.array(mix)), curve, out)
    if rng.happens(0.2):
        out[:] = add_noise(out, rng.uniform(1, 6), rng)


@cache
def _gamma_curve(hundredths: int) -> np.ndarray:
    """The look-up table of a gamma of 2 ** (hundredths / 100)."""
    return grade(np.arange(256, dtype=np.uint8)[None], CameraParams(gamma=2 ** (hundredths / 100)))


def _carry_labels(
    mosaic: Mosaic,
    source: Source,
    affine: Affine,
    origin: tuple[int, int],
    tile_wh: tuple[int, int],
    smallest: float,
) -> None:
    """Label each object that is mostly inside the tile, with the box of the part that is."""
    xx, xy, x, yx, yy, y = affine
    (width, height), (shift_x, shift_y) = tile_wh, origin
    to_mosaic = np.array([[xx, xy, x + shift_x], [yx, yy, y + shift_y]])
    for index, (left, top, right, bottom) in enumerate(source.box_list):
        # The hull of the moved box. Under half of it can show unless its centre is in the tile.
        centre_x = (xx * (left + right) + xy * (top + bottom)) / 2 + x
        centre_y = (yx * (left + right) + yy * (top + bottom)) / 2 + y
        if not (0 <= centre_x <= width and 0 <= centre_y <= height):
            continue
        reach_x = (abs(xx) * (right - left) + abs(xy) * (bottom - top)) / 2
        reach_y = (abs(yx) * (right - left) + abs(yy) * (bottom - top)) / 2
        hull = centre_x - reach_x, centre_y - reach_y, centre_x + reach_x, centre_y + reach_y
        box = clip_box(hull, tile_wh)
        if _area(box) < _LEAST_VISIBLE * _area(hull):
            continue
        outline, rings = source.outlines[index], []
        if outline.rings:
            points = cv2.transform(outline.points_xy, to_mosaic)[0]
            rings = [points[ring] for ring in outline.rings]
            if box == hull:
                axes = points.T.copy()  # Contiguous rows are several times faster to search.
                (x0, y0), (x1, y1) = axes.min(1).tolist(), axes.max(1).tolist()
                box = clip_box((x0 - shift_x, y0 - shift_y, x1 - shift_x, y1 - shift_y), tile_wh)
            else:
                box = _box_within([ring - origin for ring in rings], tile_wh)
        if _area(box) >= smallest**2:
            mosaic.boxes_xyxy.append(
                (box[0] + shift_x, box[1] + shift_y, box[2] + shift_x, box[3] + shift_y)
            )
            mosaic.classes.append(source.classes[index])
            mosaic.polygons.append(rings)


def _area(box: Box) -> float:
    """0 for a box that ends before it starts, as one clipped to a tile that it misses does."""
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _box_within(rings: list[np.ndarray], tile_wh: tuple[int, int]) -> Box:
    """The box around what a tile shows of some polygons."""
    canvas = np.zeros(tile_wh[::-1], np.uint8)
    cv2.fillPoly(canvas, [((ring - 0.5) * 8).astype(np.int32) for ring in rings], 1, shift=3)
    left, top, width, height = cv2.boundingRect(canvas)
    return left, top, left + width, top + height
