"""COCO: one JSON file with images, categories and annotations."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.coco_reader import DESCRIPTION, RESULT_FILES, read
from decal.data.formats.listing import Listing
from decal.data.splits import USUAL_SPLITS, Part, split_named_in
from decal.utils.console import warn

ANNOTATIONS = "annotations.json"
SUFFIXES = (".json",)


def discover(listing: Listing) -> list[Part]:
    """A part for each COCO file. A model's results count only where there is nothing else."""
    files = listing.of_format("coco")
    if not listing.is_folder:
        is_other = listing.of_format("labelme") or listing.of_format("label_studio")
        files = [] if is_other else listing.files(".json")
        for file in filter(_is_review, files):
            _warn_of_later_copy(file)
        return [Part(None, file, partial(read, file)) for file in files]
    labels = [file for file in files if file.name not in RESULT_FILES and not _is_review(file)]
    if not labels:
        return [Part(None, file, partial(read, file), fallback=True) for file in _latest(files)]
    # COCO and CVAT keep key points and the like beside the objects, in files of the same form.
    chosen = [file for file in labels if file.name == ANNOTATIONS and not listing.depth(file)]
    if not chosen and any(file.name.startswith("instances") for file in labels):
        other_task = "(person_keypoints|panoptic|stuff|image_info|labels|captions)_"
        chosen = [file for file in labels if not re.match(other_task, file.name)]
    if chosen and (others := [f"'{file}'" for file in labels if file not in chosen]):
        warn(f"Not read with the rest of '{listing.path}': {', '.join(others[:6])}.")
    splits = {file: _split_of(listing.relative(file)) for file in chosen or labels}
    if len(splits) == 1:  # A subset's own name makes it a split only beside others.
        splits = {file: split if split in USUAL_SPLITS else None for file, split in splits.items()}
    return [
        Part(split, file, partial(read, file, split, listing.root))
        for file, split in splits.items()
    ]


def _is_review(file: Path) -> bool:
    """Browsers number a second download, as `review (1).json`, `review(1).json` or with a dash."""
    return bool(re.fullmatch(r"review[ -]?(\(\d+\)|\d+)?\.json", file.name))


def _latest(results: list[Path]) -> list[Path]:
    """One file of each results folder: the review that was saved last, or else the detections."""
    by_age = sorted(results, key=lambda file: (_is_review(file), file.stat().st_mtime_ns))
    latest = {file.parent: file for file in by_age}
    return [file for file in results if latest[file.parent] == file]


def _warn_of_later_copy(review: Path) -> None:
    copies = [file for file in review.parent.glob("review*.json") if _is_review(file)]
    for latest in _latest(list(filter(Path.is_file, copies))):
        if latest.stat().st_mtime_ns > review.stat().st_mtime_ns:
            warn(f"Reading '{review}', though '{latest.name}' beside it was saved later.")


def _split_of(relative: Path) -> str | None:
    """The file's own name counts before its folder's."""
    subset = re.fullmatch("instances_(?!default$)(.+)", relative.stem)
    usual = split_named_in(relative.name) or split_named_in(relative)
    return usual or (subset[1].lower() if subset else None)


def annotation_record(annotation: Annotation, image_id: int) -> dict[str, Any]:
    """A COCO annotation without its id. Polygons stay arrays, which orjson writes directly."""
    left, top, right, bottom = (round(float(value), 3) for value in annotation.box_xyxy)
    width, height = round(right - left, 3), round(bottom - top, 3)
    record = {
        "category_id": annotation.class_index + 1,
        "image_id": image_id,
        "bbox": [left, top, width, height],
        "area": round(width * height, 3) if annotation.area is None else annotation.area,
        "iscrowd": int(annotation.crowd),
        "segmentation": [polygon.ravel() for polygon in annotation.polygons],
    }
    optional = {"score": annotation.score, "review": annotation.review}
    return record | {key: value for key, value in optional.items() if value is not None}


def encode_records(
    names: list[str],
    images: Iterable[Sample | dict[str, Any]],
    records: Iterable[dict[str, Any]],
    info: dict[str, Any],
) -> Iterator[bytes]:
    """A COCO file in pieces, one record a line, so that it is never all in memory.

    Args:
        names: The classes, which get ids from 1.
        images: Samples, or records as `image_record` gives them, which get ids from 1. Paths are
            written as they are, and a sample's own annotations aren't.
        records: Annotations as `annotation_record` gives them, which get ids from 1.
        info: Further entries for the file's `info`.
    """
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    yield b'{"info": %s, "licenses": [], "categories": %s, "images": [' % (
        json.dumps({"description": DESCRIPTION, **info}).encode(),
        json.dumps(categories).encode(),
    )
    listed = (image_record(one) if isinstance(one, Sample) else one for one in images)
    yield from _lines(
        json.dumps({"id": number, **image}).encode() for number, image in enumerate(listed, 1)
    )
    yield b'\n], "annotations": ['
    yield from _lines(
        orjson.dumps({"id": number, **record}, option=orjson.OPT_SERIALIZE_NUMPY)
        for number, record in enumerate(records, 1)
    )
    yield b"\n]}\n"


def image_record(sample: Sample) -> dict[str, Any]:
    """A COCO image without its id."""
    width, height = sample.size_wh
    record = {"file_name": sample.path.as_posix(), "width": width, "height": height}
    corners = ([round(float(value)) for value in box] for box in sample.decoys_xyxy)
    decoys = [[x, y, x2 - x, y2 - y] for x, y, x2, y2 in corners] or None
    optional = {"page": sample.page, "time": sample.time, "decoys": decoys}
    return record | {key: value for key, value in optional.items() if value is not None}


def _lines(records: Iterable[bytes]) -> Iterator[bytes]:
    separator = b"\n"
    for record in records:
        yield separator + record
        separator = b",\n"


def encode(dataset: Dataset, **info: Any) -> Iterator[bytes]:
    """A whole data set as a COCO file, in pieces. `info` adds to the file's own."""
    records = (
        annotation_record(annotation, image_id)
        for image_id, sample in enumerate(dataset.samples, 1)
        for annotation in sample.annotations
    )
    info = {"synthetic": dataset.synthetic, **info}
    if dataset.predicted:
        info |= {"predictions": True, "threshold": dataset.threshold}
    return encode_records(dataset.names, dataset.samples, records, info)


def image_folder(sample: Sample) -> str:
    """Where `write` expects a sample's image."""
    return "images"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
    """The label file's name and bytes. Labels are marked as such, since they may have scores."""
    yield ANNOTATIONS, b"".join(encode(dataset, predictions=False))
