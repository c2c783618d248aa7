"""Decides which scales of an image, and which parts of them, the network is shown.

A search has three passes. The first covers a few scales in full. The second covers the other
scales, but only in windows round what the first saw. The third takes a close-up of each
likely object, and of faint candidates that are small.
"""

import math
from collections.abc import Iterator

import numpy as np

from decal.imaging.boxes import box_size, centres_xy, long_side, sides_wh
from decal.imaging.images import resize, scaled_size_wh
from decal.inference.box_fusion import CLOSE_UP, Band, Fused, fuse_scales, nms, scale_votes
from decal.inference.model_folder import ModelInfo
from decal.inference.tiles import Tile, TileResult, Windows, bordered_tile, grid_tiles, mosaic_tiles

_STEP = 1.5
"""The ratio between neighbouring scales."""
_FINEST_PIXELS = 600_000
"""Smaller images are enlarged towards this area."""
_MOST_ENLARGED = 3.5

_FIRST_PASS_STRIDE = 3
"""The first pass takes every third scale. They are 3.4 times apart, and a band spans about 6."""
_LOWEST_FIRST_SCALE = 0.7
"""Below this, the first pass would get no hint of a mark of 20 px."""
_CHEAP_PIXELS = 60_000
"""A scale of less area is always searched in full, and so is the finest up to 2.5 times that."""
_MOST_WINDOW_SHARE = 0.6
"""A scale is searched in full if its windows would cover more of it."""
_MARGIN = 20
"""The context round a box in its window, in the network's pixels."""
_BORDER = 16
"""A network knows an object at the image's edge better with this much grey beyond it."""
_SEED_SCORE = 0.05
"""A fainter candidate gets no windows."""
_HINTS = 20
"""How many small proposals get a window at the finest scale, whatever their class scores."""
_SMALL_MARK_SCORE = 0.4
"""One small mark this sure suggests others that only the finest scale would show."""
_FAINT_CLOSE_UPS = 24
"""How many candidates below `_CLEAR_SCORE` get a close-up, for each tile."""
_CLEAR_SCORE = 0.2
_LIKELY_SCORE = 0.12
"""An object of any size gets a close-up, if the scales agree on this much."""
_CLOSE_UP_SHARE = 0.5
"""A close-up has half as many votes as all the scales together."""
_PIXELS_PER_CLOSE_UP = 1000
"""Bounds the work on a model that sees marks everywhere. Small marks pack no closer."""


def choose_scales(size_wh: tuple[int, int], band: Band, finest: float | None = None) -> list[float]:
    """From fine enough to notice a mark of 20 px, to coarse enough for one that fills the frame.

    Args:
        size_wh: The image's size in pixels.
        band: The sizes in pixels that the model knows.
        finest: The first scale. By default it is 1, or more for a small image.
    """
    if finest is None:
        finest = min(max(1, math.sqrt(_FINEST_PIXELS / math.prod(size_wh))), _MOST_ENLARGED)
    scales = [finest]
    while max(size_wh) * scales[-1] > band[1]:
        scales.append(scales[-1] / _STEP)
    return scales


class SearchPlan:
    """The tiles of one image's search. Each pass reads the `results` of the earlier ones.

    Args:
        image: RGB uint8 (height, width, 3).
        info: The model's description.
        finest: See `choose_scales`.
        exhaustive: Whether to cover every scale in full.

    Attributes:
        scales: The scales, finest first. A level is an index into them.
        results: The caller adds each tile's result here.
    """

    def __init__(
        self, image: np.ndarray, info: ModelInfo, finest: float | None, exhaustive: bool
    ) -> None:
        self.image, self._band, self._exhaustive = image, info.size_band, exhaustive
        self._border = _BORDER if info.takes_second_look else 0
        self._close_up_share = _CLOSE_UP_SHARE if info.takes_second_look else 0
        self._size_wh = image.shape[1], image.shape[0]
        self.scales = choose_scales(self._size_wh, self._band, finest)
        self.results: list[TileResult] = []
        self._areas = [math.prod(self._size_wh) * scale**2 for scale in self.scales]
        is_costly = self._areas[0] > 2.5 * _CHEAP_PIXELS and len(self.scales) > 1
        start = 1 if is_costly and self.scales[1] >= _LOWEST_FIRST_SCALE else 0
        self._first_levels = [
            level
            for level, area in enumerate(self._areas)
            if level % _FIRST_PASS_STRIDE == start or area < _CHEAP_PIXELS
        ]

    def first_pass(self) -> Iterator[Tile]:
        """Enough whole scales that every object has a suitable size in one of them."""
        return self._whole_scales(self._first_levels)

    def second_pass(self) -> Iterator[Tile]:
        """The other scales, which vote on what the first pass saw."""
        levels = [level for level in range(len(self.scales)) if level not in self._first_levels]
        if self._exhaustive or not all(one.candidates.is_complete for one in self.results):
            yield from self._whole_scales(levels)
            return
        boxes = np.concatenate([one.boxes_xyxy for one in self.results])
        scores = np.concatenate([one.scores for one in self.results])
        seeds = nms(boxes, scores)
        seeds = seeds[scores[seeds] > _SEED_SCORE]
        boxes, scores = boxes[seeds], scores[seeds]
        votes, whole, parts = scale_votes(boxes, self.scales, self._band), [], []
        for level in levels:
            scale = self.scales[level]
            # A window for a large box costs much, and the coarser scales see that box well.
            wanted = boxes[
                (votes[:, level] > 0.05) & (box_size(boxes) * scale < 0.8 * self._band[1])
            ]
            if level == 0:
                wanted = np.vstack([wanted, self._hints(wanted)])
            windows = self._windows(wanted, np.full(len(wanted), scale), level)
            is_crowded = windows.sizes_wh.prod(1).sum() > _MOST_WINDOW_SHARE * self._areas[level]
            if is_crowded or (
                level == 0 and self._is_small(boxes[scores > _SMALL_MARK_SCORE]).any()
            ):
                whole.append(level)
            else:
                parts.append(windows)
        yield from self._whole_scales(whole)
        if parts:
            yield from mosaic_tiles(self.image, Windows.join(parts), self._border)

    def third_pass(self) -> Iterator[Tile]:
        """Close-ups of the likely objects, and of candidates that are small at every scale."""
        low, high = self._band
        chosen = []
        if self._close_up_share:
            fused = self.fuse(self.results)
            likely = fused.scores > _LIKELY_SCORE
            chosen.append((fused.boxes_xyxy[likely], 1 + fused.scores[likely]))  # These come first.
        for one in self.results:
            small = (one.levels == 0) & (box_size(one.boxes_xyxy) * self.scales[0] < 2.2 * low)
            boxes, scores = one.boxes_xyxy[small], one.scores[small]
            rows = nms(boxes, scores)
            rows = rows[: (scores[rows] > _CLEAR_SCORE).sum() + _FAINT_CLOSE_UPS]
            chosen.append((boxes[rows], scores[rows]))
        boxes, scores = map(np.concatenate, zip(*chosen, strict=True))
        most = _FAINT_CLOSE_UPS + int(self._areas[0] / _PIXELS_PER_CLOSE_UP)
        boxes = boxes[nms(boxes, scores)[:most]]  # Tiles overlap.
        zooms = np.minimum(math.sqrt(low * high) / box_size(boxes), 0.76 * high / long_side(boxes))
        return mosaic_tiles(self.image, self._windows(boxes, zooms, CLOSE_UP), self._border)

    def fuse(self, results: list[TileResult]) -> Fused:
        """The objects that the candidates of `results` show. Leaders index all their rows."""
        windows = Windows.join([one.layout.windows for one in results])
        return fuse_scales(
            np.concatenate([one.boxes_xyxy for one in results]),
            np.concatenate([one.scores for one in results]),
            np.concatenate([one.candidates.class_indices[one.rows] for one in results]),
            np.concatenate([one.levels for one in results]),
            self.scales,
            self._band,
            lambda boxes: windows.coverage(boxes, len(self.scales)),
            self._close_up_share,
        )

    def _whole_scales(self, levels: list[int]) -> Iterator[Tile]:
        """Reductions are made step by step, each from the one before, which smooths them."""
        pixels = self.image
        for level, scale in enumerate(self.scales[: max(levels, default=-1) + 1]):
            if level in levels or scale <= 1:
                source = self.image if scale * _STEP > 1 else pixels
                pixels = resize(source, scaled_size_wh(self.image, scale))
            if level in levels and self._areas[level] < _CHEAP_PIXELS:
                yield bordered_tile(pixels, level, self._size_wh, self._border)
            elif level in levels:
                yield from grid_tiles(pixels, level, self._size_wh)

    def _is_small(self, boxes: np.ndarray) -> np.ndarray:
        """Whether the second finest scale shows each box too small to judge it well."""
        return box_size(boxes) * self.scales[1] < 1.65 * self._band[0]

    def _hints(self, taken: np.ndarray) -> np.ndarray:
        """The first pass's best small proposals that are not among the boxes `taken`."""
        offered = self.results[0].proposals(_SEED_SCORE)
        assert offered is not None
        small = self._is_small(offered.boxes_xyxy)
        boxes = np.vstack([taken, offered.boxes_xyxy[small]])
        rows = nms(boxes, np.hstack([np.ones(len(taken)), offered.scores[small]]), 0.3)
        return boxes[rows[rows >= len(taken)][:_HINTS]]

    def _windows(self, boxes: np.ndarray, zooms: np.ndarray, level: int) -> Windows:
        """A window round each of `boxes` (count, 4), enlarged by its own of `zooms` (count,)."""
        zooms = zooms[:, None]
        margins = _MARGIN / zooms
        sources = np.hstack([np.floor(boxes[:, :2] - margins), np.ceil(boxes[:, 2:] + margins)])
        sources = sources.clip(0, self._size_wh * 2).astype(int)
        sizes_wh = (sides_wh(sources) * zooms).round().astype(int).clip(1)
        centres, reach = centres_xy(boxes), np.maximum(0.35 * sides_wh(boxes), 0.4 * margins)
        owned = np.hstack([centres - reach, centres + reach])
        return Windows(sources, sizes_wh, owned, np.full(len(boxes), level))
