"""The functions behind `decal find` and `decal add`, which span generation, training and search."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from decal.data.class_names import merge_names, select_names
from decal.data.kept_artwork import KeptArtwork
from decal.inference.detector import Detector
from decal.inference.fitting import BASE
from decal.inference.model_folder import CHECKPOINT, RUNS, ModelInfo, find_model
from decal.results.prediction import Predictions, check_search, predict_files
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike, as_paths, next_folder
from decal.utils.outputs.overlap import refuse_overlap
from decal.utils.requirements import require_detectron2
from decal.utils.stages import own_stages

with own_stages():
    from synth.assets.keeping import keep_artwork, restore_artwork
    from synth.pipeline.fitting import find_earlier_model, fit_model, model_output, origin_of
    from synth.pipeline.generation import write_dataset
    from synth.pipeline.job import Job, make_job
    from synth.pipeline.options import Paths
    from synth.recipe import RecipeLike, load_recipe

_IMAGES_PER_MINUTE, _MOST_IMAGES, _IMAGES_PER_CLASS = 400, 2000, 10
_LEAST_TRAINING_MINUTES = 0.1


def model_from_artwork(artwork: Paths, recipe: RecipeLike, minutes: float) -> Path:
    """The folder in `runs/` of a model of `artwork`. One is made unless it is there already.

    The arguments are those of `Detector.from_artwork`.
    """
    started = _check_minutes(minutes)
    return _model_of(make_job(artwork, recipe=recipe), minutes, started)


def _model_of(job: Job, minutes: float, started: float) -> Path:
    origin = origin_of(job, minutes)
    if earlier := find_earlier_model(origin):
        return earlier
    folder = _train(job, minutes, started) if minutes else fit_model(job, BASE)
    ModelInfo.read(folder).model_copy(update={"origin": origin}).write(folder)
    return folder


def find_artwork(
    artwork: Paths,
    inputs: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    *,
    recipe: RecipeLike = "logos",
    minutes: float = 0,
    **options: Any,
) -> Predictions:
    """Make a model of `artwork`, search `inputs` with it, and write what `predict_files` writes.

    Args:
        artwork: A file, a folder or a list of them. Each file or subfolder is a class.
        inputs: Images, PDFs, videos or folders of them.
        out: The results folder. By default one inside the model's.
        recipe: How the artwork may look: a preset's name, a TOML file or a dictionary.
        minutes: Train for this long first, which needs Detectron2.
        options: Those of `predict_files`, such as `threshold`.

    Example:
        `find_artwork("acme.svg", "photos", "results")`
    """
    # What the search would refuse is refused before a model is made.
    started = _check_minutes(minutes)
    sources, _, _ = check_search(inputs, **options)
    if out is not None:
        refuse_overlap(Path(out).expanduser(), [*as_paths(artwork), *sources])
    job = make_job(artwork, recipe=recipe)
    select_names(list(job.classes), options.get("classes"))
    return predict_files(inputs, _model_of(job, minutes, started), out, **options)


def add_artwork(
    artwork: Paths,
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    minutes: float = 2,
) -> Detector:
    """Write a model with the classes of `model` and of `artwork`. The old one is left as it is.

    Args:
        artwork: A file, a folder or a list of them. A name that the model has adds a variant.
        model: A model's folder. By default the newest in `runs/`.
        out: A new or empty folder. By default the next in `runs/`.
        minutes: The whole call's time. With 0 the classes are only fitted, which needs no torch.

    Example:
        `add_artwork("new_brand.svg", "runs/001").names`
    """
    started = _check_minutes(minutes)
    old = find_model(model)
    info, kept = ModelInfo.read(old), KeptArtwork.read(old)
    recipe = load_recipe(kept.recipe)
    job = make_job(artwork, recipe=recipe.model_copy(update={"classes": {}}))
    added = keep_artwork(job.classes, recipe)
    names = merge_names([] if info.any_class else info.names, list(kept.classes), list(job.classes))
    changed = select_names(names, list(job.classes))
    job = replace(
        job, classes=restore_artwork(KeptArtwork.merged([kept, added], names)), recipe=recipe
    )
    if lacking := [name for name in names if name not in job.classes]:
        raise DecalError(
            f"'{old}' doesn't keep the artwork of {', '.join(lacking[:20])}. Give that too, "
            "under the same names, so that the new model still learns them."
        )
    if out is not None:
        refuse_overlap(Path(out).expanduser(), [old, *as_paths(artwork)], either_way=True)
        with model_output(out):  # Refuse a folder that is taken before the work is done.
            pass
    if not minutes:
        return Detector.load(fit_model(job, old, out))
    return Detector.load(
        _train(replace(job, stressed=changed), minutes, started, weights=old, out=out)
    )


def _check_minutes(minutes: float) -> float:
    """Refuse training that can't be done, and return the `time.monotonic` that it counts from."""
    check_number("--minutes", minutes, 0, 100_000)
    if minutes:
        require_detectron2()
    return time.monotonic()


def _train(
    job: Job,
    minutes: float,
    started: float,
    weights: Path | None = None,
    out: PathLike | None = None,
) -> Path:
    """Generate composites, and train on them for what is left of the minutes."""
    limit = min(round(_IMAGES_PER_MINUTE * minutes), _MOST_IMAGES)
    limit = max(limit, _IMAGES_PER_CLASS * len(job.classes), 100)
    RUNS.mkdir(exist_ok=True)
    data = Path(tempfile.mkdtemp(prefix=".composites-", dir=RUNS))
    try:
        with own_stages():
            from train.engine.training import finetune_detector

            write_dataset(job, data, limit)
            out = out or next_folder(RUNS)
            left = max(minutes - (time.monotonic() - started) / 60, _LEAST_TRAINING_MINUTES)
            return finetune_detector(data, out=out, minutes=left, weights=weights).folder
    finally:
        is_resumable = out and Path(out, CHECKPOINT).expanduser().exists()
        if not is_resumable:
            shutil.rmtree(data)
