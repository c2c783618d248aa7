"""Region proposals from raw RPN outputs, as Detectron2 makes them but with room for a crowd."""

import math
from collections.abc import Sequence

import numpy as np

from decal.imaging.boxes import centres_xy, sides_wh
from decal.inference.box_fusion import nms
from decal.inference.networks.candidates import Candidates
from decal.inference.networks.graphs import HeadSettings

_CLEAR_OBJECTNESS = 0.2
"""A proposal with more is kept, however many others the tile has."""
_MOST_ANCHORS, _MOST_ROWS = 30_000, 4000
"""Bounds on a level's clear anchors and a tile's clear boxes, for a model that sees no end."""
_MOST_GROWTH = math.log(1000 / 16)
"""Detectron2's limit on the logarithm of the factor by which a delta enlarges a box."""


def apply_deltas(
    deltas: np.ndarray, boxes_xyxy: np.ndarray, weights: Sequence[float]
) -> np.ndarray:
    """R-CNN's box regression: move and resize boxes (..., 4) by deltas (..., 4) over 4 weights."""
    deltas, sides = deltas / np.asarray(weights, np.float32), sides_wh(boxes_xyxy)
    centres = centres_xy(boxes_xyxy) + deltas[..., :2] * sides
    halves = np.exp(np.minimum(deltas[..., 2:], _MOST_GROWTH)) * sides / 2
    return np.concatenate([centres - halves, centres + halves], -1)


def clip_boxes(boxes_xyxy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """The parts of float32 boxes (count, 4) that lie in a tile of `size_wh`."""
    return boxes_xyxy.clip(0, np.array(size_wh * 2, np.float32))


def best_rows(rows: np.ndarray, scores: np.ndarray, count: int, clear: float) -> np.ndarray:
    """The first `count` of the sorted `rows`, and any more that score above `clear`."""
    return rows[: max(count, min(int((scores[rows] > clear).sum()), _MOST_ROWS))]


class Proposer:
    """Holds one tile's best anchors. Called with an objectness, it gives the proposals above it.

    Args:
        levels: For each feature level, the objectness logits (1, anchors, rows, columns) and the
            deltas (1, 4 * anchors, rows, columns).
        size_wh: The tile's size in pixels.
        settings: The model's anchors and limits.
    """

    def __init__(
        self,
        levels: list[tuple[np.ndarray, np.ndarray]],
        size_wh: tuple[int, int],
        settings: HeadSettings,
    ) -> None:
        self._size_wh, self._settings = size_wh, settings
        best = [self._best_anchors(level, *outputs) for level, outputs in enumerate(levels)]
        anchors, deltas, logits, self._levels = map(np.concatenate, zip(*best, strict=True))
        self._boxes = clip_boxes(apply_deltas(deltas, anchors, settings.proposal_weights), size_wh)
        self._objectness = np.exp(-np.logaddexp(0, -logits))  # The sigmoid, with no overflow.

    def _best_anchors(
        self, level: int, logits: np.ndarray, deltas: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """A level's best anchors, with their deltas, their logits and the level's index."""
        settings, flat = self._settings, logits.ravel()
        clear = np.count_nonzero(flat > math.log(_CLEAR_OBJECTNESS / (1 - _CLEAR_OBJECTNESS)))
        count = min(max(min(int(clear), _MOST_ANCHORS), settings.anchors_per_level), len(flat))
        best = np.argpartition(flat, -count)[-count:]
        shape, rows, columns = np.unravel_index(best, logits.shape[1:])
        shifts = np.column_stack([columns, rows, columns, rows]) * settings.strides[level]
        anchors = np.array(settings.cell_anchors[level], np.float32)[shape] + shifts.astype(
            np.float32
        )
        deltas = deltas.reshape(-1, 4, *logits.shape[2:])[shape, :, rows, columns]
        return anchors, deltas, flat[best], np.full(len(best), level)

    def __call__(self, min_objectness: float = 0) -> Candidates:
        settings = self._settings
        usable = (sides_wh(self._boxes) > settings.proposal_min_size).all(1)
        usable &= self._objectness > min_objectness
        boxes, objectness = self._boxes[usable], self._objectness[usable]
        kept = nms(boxes, objectness, settings.proposal_nms_iou, self._levels[usable])
        kept = best_rows(kept, objectness, settings.proposals_per_tile, _CLEAR_OBJECTNESS)
        return Candidates.unclassified(boxes[kept], objectness[kept])
