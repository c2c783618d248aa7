"""One mark's path through a video, and whether its evidence is enough to report it."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

_SURE_SIGHTINGS = 5
_ODDS_ALLOWED = 2.5
"""Steady sightings of a large mark may fall short of the threshold's odds by this factor."""
_SMALL_SIZE, _LARGE_SIZE = 0.08, 0.12
"""A frame has so many small places that some steadily resemble a mark: those get no allowance."""
_FLICKER_SECONDS, _LONE_SECONDS = 0.15, 0.5


@dataclass(slots=True)
class Placement:
    """Where a track is in one frame, in the frame's pixels. The box may reach outside it."""

    box: np.ndarray
    score: float
    box_mask: np.ndarray | None


@dataclass(eq=False)
class Track:
    """Times are in seconds from the video's start."""

    class_index: int
    latest: Placement
    patch: np.ndarray
    """How it looked when it was last sighted."""
    start: float
    seen_until: float
    """The end of the frame in which it was last sighted."""
    size: float = 0
    """The side of its last sighting over the frame's, both as squares of the same area."""
    lost_at: float | None = None
    """Since when the picture in its box has not looked like `patch`."""
    end: float | None = None
    """Set once it has ended."""
    scores: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    """What each search of its box gave, or 0 where it looked the same and wasn't found."""
    number: int | None = None
    """Given when it is first reported."""

    @property
    def strength(self) -> float:
        """The mean of the best three quarters of its scores, so that a blur doesn't sink it."""
        return float(np.mean(sorted(self.scores)[len(self.scores) // 4 :]))

    def is_promising(self, threshold: float) -> bool:
        """False for a faint track that its last two searches have missed."""
        is_missed = len(self.scores) > 2 and self.scores[-1] == self.scores[-2] == 0
        return not is_missed or max(self.scores) >= threshold

    def is_sure(self, threshold: float) -> bool:
        """Whether it has been sighted so well and so long that no later frame can matter."""
        long_enough = self.seen_until - self.start >= _LONE_SECONDS
        return long_enough and sum(score >= threshold for score in self.scores) >= _SURE_SIGHTINGS

    def is_believed(self, threshold: float, video_seconds: float) -> bool:
        """Judge it by all its sightings so far, those under `threshold` included."""
        sightings = sum(score > 0 for score in self.scores)
        shortest = _LONE_SECONDS if sightings == 1 else _FLICKER_SECONDS
        if (self.end or self.seen_until) - self.start < min(shortest, video_seconds) - 1e-3:
            return False
        # The allowance grows from none for one sighting to all of it for five.
        most = np.interp(self.size, [_SMALL_SIZE, _LARGE_SIZE], [1, _ODDS_ALLOWED])
        allowance = math.pow(most, min(sightings - 1, 4) / 4)
        needed = threshold / (threshold + (1 - threshold) * allowance)
        return self.strength >= needed or self.is_sure(threshold)
