"""Reading data sets from files."""

import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from synth.console import warn
from synth.dataset import Dataset
from synth.errors import DecalError, check_choice
from synth.files import PathLike, existing
from synth.formats import coco
from synth.images import image_size_wh

_SPLIT_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


def load_dataset(
    source: PathLike | Dataset, split: str | None = None, *, usual: str = "train"
) -> Dataset:
    """Read a COCO file, or the folder that holds it. Images aren't opened: see `check_images`.

    Where the folder has splits, `split` is read, or else the `usual` one.
    """
    if isinstance(source, Dataset) and split is None:
        return source
    dataset = coco.read(_annotation_file(existing(source, "Data set"), split, usual))
    dataset.names = [unicodedata.normalize("NFC", name) for name in dataset.names]
    _clean(dataset)
    return dataset


def _annotation_file(path: Path, split: str | None, usual: str) -> Path:
    found = [path]
    if path.is_dir():
        found = [path / "annotations.json"]
        if not found[0].exists():
            if (path / ".decal").is_dir():
                raise DecalError(f"'{path}' is unfinished. Run the same generate command again.")
            files = [*path.glob("[!.]*.json"), *path.glob("[!.]*/[!.]*.json")]
            found = sorted(file for file in files if file.stat().st_size and _is_coco(file))
    if not found:
        raise DecalError(f"'{path}' holds no COCO annotation file.")
    if len(found) == 1 and split is None:
        return found[0]
    splits = [_split_of(file.relative_to(path)) for file in found]
    wanted = _SPLIT_NAMES.get(split or usual, split)
    if not any(splits) and split:
        raise DecalError(f"'{path}' has no splits, so --split {split} can't apply.")
    if not any(splits) or splits.count(wanted) > 1:
        raise DecalError(
            f"'{path}' holds several annotation files. Give one, such as '{found[0]}'."
        )
    check_choice(f"split of '{path}'", wanted, [name for name in splits if name])
    return found[splits.index(wanted)]


def _is_coco(path: Path) -> bool:
    return b'"categories"' in path.read_bytes().replace(b"\0", b"")


def _split_of(relative: Path) -> str | None:
    words = "".join(c if c.isalpha() else " " for c in str(relative).lower()).split()
    return next((_SPLIT_NAMES[word] for word in words if word in _SPLIT_NAMES), None)


def _clean(dataset: Dataset) -> None:
    """Clip boxes to their images, drop those of no size, and count both in one line."""
    changes: Counter[str] = Counter()
    for sample in dataset.samples:
        if min(sample.size_wh) <= 0:
            sample.size_wh = image_size_wh(sample.path)
        width, height = sample.size_wh
        kept = []
        for annotation in sample.annotations:
            left, top, right, bottom = box = annotation.box_xyxy
            inside = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
            if not (inside[2] > inside[0] and inside[3] > inside[1]):
                changes["dropped {} of no size or outside their image"] += 1
                continue
            if inside != box:
                changes["clipped {} that passed the edge"] += (
                    np.abs(np.subtract(inside, box)).max() > 0.01
                )
            annotation.box_xyxy = inside
            kept.append(annotation)
        sample.annotations = kept
    if +changes:
        counts = (text.format(count) for text, count in (+changes).items())
        warn(f"Boxes in '{dataset.path}': {'; '.join(counts)}.")


def check_images(dataset: Dataset) -> None:
    """Refuse a data set whose images are missing, or aren't the size that its labels assume."""
    if not dataset.samples:
        raise DecalError(f"'{dataset.path}' lists no images.")
    if missing := [sample.path for sample in dataset.samples if not sample.path.is_file()]:
        shown = ", ".join(f"'{path}'" for path in missing[:3])
        raise DecalError(f"{len(missing)} of {len(dataset)} images are missing, such as {shown}.")
    for sample in [] if dataset.synthetic else dataset.samples:
        found = image_size_wh(sample.path)
        if found != sample.size_wh:
            turned = found == sample.size_wh[::-1]
            cause = "ignore its EXIF orientation" if turned else "were made at another size"
            raise DecalError(
                "'{}' is {}x{}, but '{}' says {}x{}: the labels {}.".format(
                    sample.path, *found, dataset.path, *sample.size_wh, cause
                )
            )
