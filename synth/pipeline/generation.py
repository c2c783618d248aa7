"""`generate_dataset`: share out the images, and write the data set."""

import math
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from uuid import uuid4

import orjson

from decal.data.dataset import SHEET_IMAGES, Dataset, Sample, sample_sheet
from decal.data.formats import coco, load_dataset
from decal.imaging.images import encode_jpeg
from decal.utils.console import progress, say, say_table, warn
from decal.utils.errors import check_number
from decal.utils.files import PathLike, atomic, locked
from decal.utils.manifest import Manifest
from decal.utils.parallel import Mapper, local_workers, map_on_cluster, usable_cores
from synth.pipeline.job import Job, SizeLike, make_job
from synth.pipeline.store import ANNOTATIONS, PREVIEW, Store, batches
from synth.planning.planner import Planner
from synth.recipe import FORMAT_VERSION, RecipeLike
from synth.rendering.compositing import render

_STAGE_PIXELS = 3_200_000
"""Several frames go through each stage together, which keeps its code in the CPU's caches."""


def generate_dataset(
    templates: PathLike | None = None,
    backgrounds: PathLike | Sequence[PathLike] | None = None,
    out: PathLike = "generated",
    *,
    limit: int = 2000,
    seed: int = 0,
    size: SizeLike = 640,
    recipe: RecipeLike = "logos",
    decoys: PathLike | None = None,
    cutout: str = "auto",
    workers: int | None = None,
    cluster: str | None = None,
) -> Dataset:
    """Composite templates onto backgrounds, and write `limit` labelled images to `out`.

    The options are those of `python -m synth.generate`. Calling it again finishes or extends the
    same data set; with other settings, it replaces what the generator wrote before.
    """
    check_number("--limit", limit, 1, 1_000_000, whole=True)
    workers = usable_cores() if workers is None else workers
    check_number("--workers", workers, 1, 1024, whole=True)
    store = Store(Path(out).expanduser().resolve())
    local = 1 if cluster else min(workers, len(batches(limit)))
    with local_workers(local, __name__) as mapper:  # They start up while the artwork is read.
        if cluster is not None:
            mapper = partial(map_on_cluster, address=cluster)
        job = make_job(templates, backgrounds, decoys, recipe, size, seed, cutout, store.root)
        with locked(store.root):
            _make_images(job, store, store.claim(job, limit), limit, mapper)
            counts = _publish(job, store, limit)

    names = list(job.classes)
    rows = [(name, len(job.classes[name]), counts[index]) for index, name in enumerate(names)]
    say_table(("class", "templates", "objects"), rows)
    if missing := [name for name, _, count in rows if not count]:
        warn(f"No image shows {', '.join(missing[:10])}. Raise --limit, or check the recipe.")
    say(f"{limit} images in '{out}'. Look at '{Path(out, PREVIEW)}'.")
    return Dataset(store.root, names, lambda: load_dataset(store.root).samples, synthetic=True)


@lru_cache(1)
def _planner(pickled_job: Path) -> Planner:
    with pickled_job.open("rb") as file:
        return pickle.load(file).planner()


def _make_batch(pickled_job: Path, store: Store, batch: range) -> list[str]:
    """Run in a worker. Return the complaints about photos that it has had to pass over."""
    planner, labels = _planner(pickled_job), []
    step = max(1, _STAGE_PIXELS // math.prod(planner.size_wh))
    for part in (batch[start : start + step] for start in range(0, len(batch), step)):
        scenes = [planner.plan(index) for index in part]
        labels += store.write_frames(part, [render(one, planner.recipe.objects) for one in scenes])
    store.finish_batch(batch, labels)
    return list(planner.backgrounds.unreadable.values())


def _make_images(job: Job, store: Store, todo: list[range], limit: int, mapper: Mapper) -> None:
    # A job holds all the artwork, so it goes to each worker once, by file, and not with each batch.
    pickled_job = store.private / f"{uuid4().hex}.pickle"
    with atomic(pickled_job) as file:
        pickle.dump(job, file)
    results = mapper(_make_batch, ((pickled_job, store, batch) for batch in todo))
    named: set[str] = set()
    try:
        with progress(total=limit, initial=limit - sum(map(len, todo)), unit="image") as bar:
            for complaints, batch in zip(results, todo, strict=True):
                for complaint in sorted(set(complaints) - named):
                    warn(f"{complaint} It is left out.")
                named.update(complaints)
                bar.update(len(batch))
    finally:
        results.close()
        pickled_job.unlink()
        _planner.cache_clear()


def _publish(job: Job, store: Store, limit: int) -> Counter[int]:
    """Write the preview and, last of all, the annotations. Return each class's count."""
    names, manifest = list(job.classes), Manifest(store.root)
    shown = [Sample(store.path("images", i), job.size_wh) for i in range(min(limit, SHEET_IMAGES))]
    for record in map(orjson.loads, store.records(limit)):
        if record["image_id"] > len(shown):
            break
        annotation = coco.read_annotation(record, record["category_id"] - 1)
        shown[record["image_id"] - 1].annotations.append(annotation)
    manifest.write(PREVIEW, encode_jpeg(sample_sheet(shown, names)))

    counts: Counter[int] = Counter()

    def counted() -> Iterator[bytes]:
        for record in store.records(limit):
            counts[coco.class_index_of(record)] += 1
            yield record

    images = (
        Sample(Path("images", store.path("images", i).name), job.size_wh) for i in range(limit)
    )
    info = {"synthetic": True, "format_version": FORMAT_VERSION, "seed": job.seed}
    manifest.write(ANNOTATIONS, coco.stream(names, images, counted(), info))
    return counts
