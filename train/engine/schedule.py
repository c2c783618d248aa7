"""How far through its minutes or iterations a run is, and the learning rate that follows."""

import time
from dataclasses import dataclass

_WARMUP_STEPS = 40
_WARMUP_SHARE = 0.3
"""The ramp ends after `_WARMUP_STEPS`, or at this share of the run if that comes sooner."""
_DECAY_SHARE = 0.7


@dataclass
class Schedule:
    """A run's length and its place in it. Exactly one of `seconds` and `iterations` is set."""

    seconds: float | None
    iterations: int | None
    step: int = 0
    spent: float = 0
    """Seconds used, by this command and by those that it resumes."""
    progress: float = 0
    """How much of the run has passed, from 0 to 1."""

    @property
    def is_finished(self) -> bool:
        return self.progress >= 1


class Clock:
    """Spreads the remaining progress over the remaining time, however the steps' speed changes.

    Args:
        schedule: The clock keeps its `spent` up to date.
        started: The `time.monotonic` at which the command began.
    """

    def __init__(self, schedule: Schedule, started: float) -> None:
        self.schedule = schedule
        self.reserve = 0.0
        """The seconds to keep back at the end, for validating and saving."""
        self._origin = started - schedule.spent
        self._last = time.monotonic()

    def start(self) -> None:
        """Begin timing the first step."""
        self._last = time.monotonic()

    def advance(self) -> float:
        """Count the time since the last call, and return the progress after this step."""
        schedule, now = self.schedule, time.monotonic()
        lap, self._last = now - self._last, now
        schedule.spent = now - self._origin
        if schedule.seconds is None:
            return min(1.0, (schedule.step + 1) / (schedule.iterations or 1))
        left = schedule.seconds - self.reserve - schedule.spent
        mean_lap = schedule.spent / (schedule.step + 1)
        if left <= min(lap, 2 * mean_lap):  # One slow lap, as with a validation, ends no run.
            return 1.0
        return schedule.progress + (1 - schedule.progress) * lap / (lap + left)


def lr_multiplier(schedule: Schedule) -> float:
    """The multiple of the learning rate: a short ramp, a plateau, and a straight fall to zero."""
    warmup = max((schedule.step + 1) / _WARMUP_STEPS, schedule.progress / _WARMUP_SHARE)
    return min(1, warmup, (1 - schedule.progress) / _DECAY_SHARE)
