"""`convert_dataset`: write any data set, with copies of its images, in another format."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from decal.data.dataset import Dataset, Sample
from decal.data.formats import check_images, coco, load_dataset, voc, yolo
from decal.data.pixels import sample_pixels
from decal.data.predictions import usable_labels
from decal.imaging.images import encode_jpeg, is_plainly_stored
from decal.utils.console import plural, progress, say
from decal.utils.errors import DecalError, check_choice
from decal.utils.files import PathLike, Stems
from decal.utils.outputs import output_folder

WRITERS = {"coco": coco, "yolo": yolo, "voc": voc}
_ONE_IN = 10


def convert_dataset(
    dataset: PathLike | Dataset,
    to: str,
    out: PathLike,
    *,
    split: str | None = None,
    classes: str | Sequence[str] | None = None,
) -> Path:
    """Write a data set in another format, and return the folder.

    YOLO and VOC keep the splits. Where there are none, every tenth image goes to `val`. Of a
    model's detections, those at its threshold are kept, and of a review, the accepted ones.

    Args:
        dataset: A folder, an annotation file or a loaded data set.
        to: "coco", "yolo" or "voc".
        out: The folder for the labels and copies of the images.
        split: Convert only this split.
        classes: Keep only these, given as a list or with commas between.

    Example:
        `convert_dataset("generated", "yolo", "yolo_data")`
    """
    check_choice("--to", to, WRITERS)
    writer = WRITERS[to]
    source = usable_labels(load_dataset(dataset, split, usual=None))
    source = load_dataset(source, classes=classes)
    check_images(source)
    _check_names(source, to)
    copies = _copies(source.samples)
    for copy in copies:
        copy.path = writer.image_folder(copy) / copy.path
    converted = source.with_samples(copies)
    labels = dict(writer.write(converted))
    names = [*labels, *(copy.path.as_posix() for copy in copies)]

    images = {sample.path for sample in source.samples}
    inputs = [source.path, *sorted({image.parent for image in images})]
    with output_folder(out, "convert", inputs, reads=images, names=names) as output:
        for copy, content in zip(progress(copies), _portable(source.samples), strict=True):
            output.write(copy.path.as_posix(), content)
        for name, content in labels.items():
            output.write(name, content)
    objects = sum(len(sample.annotations) for sample in copies)
    say(f"{plural(len(copies), 'image')} and {plural(objects, 'object')} in '{out}'.")
    return output.root


def _copies(samples: list[Sample]) -> list[Sample]:
    """Each sample with a file name of its own, and a split whose name is safe as a folder's."""
    stems, folders = Stems(), Stems()
    splits = {name: folders.claim(name) for name in dict.fromkeys(s.split for s in samples) if name}
    copies = []
    for number, sample in enumerate(samples):
        split = (
            splits[sample.split] if sample.split else "val" if number % _ONE_IN == 1 else "train"
        )
        stem = sample.path.stem
        if sample.page is not None:
            stem += f"-page-{sample.page:03d}"
        if sample.time is not None:
            stem += f"-{round(sample.time * 1000):08d}ms"
        suffix = sample.path.suffix.lower() if _is_copied(sample) else ".jpg"
        name = Path(stems.claim(stem) + suffix)
        copies.append(replace(sample, path=name, split=split, page=None, time=None))
    return copies


def _is_copied(sample: Sample) -> bool:
    return sample.page is None and sample.time is None and is_plainly_stored(sample.path)


def _portable(samples: list[Sample]) -> Iterator[bytes]:
    """Other tools differ over EXIF, pages and rare formats, so those are stored as upright JPEG."""
    copied = [_is_copied(sample) for sample in samples]
    decoded = sample_pixels(s for s, is_copy in zip(samples, copied, strict=True) if not is_copy)
    for sample, is_copy in zip(samples, copied, strict=True):
        yield sample.path.read_bytes() if is_copy else encode_jpeg(next(decoded), quality=97)


def _check_names(dataset: Dataset, to: str) -> None:
    """Only JSON holds any text. In XML or a list of lines, a control character breaks the file."""
    for name in dataset.names if to != "coco" else ():
        if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
            raise DecalError(f"'{dataset.path}': --to {to} can't hold the class name {name!r}.")
