"""Runs a network over every scale and tile of an image. It needs NumPy and OpenCV alone."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from synth.images import resize, scaled_size_wh

STEP = 1.5
"""The ratio between neighbouring scales."""
_FINEST_PIXELS = 600_000
"""Smaller images are enlarged towards this area."""
_MOST_ENLARGED = 3.5
_TILE = 1408
_OVERLAP = 256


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
    rows: np.ndarray
    boxes_xyxy: np.ndarray
    """The boxes of `rows`, in the image's pixels."""


def choose_scales(size_wh: tuple[int, int], band: tuple[float, float]) -> list[float]:
    """From fine enough for a mark of 20 px, to coarse enough for one that fills the frame."""
    area = math.prod(size_wh)
    scales = [min(max(1, math.sqrt(_FINEST_PIXELS / area)), _MOST_ENLARGED)]
    while math.sqrt(area) * scales[-1] > band[1]:
        scales.append(scales[-1] / STEP)
    return scales


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - _OVERLAP) / (_TILE - _OVERLAP)))
    starts = [round(number * (length - _OVERLAP) / count) for number in range(count + 1)]
    return [(start, after + _OVERLAP) for start, after in zip(starts, starts[1:], strict=False)]


def search(network: Network, image: np.ndarray, scales: list[float]) -> Iterator[Sighting]:
    height, width = image.shape[:2]
    pixels = image
    for level, scale in enumerate(scales):
        pixels = resize(image if scale * STEP > 1 else pixels, scaled_size_wh(image, scale))
        rows, columns = pixels.shape[:2]
        to_image = np.array([width / columns, height / rows] * 2, np.float32)
        for (top, bottom), (left, right) in product(_spans(rows), _spans(columns)):
            found = network(pixels[top:bottom, left:right])
            boxes = found.boxes_xyxy + np.float32([left, top] * 2)
            # Each tile answers for the objects centred in it, up to the middle of each overlap.
            low = np.array([left and left + _OVERLAP / 2, top and top + _OVERLAP / 2])
            high = np.array([right - _OVERLAP / 2 * (right < columns), bottom - _OVERLAP / 2 * (bottom < rows)])
            centres = (boxes[:, :2] + boxes[:, 2:]) / 2
            own = ((centres > low - 16) & (centres < high + 16) & (boxes[:, 2:] - boxes[:, :2] >= 1)).all(1)
            boxes = np.minimum(boxes[own] * to_image, np.float32([width, height] * 2))
            yield Sighting(found, level, np.flatnonzero(own), boxes)
