"""Stops the trainer part of the way through, so that the run can change its data and go on."""

from detectron2.engine import HookBase

from train.engine.trainer import Trainer


class PauseHook(HookBase):
    """Interrupts the run, which saves its model and a checkpoint, once it has reached `progress`.

    Args:
        progress: From 0 to 1.
    """

    trainer: Trainer

    def __init__(self, progress: float) -> None:
        self._progress = progress

    def before_step(self) -> None:
        if self.trainer.state.schedule.progress >= self._progress:
            self.trainer.interrupt_requested = True
