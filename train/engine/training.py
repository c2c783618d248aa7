"""`finetune_detector`: check the options and the data, and start the run."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from decal.data.dataset import Dataset
from decal.inference.detector import Detector
from decal.inference.model_folder import CHECKPOINT, find_unfinished
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, require_empty
from decal.utils.parallel import usable_cores
from decal.utils.requirements import require_detectron2
from train.config.device import pick_device
from train.config.settings import Anchors, Options, Request, Sources
from train.engine.distributed import helpers

Data = PathLike | Dataset


def finetune_detector(
    data: Data | Sequence[Data] | None = None,
    val: Data | None = None,
    out: PathLike | None = None,
    *,
    resume: bool = False,
    minutes: float | None = None,
    iterations: int | None = None,
    patience: int | None = None,
    device: str = "auto",
    workers: int | None = None,
    seed: int = 0,
    arch: str = "mask_rcnn",
    backbone: str | None = None,
    zoo: str | None = None,
    weights: PathLike | None = None,
    anchors: Anchors | None = None,
    split: str | None = None,
    classes: str | Sequence[str] | None = None,
    settings: dict[str, Any] | Iterable[tuple[str, Any]] = (),
) -> Detector:
    """Train for `minutes` (10 by default) or `iterations`, and return the saved model.

    The options are those of `python -m train.finetune`; `settings` is its `--set`.
    """
    started = time.monotonic()
    require_detectron2()
    options = Options(
        minutes, iterations, patience, seed, arch, backbone, zoo, weights, dict(settings), anchors
    )
    workers = usable_cores() if workers is None else workers
    check_number("--workers", workers, 1, 1024, whole=True)
    sets: list[Data] = [data] if isinstance(data, str | Dataset | os.PathLike) else list(data or [])
    if resume:
        folder: Path | None = find_unfinished(out)
    elif folder := None if out is None else Path(out).expanduser():
        if (folder / CHECKPOINT).exists():
            raise DecalError(
                f"'{out}' holds an unfinished run. Add --resume, or give another --out."
            )
        require_empty(folder)

    request = Request(
        Sources(sets, val, split, classes),
        folder,
        resume,
        options,
        pick_device(device),
        workers,
        started,
    )
    if "TORCHELASTIC_RUN_ID" in os.environ:
        from train.engine.torchrun import train_as_rank

        return Detector.load(train_as_rank(request), request.device)
    world = max(n for n in (1, 2, 4) if n <= workers) if request.device == "cpu" else 1
    request.threads = workers // world
    with helpers(world, request.threads) as brief:
        from train.engine.launch import lead  # This takes seconds, and the helpers do it too.

        folder = lead(request, brief)
    return Detector.load(folder, request.device)
