"""Reading data sets. A format is a module with `discover` and, if it is written, `write`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from decal.data.class_names import merge_names, select_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats import coco, cvat, gtsdb, label_studio, labelme, svhn, voc, yolo
from decal.data.formats.listing import Listing
from decal.data.mined import without_deleted_cuttings
from decal.data.paths import root_of
from decal.data.reading.checks import check_images, clean, warn_of_unlabelled
from decal.data.splits import USUAL_SPLITS, Part, choose_parts
from decal.utils.console import plural, warn
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing
from decal.utils.manifest import MANIFEST
from decal.utils.outputs import is_unfinished

__all__ = ["check_images", "load_dataset"]

_READERS = {
    "COCO": coco,
    "YOLO": yolo,
    "VOC": voc,
    "CVAT": cvat,
    "labelme": labelme,
    "Label Studio": label_studio,
    "SVHN": svhn,
    "GTSDB": gtsdb,
}


def load_dataset(
    source: PathLike | Dataset,
    split: str | None = None,
    *,
    usual: str | None = "train",
    classes: str | Sequence[str] | None = None,
    split_option: str = "--split",
) -> Dataset:
    """Read labelled images in any format. `check_images` then checks the images themselves.

    Args:
        source: A folder, an annotation file, or a data set that is loaded already.
        split: The split to read, where there are splits.
        usual: The split to read without `split`. None reads them all, each image once. The
            training split never stands in for "val".
        classes: Keep only these, given as a list or with commas between.
        split_option: What a message tells the user to choose a split with.

    Example:
        `load_dataset("my_labels", "val", classes="dhl,ups")`
    """
    if isinstance(source, Dataset) and split is None:
        dataset = source
    else:
        path = existing(source, "Data set")
        parts = _discover(path)
        chosen = choose_parts(path, parts, split, usual, split_option)
        read = [(part.split, part.read()) for part in chosen]
        dataset = _joined(path, read)
        clean(dataset, {name: part.path for name, part in read})
        if len(chosen) == len(parts) and path.is_dir():
            warn_of_unlabelled(dataset)
        dataset = without_deleted_cuttings(dataset)
    return dataset.renumbered(select_names(dataset.names, classes))


def _discover(path: Path) -> list[Part]:
    """The splits of the format whose labels lie nearest the top. Other formats there are named."""
    _refuse_unfinished(path)
    listing = Listing(path)
    found: dict[str, list[Part]] = {}
    for name, reader in _READERS.items():
        try:
            if parts := reader.discover(listing):
                found[name] = parts
        except DecalError:
            # Nothing else in a folder outranks its own annotations.json, or keeps it from loading.
            if path / coco.ANNOTATIONS not in listing.of_format("coco"):
                raise
    if not found:
        listing.refuse_damaged(".json", ".xml")
        *others, last = _READERS
        raise DecalError(f"'{path}' holds no {', '.join(others)} or {last} labels.")

    def rank(name: str) -> tuple[bool, int]:
        return found[name][0].fallback, min(listing.depth(part.origin) for part in found[name])

    best = min(found, key=rank)
    parts = found.pop(best)
    if parts[0].origin != path / coco.ANNOTATIONS:
        listing.refuse_damaged(*getattr(_READERS[best], "SUFFIXES", ()))
    if others := [f"{n} ('{p[0].origin}')" for n, p in found.items() if not p[0].fallback]:
        warn(f"'{path}' is read as {best}. Its other labels are not: {', '.join(others)}.")
    # A split may be a stopped run's folder, with part of its labels or none.
    folders = {root_of(part.origin) for part in parts}
    if parts[0].split:
        folders |= {folder for folder in path.glob("[!.]*/") if folder.name in USUAL_SPLITS}
    for folder in folders:
        _refuse_unfinished(folder)
    return parts


def _refuse_unfinished(path: Path) -> None:
    if (path / ".decal").is_dir() and not (path / coco.ANNOTATIONS).exists():
        raise DecalError(f"'{path}' is unfinished. Run the same generate command again.")
    if is_unfinished(path) or _is_stopped_voc(path):
        raise DecalError(f"'{path}' is unfinished. Run the command that wrote it again.")


def _is_stopped_voc(path: Path) -> bool:
    """The first release left no mark on a stopped conversion, but it wrote VOC's lists last."""
    if not (path / "JPEGImages").is_dir() or not (path / MANIFEST).is_file():
        return False
    written = (path / MANIFEST).read_bytes()
    return b'"JPEGImages/' in written and b'"ImageSets/' not in written


def _joined(path: Path, parts: list[tuple[str | None, Dataset]]) -> Dataset:
    """Classes are matched by name. An image that is in several splits stays in the first."""
    names = merge_names(*(part.names for _, part in parts))
    samples: list[Sample] = []
    for split, part in parts:
        earlier = {sample.path for sample in samples}
        fresh = (sample for sample in part.renumbered(names).samples if sample.path not in earlier)
        samples += (replace(sample, split=split) for sample in fresh)
    if repeated := sum(len(part) for _, part in parts) - len(samples):
        warn(f"'{path}' repeats {plural(repeated, 'image')} in a later split. The first counts.")
    thresholds = [part.threshold for _, part in parts if part.threshold is not None]
    return Dataset(
        path,
        names,
        samples,
        all(part.synthetic for _, part in parts),
        predicted=any(part.predicted for _, part in parts),
        threshold=max(thresholds, default=None),
    )
