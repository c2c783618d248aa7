"""How far through its minutes or iterations a run is, and the learning rate that follows."""

import time
from dataclasses import dataclass

_WARM_UP = 0.03
_COOL_DOWN = 0.7


@dataclass
class Schedule:
    """Exactly one of `seconds` and `iterations` is set."""

    seconds: float | None
    iterations: int | None
    step: int = 0
    spent: float = 0
    """Seconds used, by this command and by those that it resumes."""
    progress: float = 0
    """How much of the schedule has passed, from 0 to 1."""


class Clock:
    """Spreads what is left of the schedule over what is left of the budget."""

    def __init__(self, budget: Schedule, started: float) -> None:
        """`started` is the `time.monotonic` at which the command began."""
        self.budget = budget
        self._origin = started - budget.spent
        self._last = time.monotonic()

    def start(self) -> None:
        self._last = time.monotonic()

    def advance(self, reserve: float) -> float:
        """The progress after one more step, keeping `reserve` seconds back for finishing."""
        budget, now = self.budget, time.monotonic()
        lap, self._last, budget.spent = now - self._last, now, now - self._origin
        if budget.seconds is None:
            return (budget.step + 1) / (budget.iterations or 1)
        left = budget.seconds - reserve - budget.spent
        if left <= lap and left <= 2 * budget.spent / (budget.step + 1):
            return 1.0
        return budget.progress + (1 - budget.progress) * lap / (lap + left)


def lr_multiplier(budget: Schedule) -> float:
    """The multiple of the learning rate: a short ramp, a plateau, and a straight fall to zero."""
    warm = max((budget.step + 1) / 40, budget.progress / (10 * _WARM_UP))
    return min(1, warm, (1 - budget.progress) / _COOL_DOWN)
