"""One image's sightings at every scale, and the detections that they add up to."""

import numpy as np

from decal.inference.box_fusion import fuse_scales
from decal.inference.detections import Detections
from decal.inference.model_folder import ModelInfo
from decal.inference.multiscale import TileResult, choose_scales, search_tiles
from decal.inference.networks.candidates import Candidates, Network

_MOST_HELD_PIXELS = 4_000_000
"""Up to this size, an image's tiles keep their features in case their masks are wanted."""


class Search:
    def __init__(
        self, network: Network, info: ModelInfo, image: np.ndarray, masks_from: float | None
    ) -> None:
        self._info, self._image = info, image
        self._scales = choose_scales((image.shape[1], len(image)), info.size_band)
        self._tile_results: list[TileResult] = []
        for tile_result in search_tiles(network, image, self._scales, info.size_band):
            self._tile_results.append(tile_result)
            if masks_from is None:
                tile_result.candidates.masks = None
            elif image.size > 3 * _MOST_HELD_PIXELS:
                _release(tile_result.candidates, masks_from)

    def detections(self, threshold: float) -> Detections:
        return self._merged(self._tile_results, self._info.names, threshold)

    def proposals(self) -> Detections | None:
        """None from a model that has no region proposal network, or doesn't show it."""
        tile_results = [one.proposals() for one in self._tile_results if one.proposals]
        return self._merged(tile_results, ["proposal"], 0) if tile_results else None

    def _merged(
        self, tile_results: list[TileResult], names: list[str], threshold: float
    ) -> Detections:
        tile = np.repeat(np.arange(len(tile_results)), [len(one.rows) for one in tile_results])
        rows = np.concatenate([one.rows for one in tile_results])
        classes = np.concatenate([one.candidates.class_indices[one.rows] for one in tile_results])
        merged = fuse_scales(
            np.concatenate([one.boxes_xyxy for one in tile_results]),
            np.concatenate([one.candidates.scores[one.rows] for one in tile_results]),
            classes,
            np.array([one.level for one in tile_results])[tile],
            self._scales,
            self._info.size_band,
        )
        kept = merged.scores >= threshold
        leaders, box_masks = merged.leaders[kept], None
        if tile_results[-1].candidates.masks:
            box_masks = _masks(tile_results, tile[leaders], rows[leaders])
        boxes, scores = merged.boxes_xyxy[kept], merged.scores[kept]
        return Detections(self._image, names, boxes, scores, classes[leaders], box_masks)


def _release(candidates: Candidates, threshold: float) -> None:
    """Compute the masks that could be wanted now, so that the tile's features can be freed."""
    if candidates.masks:
        wanted = np.flatnonzero(candidates.scores >= threshold)
        masks = dict(zip(wanted, candidates.masks(wanted) if len(wanted) else [], strict=True))
        candidates.masks = lambda rows: np.stack([masks[row] for row in rows])


def _masks(tile_results: list[TileResult], tiles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    masks: dict[int, np.ndarray] = {}
    for tile in np.unique(tiles):
        compute, positions = tile_results[tile].candidates.masks, np.flatnonzero(tiles == tile)
        assert compute is not None
        masks.update(
            zip(positions, (compute(rows[positions]) * 255).round().astype(np.uint8), strict=True)
        )
    return (
        np.stack([masks[k] for k in range(len(rows))]) if masks else np.zeros((0, 1, 1), np.uint8)
    )
