"""YOLO's label files: a line an object, in fractions of the image's size."""

import re
from pathlib import Path

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.data.paths import IMAGE_FOLDERS, Disk, folded
from decal.data.reading.label_files import blaming, head_of, numbered_lines
from decal.data.reading.shapes import as_points, extent
from decal.imaging.boxes import corners_of
from decal.imaging.images import image_size_wh
from decal.imaging.polygons import join_rings

_LABEL_FOLDERS = ("labels", "label", "annotations")


def looks_like_labels(file: Path) -> bool:
    """Whether a text file has a line that starts with five numbers."""
    return bool(re.search(rb"(?m)^\s?\d[\d.]*([ \t,;]+-?[\d.][\d.e+-]*){4}", head_of(file, 400)))


def label_file(disk: Disk, image: Path) -> Path | None:
    """An image's label file: under `labels/` in place of `images/`, or else near the image."""
    steps, name = image.parent.parts, f"{image.stem}.txt"
    places = [
        (Path(*steps[:depth]), (labels, *steps[depth + 1 :]))
        for depth in reversed(range(len(steps)))
        if folded(steps[depth]) in IMAGE_FOLDERS
        for labels in _LABEL_FOLDERS
    ]
    places += [(image.parent, ()), (image.parent, ("labels",))]
    places += [
        (image.parent.parent, ("labels", image.parent.name)),
        (image.parent.parent, ("labels",)),
    ]
    return next(filter(None, (disk.follow(start, (*rest, name)) for start, rest in places)), None)


def read_sample(image: Path, labels: Path | None, classes: int, pose: bool) -> Sample:
    """An image with its objects. One that is missing has no size, which loading refuses.

    Args:
        image: The image's path.
        labels: Its label file, or None for an image that shows no object.
        classes: How many classes are named.
        pose: Whether key points follow each box. They are passed over.
    """
    if not image.is_file():
        return Sample(image, (0, 0))
    sample = Sample(image, image_size_wh(image))
    for where, line in numbered_lines(labels) if labels else []:
        with blaming(where):
            if not line.startswith("#"):
                sample.annotations.append(_parse(line, sample.size_wh, classes, pose))
    return sample


def _parse(line: str, size_wh: tuple[int, int], classes: int, pose: bool) -> Annotation:
    index, *numbers = map(float, line.split())
    if not (index.is_integer() and 0 <= index < classes):
        raise ValueError(f"class {index:g} is not one of the {classes} that are named")
    score = None
    if pose:
        numbers = numbers[:4]
    elif len(numbers) % 2 and len(numbers) > 4:
        last = numbers.pop()  # A confidence, or after a box also a track's id.
        if len(numbers) > 4 and last in (0, 2):
            raise ValueError("it seems to hold key points, but data.yaml gives no kpt_shape")
        score = last if 0 <= last <= 1 else None
    if len(numbers) < 4 or not np.abs(numbers).max() < 1.5:
        raise ValueError("expected a class, then a box or a polygon in fractions of the image")
    points = np.reshape(numbers, (-1, 2)) * size_wh
    if len(points) > 2:
        return Annotation(int(index), extent(points), [as_points(points)], score=score)
    (x, y), (width, height) = points.tolist()
    box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return Annotation(int(index), box, score=score)


def encode_sample(sample: Sample, outlined: bool) -> bytes:
    """An image's label file, less its crowds: polygons if `outlined`, and otherwise boxes."""
    lines = []
    for annotation in sample.annotations:
        if not annotation.crowd:
            low, high = np.reshape(annotation.box_xyxy, (2, 2))
            points = _outline(annotation) if outlined else np.array([(low + high) / 2, high - low])
            numbers = " ".join(f"{value:.7f}" for value in (points / sample.size_wh).ravel())
            lines.append(f"{annotation.class_index} {numbers}\n")
    return "".join(lines).encode()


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
