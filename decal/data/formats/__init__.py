"""Reading data sets. A format is a module with `discover` and, if it is written, `write`."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from decal.data.class_names import select_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats import coco, gtsdb, svhn, voc, yolo
from decal.data.formats.parts import SPLIT_NAMES, Part
from decal.imaging.boxes import clip_box
from decal.imaging.images import image_size_wh
from decal.utils.console import warn
from decal.utils.errors import DecalError, check_choice
from decal.utils.files import PathLike, existing

_READERS = (coco, yolo, voc, svhn, gtsdb)


def load_dataset(
    source: PathLike | Dataset,
    split: str | None = None,
    *,
    usual: str | None = "train",
    classes: str | Sequence[str] | None = None,
) -> Dataset:
    """Read an annotation file or a folder, in any format. `check_images` checks its images.

    Where there are splits, `split` is read, or else the `usual` one. None reads each image once.
    """
    if isinstance(source, Dataset) and split is None:
        dataset = source
    else:
        path = existing(source, "Data set")
        parts = _choose(path, _discover(path), split, usual)
        dataset = _joined([(part.split, part.read()) for part in parts])
        dataset.path = path
        _clean(dataset)
    return dataset.renumbered(select_names(dataset.names, classes))


def _discover(path: Path) -> list[Part]:
    if (path / ".decal").is_dir() and not (path / "annotations.json").exists():
        raise DecalError(f"'{path}' is unfinished. Run the same generate command again.")
    for reader in _READERS:
        if parts := reader.discover(path):
            return parts
    raise DecalError(f"'{path}' holds no COCO, YOLO, VOC, GTSDB or SVHN annotations.")


def _choose(path: Path, parts: list[Part], split: str | None, usual: str | None) -> list[Part]:
    splits = [part.split for part in parts]
    if split is None and len(parts) == 1:
        return parts
    if split and not any(splits):
        raise DecalError(f"'{path}' has no splits, so --split {split} can't apply.")
    wanted = SPLIT_NAMES.get(split, split) if split else usual
    if len(set(splits)) < len(splits):
        raise DecalError(
            f"'{path}' holds several data sets. Give one, such as '{parts[0].origin}'."
        )
    if wanted is None:
        return parts
    check_choice(f"split of '{path}'", wanted, [name for name in splits if name])
    return [parts[splits.index(wanted)]]


def _joined(parts: list[tuple[str | None, Dataset]]) -> Dataset:
    """Classes are matched by name. An image that is in several splits stays in the first."""
    for _, part in parts:
        part.names = [unicodedata.normalize("NFC", name) for name in part.names]
    names = list(dict.fromkeys(name for _, part in parts for name in part.names))
    samples: list[Sample] = []
    for split, part in parts:
        earlier = {sample.path for sample in samples}
        fresh = (sample for sample in part.renumbered(names).samples if sample.path not in earlier)
        samples += (replace(sample, split=split) for sample in fresh)
    return Dataset(parts[0][1].path, names, samples, all(part.synthetic for _, part in parts))


def _clean(dataset: Dataset) -> None:
    """Clip boxes to their images, drop those of no size, and count both in one line."""
    changes: Counter[str] = Counter()
    for sample in dataset.samples:
        if min(sample.size_wh) <= 0:
            sample.size_wh = image_size_wh(sample.path)
        kept = []
        for annotation in sample.annotations:
            inside = clip_box(box := annotation.box_xyxy, sample.size_wh)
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
