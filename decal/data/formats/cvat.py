"""CVAT's own XML, "for images" and "for video": one file, with shapes in pixels."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.paths import root_of
from decal.data.reading.label_files import Element, blaming, read_xml
from decal.data.reading.locate import ImageFinder
from decal.data.reading.shapes import (
    absorb,
    class_index,
    ellipse,
    extent,
    outlined,
    trace_runs,
    turned_box,
    warn_of_left_out,
)
from decal.data.splits import Part, split_name, split_named_in
from decal.imaging.images import image_size_wh

SUFFIXES = (".xml",)
_Frame = tuple[str, tuple[int, int], list[tuple[str, Element]]]
"""An image's path, its size, and each of its shapes after its label."""


def discover(listing: Listing) -> list[Part]:
    """A part for each subset of each file."""
    parts = []
    for file in listing.of_format("cvat"):
        xml = read_xml(file)
        with blaming(f"'{file}'"):
            subsets = _tracked_frames(xml) if xml.find("track") is not None else _images(xml)
            labels = xml.iterfind("meta//labels/label")
            names = [
                name
                for label in labels
                if label.findtext("type") != "tag"
                and (name := (label.findtext("name") or "").strip())
            ]
        for subset, frames in subsets.items():
            split = split_named_in(listing.relative(file))
            if subset not in ("", "default"):
                split = split_name(subset)
            parts.append(Part(split, file, partial(_read, file, names, frames, split)))
    return parts


def _size_wh(width: str | None, height: str | None) -> tuple[int, int]:
    return int(float(width or 0)), int(float(height or 0))


def _images(xml: Element) -> dict[str, list[_Frame]]:
    subsets = defaultdict(list)
    for image in xml.iterfind("image"):
        shapes = [(shape.get("label"), shape) for shape in image]
        size_wh = _size_wh(image.get("width"), image.get("height"))
        subsets[image.get("subset", "")].append((image.attrib["name"], size_wh, shapes))
    return subsets


def _tracked_frames(xml: Element) -> dict[str, list[_Frame]]:
    """CVAT writes a track's shape on every frame, and exports frames as `frame_000000.PNG`."""
    if len(xml.findall("meta//tasks/task")) > 1:
        raise ValueError("its tracks are of several videos. Export it as 'CVAT for images'")
    size_wh = _size_wh(*(xml.findtext(f"meta//original_size/{k}") for k in ("width", "height")))
    shapes = defaultdict(list)
    for track in xml.iterfind("track"):
        for shape in track.iterfind("*[@frame]"):
            if shape.get("outside") != "1":
                shapes[int(shape.get("frame"))].append((track.get("label"), shape))
    return {"": [(f"frame_{n:06d}.PNG", size_wh, shapes[n]) for n in sorted(shapes)]}


def _read(file: Path, listed: list[str], frames: list[_Frame], split: str | None) -> Dataset:
    names, samples = list(dict.fromkeys(listed)), []
    left_out: Counter[str] = Counter()
    with blaming(f"'{file}'"):
        finder = ImageFinder(file.parent, root_of(file), split=split)
        images = finder.find_all([name for name, _, _ in frames])
    for image, (name, size_wh, shapes) in zip(images, frames, strict=True):
        objects: dict[object, Annotation] = {}
        with blaming(f"'{file}', at the image '{name}',"):
            for number, (label, shape) in enumerate(shapes):
                if shape.tag not in ("box", "polygon", "ellipse", "mask"):
                    left_out[str(shape.tag)] += 1
                    continue
                if shape.tag == "mask":
                    _check_mask_fits(shape, image_size_wh(image) if image.is_file() else size_wh)
                annotation = _annotation(shape, class_index(names, label))
                # Grouped outlines of one class are parts of one object, as in CVAT's COCO export.
                group = int(shape.get("group_id") or 0) if annotation.polygons else 0
                key = (annotation.class_index, group) if group else number
                if objects.setdefault(key, annotation) is not annotation:
                    absorb(objects[key], annotation)
        samples.append(Sample(image, size_wh, list(objects.values())))
    warn_of_left_out(file, left_out)
    return Dataset(file, names, samples)


def _check_mask_fits(shape: Element, image_wh: tuple[int, int]) -> None:
    mask_wh = _size_wh(shape.get("width"), shape.get("height"))
    if mask_wh[0] > image_wh[0] + 1 or mask_wh[1] > image_wh[1] + 1:  # CVAT's may pass by one.
        raise ValueError("a mask is {}x{}, but its image {}x{}".format(*mask_wh, *image_wh))


def _annotation(shape: Element, index: int) -> Annotation:
    def numbers(*keys: str) -> list[float]:
        return [float(shape.attrib[key]) for key in keys]

    degrees = float(shape.get("rotation") or 0)
    if shape.tag == "box":
        return Annotation(index, turned_box(extent(numbers("xtl", "ytl", "xbr", "ybr")), degrees))
    if shape.tag == "ellipse":
        return outlined(index, [ellipse(numbers("cx", "cy"), numbers("rx", "ry"), degrees)])
    if shape.tag == "polygon":
        pairs = filter(str.strip, shape.attrib["points"].split(";"))
        return outlined(index, [[(float(x), float(y)) for x, y in (p.split(",") for p in pairs)]])
    runs = [int(run) for run in shape.attrib["rle"].split(",")]
    width, height = map(int, numbers("width", "height"))
    return outlined(index, trace_runs(runs, (width, height), True, numbers("left", "top")))
