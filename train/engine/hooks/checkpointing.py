"""Saves what `--resume` needs, often enough that a kill loses little."""

import time
from pathlib import Path

from detectron2.engine import HookBase

from train.engine.checkpoint import save_checkpoint
from train.engine.trainer import Trainer

_CHECKPOINT_SECONDS = 20


class CheckpointHook(HookBase):
    """Writes a checkpoint into `folder` every 20 seconds, and whenever `save` is called."""

    trainer: Trainer

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._saved_at = time.monotonic()

    def after_step(self) -> None:
        if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self.save()

    def save(self) -> None:
        self.trainer.ensure_finite()
        save_checkpoint(self._folder, self.trainer.tensors(), self.trainer.state)
        self._saved_at = time.monotonic()
