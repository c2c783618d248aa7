"""Wraps up a run whose schedule has ended."""

from pathlib import Path

from decal.inference import model_folder
from decal.utils.console import plural, say
from train.data.splits import Splits
from train.engine.checkpoint import RunState
from train.modeling.backend import store_graphs

FINISH_SECONDS = 5.0
"""What `--minutes` keeps back for `finish_run`, the curves, and loading the model."""


def finish_run(folder: Path, state: RunState, splits: Splits) -> None:
    """Complete the model in `folder`, which holds the best weights, and mark the run finished.

    Process 0 calls this, with all the cores free. Each step must be safe to repeat: until the
    checkpoint is gone, `--resume` comes straight back here.

    Args:
        folder: The run's folder, which is still locked.
        state: The run's state after its last step.
        splits: The data that it was trained and validated on.
    """
    store_graphs(folder)
    (folder / model_folder.CHECKPOINT).unlink()

    schedule, kept = state.schedule, model_folder.ModelInfo.read(folder).steps
    best = "" if kept == schedule.step else f", from step {kept}, which validated best,"
    say(
        f"{plural(schedule.step, 'step')} in {schedule.spent / 60:.1f} minutes. "
        f"The model{best} is in '{folder}'."
    )
