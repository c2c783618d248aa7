"""Training images: tiles from several photos, each scaled to bring its object into the size band.

A step costs the same whatever its pixels show, so they are packed with objects.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from decal.imaging.boxes import Box, clip_box, corners_of
from decal.imaging.camera import CameraParams, develop
from decal.imaging.images import resize, scaled_size_wh
from decal.utils.rng import Rng
from train.data.crop_sampler import Source, View

PADDING = (124, 116, 104)
_LEAST_VISIBLE = 0.5
_MOST_ENLARGED = 3.0


@dataclass
class Mosaic:
    pixels: np.ndarray
    boxes_xyxy: list[np.ndarray] = field(default_factory=list)
    classes: list[int] = field(default_factory=list)
    polygons: list[list[np.ndarray]] = field(default_factory=list)


def make_mosaic(
    rng: Rng, views: Iterator[View], side: int, tiles: float, band: tuple[float, float]
) -> Mosaic:
    """Nothing is mirrored and no hue is changed, as either may be what tells classes apart."""
    mosaic = Mosaic(np.empty((side, side, 3), np.uint8))
    rects = _split(rng, side, max(1, round(tiles * rng.uniform(0.45, 1.55))))
    chosen = [next(views) for _ in rects]
    # Wide objects go to wide tiles.
    rects.sort(key=lambda rect: rect[2] / rect[3])
    chosen.sort(key=lambda view: np.divide(*_extent(view)))
    for (left, top, width, height), view in zip(rects, chosen, strict=True):
        # Flat background teaches nothing, so the busiest of a few cuts is taken.
        tries = range(3 if view.target is None else 1)
        matrices = [_framing(rng, view, np.array([width, height]), band) for _ in tries]
        cuts = [(_cut(view.source.pixels, matrix, (width, height)), matrix) for matrix in matrices]
        tile, matrix = max(cuts, key=lambda cut: cv2.norm(cut[0][1:], cut[0][:-1], cv2.NORM_L1))
        mosaic.pixels[top : top + height, left : left + width] = develop(tile, _retake(rng))
        _carry_labels(mosaic, view.source, matrix, (left, top), (width, height), band[0] / 2)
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


def _extent(view: View) -> np.ndarray:
    if view.target is None:
        return np.ones(2)
    box = view.source.boxes_xyxy[view.target]
    return box[2:] - box[:2]


def _framing(rng: Rng, view: View, tile_wh: np.ndarray, band: tuple[float, float]) -> np.ndarray:
    """A 2x3 map from the source to the tile."""
    source = view.source
    source_wh = np.array(source.pixels.shape[1::-1])
    # A turned box is no longer tight, so only outlined objects are turned.
    angle = rng.mostly_small(0.2) if all(source.polygons) else 0
    stretch = math.exp(rng.within(0.1))
    cos, sin = math.cos(angle), math.sin(angle)
    linear = np.array([[cos, -sin], [sin, cos]]) * (stretch, 1 / stretch)
    if view.target is None:
        scale = max(rng.log_uniform(0.4, 2.2), min(_MOST_ENLARGED, (tile_wh / source_wh).max()))
        centre, slack = source_wh / 2, np.abs(source_wh * scale - tile_wh) / 2
    else:
        extent = np.abs(linear) @ _extent(view)
        size = extent.prod() ** 0.5
        largest = min(0.95 * (tile_wh / extent).min(), band[1] / size, _MOST_ENLARGED)
        largest = max(largest, min(band[0] / size, (tile_wh / extent).min()))
        smallest = min(largest, max(0.4 * largest, band[0] / size))
        scale = rng.uniform(smallest, largest)
        centre = source.boxes_xyxy[view.target].reshape(2, 2).mean(0)
        slack = (tile_wh - extent * scale) / 2
    linear *= scale
    position = tile_wh / 2 + slack * (rng.within(1), rng.within(1))
    if rng.happens(0.9):  # Fill the tile where the source allows, but show some edges too.
        position = np.minimum(
            np.maximum(position, tile_wh - (source_wh - centre) * scale), centre * scale
        )
    return np.column_stack([linear, position - linear @ centre])


def _cut(pixels: np.ndarray, matrix: np.ndarray, tile_wh: tuple[int, int]) -> np.ndarray:
    scale = abs(np.linalg.det(matrix[:, :2])) ** 0.5
    matrix = np.vstack([matrix, (0, 0, 1)])
    if scale < 0.6:  # Average first, or the warp would skip pixels.
        seen = cv2.transform(
            np.array([corners_of((0, 0, *tile_wh))], float), np.linalg.inv(matrix)[:2]
        )[0]
        limit = np.array(pixels.shape[1::-1])
        left, top = seen.min(0).clip(0, limit - 1).astype(int)
        right, bottom = (seen.max(0) + 2).clip(1, limit).astype(int)
        part = pixels[top:bottom, left:right]
        pixels = resize(part, scaled_size_wh(part, scale))
        step_y, step_x = np.divide(part.shape[:2], pixels.shape[:2])
        matrix = matrix @ [[step_x, 0, left], [0, step_y, top], [0, 0, 1]]
    # OpenCV counts from pixels' centres, and labels from their corners.
    matrix[:2, 2] += matrix[:2, :2].sum(1) / 2 - 0.5
    return cv2.warpAffine(pixels, matrix[:2], tile_wh, borderValue=PADDING)


def _retake(rng: Rng) -> CameraParams:
    """Mild changes of light and focus, so that an object looks a little different each epoch."""
    return CameraParams(
        stops=rng.mostly_small(0.8),
        gamma=2 ** rng.mostly_small(0.6),
        saturation=1 + rng.mostly_small(0.4),
        balance=(1 + rng.mostly_small(0.1), 1, 1 + rng.mostly_small(0.1)),
        defocus=rng.uniform(0.5, 1.3) if rng.happens(0.15) else 0,
        noise=rng.uniform(1, 6) if rng.happens(0.2) else 0,
        seed=rng.getrandbits(32),
    )


def _carry_labels(
    mosaic: Mosaic,
    source: Source,
    matrix: np.ndarray,
    origin: tuple[int, int],
    tile_wh: tuple[int, int],
    smallest: float,
) -> None:
    """Label each object that is mostly inside the tile, with the box of the part that is."""
    linear, shift = matrix[:, :2].T, matrix[:, 2]
    corners = source.boxes_xyxy[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2) @ linear + shift
    hulls = np.hstack([corners.min(1), corners.max(1)]).tolist()
    for index, box in enumerate(hulls):
        shown = _area(clip_box(box, tile_wh)) / max(_area(box), 1e-9)
        if shown < _LEAST_VISIBLE:
            continue
        rings = [ring @ linear + shift for ring in source.polygons[index]]
        if rings and shown < 1:
            box = _box_within(rings, tile_wh)
        elif rings:
            xs, ys = np.concatenate(rings).T
            box = xs.min(), ys.min(), xs.max(), ys.max()
        if _area(box := clip_box(box, tile_wh)) >= smallest**2:
            mosaic.boxes_xyxy.append(np.add(box, origin * 2, dtype=float))
            mosaic.classes.append(source.classes[index])
            mosaic.polygons.append([ring + origin for ring in rings])


def _area(box: Sequence[float]) -> float:
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def _box_within(rings: list[np.ndarray], tile_wh: tuple[int, int]) -> Box:
    """The box around what a tile shows of some polygons."""
    canvas = np.zeros(tile_wh[::-1], np.uint8)
    cv2.fillPoly(canvas, [((ring - 0.5) * 8).astype(np.int32) for ring in rings], 1, shift=3)
    left, top, width, height = cv2.boundingRect(canvas)
    return left, top, left + width, top + height
