"""One training run, from its start or its checkpoint to a saved model."""

import math
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import torch
from detectron2.config import CfgNode

from decal.inference import model_folder
from decal.utils.console import plural, say, warn
from decal.utils.errors import DecalError
from decal.utils.files import next_folder, write_file
from decal.utils.outputs import run_folder
from decal.utils.parallel import keep_freed_memory
from decal.utils.stages import own_stages
from train.config.settings import Settings
from train.data.own_photos.sources import OwnPhotos
from train.data.splits import Splits
from train.engine.checkpoint import RunState, Tensors, config_text, on_cpu, save_checkpoint
from train.engine.distributed import Process
from train.engine.finish import FINISH_SECONDS, finish_run
from train.engine.hooks.best_model import BestModelHook
from train.engine.hooks.checkpointing import CheckpointHook
from train.engine.hooks.logs import LogHook
from train.engine.hooks.pause import PauseHook
from train.engine.hooks.progress import ProgressHook
from train.engine.hooks.validation import Validator
from train.engine.setup.new_run import prepare_new_run
from train.engine.setup.own_photos import (
    SELF_TEACHING_FROM,
    WORKSPACE,
    add_own_photos,
    is_waiting,
)
from train.engine.setup.resume import prepare_resumed_run
from train.engine.trainer import OUT_OF_MEMORY, Trainer
from train.modeling.network import build_network


@dataclass
class WorkerState:
    """What another process needs in order to train in step with process 0."""

    cfg: CfgNode
    splits: Splits
    state: RunState
    tensors: Tensors


def lead(settings: Settings, process: Process, started: float) -> Path:
    """Train as process 0, and return the model's folder.

    Args:
        settings: The run's options.
        process: This process's place in the run.
        started: The `time.monotonic` at which the command began.

    Raises:
        KeyboardInterrupt: The run was asked to stop, and has saved its model and a checkpoint.
    """
    with ExitStack() as stack:
        with _tuned_for(process):
            folder, trainer, splits = _prepare(settings, process, started, stack)
            state = trainer.state
            origin = started - state.schedule.spent
            stack.enter_context(process.joined())
            while _train(trainer, folder, splits, process, origin):
                paused = trainer.tensors()
                trainer = Trainer(trainer.cfg, trainer.model, state, origin + state.schedule.spent)
                trainer.restore(paused)
            if trainer.interrupted:
                process.broadcast(None)
                say(f"The model so far is in '{folder}'. --resume goes on from here.")
                raise KeyboardInterrupt
        if is_waiting(splits):
            warn("The run was too short to learn from the unlabelled photos. Give it more time.")
        finish_run(folder, state, splits)
        _discard_unless_resumable(folder)
        with _tuned_for(process):
            return process.broadcast(folder)


def follow(process: Process) -> Path:
    """Train as one of the other processes, and return the model's folder once it is finished."""
    with _tuned_for(process), process.joined(), _on_stop_signals(signal.SIG_IGN):
        while isinstance(given := process.broadcast(), WorkerState):
            given.splits.register()
            given.cfg.MODEL.DEVICE = process.device
            trainer = Trainer(given.cfg, build_network(given.cfg), given.state, time.monotonic())
            trainer.restore(given.tensors)
            trainer.run()
        if given is None:
            raise KeyboardInterrupt
        return given


def _train(trainer: Trainer, folder: Path, splits: Splits, process: Process, origin: float) -> bool:
    """Train with the other processes, and return whether the run has only paused.

    It pauses where unlabelled photos wait for its own model to search them. `origin` is the
    `time.monotonic` at which the run would have begun, had it never been stopped.
    """
    cfg, state, stop = trainer.cfg, trainer.state, threading.Event()
    if splits.own:
        schedule, workspace = state.schedule, folder / WORKSPACE
        uncounted = origin + schedule.spent
        try:
            add_own_photos(
                splits, workspace, state.weights, schedule, uncounted, process.device, cfg.SEED
            )
        except (DecalError, KeyboardInterrupt):
            process.broadcast(None)
            raise
        cfg.DATASETS.TRAIN = tuple(splits.train)
    _add_hooks(trainer, folder, splits)
    with own_stages():  # Pickling looks `train` up by its name.
        shared = replace(splits, own=OwnPhotos(), lessons=None, backgrounds=[])
        process.broadcast(WorkerState(cfg, shared, state, on_cpu(trainer.tensors())))
    images = plural(sum(map(len, splits.train.values())), "image")
    classes = plural(len(splits.names), "class")
    say(f"Training on {images} of {classes}, on {process.device}, into '{folder}'.")
    with _on_stop_signals(_stopper(trainer, stop)):
        trainer.run()
    is_due = is_waiting(splits) and state.schedule.progress >= SELF_TEACHING_FROM
    return trainer.interrupted and is_due and not stop.is_set()


def _prepare(
    settings: Settings, process: Process, started: float, stack: ExitStack
) -> tuple[Path, Trainer, Splits]:
    """Get the trainer ready, and hold its folder for as long as `stack` lasts."""
    sources = settings.sources
    named = (*sources.data, *sources.unlabelled, sources.val, settings.weights)
    inputs = [path for path in named if path is not None]

    @cache
    def claim() -> Path:
        out = next_folder(model_folder.RUNS) if settings.out is None else settings.out
        folder = stack.enter_context(run_folder(out, "finetune", inputs))
        shutil.rmtree(folder / WORKSPACE, ignore_errors=True)  # Of a run that was killed at once.
        stack.callback(_discard_unless_resumable, folder)
        return folder

    if settings.resume:
        unfinished = model_folder.find_unfinished(settings.out)
        folder = stack.enter_context(run_folder(unfinished, "finetune", resume=True))
        trainer, splits = prepare_resumed_run(settings, folder, process, started)
    else:
        if settings.out is not None:  # Otherwise as late as can be: a refused run takes no number.
            claim()
        trainer, splits = prepare_new_run(settings, process, started, lambda: claim() / WORKSPACE)
        folder = claim()

    # The checkpoint is the first file. So whenever the run stops, its folder is either empty,
    # which a rerun takes, or can be resumed.
    trainer.state.config = config_text(trainer.cfg)
    trainer.ensure_finite()
    save_checkpoint(folder, trainer.tensors(), trainer.state)
    write_file(folder / model_folder.CONFIG, trainer.state.config)
    return folder, trainer, splits


def _discard_unless_resumable(folder: Path) -> None:
    if not (folder / model_folder.CHECKPOINT).exists():
        shutil.rmtree(folder / WORKSPACE, ignore_errors=True)


def _add_hooks(trainer: Trainer, folder: Path, splits: Splits) -> None:
    label = "Synthetic validation" if splits.synthetic_val else "Validation"
    validator = Validator(trainer.cfg, trainer.model, splits.names, label) if splits.val else None
    if validator and splits.own and trainer.state.sources["val"] is None:
        validator.noise = math.inf  # Held-out composites can't tell what real photos have taught.
    if is_waiting(splits):
        trainer.register_hooks([PauseHook(SELF_TEACHING_FROM)])
    checkpoints = CheckpointHook(folder)
    best_model = BestModelHook(folder, validator, FINISH_SECONDS, after_check=checkpoints.save)
    trainer.register_hooks([best_model, checkpoints, ProgressHook(), LogHook(folder, label)])


@contextmanager
def _tuned_for(process: Process) -> Iterator[None]:
    """Set this process's threads and current GPU, and report that GPU running out of memory."""
    with ExitStack() as stack:
        keep_freed_memory()
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(process.threads)
        stack.callback(torch.set_flush_denormal, False)
        torch.set_flush_denormal(True)  # Arithmetic on denormal gradients is many times slower.
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(0)
        if process.device != "cpu":
            stack.enter_context(torch.cuda.device(process.device))
        try:
            yield
        except torch.OutOfMemoryError:
            raise DecalError(OUT_OF_MEMORY) from None


def _stopper(trainer: Trainer, stop: threading.Event) -> Callable[[int, Any], None]:
    """A handler: the first signal ends the step and saves, and a second Ctrl-C stops at once.

    A second SIGTERM doesn't, as a scheduler and torchrun may each pass the same one on.
    """

    def request_stop(number: int, _: Any) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()
        trainer.interrupt_requested = True

    return request_stop


@contextmanager
def _on_stop_signals(handler: Any) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and Windows' Ctrl-Break within the block."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGBREAK"):
                if number := getattr(signal, name, None):
                    stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
