"""The options of a training run, checked before anything slow begins."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from decal.data.dataset import Dataset
from decal.utils.errors import DecalError, check_choice, check_number
from decal.utils.files import PathLike, existing
from train.engine.schedule import Schedule

ARCHITECTURES = ("mask_rcnn", "faster_rcnn", "rpn", "yolov3", "ssd")
_MINUTES = 10
Anchors = str | Sequence[str | tuple[float, float]]


@dataclass(frozen=True)
class Options:
    minutes: float | None = None
    iterations: int | None = None
    patience: int | None = None
    seed: int = 0
    arch: str = "mask_rcnn"
    backbone: str | None = None
    zoo: str | None = None
    weights: PathLike | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    anchors: Anchors | None = None

    def __post_init__(self) -> None:
        for first, second in (("minutes", "iterations"), ("backbone", "zoo")):
            if getattr(self, first) is not None and getattr(self, second) is not None:
                raise DecalError(f"Give --{first} or --{second}, not both.")
        if self.minutes is not None:
            check_number("--minutes", self.minutes, 0.1, 100_000)
        for name in ("iterations", "patience"):
            if getattr(self, name) is not None:
                check_number(f"--{name}", getattr(self, name), 1, whole=True)
        check_number("--seed", self.seed, 0, 2**31 - 1, whole=True)
        check_choice("--arch", self.arch, ARCHITECTURES)
        if self.zoo is not None and not self.arch.endswith("_rcnn"):
            raise DecalError(f"The zoo's models are R-CNNs: leave out --zoo or --arch {self.arch}.")
        self.anchors_wh()
        if self.weights is not None:
            existing(os.fspath(self.weights), "Weights file")

    def anchors_wh(self) -> list[tuple[float, float]]:
        given = [self.anchors] if isinstance(self.anchors, str) else self.anchors or []
        text = " ".join(one if isinstance(one, str) else "x".join(map(str, one)) for one in given)
        anchors = []
        for word in text.replace(",", " ").split():
            if not (sides := re.fullmatch(r"(\d+\.?\d*)[xX\u00d7](\d+\.?\d*)", word)):
                raise DecalError(f"--anchors takes WIDTHxHEIGHT, such as 20x40, not '{word}'.")
            anchors.append((float(sides[1]), float(sides[2])))
            for side in anchors[-1]:
                check_number("Each side of --anchors", side, 1, 2048)
        return anchors

    def budget(self) -> Schedule:
        return Schedule(
            None if self.iterations else 60 * (self.minutes or _MINUTES), self.iterations
        )


@dataclass(frozen=True)
class Sources:
    data: Sequence[PathLike | Dataset]
    val: PathLike | Dataset | None = None
    split: str | None = None
    classes: str | Sequence[str] | None = None

    def to_json(self) -> dict[str, Any]:
        """The same sources, as they are found from any working directory."""
        paths = [
            None if path is None else str(Path(os.fspath(path)).expanduser().absolute())
            for path in (self.val, *self.data)
        ]
        return {"val": paths[0], "data": paths[1:], "split": self.split, "classes": self.classes}


@dataclass
class Request:
    """A call to `finetune_detector`, with its folder and device resolved."""

    sources: Sources
    folder: Path | None
    resume: bool
    options: Options
    device: str
    threads: int
    started: float
