"""The images of a run: data sets merged by class name, and a validation split."""

from dataclasses import dataclass

from decal.data.class_names import merge_names, select_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats import check_images, load_dataset
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.rng import Rng
from train.config.settings import Sources
from train.data.catalog import Record, register, to_records

_HELD_OUT_SHARE = 0.03
_MOST_HELD_OUT = 48


@dataclass
class Splits:
    """A run's data, as Detectron2's records.

    Attributes:
        names: The classes, in the order of the records' `category_id`.
        train: Each training set's records, by the name under which it is registered.
        val: The same for validation. Too little data leaves it empty.
        has_masks: Whether any object has a polygon.
        synthetic_val: Whether the generator made the validation images.
        unseen: The classes in `names` that no training image shows.
    """

    names: list[str]
    train: dict[str, list[Record]]
    val: dict[str, list[Record]]
    has_masks: bool
    synthetic_val: bool
    unseen: list[str]

    def register(self) -> None:
        """Put the sets in Detectron2's catalogue."""
        for name, records in (self.train | self.val).items():
            register(name, records, self.names)


def load_splits(sources: Sources) -> Splits:
    """Load and check the data sets, merge their classes, and set images aside to validate on."""
    sets = [_labelled(load_dataset(source, sources.split)) for source in sources.data]
    names = select_names(merge_names(*(dataset.names for dataset in sets)), sources.classes)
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
        remedy = "--val (give that split's own folder or file)"
        given = load_dataset(sources.val, usual="val", split_option=remedy)
        val = _labelled(given).renumbered(names)
        check_images(val)
        if not val.labelled_names:
            raise DecalError(f"'{val.path}' has no object of a class that is trained on.")
    return Splits(
        names,
        {f"decal_train_{number}": to_records(samples) for number, samples in enumerate(train)},
        {"decal_val": to_records(val.samples)} if val.labelled_names else {},
        any(dataset.has_masks for dataset in sets),
        val.synthetic,
        unseen,
    )


def _labelled(dataset: Dataset) -> Dataset:
    if dataset.predicted:
        raise DecalError(
            f"'{dataset.path}' holds a model's detections, which are not labels. "
            "Correct them in a labelling tool, and give its export."
        )
    return dataset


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
