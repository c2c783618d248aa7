"""YOLO: a text file an image, with a line an object, in fractions of the image's size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.parts import Part, blaming, numbered_lines, split_named_in
from decal.imaging.boxes import corners_of
from decal.imaging.images import IMAGE_SUFFIXES, image_size_wh
from decal.imaging.polygons import join_rings
from decal.utils.console import warn
from decal.utils.errors import DecalError, brief
from decal.utils.files import find_files


def discover(path: Path) -> list[Part]:
    found = [path]
    if path.is_dir():
        found = [*path.glob("data.y*ml"), *sorted(path.glob("*.y*ml")), *path.glob("classes.txt")]
        found += path.glob("labels/classes.txt")
    for file in found:
        if file.suffix.lower() in (".yaml", ".yml") and "names" in (config := _read_yaml(file)):
            names = config["names"]
            with blaming(f"'{file}'"):
                names = (
                    [names[str(k)] for k in range(len(names))] if isinstance(names, dict) else names
                )
            return [
                Part(split, file, partial(_read_split, file, config, split, names))
                for split in ("train", "val", "test")
                if config.get(split)
            ]
        if file.name == "classes.txt":
            root = file.parents[file.parent.name == "labels"]
            by_split: dict[str | None, list[Path]] = {}
            for image in find_files(root, IMAGE_SUFFIXES):
                by_split.setdefault(split_named_in(image.parent.relative_to(root)), []).append(
                    image
                )
            names = [name for _, name in numbered_lines(file)]
            return [
                Part(split, file, partial(_read, file, names, images))
                for split, images in (by_split or {None: []}).items()
            ]
    return []


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        config = yaml.load(path.read_bytes(), yaml.BaseLoader)  # A class named `no` stays text.
    except yaml.YAMLError as error:
        raise DecalError(f"'{path}' is malformed: {brief(error)}.") from None
    return config if isinstance(config, dict) else {}


def _read_split(file: Path, config: dict[str, Any], split: str, names: list[str]) -> Dataset:
    images: list[Path] = []
    for entry in config[split] if isinstance(config[split], list) else [config[split]]:
        # `path` is often another machine's, and Roboflow writes a `../` too many.
        entry = entry.replace("\\", "/")
        places = [
            file.parent / entry.removeprefix("../"),
            file.parent / config.get("path", "") / entry,
        ]
        place = next(filter(Path.exists, places), None)
        if place and place.is_file():
            images += [place.parent / line for _, line in numbered_lines(place)]
        elif place:
            images += find_files(place, IMAGE_SUFFIXES)
    return _read(file, names, images)


def _label_file(image: Path) -> Path:
    head, found, tail = f"/{image.as_posix()}".rpartition("/images/")
    apart = Path(f"{head}/labels/{tail}"[1:]).with_suffix(".txt")
    return apart if found and apart.exists() else image.with_suffix(".txt")


def _read(origin: Path, names: list[str], images: list[Path]) -> Dataset:
    samples = []
    for image in images:
        sample, labels = Sample(image, image_size_wh(image)), _label_file(image)
        for where, line in numbered_lines(labels) if labels.exists() else []:
            with blaming(where):
                sample.annotations.append(_parse(line, sample.size_wh, len(names)))
        samples.append(sample)
    return Dataset(origin, list(names), samples)


def _parse(line: str, size_wh: tuple[int, int], classes: int) -> Annotation:
    index, *numbers = map(float, line.split())
    if index not in range(classes):
        raise ValueError(f"class {index:g} is not one of the {classes} that are named")
    if len(numbers) < 4 or len(numbers) % 2 or not np.abs(numbers).max() < 1.5:
        raise ValueError("expected a class, then a box or a polygon in fractions of the image")
    points = np.reshape(numbers, (-1, 2)) * size_wh
    if len(points) == 2:
        return Annotation(int(index), (*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)))
    return Annotation(int(index), (*points.min(0), *points.max(0)), [points.astype(np.float32)])


def image_folder(sample: Sample) -> str:
    return f"images/{sample.split}"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
    outlined, crowds = dataset.has_masks, 0
    for sample in dataset.samples:
        text = ""
        for annotation in sample.annotations:
            if annotation.crowd:
                crowds += 1
                continue
            low, high = np.reshape(annotation.box_xyxy, (2, 2))
            points = _outline(annotation) if outlined else np.array([(low + high) / 2, high - low])
            numbers = " ".join(f"{value:.7f}" for value in (points / sample.size_wh).ravel())
            text += f"{annotation.class_index} {numbers}\n"
        yield f"labels/{sample.split}/{sample.path.stem}.txt", text.encode()
    if crowds:
        warn(f"YOLO can't mark crowds or difficult objects: {crowds} are left out.")
    splits = {sample.split: image_folder(sample) for sample in dataset.samples}
    first = next(iter(splits.values()))
    config = {"train": first, "val": first, **splits, "names": dict(enumerate(dataset.names))}
    yield "data.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()


def _outline(annotation: Annotation) -> np.ndarray:
    """One ring for all the parts. YOLO derives the box, so spurs of no width reach its sides."""
    if not annotation.polygons:
        return np.array(corners_of(annotation.box_xyxy))
    box = np.reshape(annotation.box_xyxy, (2, 2))
    closed = [np.vstack([ring, ring[:1]]).clip(*box) for ring in annotation.polygons]
    ring = join_rings(closed[0], closed[1:])
    for side, axis in np.ndindex(2, 2):
        nearest = int(np.abs(ring[:, axis] - box[side, axis]).argmin())
        if ring[nearest, axis] != box[side, axis]:
            tip = ring[nearest].copy()
            tip[axis] = box[side, axis]
            ring = np.insert(ring, nearest, [ring[nearest], tip], axis=0)
    return ring
