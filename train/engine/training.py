"""`finetune_detector`: check the options, start the processes, and return the model."""

import inspect
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from decal.inference.detector import Detector
from decal.inference.model_folder import CHECKPOINT, find_unfinished
from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from decal.utils.parallel import usable_cores
from decal.utils.requirements import require_detectron2
from decal.utils.stages import import_stage
from train.config.device import pick_device
from train.config.settings import Data, Settings
from train.engine.distributed import start_processes


def finetune_detector(
    data: "Data | Sequence[Data] | None" = None,
    val: "Data | None" = None,
    out: PathLike | None = None,
    **options: Any,
) -> Detector:
    """Train a detector for a number of minutes or steps, and return the saved model.

    Args:
        data: A data set or its path, or a list of them, which are merged by class name.
        val: A data set to validate on, in place of a few held-out images.
        out: A new or empty folder for the model, in place of the next `runs/NNN`.
        options: The other options of `decal finetune`, which `Settings` lists with their
            defaults. `settings` is its `--set`, as a dictionary.

    Raises:
        DecalError: An option or the data is at fault. The message names which.
        KeyboardInterrupt: The run was stopped. `resume=True` goes on with it.

    Example:
        `finetune_detector("generated", minutes=5, settings={"SOLVER.BASE_LR": 0.001})`
    """
    started = time.monotonic()
    require_detectron2()
    settings = Settings.from_options(data=data, val=val, out=out, **options)
    if settings.resume:
        find_unfinished(out)  # Refuse at once, before torch has been imported.
    elif out is not None and (Path(out).expanduser() / CHECKPOINT).exists():
        raise DecalError(f"'{out}' holds an unfinished run. Add --resume, or give another --out.")

    cores = settings.workers or usable_cores()
    batch = str(settings.overrides.get("SOLVER.IMS_PER_BATCH"))
    most_processes = max(1, int(batch)) if batch.isdecimal() else cores
    with start_processes(pick_device(settings.device), cores, most_processes) as process:
        launch = import_stage("train.engine.launch")  # It takes seconds, as it does the helpers.
        if process.rank == 0:
            folder = launch.lead(settings, process, started)
        else:
            folder = launch.follow(process)
    return Detector.load(folder, process.device)


# So that help() and a notebook's hints show every option.
finetune_detector.__signature__ = inspect.signature(Settings).replace(  # type: ignore[attr-defined]
    return_annotation=Detector
)
