"""One training run, from its start or its checkpoint to a saved model."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from detectron2.config import CfgNode

from decal.inference import model_folder
from decal.utils.console import plural, say
from decal.utils.errors import DecalError
from decal.utils.files import next_folder, write_file
from decal.utils.outputs import run_folder
from decal.utils.parallel import keep_freed_memory
from decal.utils.stages import own_stages
from train.config.settings import Settings
from train.data.splits import Splits
from train.engine.checkpoint import RunState, Tensors, config_text, on_cpu, save_checkpoint
from train.engine.distributed import Process
from train.engine.finish import FINISH_SECONDS, finish_run
from train.engine.hooks.best_model import BestModelHook
from train.engine.hooks.checkpointing import CheckpointHook
from train.engine.hooks.logs import LogHook
from train.engine.hooks.progress import ProgressHook
from train.engine.hooks.validation import Validator
from train.engine.setup.new_run import prepare_new_run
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
            cfg, state = trainer.cfg, trainer.state
            _add_hooks(trainer, folder, splits)
            stack.enter_context(process.joined())
            with own_stages():  # Pickling looks `train` up by its name.
                process.broadcast(WorkerState(cfg, splits, state, on_cpu(trainer.tensors())))
            images = plural(sum(map(len, splits.train.values())), "image")
            classes = plural(len(splits.names), "class")
            say(f"Training on {images} of {classes}, on {process.device}, into '{folder}'.")
            with _on_stop_signals(_stopper(trainer)):
                trainer.run()
        if trainer.interrupted:
            say(f"The model so far is in '{folder}'. --resume goes on from here.")
            raise KeyboardInterrupt
        finish_run(folder, state, splits)
        with _tuned_for(process):
            return process.broadcast(folder)


def follow(process: Process) -> Path:
    """Train as one of the other processes, and return the model's folder once it is finished."""
    with _tuned_for(process), process.joined(), _on_stop_signals(signal.SIG_IGN):
        given: WorkerState = process.broadcast()
        given.splits.register()
        given.cfg.MODEL.DEVICE = process.device
        trainer = Trainer(given.cfg, build_network(given.cfg), given.state, time.monotonic())
        trainer.restore(given.tensors)
        trainer.run()
        if trainer.interrupted:
            raise KeyboardInterrupt
        return process.broadcast()


def _prepare(
    settings: Settings, process: Process, started: float, stack: ExitStack
) -> tuple[Path, Trainer, Splits]:
    """Get the trainer ready, and hold its folder for as long as `stack` lasts."""
    sources = settings.sources
    inputs = [path for path in (*sources.data, sources.val, settings.weights) if path is not None]
    if settings.resume:
        unfinished = model_folder.find_unfinished(settings.out)
        folder = stack.enter_context(run_folder(unfinished, "finetune", resume=True))
        trainer, splits = prepare_resumed_run(settings, folder, process, started)
    elif settings.out is not None:
        folder = stack.enter_context(run_folder(settings.out, "finetune", inputs))
        trainer, splits = prepare_new_run(settings, process, started)
    else:  # A run that is refused takes no number.
        trainer, splits = prepare_new_run(settings, process, started)
        folder = stack.enter_context(run_folder(next_folder(model_folder.RUNS), "finetune", inputs))

    # The checkpoint is the first file. So whenever the run stops, its folder is either empty,
    # which a rerun takes, or can be resumed.
    trainer.state.config = config_text(trainer.cfg)
    trainer.ensure_finite()
    save_checkpoint(folder, trainer.tensors(), trainer.state)
    write_file(folder / model_folder.CONFIG, trainer.state.config)
    return folder, trainer, splits


def _add_hooks(trainer: Trainer, folder: Path, splits: Splits) -> None:
    label = "Synthetic validation" if splits.synthetic_val else "Validation"
    validator = Validator(trainer.cfg, trainer.model, splits.names, label) if splits.val else None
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


def _stopper(trainer: Trainer) -> Callable[[int, Any], None]:
    """A handler: the first signal ends the step and saves, and a second Ctrl-C stops at once.

    A second SIGTERM doesn't, as a scheduler and torchrun may each pass the same one on.
    """

    def request_stop(number: int, _: Any) -> None:
        if trainer.interrupt_requested and number == signal.SIGINT:
            raise KeyboardInterrupt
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
