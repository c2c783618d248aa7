"""Validates at even intervals, and keeps the best weights as the run's model."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch
from detectron2.engine import HookBase

from decal.utils.console import plural, say, warn
from train.engine.checkpoint import save_model
from train.engine.hooks.validation import Validator
from train.engine.trainer import Trainer
from train.evaluation.metrics import Scores

_CHECK_COST_IN_STEPS = 5
_FEWEST_STEPS_PER_CHECK = 15
"""A run too short for this has only its last check."""


class BestModelHook(HookBase):
    """Runs `DECAL.CHECKS` checks in a run, and one when it is interrupted.

    Args:
        folder: Where the model goes.
        validator: None where there are no validation images. The latest weights are then kept.
        finish_seconds: What the command still needs after the last check.
        after_check: Called after each check, which has changed the run's state.
    """

    trainer: Trainer

    def __init__(
        self,
        folder: Path,
        validator: Validator | None,
        finish_seconds: float,
        after_check: Callable[[], None],
    ) -> None:
        self._folder, self._validator = folder, validator
        self._finish_seconds, self._after_check = finish_seconds, after_check

    def before_train(self) -> None:
        self._checks_done = self._checks_due()

    def before_step(self) -> None:
        self._step_began = time.monotonic()

    def after_step(self) -> None:
        trainer, began = self.trainer, time.monotonic()
        step, due = trainer.state.schedule.step, self._checks_due()
        if step - trainer.start_iter <= 2:  # Until a check has been timed, guess its cost.
            guess = _CHECK_COST_IN_STEPS * (began - self._step_began)
            trainer.clock.reserve = self._finish_seconds + guess
        is_due = due > self._checks_done and step >= _FEWEST_STEPS_PER_CHECK * due
        if is_due or trainer.is_stopping:
            self._checks_done = due
            self._check()
            self._after_check()
            trainer.clock.reserve = self._finish_seconds + 1.5 * (time.monotonic() - began)

    def _checks_due(self) -> int:
        return int(self.trainer.state.schedule.progress * self.trainer.cfg.DECAL.CHECKS)

    def _check(self) -> None:
        trainer, state = self.trainer, self.trainer.state
        if state.is_out_of_patience:  # The last check has ended the run.
            return
        trainer.ensure_finite()
        if self._validator is None or self._is_good_enough(self._validator):
            save_model(self._folder, trainer.cfg, trainer.model.state_dict(), state)
        if state.is_out_of_patience and not state.schedule.is_finished:
            checks = plural(state.checks_without_gain, "validation")
            say(f"Stopping early, after {checks} without a gain.")

    def _is_good_enough(self, validator: Validator) -> bool:
        """Validate, note the score, and return whether these weights should be the model."""
        state, scores = self.trainer.state, self._validate(validator)
        if scores is None:
            warn("The GPU has no memory left to validate: keeping the latest weights.")
            return True
        self.trainer.storage.put_scalars(
            val_AP=scores.ap, val_AP50=scores.ap50, smoothing_hint=False
        )
        say(
            f"{validator.label} at step {state.schedule.step}: "
            f"box AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}"
        )
        if scores.ap > state.best_score:
            state.best_score, state.checks_without_gain = scores.ap, 0
        else:
            state.checks_without_gain += 1
        # Later weights have had more training, so earlier ones must win by more than chance.
        return scores.ap >= state.best_score - validator.noise

    def _validate(self, validator: Validator) -> Scores | None:
        for _ in range(2):
            with suppress(torch.OutOfMemoryError):
                return validator()
            self.trainer.free_memory()
        return None
