"""`evaluate_detector`: score a model on labelled images, and write the results."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from decal.data.class_names import select_names
from decal.data.dataset import Dataset
from decal.data.formats import check_images, coco, load_dataset
from decal.inference.detector import Detector
from decal.results.folder import METRICS, PREDICTIONS, REPORT
from decal.utils.files import PathLike, folder_of, next_folder
from decal.utils.outputs import Output, output_folder
from train.evaluation.advice import advise
from train.evaluation.next_steps import Request
from train.evaluation.report.page import render_report
from train.evaluation.result import Evaluation
from train.evaluation.summary import say_summary
from train.evaluation.tally import Tally
from train.evaluation.truth import choose_truth, refuse_unfit


def evaluate_detector(
    dataset: PathLike | Dataset,
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    any_class: bool = False,
    split: str | None = None,
    classes: str | Sequence[str] | None = None,
    device: str = "auto",
) -> Evaluation:
    """Print AP25, AP50 and AP, and write `report.html`, `metrics.json` and `predictions.json`.

    Args:
        dataset: Fully labelled images, in any format. Classes are matched by name.
        model: A model's folder or ONNX file, by default the newest in `runs/`.
        out: The folder to write, by default a new one in the model's.
        any_class: Score finding the objects, whatever their class.
        split: The split to score, where there are splits. By default `val`.
        classes: Score only these, given as a list or with commas between.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Example:
        `evaluate_detector("labelled_photos", "runs/001").boxes.ap25`
    """
    dataset = load_dataset(dataset, split, usual="val")
    refuse_unfit(dataset)
    chosen = select_names(dataset.names, classes) if classes else []
    check_images(dataset)
    detector = Detector.load(model, device)
    truth = choose_truth(dataset, detector.names, chosen, any_class or detector.info.any_class)
    request = Request(dataset.path, detector.folder, dataset.samples[0].split, chosen, any_class)

    with _results_folder(out, dataset, detector) as output:
        tally = Tally(detector, truth)
        images = (replace(sample, path=sample.path.absolute()) for sample in truth.samples)
        info = {"synthetic": False, "predictions": True, "threshold": detector.threshold}
        output.write(
            PREDICTIONS, coco.encode_records(detector.names, images, tally.records(), info)
        )
        evaluation = Evaluation(
            boxes=tally.boxes.scores(),
            masks=tally.masks.scores() if tally.masks else None,
            proposal_recall=tally.proposal_recall(),
            synthetic=dataset.synthetic,
            names=truth.names,
            analysis=tally.analysis,
            advice=advise(tally.analysis, truth.names, detector.info.traits),
            request=request,
            folder=output.root,
        )
        evaluation = replace(evaluation, report=render_report(evaluation))
        output.write(REPORT, evaluation.report.encode(errors="replace"))
        output.write(METRICS, json.dumps(evaluation.to_json(), indent=2))
    say_summary(evaluation)
    return evaluation


def _results_folder(
    out: PathLike | None, dataset: Dataset, detector: Detector
) -> AbstractContextManager[Output]:
    """Hold `out`, which must lie apart from the labels and their images."""
    model = detector.folder
    if out is None:
        out = next_folder(folder_of(model), "evaluate-")
    images = [sample.path for sample in dataset.samples]
    inputs = [dataset.path, *{path.parent for path in images}]
    names = [PREDICTIONS, METRICS, REPORT]
    return output_folder(out, "evaluate", inputs, reads=[*images, model], names=names)
