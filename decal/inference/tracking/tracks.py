"""One mark's path through a video, and whether its evidence is enough to report it."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

_SURE_DETECTIONS = 5
_SIZES, _ODDS_ALLOWED = (0.07, 0.10, 0.14), (1 / 1.6, 1, 2.5)
"""By a track's size, the factor by which steady detections may fall short of the threshold's odds.

A frame has so many small places that some steadily resemble a mark. It has few large ones.
"""
_LOWEST_ALLOWED = 0.43
"""No allowance leads under this score: a model with a low threshold has no caution to spare."""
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
    """How it looked when it was last detected."""
    start: float
    seen_until: float
    """The end of the frame in which it was last detected."""
    size: float = 0
    """The side of its largest detection over the frame's, both as squares of the same area."""
    lost_at: float | None = None
    """Since when the picture in its box has not looked like `patch`."""
    end: float | None = None
    """Set once it has ended."""
    scores: deque[float] = field(default_factory=lambda: deque(maxlen=1000))
    """What each search of its box gave, or 0 where it looked the same and wasn't found."""
    number: int | None = None
    """Given when it is first reported."""

    @property
    def detection_count(self) -> int:
        return sum(score > 0 for score in self.scores)

    @property
    def strength(self) -> float:
        """The mean of the best three quarters of its scores, so that a blur doesn't sink it."""
        return float(np.mean(sorted(self.scores)[len(self.scores) // 4 :]))

    def is_promising(self, threshold: float) -> bool:
        """Whether it is worth a window of its own. A faint one waits for the next full search."""
        best = max(self.scores)
        is_missed = len(self.scores) > 2 and self.scores[-1] == self.scores[-2] == 0
        return best >= threshold or (not is_missed and best >= 0.6 * self.needed_score(threshold))

    def needed_score(self, threshold: float) -> float:
        """The strength from which it is reported. The allowance is whole from five detections."""
        allowance = math.exp(np.interp(self.size, _SIZES, np.log(_ODDS_ALLOWED)))
        if allowance > 1:
            allowance **= min(self.detection_count - 1, 4) / 4
        allowed = threshold / (threshold + (1 - threshold) * allowance)
        return max(allowed, min(threshold, _LOWEST_ALLOWED))

    def is_sure(self, threshold: float) -> bool:
        """Whether it has been detected so well and so long that no later frame can matter."""
        needed = max(threshold, self.needed_score(threshold))
        long_enough = self.seen_until - self.start >= _LONE_SECONDS
        return long_enough and sum(score >= needed for score in self.scores) >= _SURE_DETECTIONS

    def is_believed(self, threshold: float, video_seconds: float) -> bool:
        """Judge it by all its detections so far, those under `threshold` included."""
        shortest = _LONE_SECONDS if self.detection_count == 1 else _FLICKER_SECONDS
        if (self.end or self.seen_until) - self.start < min(shortest, video_seconds) - 1e-3:
            return False
        return self.strength >= self.needed_score(threshold) or self.is_sure(threshold)
