"""From an unfinished run's folder to a trainer at its last checkpoint."""

from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from detectron2.config import CfgNode

from decal.data.formats import load_dataset
from decal.inference import model_folder
from decal.utils.console import say
from decal.utils.errors import DecalError, brief
from decal.utils.files import write_file
from train.config.derive import configure_run, refuse_other_model
from train.config.detectron import defaults, device_defaults, merge, read_config
from train.config.overrides import flatten
from train.config.settings import MASK_RCNN, Settings, Sources, absolute
from train.data.own_photos.lessons import Lessons
from train.data.splits import Splits, load_splits
from train.engine.checkpoint import RunState, read_checkpoint
from train.engine.distributed import Process
from train.engine.setup.new_run import check_patience, device_overrides
from train.engine.setup.own_photos import LESSONS, WORKSPACE
from train.engine.setup.rehearsal import COMPOSITES
from train.engine.setup.trial import build_checked
from train.engine.trainer import Trainer
from train.modeling.anchors import set_anchors

_ADJUSTABLE = (
    "SOLVER.BASE_LR",
    "SOLVER.WEIGHT_DECAY",
    "DECAL.BACKBONE_LR",
    "DECAL.PACE",
    "DECAL.CHECKS",
)
"""With the device's settings, what can change while neither the model nor its validation does."""


def prepare_resumed_run(
    settings: Settings, folder: Path, process: Process, started: float
) -> tuple[Trainer, Splits]:
    """Restore a run. Each option either applies from here on, is as it was, or is refused.

    Args:
        settings: The options that were given with `--resume`.
        folder: The unfinished run.
        process: This process's device and threads.
        started: The `time.monotonic` at which the command began.
    """
    tensors, state = read_checkpoint(folder)
    if state.config is not None and not (folder / model_folder.CONFIG).exists():
        write_file(folder / model_folder.CONFIG, state.config)
    cfg = read_config(folder / model_folder.CONFIG)
    splits = _reload_data(settings, state, folder)
    _refuse_changes(settings, cfg, state, splits, folder)

    if settings.chosen & {"minutes", "iterations"}:
        state.schedule.seconds, state.schedule.iterations = settings.seconds, settings.iterations
    if settings.patience is not None:
        check_patience(settings, splits)
        state.patience = settings.patience
    overrides = _earlier_device_overrides(cfg, state) | settings.overrides
    configure_run(cfg, process.device, process.threads, overrides)
    state.device_overrides = device_overrides(cfg, overrides)
    cfg.DATASETS.TRAIN, cfg.DATASETS.TEST = tuple(splits.train), tuple(splits.val)

    model = build_checked(cfg, settings.overrides)
    try:
        model.load_state_dict({name: tensors[name] for name in model.state_dict()})
        trainer = Trainer(cfg, model, state, started)
        trainer.restore(tensors)
    except (KeyError, RuntimeError) as error:
        raise DecalError(
            f"The checkpoint in '{folder}' doesn't fit its {model_folder.CONFIG}: {brief(error)}."
        ) from None
    schedule = state.schedule
    say(f"Resuming '{folder}' at step {schedule.step}, {schedule.progress:.0%} through.")
    return trainer, splits


def _reload_data(settings: Settings, state: RunState, folder: Path) -> Splits:
    given = settings.sources.to_json()
    earlier = state.sources.get("unlabelled", [])
    if "unlabelled" in settings.chosen and given["unlabelled"] != earlier:
        lessons = Lessons.read(folder / WORKSPACE / LESSONS)
        if lessons and lessons.is_searched:
            raise DecalError(
                f"--resume can't change --unlabelled of '{folder}', which has its own copy of "
                "the photos. Leave it out, or start a new run."
            )
    state.sources |= {name: given[name] for name in given.keys() & settings.chosen}
    sources = state.sources.copy()
    rehearsed = sources.pop("rehearsed", None)
    if (folder / WORKSPACE / COMPOSITES).is_dir():  # The run's folder may have moved.
        rehearsed = folder / WORKSPACE / COMPOSITES
    splits = load_splits(Sources(**sources), lambda: load_dataset(rehearsed) if rehearsed else None)
    if splits.names != state.names:
        raise DecalError(
            f"'{folder}' was started on other classes than these --data and --classes give."
        )
    splits.register()
    return splits


def _refuse_changes(
    settings: Settings, cfg: CfgNode, state: RunState, splits: Splits, folder: Path
) -> None:
    """Options that are as they were pass, so the first command works with `--resume` added."""

    def refuse(option: str) -> NoReturn:
        raise DecalError(
            f"--resume can't change {option} of '{folder}'. Leave it out, or start a new run."
        )

    refuse_other_model(cfg, settings, folder, "--resume")
    wants_masks = settings.arch == MASK_RCNN and splits.has_masks
    is_mask_chosen = "arch" in settings.chosen and "MODEL.MASK_ON" not in settings.overrides
    if is_mask_chosen and wants_masks != cfg.MODEL.MASK_ON:
        refuse("--arch")
    if "seed" in settings.chosen and settings.seed != cfg.SEED:
        refuse("--seed")
    if settings.weights is not None and absolute(settings.weights) != state.weights:
        refuse("--weights")

    wanted = cfg.clone()
    if settings.anchors_wh:
        set_anchors(wanted, np.array(settings.anchors_wh))
        if wanted != cfg:
            refuse("--anchors")
    merge(wanted, settings.overrides)
    before, after = flatten(cfg), flatten(wanted)
    for key in settings.overrides:
        if after[key] != before[key] and key not in (*_ADJUSTABLE, *defaults("gpu")):
            refuse(f"--set {key}")


def _earlier_device_overrides(cfg: CfgNode, state: RunState) -> dict[str, Any]:
    """Format 1 didn't record them. There, a value that is no device's default was chosen."""
    if state.device_overrides is not None:
        return state.device_overrides
    values, on_cpu, on_gpu = flatten(cfg), device_defaults(cfg, "cpu"), device_defaults(cfg, "cuda")
    return {key: values[key] for key in on_gpu if values[key] not in (on_cpu[key], on_gpu[key])}
