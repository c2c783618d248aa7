"""The images of a run: data sets merged by class name, and a validation split."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from decal.data.class_names import merge_names, select_names
from decal.data.dataset import Dataset, Sample
from decal.data.formats import check_images, load_dataset
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.rng import Rng
from train.config.settings import Data, Sources
from train.data.catalog import Record, register, to_records
from train.data.own_photos.lessons import Lessons
from train.data.own_photos.sources import OwnPhotos, accepted_names

_HELD_OUT_SHARE = 0.03
_MOST_HELD_OUT = 48
_MOST_BACKGROUNDS = 100
_OWN = "decal_own_"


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
        own: The user's reviews and unlabelled photos.
        lessons: The images that have been made of those, and added to `train`.
        backgrounds: Some of the labelled training images, to paste the user's marks on.
        rehearsed: The labelled set that was added, as the user gave none.
    """

    names: list[str]
    train: dict[str, list[Record]]
    val: dict[str, list[Record]]
    has_masks: bool
    synthetic_val: bool
    unseen: list[str]
    own: OwnPhotos = field(default_factory=OwnPhotos)
    lessons: Lessons | None = None
    backgrounds: list[Sample] = field(default_factory=list)
    rehearsed: Path | None = None

    def add_lessons(self, lessons: Lessons) -> None:
        """Train on `lessons` too, in place of any earlier ones."""
        self.lessons = lessons
        self.train = {name: one for name, one in self.train.items() if not name.startswith(_OWN)}
        self.train |= {_OWN + kind: to_records(samples) for kind, samples in lessons.sets.items()}

    def register(self) -> None:
        """Put the sets in Detectron2's catalogue."""
        for name, records in (self.train | self.val).items():
            register(name, records, self.names)


def load_splits(sources: Sources, rehearsal: Callable[[], Dataset | None] | None = None) -> Splits:
    """Load and check the data sets, merge their classes, and set images aside to validate on.

    Detections, reviewed or not, are no full labels. They go into `Splits.own`.

    Args:
        sources: Where the images are.
        rehearsal: Is asked for labelled images, if `sources` has none.
    """
    given = [load_dataset(source, sources.split) for source in sources.data]
    sets = [dataset for dataset in given if not (dataset.predicted or dataset.reviewed)]
    reviews = [dataset for dataset in given if dataset.reviewed]
    listed = [dataset for dataset in given if dataset.unreviewed]
    rehearsed = rehearsal() if rehearsal and not sets else None
    if rehearsed is not None:
        sets = [rehearsed]
    accepted = accepted_names(reviews)
    if not sets and not accepted:
        raise DecalError(_no_labels(reviews, listed))
    names = select_names(merge_names(*(one.names for one in sets), accepted), sources.classes)
    sets = [dataset.renumbered(names) for dataset in sets]
    reviews = [review.with_samples(review.renumbered(names).samples, names) for review in reviews]
    seen = {name for dataset in sets for name in dataset.labelled_names}
    seen.update(accepted_names(reviews))
    if not seen:
        raise DecalError(f"'{(sets or reviews)[0].path}' has no labelled objects to train on.")
    if unseen := [name for name in names if name not in seen]:
        warn(f"No training image shows {', '.join(unseen[:20])}, so the model can't learn that.")
    for dataset in sets:
        check_images(dataset)

    train = [dataset.samples for dataset in sets]
    val = Dataset(Path(), names, [])
    if sources.val is not None:
        val = _load_val(sources.val, names)
    elif sets:
        largest = max(range(len(sets)), key=lambda number: len(sets[number]))
        train[largest], held_out = _hold_out(train[largest])
        val = Dataset(sets[largest].path, names, held_out, sets[largest].synthetic)
    listed = [results.with_samples(results.samples) for results in listed]
    return Splits(
        names,
        {f"decal_train_{number}": to_records(samples) for number, samples in enumerate(train)},
        {"decal_val": to_records(val.samples)} if val.labelled_names else {},
        any(dataset.has_masks for dataset in sets or reviews),
        val.synthetic,
        unseen,
        OwnPhotos(reviews, listed, sources.unlabelled),
        backgrounds=[sample for samples in train for sample in samples[:_MOST_BACKGROUNDS]],
        rehearsed=None if rehearsed is None else rehearsed.path,
    )


def _no_labels(reviews: list[Dataset], listed: list[Dataset]) -> str:
    problem = "--unlabelled photos have no labels"
    if reviews:
        problem = f"'{reviews[0].path}' accepts no detection"
    elif listed:
        problem = f"'{listed[0].path}' holds a model's detections, which are not labels"
    return (
        f"{problem}, so there is no example of any class. "
        "Add the composites of 'decal generate', or labelled photos, as another --data."
    )


def _load_val(source: Data, names: list[str]) -> Dataset:
    remedy = "--val (give that split's own folder or file)"
    given = load_dataset(source, usual="val", split_option=remedy)
    if given.predicted or given.reviewed:
        raise DecalError(
            f"'{given.path}' holds a model's detections, which are not labels to validate on. "
            "Correct them in a labelling tool, and give its export."
        )
    val = given.renumbered(names)
    check_images(val)
    if not val.labelled_names:
        raise DecalError(f"'{val.path}' has no object of a class that is trained on.")
    return val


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
