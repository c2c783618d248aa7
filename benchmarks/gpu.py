"""Counts what would hold a GPU back, on any machine. With a card, also runs the GPU's checks."""

import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import torch
from detectron2.config import CfgNode
from detectron2.utils.events import EventStorage

from benchmarks.counting import count_operations, count_waits
from benchmarks.gpu_checks import Checks, Row
from decal.utils.command import Command
from decal.utils.console import say, say_table
from decal.utils.errors import DecalError, brief, check_number
from decal.utils.files import existing
from decal.utils.parallel import usable_cores
from synth import generate_dataset
from train.config.detectron import light_config
from train.config.device import pick_device
from train.config.settings import Sources
from train.data.batch import Batch
from train.data.loader import shared_memory_needed, stream_mosaics
from train.data.splits import load_splits
from train.engine.checkpoint import RunState
from train.engine.schedule import Schedule
from train.engine.trainer import Trainer
from train.modeling.network import build_network

_HEADER = "what", "figure", "target"
_TIMED_BATCHES = 30


def count_step(cfg: CfgNode, batch: Batch) -> dict[str, int]:
    """The operations and waits in one step of training on `batch`. `cfg` names the CPU."""
    state = RunState(names=[], sources={}, traits={}, schedule=Schedule(None, 1), patience=None)
    trainer, inputs = Trainer(cfg, build_network(cfg), state, 0), batch.to_inputs()
    losses: dict[str, torch.Tensor] = {}
    with EventStorage():
        forward = count_waits(
            lambda: losses.update(trainer.model(inputs)), batch.tensors().values()
        )
    backward = count_waits(torch.stack(list(losses.values())).sum().backward)
    trainer.optimizer.step()  # The first step also lays out the buffers.
    return {
        "optimiser": count_operations(trainer.optimizer.step).total(),
        "forward": forward.total(),
        "backward": backward.total(),
        "finite": count_waits(trainer.ensure_finite).total(),
    }


def counts(datasets: Sequence[str], classes: int) -> Iterator[Row]:
    """The default model with a GPU's settings, run on the CPU."""
    cfg = light_config("cuda")
    cfg.MODEL.DEVICE, cfg.MODEL.ROI_HEADS.NUM_CLASSES = "cpu", classes
    cv2.setNumThreads(1)
    mosaics = stream_mosaics(cfg, datasets)
    next(mosaics)  # The first images are decoded all at once.
    began = time.thread_time()
    for _ in range(_TIMED_BATCHES):
        batch = Batch.of(list(islice(mosaics, cfg.SOLVER.IMS_PER_BATCH)), cfg)
    milliseconds = 1000 * (time.thread_time() - began) / _TIMED_BATCHES
    step = count_step(cfg, batch)
    yield "operations in an optimiser step", str(step["optimiser"]), "200"
    yield "host waits in a forward pass", str(step["forward"]), "40"
    yield "host waits in a backward pass", str(step["backward"]), ""
    yield "host waits in a check for finite weights", str(step["finite"]), "1"
    yield "tensors that carry a batch", str(len(batch.tensors())), "a few"
    yield "shared memory of batches in flight, MB", f"{shared_memory_needed(cfg) / 1e6:.0f}", "64"
    yield "the loader's CPU time for a batch, ms", f"{milliseconds:.0f}", "40"


def measure(
    data: str | None = None,
    *,
    device: str = "auto",
    work: str = "runs",
    images: int | None = None,
    minutes: Sequence[float] = (1, 5),
    steps: int = 100,
    shots: int = 25,
    tests: Sequence[str] = ("tests",),
    workers: int | None = None,
) -> bool:
    """Print the figures, and return whether every check ran. `main` describes the arguments."""
    check_number("--steps", steps, 1, whole=True)
    chosen, cores = pick_device(device), workers or usable_cores()
    is_checking = chosen != "cpu" or device == "cpu"
    root = existing(data, "Data folder").absolute() if data else None
    if is_checking and root is None and device != "auto":
        raise DecalError("The checks need DATA: a folder with logos/ and backgrounds/.")
    Path(work).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="gpu-", dir=work)).absolute()
    composites = generate_dataset(
        root / "logos/templates" if root else None,
        root / "backgrounds" if root else None,
        folder / "generated",
        limit=images or (2000 if is_checking and root else 200),
        workers=cores,
    )
    splits = load_splits(Sources([composites]))
    splits.register()
    rows = list(counts(list(splits.train), len(composites.names)))
    say_table(_HEADER, rows)
    if not (is_checking and root):
        say("The other checks need a CUDA GPU and DATA, and have not been run.")
        return True

    checks = Checks(root / "logos", composites.path, tuple(splits.train), folder, chosen, cores)
    model = checks.model(minutes[-1])
    plan: list[partial[Iterator[Row]]] = [
        *(partial(checks.accuracy, budget) for budget in minutes),
        partial(checks.training_speed, model, steps),
        partial(checks.video, model, shots),
        partial(checks.agreement, model, steps),
        partial(checks.tests, list(tests)),
    ]
    outcomes = [_run(check.func.__name__, check, rows) for check in plan]
    say(f"On {chosen}, with {cores} CPU cores. The models and results are in '{folder}'.")
    say_table(_HEADER, rows)
    return all(outcomes)


def _run(name: str, check: Callable[[], Iterator[Row]], rows: list[Row]) -> bool:
    """Add a check's rows. One that fails is reported, and costs the others nothing."""
    try:
        rows.extend(check())
    except Exception as error:
        traceback.print_exc()
        rows.append((name, f"failed: {brief(error)}", ""))
        return False
    return True


def main() -> None:
    command = Command("benchmarks.gpu", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", nargs="?", help="a folder with logos/ and backgrounds/")
    add("--device", help="cuda:N, or cpu to try the checks without a card (default: auto)")
    add("--work", metavar="DIR", help="where to make a folder for the results (default: runs)")
    add("--images", metavar="N", type=int, help="composites (default: 2000, or 200 to count only)")
    add("--minutes", metavar="M", nargs="+", type=float, help="training budgets (default: 1 5)")
    add("--steps", metavar="N", type=int, help="timed steps of each trainer (default: 100)")
    add("--shots", metavar="N", type=int, help="in the video, of 1.5 to 3 s (default: 25)")
    add("--tests", metavar="PATH", nargs="+", help="what pytest runs (default: tests)")
    add("--workers", metavar="N", type=int, help="CPU cores to use (default: all)")
    sys.exit(0 if command.run(lambda: measure) else 1)


if __name__ == "__main__":
    main()
