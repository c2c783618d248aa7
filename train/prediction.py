"""`predict_files`: search files and folders, and write pictures and COCO pre-labels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from synth.console import progress, say
from synth.dataset import Dataset, Sample
from synth.errors import DecalError, check_number
from synth.files import PathLike, Stems, atomic, locked, next_folder, require_empty, write_file
from synth.formats import coco
from synth.images import encode_jpeg
from train.detector import PREDICTIONS, Detector, list_inputs
from train.requirements import require_detectron2


def predict_files(
    inputs: PathLike | Sequence[PathLike],
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    threshold: float | None = None,
    device: str = "auto",
) -> Dataset:
    """Write a drawn picture for each image, and `predictions.json`, which is also returned.

    The options are those of `python -m train.predict`.
    """
    require_detectron2()
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
    files = list(dict.fromkeys(list_inputs(inputs)))
    detector = model if isinstance(model, Detector) else Detector.load(model, device)
    samples, stems = [], Stems()
    with output_folder(out, detector, "predict-") as folder:
        for found in progress(detector.predict_each(files, threshold), total=len(files), unit="image"):
            write_file(folder / f"{stems.claim(found.source.stem)}.jpg", encode_jpeg(found.draw()))
            samples.append(Sample(found.source, found.image.shape[1::-1], found.to_annotations()))
        if not samples:
            raise DecalError("None of the inputs could be read.")
        write_predictions(folder, detector.names, samples)
    hits = [len(sample.annotations) for sample in samples if sample.annotations]
    say(f"{sum(hits)} detections, in {len(hits)} of {len(samples)} images.")
    say(f"The pictures and {PREDICTIONS} are in '{folder}'.")
    return Dataset(folder / PREDICTIONS, detector.names, samples)


@contextmanager
def output_folder(out: PathLike | None, detector: Detector, prefix: str) -> Iterator[Path]:
    """Hold `out`, which must be new or empty, or else a new folder inside the model's."""
    folder = next_folder(detector.folder, prefix) if out is None else Path(out).expanduser()
    require_empty(folder)
    with locked(folder):
        yield folder


def write_predictions(folder: Path, names: list[str], samples: list[Sample]) -> None:
    images = ((str(sample.path.absolute()), sample.size_wh) for sample in samples)
    annotations = (
        coco.encode_annotation(annotation, image_id)
        for image_id, sample in enumerate(samples, 1)
        for annotation in sample.annotations
    )
    with atomic(folder / PREDICTIONS) as file:
        file.writelines(coco.stream(names, images, annotations, {}))
