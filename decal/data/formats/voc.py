"""PASCAL VOC: an XML file an image, with corners that count from 1 and include the last pixel."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.paths import Disk, Steps, folded, image_stem, steps_of
from decal.data.reading.label_files import blaming, numbered_lines, read_xml
from decal.data.reading.pairing import paired_images
from decal.data.reading.shapes import class_index, turned_box
from decal.data.splits import Part, split_name, split_named_in
from decal.imaging.boxes import Box
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError

SUFFIXES = (".xml",)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def discover(listing: Listing) -> list[Part]:
    """A part for each list in `ImageSets/Main`, or else for each split that folders name."""
    files, root = listing.of_format("voc"), listing.path
    if not files:
        return []
    if lists := _lists(listing):
        return _listed_parts(root, files, lists)
    by_split: dict[str | None, list[Path]] = {}
    for file in files:
        by_split.setdefault(split_named_in(listing.relative(file).parent), []).append(file)
    return [Part(split, some[0], partial(_read, root, some)) for split, some in by_split.items()]


def _lists(listing: Listing) -> list[Path]:
    """The lists of splits, less those of one class each, such as `cat_train.txt`."""
    in_sets = [f for f in listing.files(".txt") if "imagesets" in map(folded, f.parts[-3:-1])]
    return [
        file
        for file in in_sets
        if folded(file.parent.name) in ("main", "imagesets")
        and (lines := numbered_lines(file))
        and not ("_" in file.stem and re.search(r"\s(-1|0|1)$", lines[0][1]))
    ]


def _listed_parts(root: Path, files: list[Path], lists: list[Path]) -> list[Part]:
    disk = Disk()
    listed: dict[tuple[Path, str], list[Path]] = {}
    for file in lists:
        top = file.parents[1 if folded(file.parent.name) == "imagesets" else 2]
        folder = disk.follow(top, ["Annotations"]) or top
        with blaming(f"'{file}'"):
            members = [_label_file(disk, folder, line) for _, line in numbered_lines(file)]
        listed[top, split_name(file.stem)] = list(dict.fromkeys(members))
    for top in {top for top, split in listed if split == "trainval"}:
        both, val = listed.pop((top, "trainval")), set(listed.get((top, "val"), []))
        listed.setdefault((top, "train"), [file for file in both if file not in val])
    known = {file for members in listed.values() for file in members}
    if unlisted := [file for file in files if file not in known]:
        count = plural(len(unlisted), "label file")
        warn(f"Left out, as no list in ImageSets names them: {count}, such as '{unlisted[0]}'.")
    return [
        Part(None if split == "default" else split, top, partial(_read, top, members))
        for (top, split), members in listed.items()
    ]


def _label_file(disk: Disk, folder: Path, line: str) -> Path:
    """A line is an image's stem. People also list its name, or its whole path."""
    *steps, name = steps_of(line) or ("?",)
    tails = (steps[first:] for first in range(len(steps) + 1))
    place = next(filter(None, (disk.follow(folder, tail) for tail in tails)))
    for stem in (name, image_stem(name), name.removesuffix(".xml")):
        if found := disk.follow(place, [f"{stem}.xml"]):
            return found
    return folder.joinpath(*steps, f"{name}.xml")


def _read(root: Path, files: list[Path]) -> Dataset:
    if missing := [file for file in files if not file.is_file()]:
        raise DecalError(
            f"'{root}' lacks {len(missing)} of the {plural(len(files), 'label file')} "
            f"that it lists, such as '{missing[0]}'."
        )
    listed = root / "labels.txt"
    names = [name for _, name in numbered_lines(listed)] if listed.is_file() else []
    samples, stated = {}, {}
    for file in files:
        with blaming(f"'{file}'"):
            samples[file], stated[file] = _read_file(file, names)
    for file, image in paired_images(stated).items():
        samples[file].path = image
    return Dataset(root, names, list(samples.values()))


def _read_file(file: Path, names: list[str]) -> tuple[Sample, Steps]:
    xml = read_xml(file)
    if xml.tag != "annotation":
        raise ValueError(f"expected <annotation>, not <{xml.tag}>")
    width, height = (
        int(float((xml.findtext(f"size/{k}") or "").strip() or 0)) for k in ("width", "height")
    )
    sample = Sample(file, (width, height))
    for element in xml.iter("object"):
        index = class_index(names, element.findtext("name"))
        difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
        sample.annotations.append(Annotation(index, _box(element), crowd=difficult))
    return sample, steps_of(xml.findtext("filename") or "")


def _box(element: Element) -> Box:
    if element.find("robndbox") is not None:  # roLabelImg's turned box
        x, y, w, h, angle = (
            _number(element, f"robndbox/{k}") for k in ("cx", "cy", "w", "h", "angle")
        )
        return turned_box((x - w / 2, y - h / 2, x + w / 2, y + h / 2), math.degrees(angle))
    x1, y1, x2, y2 = (_number(element, f"bndbox/{key}") for key in _CORNERS)
    (left, right), (top, bottom) = sorted((x1, x2)), sorted((y1, y2))
    degrees = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    return turned_box((max(left - 1, 0), max(top - 1, 0), right, bottom), float(degrees or 0))


def _number(element: Element, path: str) -> float:
    if not (text := (element.findtext(path) or "").strip()):
        raise ValueError(f"an object has no {path}")
    return float(text)


def image_folder(sample: Sample) -> str:
    """Where `write` expects a sample's image."""
    return "JPEGImages"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
    """Each label file's name and bytes, with the lists of splits last."""
    lists: dict[str, str] = {}
    for sample in dataset.samples:
        xml = Element("annotation")
        _add(xml, folder="JPEGImages", filename=sample.path.name)
        _add(SubElement(xml, "size"), width=sample.size_wh[0], height=sample.size_wh[1], depth=3)
        for annotation in sample.annotations:
            element, name = SubElement(xml, "object"), dataset.names[annotation.class_index]
            _add(
                element, name=name, pose="Unspecified", truncated=0, difficult=int(annotation.crowd)
            )
            left, top, right, bottom = map(round, annotation.box_xyxy)
            corners = left + 1, top + 1, max(right, left + 1), max(bottom, top + 1)
            _add(SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
        ElementTree.indent(xml)
        yield f"Annotations/{sample.path.stem}.xml", ElementTree.tostring(xml, "utf-8")
        lists[str(sample.split)] = lists.get(str(sample.split), "") + f"{sample.path.stem}\n"
    yield "labels.txt", "".join(f"{name}\n" for name in dataset.names).encode()
    yield from ((f"ImageSets/Main/{split}.txt", text.encode()) for split, text in lists.items())


def _add(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
