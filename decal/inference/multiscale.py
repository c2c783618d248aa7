"""Runs a network over every scale and tile of an image. It needs NumPy and OpenCV alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np

from decal.imaging.images import resize, scaled_size_wh
from decal.inference.box_fusion import Band, group_boxes
from decal.inference.networks.candidates import Candidates, Network
from decal.utils.parallel import map_in_threads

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


Span = tuple[int, int]
_Placing = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a tile's boxes to whether it answers for each, and where each lies in the image."""


@dataclass
class TileResult:
    """One tile's candidates, less those that a neighbouring tile sees better."""

    candidates: Candidates
    level: int
    """An index into the scales, or -1 for close-ups."""
    rows: np.ndarray
    boxes_xyxy: np.ndarray
    """The boxes of `rows`, in the image's pixels."""
    proposals: "Callable[[], TileResult] | None"


def choose_scales(size_wh: tuple[int, int], band: Band) -> list[float]:
    """From fine enough to notice a mark of 20 px, to coarse enough for one that fills the frame."""
    area = math.prod(size_wh)
    scales = [min(max(1, math.sqrt(_FINEST_PIXELS / area)), _MOST_ENLARGED)]
    while max(size_wh) * scales[-1] > band[1]:
        scales.append(scales[-1] / _STEP)
    return scales


def search_tiles(
    network: Network, image: np.ndarray, scales: list[float], band: Band
) -> Iterator[TileResult]:
    """Tiles may be searched side by side, but the order of the results is fixed."""

    def tiles() -> Iterator[tuple[int, np.ndarray, Span, Span]]:
        pixels = image
        for level, scale in enumerate(scales):
            pixels = resize(image if scale * _STEP > 1 else pixels, scaled_size_wh(image, scale))
            for rows, columns in product(*map(_spans, pixels.shape[:2])):
                yield level, pixels, rows, columns

    def look(level: int, pixels: np.ndarray, rows: Span, columns: Span) -> list[TileResult]:
        start, stop = np.transpose([columns, rows])
        size_wh, border = np.array(pixels.shape[1::-1]), 0.4 * _OVERLAP

        def place(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Each tile answers for the objects centred in it, to just past mid-overlap."""
            boxes = boxes + np.tile(start, 2)
            centres = (boxes[:, :2] + boxes[:, 2:]) / 2
            own = centres > start + border * (start > 0)
            own &= centres < stop - border * (stop < size_wh)
            return own.all(1), boxes * np.tile(image.shape[1::-1] / size_wh, 2)

        tile_result = _tile_result(
            network(pixels[slice(*rows), slice(*columns)]), level, place, image
        )
        closer = _close_ups(network, image, tile_result, scales[0], band) if level == 0 else []
        return [*closer, tile_result]

    for tile_results in map_in_threads(look, tiles(), network.prepare()):
        yield from tile_results


def _spans(length: int) -> list[Span]:
    count = max(1, math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)))
    starts = [round(number * (length - _OVERLAP) / count) for number in range(count + 1)]
    return [(start, after + _OVERLAP) for start, after in pairwise(starts)]


def _tile_result(found: Candidates, level: int, place: _Placing, image: np.ndarray) -> TileResult:
    wanted, boxes = place(found.boxes_xyxy)
    boxes = boxes.clip(0, image.shape[1::-1] * 2)
    rows = np.flatnonzero(wanted & (boxes[:, 2:] - boxes[:, :2] >= 1).all(1))
    offer = found.proposals
    proposals = (lambda: _tile_result(offer(), level, place, image)) if offer else None
    return TileResult(found, level, rows, boxes[rows], proposals)


def _close_ups(
    network: Network, image: np.ndarray, tile_result: TileResult, scale: float, band: Band
) -> Iterator[TileResult]:
    """Look again at small candidates, enlarged side by side. Enlarging all costs far more."""
    boxes, scores = tile_result.boxes_xyxy, tile_result.candidates.scores[tile_result.rows]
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

    def place(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        cell = (centres[:, 1] // _CELL).astype(int).clip(0, len(cells) - 1)
        corners = np.outer(cell, (0, _CELL))
        central = (np.abs(centres - corners - _CELL / 2) < _CELL / 4).all(1)
        within = (boxes - np.tile(corners, 2)) / zooms[cell, None]
        return central, within + np.tile(origins[cell], 2)

    yield _tile_result(network(np.vstack(cells)), -1, place, image)


def _enlarged(image: np.ndarray, origin: np.ndarray, zoom: float) -> np.ndarray:
    left, top = np.maximum(origin - 1, 0).astype(int)
    reach = math.ceil(_CELL / zoom) + 3
    matrix = np.column_stack([np.eye(2) * zoom, ((left, top) - origin + 0.5) * zoom - 0.5])
    part = image[top : top + reach, left : left + reach]
    return cv2.warpAffine(part, matrix, (_CELL, _CELL), borderMode=cv2.BORDER_REPLICATE)
