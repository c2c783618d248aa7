"""One image's sightings at every scale, and the detections that they add up to."""

import numpy as np

from train.detections import Detections
from train.merge import merge_scales
from train.pyramid import Candidates, Network, Sighting, choose_scales, sight
from train.runs import Card

_MOST_HELD_PIXELS = 4_000_000
"""Up to this size, an image's tiles keep their features in case their masks are wanted."""


class Search:
    def __init__(
        self, network: Network, card: Card, image: np.ndarray, masks_from: float | None
    ) -> None:
        self._card, self._image = card, image
        self._scales = choose_scales((image.shape[1], len(image)), card.size_band)
        self._sightings: list[Sighting] = []
        for sighting in sight(network, image, self._scales, card.size_band):
            self._sightings.append(sighting)
            if masks_from is None:
                sighting.candidates.masks = None
            elif image.size > 3 * _MOST_HELD_PIXELS:
                _release(sighting.candidates, masks_from)

    def detections(self, threshold: float) -> Detections:
        return self._merged(self._sightings, self._card.names, threshold)

    def proposals(self) -> Detections | None:
        """None from a model that has no region proposal network, or doesn't show it."""
        sightings = [one.proposals for one in self._sightings if one.proposals]
        return self._merged(sightings, ["proposal"], 0) if sightings else None

    def _merged(self, sightings: list[Sighting], names: list[str], threshold: float) -> Detections:
        tile = np.repeat(np.arange(len(sightings)), [len(one.rows) for one in sightings])
        rows = np.concatenate([one.rows for one in sightings])
        classes = np.concatenate([one.candidates.class_indices[one.rows] for one in sightings])
        merged = merge_scales(
            np.concatenate([one.boxes_xyxy for one in sightings]),
            np.concatenate([one.candidates.scores[one.rows] for one in sightings]),
            classes,
            np.array([one.level for one in sightings])[tile],
            self._scales,
            self._card.size_band,
        )
        kept = merged.scores >= threshold
        leaders, box_masks = merged.leaders[kept], None
        if sightings[-1].candidates.masks:
            box_masks = _masks(sightings, tile[leaders], rows[leaders])
        boxes, scores = merged.boxes_xyxy[kept], merged.scores[kept]
        return Detections(self._image, names, boxes, scores, classes[leaders], box_masks)


def _release(candidates: Candidates, threshold: float) -> None:
    """Compute the masks that could be wanted now, so that the tile's features can be freed."""
    if candidates.masks:
        wanted = np.flatnonzero(candidates.scores >= threshold)
        masks = dict(zip(wanted, candidates.masks(wanted) if len(wanted) else [], strict=True))
        candidates.masks = lambda rows: np.stack([masks[row] for row in rows])


def _masks(sightings: list[Sighting], tiles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    masks: dict[int, np.ndarray] = {}
    for tile in np.unique(tiles):
        compute, positions = sightings[tile].candidates.masks, np.flatnonzero(tiles == tile)
        assert compute is not None
        masks.update(zip(positions, compute(rows[positions]), strict=True))
    return (
        np.stack([masks[k] for k in range(len(rows))]) if masks else np.zeros((0, 1, 1), np.uint8)
    )
