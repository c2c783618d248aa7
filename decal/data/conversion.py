"""`convert_dataset`: write any data set, with copies of its images, in another format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from decal.data.dataset import Dataset, Sample
from decal.data.formats import check_images, coco, load_dataset, voc, yolo
from decal.imaging.images import encode_jpeg, is_plainly_stored, open_image
from decal.utils.console import progress, say
from decal.utils.errors import DecalError, check_choice
from decal.utils.files import PathLike, Stems
from decal.utils.manifest import replacing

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
    """The options are those of `python -m synth.convert`.

    YOLO and VOC keep the splits. Where there are none, every tenth image goes to `val`.
    """
    check_choice("--to", to, WRITERS)
    writer, root = WRITERS[to], Path(out).expanduser()
    source = load_dataset(dataset, split, usual=None, classes=classes)
    check_images(source)
    inputs = {source.path, *(sample.path.parent for sample in source.samples)}
    if any(path.resolve().is_relative_to(root.resolve()) for path in inputs):
        raise DecalError(f"--out '{out}' holds the data set itself. Give a separate folder.")

    stems, copies = Stems(), []
    for number, sample in enumerate(source.samples):
        copy = replace(sample, split=sample.split or ("val" if number % _ONE_IN == 1 else "train"))
        suffix = sample.path.suffix.lower() if is_plainly_stored(sample.path) else ".jpg"
        copy.path = Path(writer.image_folder(copy), stems.claim(sample.path.stem) + suffix)
        copies.append(copy)
    labels = dict(writer.write(Dataset(root, source.names, copies, source.synthetic)))

    with replacing(root, [*labels, *(copy.path.as_posix() for copy in copies)]) as manifest:
        for sample, copy in progress(zip(source.samples, copies, strict=True), total=len(copies)):
            manifest.write(copy.path.as_posix(), _portable(sample))
        for name, content in labels.items():
            manifest.write(name, content)
    objects = sum(len(sample.annotations) for sample in copies)
    say(f"{len(copies)} images and {objects} objects in '{out}'.")
    return root


def _portable(sample: Sample) -> bytes:
    """Other tools differ over EXIF and rare formats, so such an image is stored again, upright."""
    if is_plainly_stored(sample.path):
        return sample.path.read_bytes()
    return encode_jpeg(open_image(sample.path), quality=97)
