"""A run's losses and validation scores: as lines of JSON, for TensorBoard, and as a picture."""

import json
from contextlib import suppress
from pathlib import Path

from detectron2.engine import HookBase
from detectron2.utils.events import JSONWriter, TensorboardXWriter
from detectron2.utils.file_io import PathManager
from matplotlib.figure import Figure

from decal.inference.model_folder import LOG
from decal.utils.files import atomic
from train.engine.trainer import Trainer

_LOG_STEPS = 20


class LogHook(HookBase):
    """Writes the logs every 20 steps, and `curves.png` after the last.

    Args:
        folder: The run's folder.
        validation_title: What the picture calls the validation scores.
    """

    trainer: Trainer

    def __init__(self, folder: Path, validation_title: str) -> None:
        self._folder, self._validation_title = folder, validation_title

    def before_train(self) -> None:
        PathManager.set_logging(False)  # iopath's telemetry fails, and prints a traceback.
        self._writers = [
            JSONWriter(str(self._folder / LOG), _LOG_STEPS),
            TensorboardXWriter(str(self._folder / "tensorboard"), _LOG_STEPS),
        ]

    def after_step(self) -> None:
        if self.trainer.state.schedule.step % _LOG_STEPS == 0 or self.trainer.is_stopping:
            for writer in self._writers:
                writer.write()

    def after_train(self) -> None:
        for writer in self._writers:
            writer.close()
        if self.trainer.is_stopping:
            plot_curves(self._folder / LOG, self._folder / "curves.png", self._validation_title)


def plot_curves(log: Path, picture: Path, validation_title: str) -> None:
    """Draw `log` as a PNG. Where a resumed run has repeated steps, the later values count."""
    series: dict[str, dict[int, float]] = {}
    for line in log.read_text().splitlines():
        with suppress(ValueError):  # A kill can cut a line short.
            entry = json.loads(line)
            for name, value in entry.items():
                series.setdefault(name, {})[entry["iteration"]] = value
    figure = Figure(figsize=(10, 3.6))
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.14)
    panels = (("Training loss", "loss", "-"), (validation_title, "val_", "o-"))
    for axes, (title, word, style) in zip(figure.subplots(1, 2), panels, strict=True):
        axes.set(title=title, xlabel="step")
        for name in (name for name in series if word in name):
            axes.plot(*zip(*sorted(series[name].items()), strict=True), style, label=name)
        if axes.lines:
            axes.legend(loc="upper right" if word == "loss" else "lower right")
    with atomic(picture) as file:
        figure.savefig(file, format="png")
