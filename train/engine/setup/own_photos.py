"""When a run learns from the user's own photos, and which model searches them for it."""

import time
from pathlib import Path

from decal.data.class_names import match_names
from decal.inference import model_folder
from decal.inference.detector import Detector
from decal.utils.console import say, warn
from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from train.config.settings import Settings
from train.data.own_photos.calibration import say_precision
from train.data.own_photos.lessons import Lessons, make_lessons
from train.data.own_photos.teacher import Teacher
from train.data.splits import Splits
from train.engine.schedule import Schedule
from train.engine.setup.rehearsal import earlier_model, learnt_names

WORKSPACE = ".own_photos"
"""In an unfinished run's folder. It holds copies of the user's photos, so no model keeps it."""
LESSONS = "lessons"
SELF_TEACHING_FROM = 0.6
"""With no earlier model that knows every class, the run's own is the teacher from this progress."""
_SEARCH_SHARE = 0.25
"""Of the run's remaining time."""


def check_own_photos(splits: Splits, settings: Settings) -> None:
    """Refuse at once what can't be learnt from, and say what the user's detections are worth."""
    own = splits.own
    own.located(settings.weights)
    for results in own.listed:
        say(
            f"'{results.path}' holds a model's detections, and none is judged. They are no "
            "labels, so its photos count as unlabelled."
        )
    for review in own.reviews:
        say_precision(review)
    if splits.train:
        return
    remedy = "Add the composites of 'decal generate', or labelled photos, as another --data."
    if not settings.classes and (earlier := earlier_model(settings.weights)) is not None:
        names = learnt_names(earlier)
        matches = zip(names, match_names(names, splits.names), strict=True)
        if lacking := [name for name, index in matches if index is None]:
            raise DecalError(
                f"'{earlier}' would forget {', '.join(lacking[:20])}: the review accepts none, "
                f"and the model doesn't keep its artwork. {remedy}"
            )
    warn(f"A review shows no background, so a model of it alone has many false alarms. {remedy}")


def is_waiting(splits: Splits) -> bool:
    """Whether there are unlabelled photos that no teacher has searched yet."""
    return splits.own.has_unlabelled and not (splits.lessons and splits.lessons.is_searched)


def add_own_photos(
    splits: Splits,
    workspace: Path,
    weights: PathLike | None,
    schedule: Schedule,
    started: float,
    device: str,
    seed: int,
) -> None:
    """Add to `splits` all that can be learnt from its own photos by now, and register it.

    What an earlier call has left in `workspace` is used again, and needs no photo.

    Args:
        splits: It is changed in place.
        workspace: The run's `WORKSPACE`.
        weights: The run's `--weights`.
        schedule: The run's length and progress.
        started: The `time.monotonic` from which time is not yet counted in `schedule`.
        device: Where the teacher runs.
        seed: The run's.
    """
    lessons = splits.lessons or Lessons.read(workspace / LESSONS)
    if lessons is not None:
        splits.add_lessons(lessons)
    model = _teacher_folder(splits.names, workspace.parent, weights, schedule)
    can_search = model is not None and is_waiting(splits) and not schedule.is_finished
    if can_search or (lessons is None and splits.own.reviews):
        reviewed, unlabelled = splits.own.located(weights)
        seconds = None
        if schedule.seconds is not None:
            left = schedule.seconds - schedule.spent - (time.monotonic() - started)
            seconds = _SEARCH_SHARE * left
        teacher = None if model is None else Teacher(Detector.load(model, device), splits.names)
        lessons = make_lessons(
            workspace / LESSONS,
            reviewed,
            unlabelled,
            splits.names,
            teacher=teacher,
            backgrounds=splits.backgrounds,
            seconds=seconds,
            seed=seed,
        )
        splits.add_lessons(lessons)
    splits.register()


def _teacher_folder(
    names: list[str], run: Path, weights: PathLike | None, schedule: Schedule
) -> Path | None:
    """A teacher must know every class, or it would pass the others' marks as background."""
    earlier = earlier_model(weights)
    if earlier is not None and None not in match_names(names, learnt_names(earlier)):
        return earlier
    if schedule.progress >= SELF_TEACHING_FROM and model_folder.is_model(run):
        return run
    return None
