"""A picture of a run's losses and validation scores."""

import json
from contextlib import suppress
from pathlib import Path

from matplotlib.figure import Figure

from decal.utils.files import atomic


def plot_curves(log: Path, picture: Path, validation_title: str) -> None:
    """A resumed run repeats the steps since its checkpoint, and the later values win."""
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
