"""Wraps up a run whose schedule has ended."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from decal.data.dataset import Annotation
from decal.data.kept_artwork import IN_MODEL, KeptArtwork
from decal.imaging.images import open_image
from decal.inference import model_folder
from decal.inference.detector import Detector
from decal.inference.fitting.calibration import HeldOut, calibrate_threshold
from decal.utils.console import plural, say
from decal.utils.errors import DecalError
from decal.utils.files import write_file
from decal.utils.rng import Rng
from train.data.catalog import Record
from train.data.own_photos.calibration import judged_threshold
from train.data.own_photos.teacher import Teacher
from train.data.splits import Splits
from train.engine.checkpoint import RunState
from train.engine.setup.rehearsal import earlier_model
from train.modeling.backend import store_graphs

_CALIBRATION_IMAGES = 48
FINISH_SECONDS = 7.0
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
    _keep_artwork(folder, state)
    detector = Detector.load(folder, "cpu")
    _calibrate(detector, splits)
    _apply_judgements(detector, splits)
    detector.info.origin = _inherited_origin(folder, state)
    detector.info.write(folder)
    (folder / model_folder.CHECKPOINT).unlink()

    schedule, kept = state.schedule, detector.info.steps
    best = "" if kept == schedule.step else f", from step {kept}, which validated best,"
    say(
        f"{plural(schedule.step, 'step')} in {schedule.spent / 60:.1f} minutes. "
        f"The model{best} is in '{folder}'."
    )


def _keep_artwork(folder: Path, state: RunState) -> None:
    """Copy the artwork of the model's classes from its data sets and from an earlier model."""
    named = (*state.sources["data"], state.sources.get("rehearsed"), state.weights)
    sources = [Path(path) for path in named if path]
    parts = [KeptArtwork.read(path if path.is_dir() else path.parent) for path in sources]
    if (kept := KeptArtwork.merged(parts, state.names)).classes:
        write_file(folder / IN_MODEL, kept.model_dump_json())


def _inherited_origin(folder: Path, state: RunState) -> str | None:
    """A better model of the same artwork takes its forerunner's place for `decal find`."""
    if (earlier := earlier_model(state.weights)) is None:
        return None
    info = model_folder.ModelInfo.read(earlier)
    is_same = KeptArtwork.read(earlier).classes == KeptArtwork.read(folder).classes
    return info.origin if is_same and info.names == state.names else None


def _calibrate(detector: Detector, splits: Splits) -> None:
    """Take the threshold that the validation images call for, if there are any."""
    if records := [record for part in splits.val.values() for record in part]:
        sample = Rng("calibration").sample(records, min(len(records), _CALIBRATION_IMAGES))
        detector.info.threshold = calibrate_threshold(detector, _scenes(sample))


def _apply_judgements(detector: Detector, splits: Splits) -> None:
    """Move the threshold to where the run's reviews put it, if they judge enough."""
    if splits.own.reviews and splits.lessons is not None:
        finished = Teacher(detector, splits.names)
        threshold = judged_threshold(finished, splits.own.reviews, splits.lessons.subjects)
        if threshold is not None:
            say(f"The judgements set the threshold to {threshold:.2f}.")
            detector.info.threshold = threshold


def _scenes(records: list[Record]) -> Iterator[HeldOut]:
    for record in records:
        labels = [
            Annotation(label["category_id"], label["bbox"], crowd=bool(label["iscrowd"]))
            for label in record["annotations"]
        ]
        with suppress(DecalError):  # Validation has named a damaged image.
            yield open_image(record["file_name"]), labels, record["decoys"]
