"""`predict_files`: search files and folders, and write pictures and COCO pre-labels."""

from collections.abc import Sequence

from synth.console import progress, say
from synth.dataset import Dataset, Sample
from synth.errors import DecalError, check_number
from synth.files import PathLike, Stems
from synth.images import encode_jpeg
from train.detector import Detector, list_inputs
from train.requirements import require_detectron2
from train.results import PREDICTIONS, result_folder, write_predictions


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
    with result_folder(out, detector.folder, "predict-", files) as results:
        for found in progress(
            detector.predict_each(files, threshold), total=len(files), unit="image"
        ):
            results.write(f"{stems.claim(found.source.stem)}.jpg", encode_jpeg(found.draw()))
            samples.append(Sample(found.source, found.image.shape[1::-1], found.to_annotations()))
        if not samples:
            raise DecalError("None of the inputs could be read.")
        write_predictions(results, detector.names, samples)
    hits = [len(sample.annotations) for sample in samples if sample.annotations]
    say(f"{sum(hits)} detections, in {len(hits)} of {len(samples)} images.")
    say(f"The pictures and {PREDICTIONS} are in '{results.root}'.")
    return Dataset(results.root / PREDICTIONS, detector.names, samples)
