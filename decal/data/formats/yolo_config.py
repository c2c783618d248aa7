"""What describes a YOLO data set: Ultralytics' `data.yaml`, Darknet's `.data`, or only names."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decal.data.formats.listing import Listing
from decal.data.paths import Disk, above, folded, steps_of
from decal.data.reading.label_files import blaming, head_of, numbered_lines
from decal.data.splits import USUAL_SPLITS, split_name, split_named_in
from decal.utils.errors import DecalError
from decal.utils.yaml_files import MAX_BYTES, read_yaml

_NO_SPLITS = {"path", "names", "nc", "classes", "download", "backup", "results", "eval"}
_NOTHING = ("", "null", "~", "None")


@dataclass
class Config:
    """A `data.yaml` or a `.data` file."""

    file: Path
    names: list[str]
    places: dict[str, list[Path]]
    """Each split's folders and lists of images."""
    absent: dict[str, str]
    """The splits that it names but that aren't there, each with its stated place."""
    pose: bool


def config_files(listing: Listing) -> list[Path]:
    """The configs nearest the top. In each folder, one under the usual name hides the others."""
    files = [
        file
        for file in listing.files(".yaml", ".yml", ".data")
        if file == listing.path
        or file.stem == "data"
        or re.search(rb"\bnames[\"']?\s*[:=]", head_of(file, MAX_BYTES))
    ]
    files = [file for file in files if listing.depth(file) == listing.depth(files[0])]
    usual = {file.parent: file for file in files if file.stem == "data"}
    return [file for file in files if usual.get(file.parent, file) == file]


def names_files(listing: Listing) -> list[Path]:
    """The files that list class names, one a line."""
    return [
        file
        for file in listing.files(".txt", ".names", ".labels")
        if file.suffix.lower() != ".txt" or folded(file.name) == "classes.txt"
    ]


def read_names(file: Path) -> list[str]:
    """The class names in `file`, which has one a line."""
    return [name for _, name in numbered_lines(file)]


def read_config(file: Path) -> Config:
    """Read a config, and find its splits on this machine."""
    settings = _darknet(file) if file.suffix.lower() == ".data" else read_yaml(file, as_text=True)
    with blaming(f"'{file}'"):
        settings = {key.strip().lower(): value for key, value in settings.items()}
        base = settings.get("path", "")
        if not isinstance(base, str):
            raise ValueError("its path is not text")
        config = Config(
            file,
            _names(file, settings.get("names", "classes.txt")),
            {},
            {},
            "kpt_shape" in settings,
        )
        for key, value in settings.items():
            if key not in _NO_SPLITS and value not in _NOTHING:
                _add_split(config, key, value, base)
    _drop_stand_ins(config.places)
    return config


def _drop_stand_ins(places: dict[str, list[Path]]) -> None:
    """Ultralytics needs both `train` and `val`, so a set that lacks one names another for it."""
    if places.get("val") and places["val"] == places.get("train"):
        is_val = split_named_in(places["val"][0].name) == "val"
        del places["train" if is_val else "val"]
    if (train := places.get("train")) and split_named_in(train[0].name) != "train":
        same_place = [split for split in places if places[split] == train]
        if len(same_place) > 1:
            del places["train"]


def _darknet(file: Path) -> dict[str, str]:
    pairs = (line.partition("=") for _, line in numbered_lines(file) if line[0] not in "#;")
    return {key: value.strip().strip("\"'") for key, _, value in pairs}


def _names(file: Path, names: Any) -> list[str]:
    if isinstance(names, str):
        if (listed := _place(file, names, "")) is None or not listed.is_file():
            raise ValueError(f"its names must be a list, or a file that is there, not '{names}'")
        return read_names(listed)
    if isinstance(names, dict):
        by_number = {int(number): name for number, name in names.items()}
        if sorted(by_number) != list(range(len(names))):
            raise ValueError("its names must be numbered from 0, with no gap")
        names = [by_number[number] for number in range(len(names))]
    if not all(isinstance(name, str) and name.strip() for name in names):
        raise ValueError("each of its names must be text")
    return [name.strip() for name in names]


def _add_split(config: Config, key: str, value: Any, base: str) -> None:
    """A key other than the usual ones is a split only if it leads to a folder or a list."""
    entries = value if isinstance(value, list) else [value]
    is_usual = key in USUAL_SPLITS
    if not all(isinstance(entry, str) and entry.strip() for entry in entries):
        if is_usual:
            raise ValueError(f"its {key} must be a path or a list of paths")
        return
    if not is_usual and any("\n" in entry or len(entry) > 255 for entry in entries):
        return
    places = {entry: _place(config.file, entry, base) for entry in entries}
    found = [place for place in places.values() if place]
    missing = [entry for entry, place in places.items() if not place]
    if any(place.resolve() in config.file.resolve().parent.parents for place in found):
        if is_usual:  # Such as `/`, which would take in the whole disk.
            raise ValueError(f"its {key} is a folder above the data set, not one of images")
        return
    if not is_usual and not all(p.is_dir() or p.suffix.lower() == ".txt" for p in found):
        return
    if len(set(found)) < len(found):  # Two foreign paths end alike, and only one is here.
        raise DecalError(
            f"'{config.file}': a folder of the {key} split is missing, or named twice."
        )
    if found and missing:
        raise DecalError(f"'{config.file}': '{missing[0]}' of the {key} split is missing.")
    if found:
        config.places.setdefault(split_name(key), []).extend(found)
    elif missing and (is_usual or missing[0].endswith(".txt")):
        config.absent[split_name(key)] = missing[0]


def _place(file: Path, entry: str, base: str) -> Path | None:
    """Where an entry leads. `base` is often another machine's, and Roboflow adds a `../`."""
    disk, folder = Disk(), file.parent
    steps, root = steps_of(entry), steps_of(base)
    is_foreign = bool(root) and (root[0] == "/" or root[0].endswith(":"))
    tries = [steps[1:] if steps[:1] == ("..",) else steps, root + steps]
    if root and not is_foreign:
        tries.reverse()
    # A tail of the path may stand for it, but not one without the split's own folder.
    whole = root + steps
    split = split_named_in("/".join(steps[-2:]))
    tails = (whole[first:] for first in range(1, len(whole)))
    tries += [tail for tail in tails if not split or split_named_in("/".join(tail[-2:])) == split]
    found = next(filter(None, (disk.follow(folder, path) for path in tries)), None)
    return found or (disk.follow(above(folder), steps) if len(steps) > 1 else None)
