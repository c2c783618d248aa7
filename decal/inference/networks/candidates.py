"""What a network gives for one tile, and what the search asks of a network."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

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
        proposals: Computes what the region proposal network offered, with objectness as scores.
        data: Any further fields by name, each with a row for each box, such as `embedding`.
    """

    boxes_xyxy: np.ndarray
    scores: np.ndarray
    class_indices: np.ndarray
    masks: MaskSource | None = None
    proposals: "Callable[[], Candidates] | None" = None
    data: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def unclassified(cls, boxes_xyxy: np.ndarray, objectness: np.ndarray) -> "Candidates":
        """Proposals as candidates of class 0, from boxes (count, 4) and objectness (count,)."""
        return cls(boxes_xyxy, objectness, np.zeros(len(objectness), np.int64))


class Network(Protocol):
    """A model as a function from pixels to candidates. Any thread may call it."""

    def prepare(self) -> int:
        """Get ready for calls, and return how many threads should make them at once."""

    def __call__(self, rgb: np.ndarray) -> Candidates:
        """Search RGB uint8 pixels of (height, width, 3), at their own scale."""
