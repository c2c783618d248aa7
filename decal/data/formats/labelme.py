"""labelme: a JSON file an image, with shapes in pixels."""

import base64
import io
import math
import tempfile
from collections import Counter
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.paths import steps_of
from decal.data.reading.label_files import blaming, read_json
from decal.data.reading.pairing import paired_images
from decal.data.reading.shapes import (
    absorb,
    check_mask_size,
    class_index,
    ellipse,
    extent,
    outlined,
    trace_mask,
    warn_of_left_out,
)
from decal.data.splits import Part, split_named_in
from decal.imaging.images import IMAGE_SUFFIXES
from decal.imaging.polygons import check_polygons

SUFFIXES = (".json",)
_BOXES = ("rectangle", "oriented_rectangle", "rotation")
_NO_AREA = ("point", "points", "line", "linestrip")


def discover(listing: Listing) -> list[Part]:
    """A part for each split that the folders of labelme's files name."""
    by_split: dict[str | None, list[Path]] = {}
    for file in listing.of_format("labelme"):
        by_split.setdefault(split_named_in(listing.relative(file).parent), []).append(file)
    return [Part(s, files[0], partial(_read, listing.path, files)) for s, files in by_split.items()]


def _read(root: Path, files: list[Path]) -> Dataset:
    names: list[str] = []
    left_out: Counter[str] = Counter()
    samples, stated = {}, {}
    for file in files:
        document = read_json(file)
        with blaming(f"'{file}'"):
            width, height = (int(document.get(key) or 0) for key in ("imageWidth", "imageHeight"))
            annotations = _annotations(document["shapes"], names, left_out)
            for annotation in annotations if width and height else ():
                check_polygons(annotation.polygons, (width, height))
            samples[file] = Sample(file, (width, height), annotations)
            stated[file] = steps_of(document.get("imagePath") or "")
    for file, image in paired_images(stated).items():
        samples[file].path = image if image.is_file() else _embedded(file, image)
    warn_of_left_out(root, left_out)
    return Dataset(root, names, list(samples.values()))


def _annotations(shapes: list[Any], names: list[str], left_out: Counter[str]) -> list[Annotation]:
    """Shapes with the same label and group are parts of one object."""
    objects: dict[object, Annotation] = {}
    for number, shape in enumerate(shapes):
        kind = shape.get("shape_type") or "polygon"
        if kind in _NO_AREA:
            left_out[kind] += 1
        elif shape["label"] in ("__ignore__", "_background_"):
            left_out[shape["label"]] += 1
        else:
            annotation = _annotation(shape, kind, class_index(names, shape["label"]))
            group = shape.get("group_id")
            key = number if group is None else (annotation.class_index, group)
            if objects.setdefault(key, annotation) is not annotation:
                absorb(objects[key], annotation)
    return list(objects.values())


def _annotation(shape: dict[str, Any], kind: str, index: int) -> Annotation:
    points = np.array(shape["points"], float).reshape(-1, 2)
    if kind in _BOXES:
        return Annotation(index, extent(points))
    if kind == "polygon":
        return outlined(index, [points])
    if kind == "circle":
        centre, on_rim = points
        return outlined(index, [ellipse(centre, math.dist(centre, on_rim))])
    if kind == "mask":
        corner = [int(value) for value in points.min(0)]
        return outlined(index, trace_mask(_decode_mask(shape["mask"]), corner))
    raise ValueError(f"the shape type '{kind}' is unknown")


def _decode_mask(encoded: str) -> np.ndarray:
    try:
        with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
            check_mask_size(*image.size)
            return np.asarray(image.convert("L")) > 0
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("a shape's mask is not a readable PNG") from None


def _embedded(file: Path, missing: Path) -> Path:
    """Unpack the image that a label file holds, for as long as the program runs."""
    with blaming(f"'{file}'"):
        if not (encoded := read_json(file).get("imageData")):
            return missing
        suffix = missing.suffix if missing.suffix.lower() in IMAGE_SUFFIXES else ".jpg"
        image = Path(tempfile.mkdtemp(dir=_scratch().name), file.stem + suffix)
        image.write_bytes(base64.b64decode(encoded))
    return image


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="decal-labelme-")
