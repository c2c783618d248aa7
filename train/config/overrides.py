"""`--set`: which keys of the Detectron2 config it may change, and to which values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from decal.utils.errors import DecalError, check_choice, check_number

_SCHEDULE = "the learning rate follows --minutes or --iterations"
_REMEDIES = {
    "SEED": "use --seed",
    "OUTPUT_DIR": "use --out",
    "DATASETS.*": "use --data and --val",
    "DECAL.ZOO": "use --zoo",
    "DECAL.UNSEEN_CLASSES": "it follows from the data",
    "MODEL.DEVICE": "use --device",
    "MODEL.WEIGHTS": "use --weights",
    "MODEL.META_ARCHITECTURE": "use --arch",
    "MODEL.*.NUM_CLASSES": "the classes come from the data and --classes",
    "MODEL.KEYPOINT_ON": "Decal has no keypoints",
    "SOLVER.MAX_ITER": "use --iterations",
    "SOLVER.STEPS": _SCHEDULE,
    "SOLVER.GAMMA": _SCHEDULE,
    "SOLVER.WARMUP_*": _SCHEDULE,
    "SOLVER.LR_SCHEDULER_NAME": _SCHEDULE,
    "TEST.EVAL_PERIOD": "set DECAL.CHECKS, the number of validations",
    "INPUT.RANDOM_FLIP": "training mirrors nothing; a recipe's geometry.mirror does",
    "INPUT.*_TRAIN*": "set DECAL.CROP, the side of a training image",
    "INPUT.CROP.*": "set DECAL.CROP, the side of a training image",
}
"""Keys that no run takes from `--set`, and what to do instead."""

_RANGES = {
    "DECAL.CROP": (64, 2048),
    "DECAL.TILES": (1, 200),
    "DECAL.BACKGROUND_TILES": (0, 0.9),
    "DECAL.SIZE_BAND": (4, 1024),
    "DECAL.CHECKS": (1, 10_000),
    "DECAL.MASKS_PER_IMAGE": (1, 1000),
    "DECAL.PACE": (1e-6, math.inf),
    "DATALOADER.NUM_WORKERS": (0, 256),
    "SOLVER.IMS_PER_BATCH": (1, 4096),
    "SOLVER.WEIGHT_DECAY": (0, 10),
    "TEST.DETECTIONS_PER_IMAGE": (1, 100_000),
    "MODEL.PIXEL_MEAN": (0, 255),
    "MODEL.PIXEL_STD": (1, 255),
    "MODEL.PROPOSAL_GENERATOR.MIN_SIZE": (0, 1024),
    "MODEL.ANCHOR_GENERATOR.SIZES": (1, 2048),
    "MODEL.ANCHOR_GENERATOR.ASPECT_RATIOS": (0.01, 100),
    "MODEL.ANCHOR_GENERATOR.OFFSET": (0, 0.99),
    "MODEL.RPN.BOUNDARY_THRESH": (-1, 2048),
    "MODEL.RPN.CONV_DIMS": (-1, 4096),
    "*.SCORE_THRESH_TEST": (0, 0.95),
    "*.NMS_THRESH*": (0.05, 1),
    "*.IOU_THRESHOLDS": (0.05, 0.95),
    "*.IOU_LABELS": (-1, 1),
    "*.POSITIVE_FRACTION": (0.05, 0.95),
    "*.BATCH_SIZE_PER_IMAGE": (20, 10_000),
    "*_NMS_TOPK_*": (1, 100_000),
    "*.BBOX_REG_WEIGHTS": (0.01, 1000),
    "*.LOSS_WEIGHT": (0.001, 1000),
    "*.POOLER_RESOLUTION": (3, 112),
    "*_CHANNELS": (1, 4096),
    "*_DIM": (1, 4096),
    "*.NUM_CONV": (0, 32),
    "*.NUM_FC": (0, 32),
    "*": (0, math.inf),
}
"""The first pattern that matches a key gives the range of each number in its value."""


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """The values of a nested `tree` by dotted key, each with `prefix` before it.

    `{"A": {"B": 1}}` gives `{"A.B": 1}`.
    """
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def parse_overrides(given: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """`--set` by dotted key, from a tree, a flat mapping or pairs. The values are still as typed.

    Raises:
        DecalError: A key has two values, or is one that no run reads.
    """
    overrides: dict[str, Any] = {}
    for section, content in given.items() if isinstance(given, Mapping) else given:
        for key, value in flatten({section: content}).items():
            if overrides.setdefault(key, value) not in [value]:
                raise DecalError(f"--set {key} is given as {overrides[key]} and as {value}.")
            for pattern, remedy in _REMEDIES.items():
                if fnmatchcase(key, pattern):
                    raise DecalError(f"--set {key} can't apply: {remedy}.")
    return overrides


def _numbers(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for part in value:
            yield from _numbers(part)
    elif not isinstance(value, str | bool):
        yield value


def check_values(values: Mapping[str, Any], keys: Iterable[str]) -> None:
    """Refuse values with which a run would fail, or give a model that finds nothing.

    Args:
        values: The whole config, by dotted key.
        keys: Those that the user has set.
    """
    keys = set(keys)
    for key in sorted(keys):
        low, high = next(span for pattern, span in _RANGES.items() if fnmatchcase(key, pattern))
        for number in _numbers(values[key]):
            check_number(key, number, low, high)
            if not math.isfinite(number):
                raise DecalError(f"{key} must be finite.")
    check_choice("INPUT.FORMAT", values["INPUT.FORMAT"], ("RGB", "BGR"))
    for key in keys:
        if key.endswith(".IOU_LABELS") and not {0, 1} <= set(_numbers(values[key])):
            raise DecalError(f"{key} needs a 0 and a 1, for the background and the objects.")

    band = values["DECAL.SIZE_BAND"]
    if "DECAL.SIZE_BAND" in keys and not (
        len(band) == 2 and all(isinstance(size, int | float) for size in band) and band[0] < band[1]
    ):
        raise DecalError(f"DECAL.SIZE_BAND takes two rising sizes, such as [18, 110], not {band}.")
    if keys & {"DECAL.SIZE_BAND", "DECAL.CROP"} and band[0] >= values["DECAL.CROP"]:
        raise DecalError("DECAL.SIZE_BAND must start below DECAL.CROP, the side of an image.")
    min_size = "MODEL.PROPOSAL_GENERATOR.MIN_SIZE"
    if min_size in keys and values[min_size] > band[0]:
        raise DecalError(f"{min_size} may be at most {band[0]:g}, the smallest objects' size.")
