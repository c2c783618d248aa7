"""`generate_dataset`: share out the images, and write the data set."""

import math
import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from decal.data.dataset import SHEET_IMAGES, Dataset, Sample, sample_sheet
from decal.data.formats import coco, load_dataset
from decal.data.formats.coco_reader import read_annotation
from decal.data.kept_artwork import IN_DATASET
from decal.imaging.images import encode_jpeg
from decal.utils.console import plural, progress, say, say_table, warn
from decal.utils.errors import DecalError, check_number
from decal.utils.files import PathLike
from decal.utils.outputs import Output, output_folder, written_by
from decal.utils.outputs.overlap import identity
from decal.utils.outputs.staging import Writer
from decal.utils.parallel import Mapper, local_workers, map_on_cluster, shared, usable_cores
from synth.assets.keeping import keep_artwork
from synth.pipeline import store
from synth.pipeline.first_release import unrecorded_files
from synth.pipeline.job import Job, make_job
from synth.pipeline.options import Options, Paths, SizeLike
from synth.planning.planner import Planner
from synth.recipe import RecipeLike, load_recipe
from synth.rendering.compositing import render

_STAGE_PIXELS = 3_200_000
"""Several frames go through each stage together, which keeps its code in the CPU's caches."""


def generate_dataset(
    templates: Paths | None = Options.templates,
    backgrounds: Paths | None = Options.backgrounds,
    out: PathLike = Options.out,
    *,
    limit: int = Options.limit,
    seed: int = Options.seed,
    size: SizeLike = Options.size,
    recipe: RecipeLike = Options.recipe,
    decoys: Paths | None = Options.decoys,
    cutout: str = Options.cutout,
    workers: int | None = Options.workers,
    cluster: str | None = Options.cluster,
) -> Dataset:
    """Composite templates onto backgrounds, and write a labelled data set.

    Calling it again finishes or extends the same data set. With other settings, it replaces that
    data set once the new one is whole.

    Args:
        templates: Artwork, as one path or several. Each file or subfolder is a class.
        backgrounds: Photos that show none of the marks, as one path or several.
        out: The data set's folder.
        limit: How many images to make.
        seed: An image depends only on the inputs, the seed and its own index.
        size: The frame in pixels: `(width, height)`, "WxH", or a width for a 4:3 frame.
        recipe: A preset's name, a TOML file, a dictionary or a `Recipe`.
        decoys: Artwork to show unlabelled, as one path or several.
        cutout: What to remove from opaque artwork: "auto", "ground", "white" or "none".
        workers: How many local processes to use. None means one for each core.
        cluster: The address of a Dask scheduler whose workers share the folders.

    Example:
        `dataset = generate_dataset("my_logos", limit=300)`
    """
    check_number("--limit", limit, 1, 1_000_000, whole=True)
    workers = usable_cores() if workers is None else workers
    check_number("--workers", workers, 1, 1024, whole=True)
    root = Path(out).expanduser().resolve()
    local = 1 if cluster else min(workers, len(store.batches(limit)))
    with local_workers(local, __name__) as mapper:  # They start up while the artwork is read.
        if cluster is not None:
            mapper = partial(map_on_cluster, address=cluster)
        job = make_job(templates, backgrounds, decoys, recipe, size, seed, cutout, root)
        counts = _write_files(job, root, recipe, limit, mapper)

    names = list(job.classes)
    rows = [(name, len(job.classes[name]), counts[index]) for index, name in enumerate(names)]
    say_table(("class", "templates", "objects"), rows)
    if missing := [name for name, _, count in rows if not count]:
        warn(f"No image shows {', '.join(missing[:10])}. Raise --limit, or check the recipe.")
    say(f"{plural(limit, 'image')} in '{out}'. Look at '{Path(out, store.PREVIEW)}'.")
    return Dataset(root, names, lambda: load_dataset(root).samples, synthetic=True)


def write_dataset(job: Job, root: Path, limit: int) -> None:
    """Write `limit` images of a job that is already loaded into the folder `root`, on all cores."""
    with local_workers(usable_cores(), __name__) as mapper:
        _write_files(job, root.resolve(), job.recipe, limit, mapper)


def _write_files(
    job: Job, root: Path, recipe: RecipeLike, limit: int, mapper: Mapper
) -> Counter[int]:
    """Return the number of objects for each class index."""
    with _hold_folder(root, job, recipe, limit) as output:
        if store.RECIPE not in output.spare:
            output.write(store.RECIPE, job.recipe.to_toml())
        _make_images(job, output, limit, mapper)
        _write_preview(job, output, limit)
        output.write(IN_DATASET, keep_artwork(job.classes, job.recipe).model_dump_json())
        return _write_annotations(job, output, limit)


def _hold_folder(
    root: Path, job: Job, recipe: RecipeLike, limit: int
) -> AbstractContextManager[Output]:
    """The folder's own recipe is spared if it is the input, or an edit that says the same."""
    own_recipe, spare = root / store.RECIPE, []
    is_input = isinstance(recipe, str | os.PathLike) and identity(Path(recipe)) == identity(
        own_recipe
    )
    with suppress(DecalError):
        if (is_input or not written_by(own_recipe)) and load_recipe(own_recipe) == job.recipe:
            spare = [store.RECIPE]
    return output_folder(
        root,
        "generate",
        reads=job.sources,
        names=store.file_names(limit),
        job=job.fingerprint,
        spare=spare,
        adopt=unrecorded_files,
    )


def _make_batch(get_planner: Callable[[], Planner], writer: Writer, batch: range) -> list[str]:
    """Run in a worker. Return the complaints about photos that it has had to pass over."""
    planner, labels = get_planner(), []
    step = max(1, _STAGE_PIXELS // math.prod(planner.size_wh))
    for part in (batch[start : start + step] for start in range(0, len(batch), step)):
        scenes = [planner.plan(index) for index in part]
        frames = [render(scene, planner.recipe.objects) for scene in scenes]
        labels += store.write_frames(writer, part, frames)
    store.finish_batch(writer, batch, labels)
    return list(planner.backgrounds.unreadable.values())


def _make_images(job: Job, output: Output, limit: int, mapper: Mapper) -> None:
    todo, writer = store.reuse_batches(output, limit), output.for_workers()
    done = limit - sum(map(len, todo))
    named: set[str] = set()
    with shared(output.scratch_path(".pickle"), job.planner) as get_planner:
        results = mapper(_make_batch, ((get_planner, writer, batch) for batch in todo))
        with closing(results), progress(total=limit, initial=done, unit="image") as bar:
            for complaints, batch in zip(results, todo, strict=True):
                for complaint in sorted(set(complaints) - named):
                    warn(f"{complaint} It is left out.")
                named.update(complaints)
                bar.update(len(batch))


def _write_preview(job: Job, output: Output, limit: int) -> None:
    names = map(store.image_name, range(min(limit, SHEET_IMAGES)))
    shown = [Sample(store.locate(output, name), job.size_wh) for name in names]
    for record in store.records(output, limit):
        if record["image_id"] > len(shown):
            break
        annotation = read_annotation(record, record["category_id"] - 1)
        shown[record["image_id"] - 1].annotations.append(annotation)
    output.write(store.PREVIEW, encode_jpeg(sample_sheet(shown, list(job.classes))))


def _write_annotations(job: Job, output: Output, limit: int) -> Counter[int]:
    """Return the number of objects for each class index."""
    counts: Counter[int] = Counter()

    def counted() -> Iterator[dict[str, Any]]:
        for record in store.records(output, limit):
            counts[record["category_id"] - 1] += 1
            yield record

    images = store.images(output, limit, job.size_wh)
    info = {"synthetic": True, "format_version": store.FORMAT_VERSION, "seed": job.seed}
    output.write(store.ANNOTATIONS, coco.encode_records(list(job.classes), images, counted(), info))
    return counts
