"""PASCAL VOC: an XML file an image, with corners that count from 1 and include the last pixel."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.locate import ImageFinder
from decal.data.formats.parts import Part, blaming, numbered_lines, split_named_in
from decal.utils.files import find_files

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def discover(path: Path) -> list[Part]:
    if not path.is_dir():
        return (
            [Part(None, path, partial(_read, path, [path]))]
            if path.suffix.lower() == ".xml"
            else []
        )
    files = find_files(path, {".xml"})
    lists = [file for file in path.glob("**/ImageSets/Main/*.txt") if "_" not in file.stem]
    if {"train", "val"} <= {file.stem for file in lists}:
        lists = [file for file in lists if file.stem != "trainval"]
    if files and lists:
        splits = {"train" if file.stem == "trainval" else file.stem: file for file in sorted(lists)}
        return [Part(name, file, partial(_read_list, path, file)) for name, file in splits.items()]
    by_split: dict[str | None, list[Path]] = {}
    for file in files:
        by_split.setdefault(split_named_in(file.parent.relative_to(path)), []).append(file)
    return [Part(split, path, partial(_read, path, some)) for split, some in by_split.items()]


def _read_list(root: Path, listing: Path) -> Dataset:
    folder = listing.parents[2] / "Annotations"
    return _read(root, [folder / f"{stem}.xml" for _, stem in numbered_lines(listing)])


def _read(root: Path, files: list[Path]) -> Dataset:
    finders: dict[Path, ImageFinder] = {}
    listed = root / "labels.txt"
    names = [name for _, name in numbered_lines(listed)] if listed.is_file() else []
    samples = []
    for file in files:
        if (folder := file.parent) not in finders:
            above = [folder.parent / name for name in ("JPEGImages", "images")]
            finders[folder] = ImageFinder(folder, *above)
        with blaming(f"'{file}'"):
            xml = ElementTree.parse(file).getroot()
            if xml.tag != "annotation":
                raise ValueError(f"expected <annotation>, not <{xml.tag}>")
            # People rename files in pairs, which leaves <filename> stale.
            image = finders[folder].find(f"{file.stem}.jpg")
            if not image.exists():
                image = finders[folder].find(xml.findtext("filename") or image.name)
            width, height = (
                int(float(xml.findtext(f"size/{k}") or 0)) for k in ("width", "height")
            )
            sample = Sample(image, (width, height))
            for element in xml.findall("object"):
                if (name := _text(element, "name")) not in names:
                    names.append(name)
                left, top, right, bottom = (float(_text(element, f"bndbox/{k}")) for k in _CORNERS)
                box = max(left - 1, 0), max(top - 1, 0), right, bottom
                difficult = (element.findtext("difficult") or "").strip() == "1"
                sample.annotations.append(Annotation(names.index(name), box, crowd=difficult))
        samples.append(sample)
    return Dataset(root, names, samples)


def _text(element: Element, path: str) -> str:
    if not (text := (element.findtext(path) or "").strip()):
        raise ValueError(f"an object has no {path}")
    return text


def image_folder(sample: Sample) -> str:
    return "JPEGImages"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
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
