"""YOLO and Darknet: a text file an image, and a config or a list of names beside them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import yaml

from decal.data.class_names import merge_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats.listing import Listing
from decal.data.formats.yolo_config import config_files, names_files, read_config, read_names
from decal.data.formats.yolo_labels import encode_sample, label_file, looks_like_labels, read_sample
from decal.data.paths import Disk, folded, root_of
from decal.data.reading.label_files import blaming, numbered_lines
from decal.data.reading.locate import ImageFinder
from decal.data.splits import USUAL_SPLITS, Part, split_name, split_named_in
from decal.imaging.images import IMAGE_SUFFIXES
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError
from decal.utils.files import find_files


def discover(listing: Listing) -> list[Part]:
    """A part for each split of each config, or else of a folder with a list of names."""
    configs, lists = config_files(listing), names_files(listing)
    if not configs and not lists:
        return []
    fallback = listing.is_folder and not any(map(looks_like_labels, listing.files(".txt")))
    if fallback and (
        any(map(listing.of_format, ("coco", "voc", "cvat", "labelme", "label_studio")))
    ):
        return []  # With no label file, the config or the names are left over from another tool.
    if configs:
        return [part for file in configs for part in _configured(file, fallback)]
    return _named_only(listing, lists, fallback)


def _configured(file: Path, fallback: bool) -> list[Part]:
    config = read_config(file)
    places = config.places if config.places or config.absent else _usual_places(file.parent)
    data = _Splits(file.parent, places, {file.parent: config.names}, config.pose)
    parts = data.parts(file, fallback)
    empty = partial(Dataset, file, [], [])
    return parts + [Part(s, file, empty, fallback, place) for s, place in config.absent.items()]


def _named_only(listing: Listing, lists: list[Path], fallback: bool) -> list[Part]:
    root = listing.path if listing.is_folder else root_of(listing.path)
    names: dict[Path, list[str]] = {}
    for file in lists:
        if names.setdefault(file.parent, own := read_names(file)) != own:
            raise DecalError(f"'{file.parent}' holds two lists of classes. Give one, as '{file}'.")
    return _Splits(root, _usual_places(root), names, pose=False).parts(lists[0], fallback)


def _usual_places(root: Path) -> dict[str, list[Path]]:
    """Without a config, lists such as `train.txt` give the splits, or else the folders' names."""
    lists = [file for file in sorted(root.glob("*.txt")) if file.stem.lower() in USUAL_SPLITS]
    return {split_name(file.stem): [file] for file in lists}


@dataclass
class _Splits:
    """All the splits of one data set, so that each label file can be accounted for."""

    root: Path
    places: dict[str, list[Path]]
    """Each split's folders and lists. With none, every image below the root counts."""
    names: dict[Path, list[str]]
    """The classes, by the folder that lists them. LabelImg puts a list in each."""
    pose: bool

    def parts(self, origin: Path, fallback: bool) -> list[Part]:
        return [
            Part(
                None if split == "default" else split, origin, partial(self._read, split), fallback
            )
            for split in self._images
        ]

    @cached_property
    def _images(self) -> dict[str | None, list[Path]]:
        images: dict[str | None, list[Path]] = defaultdict(list)
        for split, places in self.places.items():
            found = [image for place in places for image in self._images_at(place, split)]
            if found or split in USUAL_SPLITS:  # Another key may lead to a folder of labels.
                images[split] = list(dict.fromkeys(found))
        for image in [] if self.places else find_files(self.root, IMAGE_SUFFIXES):
            images[split_named_in(image.parent.relative_to(self.root))].append(image)
        return images if images or self.places else {None: []}

    def _images_at(self, place: Path, split: str) -> list[Path]:
        if place.is_dir():
            return find_files(place, IMAGE_SUFFIXES)
        lines = [line.strip("\"'") for _, line in numbered_lines(place) if line[0] != "#"]
        with blaming(f"'{place}'"):
            return ImageFinder(place.parent, self.root, split=split).find_all(lines)

    @cached_property
    def _label_files(self) -> dict[Path, Path]:
        """Each image's label file, if it has one. Raises for one that would be lost or shared."""
        disk = Disk()
        images = dict.fromkeys(image for some in self._images.values() for image in some)
        labels = {image: file for image in images if (file := label_file(disk, image))}
        owners: dict[Path, Path] = {}
        for image, file in labels.items():
            if (other := owners.setdefault(file, image)) != image:
                raise DecalError(f"'{file}' could label '{other}' or '{image}'. Rename one.")
        if all(image.is_file() for image in images):  # Missing images are refused first.
            unlabelled = any(
                some and labels.keys().isdisjoint(some) for some in self._images.values()
            )
            self._account_for_others(disk, {f.resolve() for f in owners}, list(images), unlabelled)
        return labels

    def _account_for_others(
        self, disk: Disk, used: set[Path], images: list[Path], some_split_has_none: bool
    ) -> None:
        """Refuse a label file that matches no image, and count those of images in no split."""
        texts = (file for file in find_files(self.root, {".txt"}) if file.resolve() not in used)
        others = [file for file in texts if file.is_file() and looks_like_labels(file)]
        if not others:
            return
        paired = {label_file(disk, image) for image in find_files(self.root, IMAGE_SUFFIXES)}
        folders = {path.parent.resolve() for path in (*used, *images)}
        lost = [
            file
            for file in others
            if file not in paired
            and (
                some_split_has_none
                or file.parent.resolve() in folders
                or "labels" in map(folded, file.relative_to(self.root).parts[:2])
            )
        ]
        if lost:
            raise DecalError(
                f"No image in '{self.root}' matches {plural(len(lost), 'label file')}, such as "
                f"'{lost[0]}'. Each needs an image of its name, in images/ beside labels/."
            )
        count = plural(len(others), "label file")
        warn(f"Left out, as they are in no split: {count}, such as '{others[0]}'.")

    def _names_for(self, labels: Path | None) -> list[str]:
        for folder in labels.parents if labels else ():
            if folder in self.names:
                return self.names[folder]
        first, *others = self.names.values()
        if labels and any(other != first for other in others):
            raise DecalError(f"'{labels}' has no classes.txt beside it, and the others differ.")
        return first

    def _read(self, split: str | None) -> Dataset:
        labels = self._label_files
        names = merge_names(*self.names.values())
        samples: list[Sample] = []
        by_names: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
        for image in self._images[split]:
            own = self._names_for(labels.get(image))
            by_names[tuple(own)].append(read_sample(image, labels.get(image), len(own), self.pose))
        for listed, some in by_names.items():
            samples += Dataset(self.root, list(listed), some).renumbered(names).samples
        if not samples:
            warn(f"The {split or 'only'} split of '{self.root}' holds no images.")
        return Dataset(self.root, names, samples)


def image_folder(sample: Sample) -> str:
    """Where `write` expects a sample's image."""
    return f"images/{sample.split}"


def write(dataset: Dataset) -> Iterator[tuple[str, bytes]]:
    """Each label file's name and bytes, with `data.yaml` last."""
    outlined = dataset.has_masks
    for sample in dataset.samples:
        yield f"labels/{sample.split}/{sample.path.stem}.txt", encode_sample(sample, outlined)
    if crowds := sum(a.crowd for sample in dataset.samples for a in sample.annotations):
        warn(f"YOLO can't mark crowds or difficult objects. Left out: {crowds}.")
    splits = {sample.split: image_folder(sample) for sample in dataset.samples}
    first = next(iter(splits.values()))
    config = {"train": first, "val": first, **splits, "names": dict(enumerate(dataset.names))}
    yield "data.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode()
