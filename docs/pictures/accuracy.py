"""Draws accuracy.png from the accuracy benchmark's work folder, which is the one argument."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

_MINUTES = {"find-logos": 0, "logos-1-minute": 1, "logos-2-minutes": 2, "logos": 10}


def _ap25(row: str) -> float | None:
    path = Path(sys.argv[1], f"{row}-0-10-minutes", "figures.json")
    return json.loads(path.read_bytes())["AP25"] if path.exists() else None


if __name__ == "__main__":
    points = {minutes: ap25 for row, minutes in _MINUTES.items() if (ap25 := _ap25(row))}
    figure = Figure((6, 3), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(points), list(points.values()), "o-", label="Decal")
    if peer := _ap25("owl-vit"):
        axes.axhline(peer, color="grey", linestyle="--", label="OWL-ViT, with no training")
    axes.set(xlabel="minutes of training on 2 cores", ylabel="AP25 on the logos", ylim=(0, 100))
    axes.set_xticks(range(11))
    axes.grid(alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(Path(__file__).with_name("accuracy.png"), dpi=110)
