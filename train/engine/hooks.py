"""What process 0 does between steps: show progress, log, validate and save."""

import math
import time
from pathlib import Path

from detectron2.engine import HookBase
from detectron2.utils.events import JSONWriter, TensorboardXWriter
from detectron2.utils.file_io import PathManager

from decal.inference import model_folder
from decal.utils.console import progress, say
from train.engine.checkpoint import save_checkpoint, save_model
from train.engine.trainer import Trainer
from train.engine.validation import Validator

_LOG_STEPS = 20
_CHECKPOINT_SECONDS = 20


class Progress(HookBase):
    """A bar with the time left, TensorBoard's events, and the same numbers as lines of JSON."""

    trainer: Trainer

    def __init__(self, folder: Path) -> None:
        PathManager.set_logging(False)  # iopath's telemetry fails, and prints a traceback.
        self._writers = [
            JSONWriter(str(folder / model_folder.LOG), _LOG_STEPS),
            TensorboardXWriter(str(folder / "tensorboard"), _LOG_STEPS),
        ]

    def before_train(self) -> None:
        layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        done = self.trainer.state.budget.progress
        self._bar = progress(total=1, initial=done, bar_format=layout, smoothing=0, miniters=0)

    def after_step(self) -> None:
        budget, histories = self.trainer.state.budget, self.trainer.storage.histories()
        if "total_loss" in histories:
            loss = histories["total_loss"].median(_LOG_STEPS)
            self._bar.set_postfix_str(f"step {budget.step}, loss {loss:.2f}", refresh=False)
        self._bar.update(budget.progress - self._bar.n)
        if budget.step % _LOG_STEPS == 0 or budget.progress >= 1 or self.trainer.interrupted:
            for writer in self._writers:
                writer.write()

    def after_train(self) -> None:
        self._bar.close()
        for writer in self._writers:
            writer.close()


class CheckpointHook(HookBase):
    """Validates, keeps the best weights as the model, and saves what `--resume` needs."""

    trainer: Trainer

    def __init__(self, folder: Path, validator: Validator | None, label: str) -> None:
        self._folder, self._validator = folder, validator
        self._label = label

    def before_train(self) -> None:
        self._checks_done = int(self.trainer.state.budget.progress * self.trainer.cfg.DECAL.CHECKS)
        self._first_step = self.trainer.state.budget.step
        self._checkpoint()

    def before_step(self) -> None:
        self._step_began = time.monotonic()

    def after_step(self) -> None:
        trainer, state = self.trainer, self.trainer.state
        if state.budget.step - self._first_step <= 2:  # Until a check has been timed, guess.
            trainer.reserve = 3 + 5 * (time.monotonic() - self._step_began)
        due = int(state.budget.progress * self.trainer.cfg.DECAL.CHECKS)
        # A check costs about five steps, so a very short run has its last one only.
        worthwhile = state.budget.step >= 15 * due
        if (
            state.budget.progress >= 1
            or trainer.interrupted
            or (due > self._checks_done and worthwhile)
        ):
            began, self._checks_done = time.monotonic(), due
            self._check()
            trainer.reserve = 3 + 1.5 * (time.monotonic() - began)
        elif time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self._checkpoint()

    def _check(self) -> None:
        trainer, state = self.trainer, self.trainer.state
        trainer.ensure_finite()
        score = 0.0
        if state.is_out_of_patience:  # The last check has ended the run, and these weights lost.
            score = -math.inf
        elif self._validator:
            scores = self._validator()
            score = scores.ap
            trainer.storage.put_scalars(val_AP=score, val_AP50=scores.ap50, smoothing_hint=False)
            say(
                f"{self._label} at step {state.budget.step}: "
                f"box AP {score:.1f}, AP50 {scores.ap50:.1f}"
            )
            state.checks_without_gain = (
                0 if score > state.best_score else state.checks_without_gain + 1
            )
        # Later weights have had more training, so earlier ones must win by more than chance.
        if not self._validator or score >= state.best_score - self._validator.noise:
            state.best_score = max(score, state.best_score)
            save_model(self._folder, trainer.cfg, trainer.model.state_dict(), state)

        if state.is_out_of_patience and state.budget.progress < 1:
            say(f"Stopping early: {state.patience} validations have brought no gain.")
        if state.budget.progress >= 1:
            (self._folder / model_folder.CHECKPOINT).unlink(missing_ok=True)
        else:
            self._checkpoint()

    def _checkpoint(self) -> None:
        self.trainer.ensure_finite()
        save_checkpoint(self._folder, self.trainer.tensors(), self.trainer.state)
        self._saved_at = time.monotonic()
