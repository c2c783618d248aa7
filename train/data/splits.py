"""The images of a run: data sets merged by class name, and a validation split."""

from dataclasses import dataclass

from decal.data.dataset import Dataset, Sample
from decal.data.formats import check_images, load_dataset, select_names
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.rng import Rng
from train.config.settings import Sources
from train.data.catalog import Record, register, to_records

_HELD_OUT_SHARE = 0.03
_MOST_HELD_OUT = 48


@dataclass
class Splits:
    names: list[str]
    train: dict[str, list[Record]]
    val: dict[str, list[Record]]
    """Records by the name under which they are registered. Too little data leaves it empty."""
    has_masks: bool
    synthetic_val: bool

    def register(self) -> None:
        for name, records in (self.train | self.val).items():
            register(name, records, self.names)


def load_splits(sources: Sources) -> Splits:
    sets = [load_dataset(source, sources.split) for source in sources.data]
    names = select_names([name for dataset in sets for name in dataset.names], sources.classes)
    sets = [dataset.renumbered(names) for dataset in sets]
    seen = {name for dataset in sets for name in dataset.labelled_names}
    if not seen:
        raise DecalError(f"'{sets[0].path}' has no labelled objects to train on.")
    if unseen := [name for name in names if name not in seen]:
        warn(f"No training image shows {', '.join(unseen[:20])}, so the model can't learn that.")
    for dataset in sets:
        check_images(dataset)

    train = [dataset.samples for dataset in sets]
    if sources.val is None:
        largest = max(range(len(sets)), key=lambda number: len(sets[number]))
        train[largest], held_out = _hold_out(train[largest])
        val = Dataset(sets[largest].path, names, held_out, sets[largest].synthetic)
    else:
        val = load_dataset(sources.val, usual="val").renumbered(names)
        check_images(val)
        if not val.labelled_names:
            raise DecalError(f"'{val.path}' has no object of a class that is trained on.")
    return Splits(
        names,
        {f"decal_train_{number}": to_records(samples) for number, samples in enumerate(train)},
        {"decal_val": to_records(val.samples)} if val.labelled_names else {},
        any(dataset.has_masks for dataset in sets),
        val.synthetic,
    )


def _classes(sample: Sample) -> set[int]:
    return {annotation.class_index for annotation in sample.annotations if not annotation.crowd}


def _hold_out(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Split off a few images, but none that shows a class for the first time."""
    shuffled = Rng("validation").sample(samples, len(samples))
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
