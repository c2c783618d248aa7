"""COCO: one JSON file with images, categories and annotations."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.locate import ImageFinder
from decal.data.formats.parts import Part, split_named_in
from decal.imaging.polygons import decode_rle, mask_to_polygons
from decal.utils.errors import DecalError

DESCRIPTION = "Made with Decal"


def discover(path: Path) -> list[Part]:
    files = (
        [path]
        if path.suffix.lower() == ".json" and path.is_file()
        else [*path.glob("annotations.json")]
    )
    if not files:
        others = sorted([*path.glob("[!.]*.json"), *path.glob("[!.]*/[!.]*.json")])
        files = [file for file in others if _looks_like_coco(file)]
    return [Part(split_named_in(f.relative_to(path)), f, partial(read, f)) for f in files]


def _looks_like_coco(path: Path) -> bool:
    content = path.read_bytes().replace(b"\0", b"")
    return b'"categories"' in content and b'"images"' in content


def _compact(record: dict[str, Any]) -> dict[str, Any]:
    """Turn polygons into arrays while parsing: as lists they take eight times the memory."""
    rings = record.get("segmentation")
    if isinstance(rings, list):
        record["segmentation"] = _polygons(rings)
    return record


def _polygons(rings: list[Any]) -> list[np.ndarray]:
    if rings and isinstance(rings[0], int | float):
        rings = [rings]
    arrays = (np.asarray(ring, np.float32).reshape(-1, 2) for ring in rings)
    return [array for array in arrays if len(array) >= 3 and np.isfinite(array).all()]


def read_annotation(record: dict[str, Any], class_index: int) -> Annotation:
    shape = record.get("segmentation") or []
    if isinstance(shape, dict):
        polygons = mask_to_polygons(decode_rle(shape))
    else:
        polygons = shape if shape and isinstance(shape[0], np.ndarray) else _polygons(shape)
    if record.get("bbox") or not polygons:
        left, top, width, height = map(float, record["bbox"])
        right, bottom = left + width, top + height
    else:
        points = np.concatenate(polygons)
        (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    area, score = (None if record.get(k) is None else float(record[k]) for k in ("area", "score"))
    crowd = bool(int(record.get("iscrowd") or 0))
    return Annotation(class_index, (left, top, right, bottom), polygons, area, crowd, score)


def read(path: Path) -> Dataset:
    where = "the file"
    try:
        coco = json.loads(path.read_bytes(), object_hook=_compact)
        if not isinstance(coco, dict) or not {"images", "categories"} <= set(coco):
            raise DecalError(f"'{path}' is not COCO: expected 'images' and 'categories' in it.")
        records = coco.get("annotations") or []
        where = "its categories"
        name_of = _class_names(coco["categories"], {str(r["category_id"]) for r in records})
        names = list(dict.fromkeys(name_of.values()))
        class_index = {key: names.index(name) for key, name in name_of.items()}
        finder = ImageFinder(path.parent)
        samples: dict[str, Sample] = {}
        for image in coco["images"]:
            where = f"image {image.get('id')}"
            if str(image["id"]) in samples:
                raise DecalError(f"'{path}' has two images with the id {image['id']}.")
            size_wh = int(image.get("width") or 0), int(image.get("height") or 0)
            samples[str(image["id"])] = Sample(finder.find(image["file_name"]), size_wh)
        for record in records:
            where = f"annotation {record.get('id')}"
            for key, known in (("image_id", samples), ("category_id", class_index)):
                if str(record[key]) not in known:
                    raise DecalError(f"'{path}', {where}: {key} {record[key]} is not in the file.")
            annotation = read_annotation(record, class_index[str(record["category_id"])])
            samples[str(record["image_id"])].annotations.append(annotation)
    except KeyError as error:
        raise DecalError(f"'{path}' is not valid COCO: no {error} in {where}.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise DecalError(f"'{path}' is not valid COCO, in {where}: {error}.") from None
    info = coco.get("info")
    synthetic = isinstance(info, dict) and info.get("synthetic") is True
    return Dataset(path, names, list(samples.values()), synthetic)


def _class_names(categories: list[dict[str, Any]], used: set[str]) -> dict[str, str]:
    """Each id's name, less the unused dummy that some tools add as a parent or a background."""
    for category in categories:
        if category["name"] is None or not str(category["name"]).strip():
            raise ValueError(f"category {category['id']} has no name")
    parents = {category.get("supercategory") for category in categories}
    return {
        str(category["id"]): str(category["name"]).strip()
        for category in categories
        if str(category["id"]) in used
        or not (
            (category["name"] in parents and category.get("supercategory") == "none")
            or str(category["name"]).strip("_").lower() == "background"
        )
    }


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


def encode_annotation(annotation: Annotation, image_id: int) -> bytes:
    return orjson.dumps(annotation_record(annotation, image_id), option=orjson.OPT_SERIALIZE_NUMPY)


def class_index_of(encoded: bytes) -> int:
    """The class of an encoded annotation, without parsing its polygons."""
    return int(re.split(rb"[:,]", encoded, maxsplit=2)[1]) - 1


def stream(
    names: list[str], images: Iterable[Sample], annotations: Iterable[bytes], info: dict[str, Any]
) -> Iterator[bytes]:
    return encode_records(names, images, map(orjson.loads, annotations), info)


def encode_records(
    names: list[str],
    images: Iterable[Sample],
    records: Iterable[dict[str, Any]],
    info: dict[str, Any],
) -> Iterator[bytes]:
    """A COCO file in pieces, one record a line, so that it is never all in memory.

    Args:
        names: The classes, which get ids from 1.
        images: They get ids from 1. Their paths are written as they are, and no annotations.
        records: Annotations as `annotation_record` gives them, which get ids from 1.
        info: Further entries for the file's `info`.
    """
    categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
    yield b'{"info": %s, "licenses": [], "categories": %s, "images": [' % (
        json.dumps({"description": DESCRIPTION, **info}).encode(),
        json.dumps(categories).encode(),
    )
    yield from _lines(
        json.dumps(_image_record(sample, number)).encode()
        for number, sample in enumerate(images, 1)
    )
    yield b'\n], "annotations": ['
    yield from _lines(
        orjson.dumps({"id": number, **record}, option=orjson.OPT_SERIALIZE_NUMPY)
        for number, record in enumerate(records, 1)
    )
    yield b"\n]}\n"


def _image_record(sample: Sample, image_id: int) -> dict[str, Any]:
    width, height = sample.size_wh
    record = {"id": image_id, "file_name": sample.path.as_posix(), "width": width, "height": height}
    optional = {"page": sample.page, "time": sample.time}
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
    return "images"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
    yield "annotations.json", b"".join(encode(dataset))
