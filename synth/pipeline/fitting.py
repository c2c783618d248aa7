"""A model from artwork with no training steps: its classes are fitted on a trained network."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from decal.data.kept_artwork import IN_MODEL
from decal.inference import model_folder
from decal.inference.detector import Detector
from decal.inference.fitting import BASE
from decal.inference.fitting.calibration import calibrate_threshold
from decal.inference.fitting.classifier import Examples, examples_in, fit_classifier
from decal.inference.model_folder import ModelInfo
from decal.inference.networks.graphs import Graphs, read_graphs, replace_classifier
from decal.inference.networks.rcnn import RcnnNetwork
from decal.inference.networks.session import Sessions
from decal.utils.console import plural, progress, say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, next_folder, write_file
from decal.utils.outputs import run_folder
from decal.utils.parallel import local_workers, shared, usable_cores
from synth.assets.keeping import keep_artwork
from synth.pipeline.job import Job
from synth.pipeline.store import batches
from synth.planning.planner import Planner
from synth.rendering.compositing import Frame, render

_SIDE = 256
"""The frames that classes are fitted on are small, so that objects fill most of their pixels."""
_SIZES = (0.1, 0.5)
"""Objects' long sides as shares of that frame: about the sizes that the network knows."""
_SCENES_PER_CLASS, _MOST_SCENES_PER_ROOT_OF_CLASSES, _FEWEST_SCENES = 150, 600, 600
"""Accuracy grows with the scenes, and so does the wait. Many classes share their negatives."""
_MANY_CLASSES = 50
"""From this number on, the other classes serve as decoys."""
_CALIBRATION_SCENES = 32
_DECOY_WEIGHT = 3
"""Less than after training: a fitted model scores real marks far lower than composited ones."""
_MOST_WORKERS = 8


def origin_of(job: Job, minutes: float = 0) -> str:
    """A digest of all that decides a model made from `job` and trained on for `minutes`."""
    base = (BASE / model_folder.WEIGHTS).read_bytes()
    return hashlib.sha256(f"{job.fingerprint} {minutes:g} ".encode() + base).hexdigest()


def find_earlier_model(origin: str) -> Path | None:
    """The newest model in `runs/` that has this `origin`, which is named, or None."""
    for folder in sorted(model_folder.RUNS.glob("*"), reverse=True):
        with suppress(DecalError):  # A damaged model is of no use.
            if model_folder.is_model(folder) and ModelInfo.read(folder).origin == origin:
                say(f"Using the model in '{folder}', which was made from this artwork.")
                return folder
    return None


def fit_model(job: Job, start: Path, out: PathLike | None = None) -> Path:
    """Write a copy of a model whose last layer and threshold are fitted to other classes.

    Args:
        job: The classes, and how to render them.
        start: The folder of an R-CNN with Decal's own heads. It is left as it is.
        out: A new or empty folder. By default the next in `runs/`.
    """
    graphs, names = read_graphs(start), list(job.classes)
    if graphs is None or graphs.classifier is None:
        raise DecalError(f"Classes can't be fitted on '{start}' without training. Give --minutes.")
    network = RcnnNetwork(graphs)
    network.classifier = fit_classifier(_examples(_close_up(job), graphs), len(names))

    size_band = ModelInfo.read(start).size_band
    info = ModelInfo(names=names, threshold=0, size_band=size_band)
    frames = _frames(replace(job, seed=job.seed + 1).planner(), range(_CALIBRATION_SCENES))
    held_out = ((frame.image, frame.annotations, frame.decoys_xyxy) for frame in frames)
    info.threshold = calibrate_threshold(Detector(network, info, start), held_out, _DECOY_WEIGHT)
    with model_output(out or next_folder(model_folder.RUNS)) as folder:
        replace_classifier(start, folder, network.classifier)
        write_file(folder / IN_MODEL, keep_artwork(job.classes, job.recipe).model_dump_json())
        info.write(folder)  # Last, as the folder is a model from here on.
    say(f"Fitted {plural(len(names), 'class')}. The model is in '{folder}'.")
    return folder


def model_output(out: PathLike) -> AbstractContextManager[Path]:
    """Hold a new folder for a fitted model, or one in which writing such a model was cut short."""
    before_info = (model_folder.CONFIG, model_folder.WEIGHTS, model_folder.GRAPHS, IN_MODEL)
    return run_folder(out, "finetune", preliminary=before_info)


def _close_up(job: Job) -> Job:
    """The same job on small frames, with objects and decoys of the sizes that a network knows."""
    recipe = job.recipe
    in_rows = recipe.objects.row[1] > 1  # A row's size is its height.
    sizes = (_SIZES[0] / 1.5, _SIZES[1] / 2) if in_rows else _SIZES
    objects, decoys = ((3, 5), (2, 4)) if len(job.classes) < _MANY_CLASSES else ((5, 7), (0, 2))
    # A blur of a few pixels takes more from small objects, so it comes half as often.
    blurs = ("motion_blur", "defocus", "low_resolution")
    changes = {
        "objects": {"count": objects, "size": sizes, "distant": 0},
        "decoys": {"count": decoys},
        "camera": {name: getattr(recipe.camera, name) / 2 for name in blurs},
        "surface": {"edges": recipe.surface.edges / 2},
    }
    sections = {name: getattr(recipe, name).model_copy(update=own) for name, own in changes.items()}
    recipe = recipe.model_copy(update=sections)
    return replace(job, recipe=recipe, size_wh=(_SIDE, _SIDE))


def _examples(job: Job, graphs: Graphs) -> Iterator[Examples]:
    """Render and embed the job's scenes. Rendering holds the GIL, so each core gets a process."""
    most = round(_MOST_SCENES_PER_ROOT_OF_CLASSES * len(job.classes) ** 0.5)
    count = max(_FEWEST_SCENES, min(_SCENES_PER_CLASS * len(job.classes), most))
    parts = batches(count)
    workers = min(usable_cores(), _MOST_WORKERS)
    with (
        local_workers(workers, __name__) as mapper,
        TemporaryDirectory() as scratch,
        shared(Path(scratch, "job.pickle"), _tools, job, graphs) as get_tools,
    ):
        results = mapper(_embed, ((get_tools, part, count) for part in parts))
        with closing(results), progress(total=count, unit="scene") as bar:
            for examples in results:
                bar.update(len(examples))
                yield from examples


def _tools(job: Job, graphs: Graphs) -> tuple[Planner, RcnnNetwork]:
    return job.planner(), RcnnNetwork(graphs, Sessions(graphs.parts, threads=1))


def _embed(
    get_tools: Callable[[], tuple[Planner, RcnnNetwork]], indices: range, count: int
) -> list[Examples]:
    """Run in a worker, on some of the `count` scenes."""
    planner, network = get_tools()
    scenes = [(frame.image, frame.annotations) for frame in _frames(planner, indices)]
    return [examples_in(network, scene, len(planner.names), count) for scene in scenes]


def _frames(planner: Planner, indices: range) -> Iterator[Frame]:
    return (render(planner.plan(index), planner.recipe.objects) for index in indices)
