"""The data set of negatives that `decal mine` writes, in which a person may delete cuttings."""

import re
from pathlib import Path

from decal.data.dataset import Dataset
from decal.utils.console import plural, say

CUTTINGS, PATCHES = "decoys", "images"
"""`images/NAME.jpg` is the negative that was cut from the same place as `decoys/NAME.png`."""


def without_deleted_cuttings(dataset: Dataset) -> Dataset:
    """Leave out each mined negative whose cutting is gone. Any other data set passes unchanged."""
    if not dataset.samples or not all(
        not sample.annotations and _is_patch(sample.path) for sample in dataset.samples
    ):
        return dataset
    kept = [s for s in dataset.samples if s.path.is_file() and _cutting_of(s.path).is_file()]
    if deleted := len(dataset) - len(kept):
        say(f"Left out of '{dataset.path}': {plural(deleted, 'deleted cutting')}.")
    return dataset.with_samples(kept)


def _cutting_of(patch: Path) -> Path:
    return patch.parent.with_name(CUTTINGS) / f"{patch.stem}.png"


def _is_patch(path: Path) -> bool:
    is_named_so = path.parent.name == PATCHES and re.fullmatch(r"\d{5,}-\d\.jpg", path.name)
    return bool(is_named_so) and _cutting_of(path).parent.is_dir()
