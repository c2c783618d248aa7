"""`evaluate_detector`: score a model on labelled images."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from decal.data.dataset import Annotation, Dataset, Sample
from decal.data.formats import check_images, load_dataset
from decal.imaging.images import open_image
from decal.inference.box_fusion import group_boxes
from decal.inference.detector import Detector
from decal.results.folder import METRICS, REPORT, result_folder, write_predictions
from decal.utils.console import progress, say, say_table
from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from train.evaluation.advice import advise
from train.evaluation.analysis import Analysis
from train.evaluation.metrics import Scores, average_precision, first_hits
from train.evaluation.object_stats import measure
from train.evaluation.report import render_report

_LOWEST_SCORE = 0.01
_METRICS = ("AP25", "AP50", "AP")
_ANY = "any class"
_PROPOSAL_COUNTS = (10, 100, 300)


@dataclass(frozen=True, repr=False)
class Evaluation:
    """In a notebook it shows the report."""

    boxes: Scores
    masks: Scores | None
    """None unless both the labels and the model have masks."""
    proposal_recall: dict[int, float]
    """The share of objects that each image's best 10, 100 and 300 proposals cover, at IoU 0.5."""
    synthetic: bool
    names: list[str]
    truth: list[Sample]
    found: list[list[Annotation]]
    """Each image's detections, down to a score of 0.01."""
    analysis: Analysis
    advice: list[str]
    folder: Path

    def to_json(self) -> dict[str, Any]:
        analysis = self.analysis
        return {
            "synthetic": self.synthetic,
            "boxes": asdict(self.boxes),
            "masks": self.masks and asdict(self.masks),
            "proposal_recall": self.proposal_recall,
            "threshold": analysis.threshold,
            "precision": analysis.precision,
            "recall": analysis.recall,
            "best_f1": analysis.best_f1(),
            "recall_by_size": analysis.recall_by_size(),
            "advice": self.advice,
        }

    def __repr__(self) -> str:
        return f"Evaluation({'synthetic ' * self.synthetic}box AP50 {self.boxes.ap50:.1f})"

    def _repr_html_(self) -> str:
        return render_report(self)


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
    """Print AP and AP50, and write `report.html`, `metrics.json` and `predictions.json`.

    Classes are matched by name. The options are those of `python -m train.evaluate`.
    """
    dataset = load_dataset(dataset, split, usual="val", classes=classes)
    check_images(dataset)
    detector = Detector.load(model, device)
    any_class = any_class or detector.info.any_class
    dataset = _in_the_models_classes(dataset, detector.names, any_class)
    truth, names, with_masks = dataset.samples, dataset.names, dataset.has_masks

    with result_folder(out, detector.folder, "evaluate-", [s.path for s in truth]) as results:
        predicted, ranks = [], []
        traits: dict[int, dict[str, float]] = {}
        for sample in progress(truth, unit="image"):
            image = open_image(sample.path)
            search = detector.search(image, masks_from=_LOWEST_SCORE if with_masks else None)
            detections = search.detections(_LOWEST_SCORE)
            if (proposals := search.proposals()) is not None:
                ranks += first_hits(sample.annotations, proposals.boxes_xyxy)
            with_masks = detections.box_masks is not None
            predicted.append(replace(sample, annotations=detections.to_annotations()))
            traits |= {id(label): measure(image, label.box_xyxy) for label in sample.annotations}
        write_predictions(results, detector.names, predicted)
        found = [sample.annotations for sample in predicted]
        if any_class:
            found = [_as_one_class(image) for image in found]
        analysis = Analysis(truth, found, detector.threshold)
        evaluation = Evaluation(
            average_precision(truth, found, names),
            average_precision(truth, found, names, masks=True) if with_masks else None,
            {count: float(np.less(ranks, count).mean()) for count in _PROPOSAL_COUNTS if ranks},
            dataset.synthetic,
            names,
            truth,
            found,
            analysis,
            advise(analysis, names, traits, detector.info.traits),
            results.root,
        )
        results.write(METRICS, json.dumps(evaluation.to_json(), indent=2).encode())
        results.write(REPORT, render_report(evaluation).encode(errors="replace"))
    _print(evaluation)
    return evaluation


def _as_one_class(found: list[Annotation]) -> list[Annotation]:
    """Guesses at one object's class become one detection, as sure as they are together."""
    boxes, scores = (
        np.reshape([a.box_xyxy for a in found], (-1, 4)),
        np.array([a.score for a in found]),
    )
    leaders = group_boxes(boxes, scores, np.zeros(len(found)))
    return [
        replace(found[row], class_index=0, score=min(1, float(scores[leaders == row].sum())))
        for row in np.unique(leaders)
    ]


def _in_the_models_classes(dataset: Dataset, names: list[str], any_class: bool) -> Dataset:
    present = dataset.labelled_names
    if not present:
        raise DecalError(f"'{dataset.path}' has no labelled objects to score against.")
    if any_class:
        renamed = Dataset(
            dataset.path, [_ANY] * len(dataset.names), dataset.samples, dataset.synthetic
        )
        return renamed.renumbered([_ANY])
    unknown = ", ".join(sorted(present - set(names))[:20])
    if present.isdisjoint(names):
        raise DecalError(
            f"The model knows {', '.join(names[:20])}, but the data set has {unknown}. "
            "Classes are matched by name; --any-class ignores them."
        )
    if unknown:
        say(f"Not scored, as the model has no such class: {unknown}.")
    return dataset.renumbered(names)


def _print(evaluation: Evaluation) -> None:
    kinds = {"box": evaluation.boxes} | ({"mask": evaluation.masks} if evaluation.masks else {})
    label, analysis = "synthetic " * evaluation.synthetic, evaluation.analysis
    say_table(
        ["class", *(f"{label}{kind} {metric}" for kind in kinds for metric in _METRICS)],
        (
            [
                name,
                *(f"{value:.1f}" for one in kinds.values() for value in one.of_class(name) or ()),
            ]
            for name in evaluation.boxes.per_class
        ),
    )
    for kind, scores in kinds.items():
        say(f"{label}{kind} AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}, AP25 {scores.ap25:.1f}")
    say(
        f"{label}precision {analysis.precision:.2f} and recall {analysis.recall:.2f} "
        f"at the threshold of {analysis.threshold}"
    )
    if recalls := [f"{share:.3f} at {n}" for n, share in evaluation.proposal_recall.items()]:
        say(f"{label}recall of the proposals, at IoU 0.5: {', '.join(recalls)}")
    if evaluation.synthetic:
        say("These scores are synthetic: they show that training works, not how it does on photos.")
    say(f"{len(evaluation.truth)} images. Open '{evaluation.folder / REPORT}'.")
