"""The images of a run: data sets merged by class name, and a validation split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from synth.chance import Chance
from synth.console import warn
from synth.dataset import Dataset, Sample
from synth.errors import DecalError
from synth.files import PathLike
from synth.formats import check_images, load_dataset
from train.catalog import Record, register, to_records

_HELD_OUT_SHARE = 0.03
_MOST_HELD_OUT = 48


@dataclass
class Corpus:
    names: list[str]
    train: dict[str, list[Record]]
    val: dict[str, list[Record]]
    """Records by the name under which they are registered. Too little data leaves it empty."""
    has_masks: bool
    synthetic_val: bool
    sources: dict[str, Any]
    """The arguments with which `load_corpus` finds the same data again."""

    def register(self) -> None:
        for name, records in (self.train | self.val).items():
            register(name, records, self.names)


def load_corpus(
    data: Sequence[PathLike | Dataset], val: PathLike | Dataset | None, split: str | None
) -> Corpus:
    sets = [load_dataset(source, split) for source in data]
    val_set = None if val is None else load_dataset(val, usual="val")
    for dataset in [*sets, *([] if val_set is None else [val_set])]:
        check_images(dataset)
    names = list(dict.fromkeys(name for dataset in sets for name in dataset.names))
    seen = {d.names[k] for d in sets for sample in d.samples for k in _classes(sample)}
    if not seen:
        raise DecalError(f"'{sets[0].path}' has no labelled objects to train on.")
    if unseen := [name for name in names if name not in seen]:
        warn(f"No training image shows {', '.join(unseen[:20])}, so the model can't learn that.")

    train_records, val_records, synthetic = {}, {}, False
    largest = max(sets, key=len)
    for number, dataset in enumerate(sets):
        samples = dataset.samples
        if val_set is None and dataset is largest:
            samples, held_out = _hold_out(samples)
            val_records["decal_val"] = to_records(held_out, dataset.names, names)
            synthetic = dataset.synthetic
        train_records[f"decal_train_{number}"] = to_records(samples, dataset.names, names)
    if val_set is not None:
        val_records["decal_val"] = to_records(val_set.samples, val_set.names, names)
        synthetic = val_set.synthetic
    if not any(record["annotations"] for record in val_records["decal_val"]):
        if val_set is not None:
            raise DecalError(f"'{val_set.path}' has no object of a class that is trained on.")
        val_records.clear()
    sources = {
        "data": [str(dataset.path.absolute()) for dataset in sets],
        "val": None if val_set is None else str(val_set.path.absolute()),
        "split": None,
    }
    return Corpus(
        names, train_records, val_records, any(d.has_masks for d in sets), synthetic, sources
    )


def _classes(sample: Sample) -> set[int]:
    return {annotation.class_index for annotation in sample.annotations if not annotation.crowd}


def _hold_out(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Split off a few images, but none that shows a class for the first time."""
    shuffled = Chance("validation").sample(samples, len(samples))
    wanted = min(
        _MOST_HELD_OUT, max(int(len(samples) * _HELD_OUT_SHARE), min(8, len(samples) // 10))
    )
    kept: list[Sample] = []
    held_out: list[Sample] = []
    covered: set[int] = set()
    for sample in shuffled:
        spare = len(held_out) < wanted and _classes(sample) <= covered
        (held_out if spare else kept).append(sample)
        covered |= _classes(sample)
    return kept, held_out
