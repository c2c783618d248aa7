"""From settings and data to a trainer at step 0."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode

from decal.imaging.boxes import sides_wh
from decal.imaging.images import open_image
from decal.utils.console import say
from decal.utils.errors import DecalError
from train.config.derive import derive_config
from train.config.detectron import defaults, merge
from train.config.overrides import flatten
from train.config.settings import DEFAULT_DATA, Settings, absolute
from train.data.loader import stream_mosaics
from train.data.splits import Splits, load_splits
from train.engine.checkpoint import RunState
from train.engine.distributed import Process
from train.engine.schedule import Schedule
from train.engine.setup.own_photos import add_own_photos, check_own_photos
from train.engine.setup.rehearsal import find_rehearsal
from train.engine.setup.start import choose_start
from train.engine.setup.trial import build_checked, try_out
from train.engine.trainer import Trainer
from train.evaluation.object_stats import Ranges, measure, usual_ranges
from train.modeling.anchors import anchor_shapes, best_possible_recall, fit_anchors, set_anchors

_ANCHOR_MOSAICS = 60
_MEASURED_IMAGES = 50
_LEAST_MATCHING_IOU = 0.1
"""An object that no anchor overlaps by this much is never learnt."""


def prepare_new_run(
    settings: Settings, process: Process, started: float, workspace: Callable[[], Path]
) -> tuple[Trainer, Splits]:
    """Load the data, derive the config, and build the model with its starting weights.

    Args:
        settings: The run's options.
        process: This process's device and threads.
        started: The `time.monotonic` at which the command began.
        workspace: Claims the run's folder, and gives the place in it for the user's own photos.
    """
    sources, schedule = settings.sources, Schedule(settings.seconds, settings.iterations)
    is_default = "data" not in settings.chosen and bool(sources.data)
    if is_default and not any(Path(DEFAULT_DATA).glob("[!.]*")):
        raise DecalError(f"No data set in '{DEFAULT_DATA}'. Run 'decal generate', or give --data.")
    splits = load_splits(sources, partial(find_rehearsal, settings, workspace))
    splits.register()
    check_patience(settings, splits)
    check_own_photos(splits, settings)
    if not splits.train:  # The anchors need images now. Other runs add these once they can resume.
        add_own_photos(
            splits, workspace(), settings.weights, schedule, started, process.device, settings.seed
        )

    start = choose_start(settings, splits)
    cfg = derive_config(
        start.cfg, settings, splits.names, splits.has_masks, process.device, process.threads
    )
    if cfg.SOLVER.BASE_LR == 0 and not start.is_trained:
        raise DecalError("With SOLVER.BASE_LR at 0, the new heads would learn nothing.")
    cfg.DATASETS.TRAIN, cfg.DATASETS.TEST = tuple(splits.train), tuple(splits.val)
    cfg.DECAL.UNSEEN_CLASSES = [splits.names.index(name) for name in splits.unseen]
    _choose_anchors(cfg, settings, keep=start.is_trained)

    torch.manual_seed(settings.seed)
    model = build_checked(cfg, settings.overrides)
    start.load(cfg, model)
    try_out(cfg, model, settings.overrides)
    state = RunState(
        names=splits.names,
        sources=sources.to_json() | {"rehearsed": splits.rehearsed and absolute(splits.rehearsed)},
        traits=_measure_objects(splits),
        schedule=schedule,
        patience=settings.patience,
        weights=None if settings.weights is None else absolute(settings.weights),
        device_overrides=device_overrides(cfg, settings.overrides),
    )
    return Trainer(cfg, model, state, started), splits


def check_patience(settings: Settings, splits: Splits) -> None:
    """Refuse `--patience` where nothing is validated."""
    if settings.patience is not None and not splits.val:
        raise DecalError(
            "--patience needs validation images, and the data is too small: add --val."
        )


def device_overrides(cfg: CfgNode, overrides: dict[str, Any]) -> dict[str, Any]:
    """The values in `cfg` of those device's settings that are among the `overrides` of `--set`."""
    values = flatten(cfg)
    return {key: values[key] for key in defaults("gpu") if key in overrides}


def _choose_anchors(cfg: CfgNode, settings: Settings, keep: bool) -> None:
    """Take the user's anchors, or else `keep` those in `cfg`, or else fit them to the data."""
    mosaics = islice(stream_mosaics(cfg, cfg.DATASETS.TRAIN, "anchors"), _ANCHOR_MOSAICS)
    boxes = np.reshape([box for mosaic in mosaics for box in mosaic.boxes_xyxy], (-1, 4))
    if not len(boxes):
        raise DecalError("The labelled objects are too few, small or thin to train on.")
    boxes_wh = sides_wh(boxes)
    if settings.anchors_wh:
        set_anchors(cfg, np.array(settings.anchors_wh))
    elif not keep:
        fit_anchors(cfg, boxes_wh)
        merge(cfg, settings.overrides)  # Sizes and ratios from --set win.
    if best_possible_recall(cfg, boxes_wh, _LEAST_MATCHING_IOU) < 0.5:
        low, high = cfg.DECAL.SIZE_BAND
        raise DecalError(
            f"The anchors fit too few of the objects, which are trained on at {low:g}-{high:g} px. "
            "Give other --anchors or MODEL.ANCHOR_GENERATOR.SIZES."
        )
    shapes = dict.fromkeys(f"{width:.0f}x{height:.0f}" for width, height in anchor_shapes(cfg))
    recall = best_possible_recall(cfg, boxes_wh)
    say(f"Anchors {' '.join(shapes)}: best possible recall {recall:.3f}.")


def _measure_objects(splits: Splits) -> Ranges:
    """How the training objects look, from a sample of the largest set."""
    records, objects = max(splits.train.values(), key=len), []
    for record in [record for record in records if record["annotations"]][:_MEASURED_IMAGES]:
        try:
            image = open_image(record["file_name"], enough=480)
        except DecalError:
            continue  # The loader names it.
        scale = image.shape[1] / record["width"]
        for label in record["annotations"]:
            stats = measure(image, tuple(np.multiply(label["bbox"], scale)))
            objects.append(stats | {"size": stats["size"] / scale})
    return usual_ranges(objects)
