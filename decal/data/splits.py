"""A data set's splits: their names, and which of them a command reads."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from decal.data.dataset import Dataset
from decal.utils.console import warn
from decal.utils.errors import DecalError, hint

USUAL_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "validate"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
"""The spellings of the three usual splits."""


@dataclass(frozen=True)
class Part:
    """One split, or a whole data set that has none. It is read only if it is wanted."""

    split: str | None
    origin: Path
    """The file or folder that a user would give to read this part alone."""
    read: Callable[[], Dataset]
    fallback: bool = False
    """It holds no labels of a person's, so any other format in the same folder comes first."""
    absent: str | None = None
    """Where the data set says that this split lies, if nothing is there."""


def split_name(typed: str) -> str:
    """A split's name as Decal uses it: `Validation` is `val`, and `Night` is `night`."""
    return USUAL_SPLITS.get(typed.strip().lower(), typed.strip().lower())


def split_named_in(path: PurePath | str) -> str | None:
    """The usual split that a word in a path names, as `instances_val2017.json` names `val`."""
    words = re.findall("[a-z]+", str(path).lower())
    return next((USUAL_SPLITS[word] for word in words if word in USUAL_SPLITS), None)


def choose_parts(
    path: Path, parts: list[Part], split: str | None, usual: str | None, split_option: str
) -> list[Part]:
    """Which `parts` of the data set at `path` to read. Other arguments are `load_dataset`'s."""
    splits = [part.split for part in parts]
    if split and not any(splits):
        raise DecalError(f"'{path}' has no splits, so --split {split} can't apply.")
    wanted = split_name(split) if split else usual
    for name in splits:
        if splits.count(name) > 1 and (wanted in (None, name) or wanted not in splits):
            first, second, *_ = (part.origin for part in parts if part.split == name)
            raise DecalError(
                f"'{path}' holds several data sets. Give one, such as '{first}' or '{second}'."
            )
    if any(splits):
        parts = [replace(part, split=part.split or "other") for part in parts]
    present = [part for part in parts if part.absent is None]
    for part in parts:
        if part.absent is not None and (part.split == wanted or not present):
            raise DecalError(
                f"'{part.origin}': the {part.split} split, '{part.absent}', is missing."
            )
    if wanted is None:
        if absent := [f"{part.split} ('{part.absent}')" for part in parts if part.absent]:
            warn(f"'{path}' names splits that are not there: {', '.join(absent)}.")
        return present

    names = [str(part.split) for part in present]
    if wanted in names:
        if unusual := [name for name in names if name not in (wanted, *USUAL_SPLITS)]:
            warn(f"Only the {wanted} split of '{path}' is read, not {', '.join(unusual)}.")
        return [present[names.index(wanted)]]
    if split:
        raise DecalError(f"Unknown split of '{path}' '{split}'. {hint(wanted, names)}")
    if len(present) == 1 and names[0] not in ("train", "trainval"):
        return present
    if len(present) == 1 and wanted == "train":
        return present
    raise DecalError(
        f"'{path}' has no {wanted} split, only {', '.join(names)}. "
        f"Choose what to use instead with {split_option}."
    )
