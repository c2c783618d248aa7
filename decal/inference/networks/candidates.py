"""What a network gives for one tile, and what the search asks of a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

MaskSource = Callable[[np.ndarray], np.ndarray]
"""From indices of rows to their masks, as probabilities of (count, side, side)."""


@dataclass
class Candidates:
    """What a network finds in one tile.

    Attributes:
        boxes_xyxy: float32 (count, 4), in the tile's pixels.
        scores: float32 (count,), from 0 to 1.
        class_indices: int64 (count,).
        masks: Computes the masks of chosen rows. Most candidates are fused away and need none.
        proposals: Computes the region proposals above a given objectness, which is their score.
        data: Any further fields by name, each with a row for each box, such as `embedding`.
        is_complete: Whether no crowd can have pushed a clear object out, and `proposals` can be
            trusted to hint at objects that are too small to classify.
    """

    boxes_xyxy: np.ndarray
    scores: np.ndarray
    class_indices: np.ndarray
    masks: MaskSource | None = None
    proposals: "Callable[[float], Candidates] | None" = None
    data: dict[str, np.ndarray] = field(default_factory=dict)
    is_complete: bool = False

    @classmethod
    def unclassified(
        cls, boxes_xyxy: np.ndarray, objectness: np.ndarray, min_objectness: float = 0
    ) -> "Candidates":
        """Proposals as candidates of class 0.

        Args:
            boxes_xyxy: (count, 4), in the tile's pixels.
            objectness: (count,), from 0 to 1.
            min_objectness: Only those above it are kept.
        """
        kept = objectness > min_objectness
        return cls(boxes_xyxy[kept], objectness[kept], np.zeros(kept.sum(), np.int64))


class Network(Protocol):
    """A model as a function from pixels to candidates. Any thread may call it."""

    def prepare(self) -> int:
        """Get ready for calls, and return how many threads should make them at once."""

    def __call__(self, rgb: np.ndarray) -> Candidates:
        """Search RGB uint8 pixels of (height, width, 3), at their own scale."""


@runtime_checkable
class BatchNetwork(Network, Protocol):
    """A network that is quicker on several tiles at once, of about `batch_pixels` in all."""

    batch_pixels: int

    def batch(self, tiles: Sequence[np.ndarray]) -> list[Candidates]:
        """Give what a call would give for each tile."""
