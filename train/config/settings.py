"""The settings of a training run: each option once, with its default, its help and its check.

`--help` imports this module, so it imports nothing heavy.
"""

# ruff: noqa: RUF009 (`option` returns a dataclass field)

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from decal.utils.command import option
from decal.utils.errors import DecalError, check_choice, check_number
from decal.utils.files import PathLike, as_paths, existing
from train.config.overrides import parse_overrides
from train.config.zoo import zoo_name

if TYPE_CHECKING:
    from decal.data.dataset import Dataset

Data: TypeAlias = "PathLike | Dataset"
MASK_RCNN = "mask_rcnn"
ARCHITECTURES = (MASK_RCNN, "faster_rcnn", "rpn", "yolov3", "ssd")
DEFAULT_DATA = "generated"


@dataclass(frozen=True)
class Sources:
    """Where a run's images come from. The fields mean what they do in `Settings`."""

    data: Sequence[Data]
    val: "Data | None" = None
    split: str | None = None
    classes: str | Sequence[str] | None = None
    unlabelled: Sequence[PathLike] = ()

    def to_json(self) -> dict[str, Any]:
        """The same sources, as they are found from any working directory."""
        return {
            "data": [absolute(path) for path in self.data],
            "val": None if self.val is None else absolute(self.val),
            "split": self.split,
            "classes": self.classes,
            "unlabelled": [absolute(path) for path in self.unlabelled],
        }


def absolute(path: Data) -> str:
    """A path as text that leads to the same place from any working directory."""
    return str(Path(os.fspath(path)).expanduser().absolute())


@dataclass
class Settings:
    """The options of `decal finetune` and `finetune_detector`. Build it with `from_options`."""

    data: "Data | Sequence[Data]" = option(
        DEFAULT_DATA,
        "a data set or a review.json; repeat it to merge several",
        metavar="DATASET",
        action="append",
    )
    val: "Data | None" = option(
        None, "validate on this (default: a few held-out images)", metavar="DATASET"
    )
    out: PathLike | None = option(
        None, "a new or empty folder (default: the next runs/NNN)", metavar="DIR"
    )
    _: KW_ONLY
    unlabelled: PathLike | Sequence[PathLike] = option(
        (),
        "photos, PDFs or video that may or may not show the marks; may be repeated",
        metavar="PATH",
        nargs="+",
    )
    split: str | None = option(None, "where the data has splits (default: train)", metavar="NAME")
    classes: str | Sequence[str] | None = option(
        None, "keep only these classes", metavar="A,B", action="names"
    )
    resume: bool = option(
        False, "go on with --out, or the newest unfinished run", action="store_true"
    )
    minutes: float = option(10, "the whole command's wall time", metavar="M", type=float)
    iterations: int | None = option(
        None, "a number of steps, in place of --minutes", metavar="N", type=int
    )
    patience: int | None = option(
        None, "stop after N validations without a gain", metavar="N", type=int
    )
    device: str = option("auto", "auto, cpu, cuda or cuda:N")
    workers: int | None = option(None, "CPU cores to use (default: all)", metavar="N", type=int)
    seed: int = option(0, "fixes the new weights and the order of the data", metavar="N", type=int)
    arch: str = option(MASK_RCNN, f"one of {', '.join(ARCHITECTURES)}", metavar="NAME")
    anchors: str | Sequence[str | tuple[float, float]] | None = option(
        None, "in pixels (default: fitted to the data)", metavar="WxH", nargs="+"
    )
    backbone: str | None = option(None, "a pretrained timm network", metavar="TIMM_NAME")
    zoo: str | None = option(
        None, "a Detectron2 zoo model, such as mask_rcnn_R_50_FPN_3x", metavar="NAME"
    )
    weights: PathLike | None = option(
        None, "start from an earlier model, or from zoo weights on disk", metavar="FILE"
    )
    settings: Mapping[str, Any] | Iterable[tuple[str, Any]] = option(
        (),
        "change the Detectron2 config, such as SOLVER.BASE_LR 0.001; may be repeated",
        flag="--set",
        metavar=("KEY", "VALUE"),
        nargs=2,
        action="append",
    )

    chosen: frozenset[str] = field(init=False, default=frozenset())
    """The options that the user gave, whether or not at their default."""
    overrides: dict[str, Any] = field(init=False, default_factory=dict)
    """`settings`, by dotted key."""

    @classmethod
    def from_options(cls, **options: Any) -> "Settings":
        """Check the options, as far as that needs no data. One that is None counts as left out.

        Raises:
            DecalError: An option is unknown or out of range, or conflicts with another.

        Example:
            `"seed" in Settings.from_options(seed=0).chosen` is true.
        """
        for name in options:
            check_choice("option", name, [one.name for one in fields(cls) if one.init])
        given = {name: value for name, value in options.items() if value is not None}
        settings = cls(**given)
        settings.chosen = frozenset(given)
        settings.overrides = parse_overrides(settings.settings)
        settings._check_values()
        settings._check_conflicts()
        if settings.zoo is not None:
            settings.zoo = zoo_name(settings.zoo)
        return settings

    @property
    def sources(self) -> Sources:
        is_one = isinstance(self.data, str | os.PathLike)
        sets: Any = [self.data] if is_one else self.data
        data, unlabelled = list(sets) or [DEFAULT_DATA], as_paths(self.unlabelled)
        if unlabelled and self.weights is not None and "data" not in self.chosen:
            data = []  # The earlier model decides what is rehearsed.
        return Sources(data, self.val, self.split, self.classes, unlabelled)

    @property
    def seconds(self) -> float | None:
        """The run's wall time, or None where it is counted in steps."""
        return None if self.iterations else 60 * self.minutes

    @property
    def anchors_wh(self) -> list[tuple[float, float]]:
        """The width and height of each of `anchors`, in pixels."""
        given = [self.anchors] if isinstance(self.anchors, str) else self.anchors or []
        text = " ".join(one if isinstance(one, str) else "x".join(map(str, one)) for one in given)
        anchors = []
        for word in text.replace(",", " ").split():
            if not (sides := re.fullmatch(r"(\d+\.?\d*)[xX\u00d7](\d+\.?\d*)", word)):
                raise DecalError(f"--anchors takes WIDTHxHEIGHT, such as 20x40, not '{word}'.")
            anchors.append((float(sides[1]), float(sides[2])))
        return anchors

    def _check_values(self) -> None:
        check_number("--minutes", self.minutes, 0.1, 100_000)
        for name in self.chosen & {"iterations", "patience"}:
            check_number(f"--{name}", getattr(self, name), 1, whole=True)
        if self.workers is not None:
            check_number("--workers", self.workers, 1, 1024, whole=True)
        check_number("--seed", self.seed, 0, 2**31 - 1, whole=True)
        check_choice("--arch", self.arch, ARCHITECTURES)
        for anchor in self.anchors_wh:
            for side in anchor:
                check_number("Each side of --anchors", side, 1, 2048)
        if self.weights is not None:
            existing(os.fspath(self.weights), "Weights file")
        for path in () if self.resume else as_paths(self.unlabelled):
            existing(path, "--unlabelled")

    def _check_conflicts(self) -> None:
        for first, second in (("minutes", "iterations"), ("backbone", "zoo")):
            if {first, second} <= self.chosen:
                raise DecalError(f"Give --{first} or --{second}, not both.")
        if self.zoo is not None and not self.arch.endswith("_rcnn"):
            raise DecalError(f"The zoo's models are R-CNNs: leave out --zoo or --arch {self.arch}.")
        same_job = {
            "DECAL.BACKBONE": "backbone",
            "MODEL.ANCHOR_GENERATOR.NAME": "anchors",
            "MODEL.ANCHOR_GENERATOR.SIZES": "anchors",
            "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS": "anchors",
        }
        for key, name in same_job.items():
            if key in self.overrides and name in self.chosen:
                raise DecalError(f"Give --{name} or --set {key}, not both.")
