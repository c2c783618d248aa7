"""One training run, from its start or its checkpoint to a saved model."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import torch
from detectron2.config import CfgNode

from decal.inference import model_folder
from decal.utils.console import say
from decal.utils.errors import DecalError
from decal.utils.files import locked, next_folder, require_empty
from decal.utils.parallel import keep_freed_memory
from train.config.detectron import read_config
from train.config.settings import Request, Sources
from train.data.splits import Splits, load_splits
from train.engine.checkpoint import RunState, Tensors, read_checkpoint, save_config
from train.engine.curves import plot_curves
from train.engine.hooks import CheckpointHook, Progress
from train.engine.setup import assemble, measure_traits
from train.engine.trainer import Trainer
from train.engine.validation import Validator
from train.modeling.network import build_network


@dataclass
class WorkerState:
    """What another process needs in order to train in step with process 0."""

    cfg: CfgNode
    splits: Splits
    state: RunState
    tensors: Tensors


def lead(request: Request, brief: Callable[[WorkerState], None]) -> Path:
    """Train as process 0, and return the model's folder."""
    with ExitStack() as stack:
        stack.enter_context(_cpu_settings(request.threads))
        folder = request.folder
        if request.resume:
            assert folder is not None
            stack.enter_context(locked(folder))
            trainer, splits = _resumed(request, folder)
        else:
            trainer, splits = _fresh(request)
            folder = folder or next_folder(model_folder.RUNS)
            stack.enter_context(locked(folder))
            require_empty(folder)
            save_config(folder, trainer.cfg)
        cfg, state = trainer.cfg, trainer.state
        if request.device != "cpu" and sys.platform == "linux":
            cfg.DATALOADER.NUM_WORKERS = min(request.threads - 1, 12)
        brief(WorkerState(cfg, splits, state, trainer.tensors()))

        validator = Validator(cfg, trainer.model, splits.names) if splits.val else None
        label = "Synthetic validation" if splits.synthetic_val else "Validation"
        trainer.register_hooks([CheckpointHook(folder, validator, label), Progress(folder)])
        images = sum(map(len, splits.train.values()))
        say(
            f"Training on {images} images of {len(splits.names)} classes, "
            f"on {request.device}, into '{folder}'."
        )
        with _stop_on_interrupt(trainer):
            trainer.run()
        plot_curves(folder / model_folder.LOG, folder / "curves.png", label)
    if trainer.interrupted:
        say(f"The model so far is in '{folder}'. --resume goes on from here.")
        raise KeyboardInterrupt
    kept = model_folder.ModelInfo.read(folder).steps
    best = "" if kept == state.budget.step else f", from step {kept}, which validated best,"
    say(
        f"{state.budget.step} steps in {state.budget.spent / 60:.1f} minutes. "
        f"The model{best} is in '{folder}'."
    )
    return folder


def follow(worker_state: WorkerState, threads: int) -> bool:
    """Train as one of the other processes. Return whether the run was finished."""
    worker_state.splits.register()
    trainer = Trainer(
        worker_state.cfg, build_network(worker_state.cfg), worker_state.state, time.monotonic()
    )
    trainer.restore(worker_state.tensors)
    with _cpu_settings(threads):
        trainer.run()
    return not trainer.interrupted


def _fresh(request: Request) -> tuple[Trainer, Splits]:
    sources, options = request.sources, request.options
    if not sources.data and not any(Path("generated").glob("[!.]*")):
        raise DecalError(
            "No data set in 'generated'. Run 'python -m synth.generate', or give --data."
        )
    sources = replace(sources, data=sources.data or ["generated"])
    splits = load_splits(sources)
    splits.register()
    cfg, model = assemble(options, splits, request.device)
    state = RunState(
        splits.names, sources.to_json(), measure_traits(splits), options.budget(), options.patience
    )
    return Trainer(cfg, model, state, request.started), splits


def _resumed(request: Request, folder: Path) -> tuple[Trainer, Splits]:
    """The saved model and settings go on. Only the budget and the data's location can change."""
    tensors, state = read_checkpoint(folder)
    state.sources |= {key: value for key, value in request.sources.to_json().items() if value}
    splits = load_splits(Sources(**state.sources))
    if splits.names != state.names:
        raise DecalError(f"The data's classes are no longer those that '{folder}' was started on.")
    splits.register()
    if request.options.minutes or request.options.iterations:
        total = request.options.budget()
        state.budget = replace(state.budget, seconds=total.seconds, iterations=total.iterations)
    cfg = read_config(folder / model_folder.CONFIG)
    cfg.MODEL.DEVICE = request.device
    cfg.DATASETS.TRAIN, cfg.DATASETS.TEST = tuple(splits.train), tuple(splits.val)
    trainer = Trainer(cfg, build_network(cfg), state, request.started)
    trainer.restore(tensors)
    say(f"Resuming '{folder}' at step {state.budget.step}, {state.budget.progress:.0%} through.")
    return trainer, splits


@contextmanager
def _cpu_settings(threads: int) -> Iterator[None]:
    before = torch.get_num_threads(), cv2.getNumThreads()
    keep_freed_memory()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Arithmetic on denormal gradients is many times slower.
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before[0])
        cv2.setNumThreads(before[1])


@contextmanager
def _stop_on_interrupt(trainer: Trainer) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the step and saves. A second one stops at once."""

    def request_stop(*_: object) -> None:
        if trainer.interrupt_requested:
            raise KeyboardInterrupt
        trainer.interrupt_requested = True

    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, request_stop) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
