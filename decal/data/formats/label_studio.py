"""Label Studio's JSON and JSON-MIN: a list of tasks, with regions in percent of their image."""

from collections import Counter
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.paths import root_of
from decal.data.reading.label_files import blaming, read_json
from decal.data.reading.locate import ImageFinder
from decal.data.reading.shapes import class_index, ellipse, outlined, turned_box, warn_of_left_out
from decal.data.splits import Part, split_named_in
from decal.imaging.images import IMAGE_SUFFIXES, image_size_wh
from decal.utils.console import plural, warn

SUFFIXES = (".json",)
_Record = dict[str, Any]


def discover(listing: Listing) -> list[Part]:
    """A part for each exported file."""
    splits = {f: split_named_in(listing.relative(f)) for f in listing.of_format("label_studio")}
    return [Part(split, file, partial(_read, file, split)) for file, split in splits.items()]


def _read(file: Path, split: str | None) -> Dataset:
    tasks = read_json(file)
    regions: dict[str, list[_Record]] = {}
    unlabelled, repeated = set(), set()
    with blaming(f"'{file}'"):
        for task in tasks:
            is_full = isinstance(task.get("data"), dict)
            name = _image_path(task["data"] if is_full else task)
            versions = _full_versions(task) if is_full else _minimal_versions(task)
            if not versions:
                unlabelled.add(name)
                continue
            if len(versions) > 1 or name in regions:
                repeated.add(name)
            regions[name] = versions[-1]
        images = ImageFinder(file.parent, root_of(file), split=split).find_all(list(regions))

    names: list[str] = []
    left_out: Counter[str] = Counter()
    samples = []
    for image, (name, own) in zip(images, regions.items(), strict=True):
        with blaming(f"'{file}', at the image '{name}',"):
            sample = Sample(image, _size_wh(image, own))
            for region in own:
                sample.annotations += _annotations(region, sample.size_wh, names, left_out)
        samples.append(sample)
    if unlabelled := unlabelled - set(regions):
        warn(f"Left out of '{file}': {plural(len(unlabelled), 'task')} that nobody has labelled.")
    if repeated:
        count = plural(len(repeated), "image")
        warn(f"'{file}' labels {count} more than once. The ground truth counts, or else the last.")
    warn_of_left_out(file, left_out)
    return Dataset(file, names, samples)


def _image_path(data: _Record) -> str:
    """The field's name is the project's own choice, and its value a path or an address."""
    for value in [data.get("image"), *data.values()]:
        if not isinstance(value, str):
            continue
        path = value
        if value.startswith("/data/") or "://" in value:
            address = urlsplit(value)
            local = parse_qs(address.query).get("d")  # /data/local-files/?d=photos/a.jpg
            path = "/" + (local[0] if local else unquote(address.path)).lstrip("/")
        if PurePosixPath(path.strip()).suffix.lower() in IMAGE_SUFFIXES:
            return path
    raise ValueError("a task names no image")


def _full_versions(task: _Record) -> list[list[_Record]]:
    """Each person's regions for a task, the one that counts last. Predictions are no labels."""
    done = task.get("annotations") or task.get("completions") or []
    done = [annotation for annotation in done if not annotation.get("was_cancelled")]
    versions = []
    for annotation in sorted(done, key=lambda annotation: bool(annotation.get("ground_truth"))):
        regions: dict[object, _Record] = {}  # A region's shape and label may be two results.
        for number, result in enumerate(annotation["result"]):
            if "value" in result:
                size = {key: result.get(key) for key in ("original_width", "original_height")}
                regions.setdefault(result.get("id", number), size).update(result["value"])
        versions.append(list(regions.values()))
    return versions


def _minimal_versions(task: _Record) -> list[list[_Record]]:
    lists = (value for value in task.values() if isinstance(value, list))
    regions = [region for value in lists for region in value if isinstance(region, dict)]
    return [regions] if regions or task.get("annotation_id") or task.get("annotator") else []


def _size_wh(image: Path, regions: list[_Record]) -> tuple[int, int]:
    for region in regions:
        if region.get("original_width") and region.get("original_height"):
            return int(region["original_width"]), int(region["original_height"])
    return image_size_wh(image) if image.is_file() else (0, 0)


def _annotations(
    region: _Record, size_wh: tuple[int, int], names: list[str], left_out: Counter[str]
) -> list[Annotation]:
    """An object for each of a region's labels."""
    if "rle" in region or "sequence" in region:
        raise ValueError("brush masks and video tracks aren't read. Export the project as COCO")
    kind = next((key for key in region if key.endswith("labels")), None)
    is_outline = "points" in region and region.get("closed") is not False
    if not (is_outline or "radiusX" in region or "height" in region):
        left_out[kind or next((key for key in region if "original" not in key), "empty")] += 1
        return []
    labels = region.get(kind or "choices") or region.get("taxonomy")
    if not labels:
        raise ValueError("a region has no label")
    indices = [
        class_index(names, name) for name in (labels if isinstance(labels, list) else [labels])
    ]

    def pixels(x: str, y: str) -> list[float]:
        return [float(region[x]) * size_wh[0] / 100, float(region[y]) * size_wh[1] / 100]

    degrees = float(region.get("rotation") or 0)
    if is_outline:
        ring = np.array(region["points"], float).reshape(-1, 2) * size_wh / 100
    elif "radiusX" in region:
        ring = ellipse(pixels("x", "y"), pixels("radiusX", "radiusY"), degrees)
    else:  # A rectangle turns around its first corner.
        (left, top), (width, height) = pixels("x", "y"), pixels("width", "height")
        box = turned_box((left, top, left + width, top + height), degrees, (left, top))
        return [Annotation(index, box) for index in indices]
    return [outlined(index, [ring]) for index in indices]
