"""The progress bar of a run."""

from detectron2.engine import HookBase

from decal.utils.console import progress
from train.engine.trainer import Trainer

_SMOOTHING_STEPS = 20


class ProgressHook(HookBase):
    """Shows the time left, the step and the recent loss."""

    trainer: Trainer

    def before_train(self) -> None:
        layout = "{percentage:3.0f}%|{bar}| {remaining} left{postfix}"
        done = self.trainer.state.schedule.progress
        self._bar = progress(total=1, initial=done, bar_format=layout, smoothing=0, miniters=0)

    def after_step(self) -> None:
        schedule, histories = self.trainer.state.schedule, self.trainer.storage.histories()
        if "total_loss" in histories:
            loss = histories["total_loss"].median(_SMOOTHING_STEPS)
            self._bar.set_postfix_str(f"step {schedule.step}, loss {loss:.2f}", refresh=False)
        self._bar.update(schedule.progress - self._bar.n)

    def after_train(self) -> None:
        self._bar.close()
