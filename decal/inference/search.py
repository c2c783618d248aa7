"""The search of one image: its candidates at every scale, and the detections that they give."""

from collections.abc import Collection, Sequence

import numpy as np

from decal.inference.detections import Detections
from decal.inference.model_folder import ModelInfo
from decal.inference.multiscale import SearchPlan
from decal.inference.networks.candidates import Candidates, Network
from decal.inference.tile_runner import run_tiles
from decal.inference.tiles import TileResult

_MOST_HELD_PIXELS = 4_000_000
"""Up to this size, an image's tiles keep their features in case their masks are wanted."""


class Search:
    """Runs a network over an image, and keeps what it found.

    Args:
        network: The model's network.
        info: The model's description.
        image: RGB uint8 (height, width, 3).
        masks_from: The lowest score for which masks may be asked. None gives no masks.
        finest: The finest scale. By default a small image is enlarged, which a crop needn't be.
        exhaustive: Search every scale in full. It is slower, and finds a few more
            of the marks that are both small and faint.

    Example:
        found = Search(detector.network, detector.info, rgb, masks_from=0.5).detections(0.5)
    """

    def __init__(
        self,
        network: Network,
        info: ModelInfo,
        image: np.ndarray,
        masks_from: float | None,
        finest: float | None = None,
        exhaustive: bool = False,
    ) -> None:
        self._info, self._plan = info, SearchPlan(image, info, finest, exhaustive)
        _carry_out(network, [self._plan], masks_from)

    @classmethod
    def many(
        cls,
        network: Network,
        info: ModelInfo,
        images: Sequence[np.ndarray],
        masks_from: float | None,
    ) -> list["Search"]:
        """Search several images at once, so that a GPU gets their tiles in shared batches.

        Args:
            network: The model's network.
            info: The model's description.
            images: Each RGB uint8 (height, width, 3).
            masks_from: The lowest score for which masks may be asked. None gives no masks.
        """
        searches = [cls.__new__(cls) for _ in images]
        for search, image in zip(searches, images, strict=True):
            search._info, search._plan = info, SearchPlan(image, info, None, False)
        _carry_out(network, [search._plan for search in searches], masks_from)
        return searches

    def detections(self, threshold: float, fields: Collection[str] = ()) -> Detections:
        """The objects that score at least `threshold`.

        Args:
            threshold: From 0 to 1.
            fields: Keys of the candidates' `data` to pass on, such as "embedding". Each detection
                takes the value of its best candidate.
        """
        return self._fused(self._plan.results, self._info.names, threshold, fields)

    def proposals(self) -> Detections | None:
        """None from a model that has no region proposal network, or doesn't show it."""
        results = [offered for one in self._plan.results if (offered := one.proposals())]
        return self._fused(results, ["proposal"], 0, ()) if results else None

    def _fused(
        self, results: list[TileResult], names: list[str], threshold: float, fields: Collection[str]
    ) -> Detections:
        fused = self._plan.fuse(results)
        classes = np.concatenate([one.candidates.class_indices[one.rows] for one in results])
        kept = fused.scores >= threshold
        leaders, masks = fused.leaders[kept], None
        if results[0].candidates.masks:
            masks = _masks(results, leaders)
        data = {
            name: np.concatenate([one.candidates.data[name][one.rows] for one in results])[leaders]
            for name in fields
        }
        boxes, scores = fused.boxes_xyxy[kept], fused.scores[kept]
        return Detections(self._plan.image, names, boxes, scores, classes[leaders], masks, data)


def _carry_out(network: Network, plans: list[SearchPlan], masks_from: float | None) -> None:
    """Run each pass of all the plans together."""
    for tiles_of in (SearchPlan.first_pass, SearchPlan.second_pass, SearchPlan.third_pass):
        tiles = ((plan, tile) for plan in plans for tile in tiles_of(plan))
        for plan, result in run_tiles(network, tiles):
            plan.results.append(result)
            if masks_from is None:
                result.candidates.masks = None
            elif plan.image.size > 3 * _MOST_HELD_PIXELS:
                _release(result.candidates, masks_from)


def _release(candidates: Candidates, threshold: float) -> None:
    """Compute the masks that could be wanted now, so that the tile's features can be freed."""
    if candidates.masks:
        wanted = np.flatnonzero(candidates.scores >= threshold)
        masks = dict(zip(wanted, candidates.masks(wanted) if len(wanted) else [], strict=True))
        candidates.masks = lambda rows: np.stack([masks[row] for row in rows])


def _masks(results: list[TileResult], leaders: np.ndarray) -> np.ndarray:
    """uint8 (count, side, side), for `leaders` that index all the results' rows in order."""
    tiles = np.repeat(np.arange(len(results)), [len(one.rows) for one in results])[leaders]
    rows = np.concatenate([one.rows for one in results])[leaders]
    masks: dict[int, np.ndarray] = {}
    for tile in np.unique(tiles):
        compute, positions = results[tile].candidates.masks, np.flatnonzero(tiles == tile)
        assert compute is not None
        levels = (compute(rows[positions]) * 255).round().astype(np.uint8)
        masks.update(zip(positions, levels, strict=True))
    if not masks:
        return np.zeros((0, 1, 1), np.uint8)
    return np.stack([masks[position] for position in range(len(leaders))])
