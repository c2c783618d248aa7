"""`generate_dataset`: check the inputs, share out the images, and write the data set."""

import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import orjson

from synth.backgrounds import Photo, find_photos
from synth.chance import Chance
from synth.console import progress, say, say_table, warn
from synth.dataset import Dataset, Sample
from synth.draw import SHEET_IMAGES, sample_sheet
from synth.errors import DecalError, check_choice, check_number
from synth.files import PathLike, existing, locked
from synth.formats import coco, load_dataset
from synth.images import encode_jpeg
from synth.job import Job
from synth.planner import Planner
from synth.recipe import FORMAT_VERSION, RecipeLike, load_recipe
from synth.render import render
from synth.store import Store
from synth.templates import CUTOUTS, bundled_templates, find_templates
from synth.workers import map_in_workers, usable_cores

SizeLike = int | str | tuple[int, int]
_MOST_OBJECTS = 255  # What an 8-bit mask can number.


def generate_dataset(
    templates: PathLike | None = None,
    backgrounds: PathLike | None = None,
    out: PathLike = "generated",
    *,
    limit: int = 2000,
    seed: int = 0,
    size: SizeLike = 640,
    recipe: RecipeLike = "logos",
    decoys: PathLike | None = None,
    cutout: str = "auto",
    workers: int | None = None,
) -> Dataset:
    """Composite templates onto backgrounds, and write `limit` labelled images to `out`.

    The options are those of `python -m synth.generate`. Calling it again finishes or extends the
    same data set; with other settings, it replaces what the generator wrote before.
    """
    check_number("--limit", limit, 1, 10_000_000, whole=True)
    workers = usable_cores() if workers is None else workers
    check_number("--workers", workers, 1, 1024, whole=True)
    store = Store(Path(out).expanduser().resolve())
    job = make_job(templates, backgrounds, decoys, recipe, size, seed, cutout, store.root)
    _check_inputs(job)

    with locked(store.root):
        store.private.mkdir(exist_ok=True)
        todo = store.claim(job, limit)
        _make_images(job, store, todo, limit, min(workers, max(1, len(todo))))
        counts = _publish(job, store, limit)

    names = list(job.templates)
    rows = [(name, len(job.templates[name]), counts[index]) for index, name in enumerate(names)]
    say_table(("class", "templates", "objects"), rows)
    if missing := [name for name, _, count in rows if not count]:
        warn(f"No image shows {', '.join(missing[:10])}. Raise --limit, or the recipe's objects.size.")
    say(f"{limit} images in '{out}'. Look at '{Path(out, 'preview.jpg')}'.")
    return Dataset(store.root, names, lambda: load_dataset(store.root).samples, synthetic=True)


def make_job(
    templates: PathLike | None,
    backgrounds: PathLike | None,
    decoys: PathLike | None,
    recipe: RecipeLike,
    size: SizeLike,
    seed: int,
    cutout: str,
    out: Path | None = None,
) -> Job:
    """Check the options and list the input files, none of which may overlap `out`."""
    check_number("--seed", seed, 0, whole=True)
    check_choice("--cutout", cutout, CUTOUTS)
    settings, size_wh = load_recipe(recipe), _parse_size(size)
    if settings.objects.count[1] * settings.objects.row[1] > _MOST_OBJECTS:
        raise DecalError(f"objects.count times objects.row must be at most {_MOST_OBJECTS}.")

    def folder(path: PathLike, what: str) -> Path:
        found = existing(path, what).resolve()
        if out and (out.is_relative_to(found) or found.is_relative_to(out)):
            raise DecalError(f"--out '{out}' overlaps the input '{path}'. Give a separate folder.")
        return found

    if templates is None:
        templates = Path("logo_templates")
        if not templates.exists():
            say("There is no 'logo_templates' folder here: using the bundled marks.")
            templates = bundled_templates()
    classes = find_templates(folder(templates, "Template folder"))
    for name in settings.classes:
        check_choice("class in the recipe", name, classes)

    photos: list[Photo] = []
    if backgrounds is not None or Path("background_images").exists():
        photos = find_photos(folder(backgrounds or "background_images", "Background folder"))
    if not photos and backgrounds is not None and not Path(backgrounds).match("background_images"):
        raise DecalError(f"'{backgrounds}' holds no photos.")
    if not photos:
        say("There are no photos in 'background_images': using the bundled backgrounds.")

    own = find_templates(folder(decoys, "Decoy folder")) if decoys is not None else {}
    decoy_files = [path for paths in own.values() for path in paths]
    return Job(classes, photos, decoy_files, settings, size_wh, int(seed), cutout)


def _parse_size(size: SizeLike) -> tuple[int, int]:
    text = "x".join(map(str, size)) if isinstance(size, tuple | list) else str(size)
    if not (match := re.fullmatch(r"\s*([0-9]+)\s*(?:[xX\u00d7]\s*([0-9]+))?\s*", text)):
        raise DecalError(f"--size must be a width, or WIDTHxHEIGHT such as 640x480, not '{text}'.")
    width = int(match[1])
    height = int(match[2]) if match[2] else width * 3 // 4
    for side in (width, height):
        check_number("Each side of --size", side, 32, 4096, whole=True)
    return width, height


def _check_inputs(job: Job) -> None:
    """Load all the artwork and one photo, so that bad input stops the run before it starts."""
    planner = job.planner(note=say)
    if job.photos:
        planner.backgrounds.photo(Chance(), 0, job.size_wh)
    twins = [planner.names[index] for index in sorted(planner.twins["recolour"])]
    if twins and job.recipe.colour.recolour and job.recipe.objects.row[1] == 1:
        say(f"These look alike but for colour, and so keep theirs: {', '.join(twins)}.")


@lru_cache(1)
def _planner(pickled_job: Path) -> Planner:
    return pickle.loads(pickled_job.read_bytes()).planner()


def _make_batch(pickled_job: Path, store: Store, batch: range) -> list[str]:
    """Run in a worker. Return the complaints about photos that it has had to pass over."""
    planner = _planner(pickled_job)
    store.write_batch(batch, (render(planner.plan(i), planner.recipe.objects) for i in batch))
    return list(planner.backgrounds.unreadable.values())


def _make_images(job: Job, store: Store, todo: list[range], limit: int, workers: int) -> None:
    named = set()
    done = limit - sum(map(len, todo))
    with tempfile.TemporaryDirectory() as scratch, progress(total=limit, initial=done, unit="image") as bar:
        # A job can list many thousands of photos, so it goes to each worker once, by file.
        pickled_job = Path(scratch, "job.pickle")
        pickled_job.write_bytes(pickle.dumps(job))
        results = map_in_workers(_make_batch, ((pickled_job, store, b) for b in todo), workers)
        for complaints, batch in zip(results, todo, strict=True):
            for complaint in complaints:
                if complaint not in named:
                    named.add(complaint)
                    warn(f"{complaint} It is left out.")
            bar.update(len(batch))
    _planner.cache_clear()


def _publish(job: Job, store: Store, limit: int) -> Counter[int]:
    """Write the preview and, last of all, the annotations. Return each class's count."""
    names = list(job.templates)
    shown = [Sample(store.path("images", i), job.size_wh) for i in range(min(limit, SHEET_IMAGES))]
    for record in map(orjson.loads, store.records(limit)):
        if record["image_id"] > len(shown):
            break
        annotation = coco.read_annotation(record, record["category_id"] - 1)
        shown[record["image_id"] - 1].annotations.append(annotation)
    store.publish("preview.jpg", iter([encode_jpeg(sample_sheet(shown, names))]))

    counts: Counter[int] = Counter()

    def counted() -> Iterator[bytes]:
        for record in store.records(limit):
            counts[coco.class_index_of(record)] += 1
            yield record

    images = ((f"images/{store.path('images', i).name}", job.size_wh) for i in range(limit))
    info = {"synthetic": True, "format_version": FORMAT_VERSION, "seed": job.seed}
    store.publish("annotations.json", coco.stream(names, images, counted(), info))
    return counts
