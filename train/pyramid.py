"""Runs a network over every scale and tile of an image. It needs NumPy and OpenCV alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from synth.images import resize, scaled_size_wh
from train.merge import Band, group_boxes

_STEP = 1.5
"""The ratio between neighbouring scales."""
_FINEST_PIXELS = 600_000
"""Smaller images are enlarged towards this area."""
_MOST_ENLARGED = 3.5
_TILE = 1408
_OVERLAP = 256
_CELL = 112
"""The side of one close-up."""
_MOST_CLOSE_UPS = 24
_FAINTEST = 0.02


@dataclass
class Candidates:
    """What a network finds in one tile, in that tile's pixels."""

    boxes_xyxy: np.ndarray
    scores: np.ndarray
    class_indices: np.ndarray
    masks: Callable[[np.ndarray], np.ndarray] | None
    """Computes the chosen rows' masks, as uint8 (count, side, side)."""


Network = Callable[[np.ndarray], Candidates]


@dataclass
class Sighting:
    """One tile's candidates, less those that a neighbouring tile sees better."""

    candidates: Candidates
    level: int
    """An index into the scales, or -1 for close-ups."""
    rows: np.ndarray
    boxes_xyxy: np.ndarray
    """The boxes of `rows`, in the image's pixels."""


def choose_scales(size_wh: tuple[int, int], band: Band) -> list[float]:
    """From fine enough to notice a mark of 20 px, to coarse enough for one that fills the frame."""
    area = math.prod(size_wh)
    scales = [min(max(1, math.sqrt(_FINEST_PIXELS / area)), _MOST_ENLARGED)]
    while max(size_wh) * scales[-1] > band[1]:
        scales.append(scales[-1] / _STEP)
    return scales


def search(
    network: Network, image: np.ndarray, scales: list[float], band: Band
) -> Iterator[Sighting]:
    pixels = image
    for level, scale in enumerate(scales):
        pixels = resize(image if scale * _STEP > 1 else pixels, scaled_size_wh(image, scale))
        size_wh = np.array(pixels.shape[1::-1])
        for (top, bottom), (left, right) in product(_spans(size_wh[1]), _spans(size_wh[0])):
            found = network(pixels[top:bottom, left:right])
            start, stop = np.array([[left, top], [right, bottom]])
            boxes = found.boxes_xyxy + np.tile(start, 2)
            # Each tile answers for the objects centred in it, to just past mid-overlap.
            centres, border = (boxes[:, :2] + boxes[:, 2:]) / 2, 0.4 * _OVERLAP
            own = (centres > start + border * (start > 0)) & (
                centres < stop - border * (stop < size_wh)
            )
            boxes *= np.tile(image.shape[1::-1] / size_wh, 2)
            sighting = _sighting(found, level, own.all(1), boxes, image)
            if level == 0:
                yield from _close_ups(network, image, sighting, scale, band)
            yield sighting


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)))
    starts = [round(number * (length - _OVERLAP) / count) for number in range(count + 1)]
    return [(start, after + _OVERLAP) for start, after in pairwise(starts)]


def _sighting(
    found: Candidates, level: int, wanted: np.ndarray, boxes: np.ndarray, image: np.ndarray
) -> Sighting:
    boxes = boxes.clip(0, image.shape[1::-1] * 2)
    rows = np.flatnonzero(wanted & (boxes[:, 2:] - boxes[:, :2] >= 1).all(1))
    return Sighting(found, level, rows, boxes[rows])


def _close_ups(
    network: Network, image: np.ndarray, sighting: Sighting, scale: float, band: Band
) -> Iterator[Sighting]:
    """Look again at small candidates, enlarged side by side. Enlarging all costs far more."""
    boxes, scores = sighting.boxes_xyxy, sighting.candidates.scores[sighting.rows]
    small = ((boxes[:, 2:] - boxes[:, :2]).prod(1) ** 0.5 * scale < 2.2 * band[0]) & (
        scores > _FAINTEST
    )
    boxes, scores = boxes[small], scores[small]
    if not len(boxes):
        return
    leaders = np.unique(group_boxes(boxes, scores, np.zeros(len(boxes))))
    boxes = boxes[leaders[np.argsort(-scores[leaders], kind="stable")][:_MOST_CLOSE_UPS]]
    extents = boxes[:, 2:] - boxes[:, :2]
    zooms = np.minimum(
        math.sqrt(band[0] * band[1]) / extents.prod(1) ** 0.5, 0.75 * _CELL / extents.max(1)
    )
    origins = (boxes[:, :2] + boxes[:, 2:] - _CELL / zooms[:, None]) / 2
    cells = [_enlarged(image, origin, zoom) for origin, zoom in zip(origins, zooms, strict=True)]

    found = network(np.vstack(cells))
    centres = (found.boxes_xyxy[:, :2] + found.boxes_xyxy[:, 2:]) / 2
    cell = (centres[:, 1] // _CELL).astype(int).clip(0, len(cells) - 1)
    corners = np.outer(cell, (0, _CELL))
    central = (np.abs(centres - corners - _CELL / 2) < _CELL / 4).all(1)
    boxes = (found.boxes_xyxy - np.tile(corners, 2)) / zooms[cell, None] + np.tile(origins[cell], 2)
    yield _sighting(found, -1, central, boxes, image)


def _enlarged(image: np.ndarray, origin: np.ndarray, zoom: float) -> np.ndarray:
    left, top = np.maximum(origin - 1, 0).astype(int)
    reach = math.ceil(_CELL / zoom) + 3
    matrix = np.column_stack([np.eye(2) * zoom, ((left, top) - origin + 0.5) * zoom - 0.5])
    part = image[top : top + reach, left : left + reach]
    return cv2.warpAffine(part, matrix, (_CELL, _CELL), borderMode=cv2.BORDER_REPLICATE)
