"""`evaluate_detector`: score a model on labelled images."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from synth.console import progress, say, say_table
from synth.dataset import Annotation, Dataset, Sample
from synth.errors import DecalError
from synth.files import PathLike
from synth.formats import check_images, load_dataset
from synth.images import open_image
from train.detector import Detector
from train.metrics import Scores, average_precision
from train.requirements import require_detectron2
from train.results import METRICS, result_folder, write_predictions

_LOWEST_SCORE = 0.01


@dataclass(frozen=True)
class Evaluation:
    boxes: Scores
    masks: Scores | None
    """None unless both the labels and the model have masks."""
    synthetic: bool
    truth: list[Sample]
    found: list[list[Annotation]]
    """Each image's detections, down to a score of 0.01. Classes here and in `truth` are `names`."""
    names: list[str]
    folder: Path

    def __repr__(self) -> str:
        kind = "synthetic " * self.synthetic
        return f"Evaluation({kind}box AP {self.boxes.ap:.1f}, {kind}box AP50 {self.boxes.ap50:.1f})"


def evaluate_detector(
    dataset: PathLike | Dataset,
    model: PathLike | Detector | None = None,
    out: PathLike | None = None,
    *,
    any_class: bool = False,
    split: str | None = None,
    device: str = "auto",
) -> Evaluation:
    """Print AP and AP50, and write `metrics.json` and the scored `predictions.json`.

    Classes are matched by name. The options are those of `python -m train.evaluate`.
    """
    if isinstance(dataset, Detector):
        raise DecalError("Give the data set first: evaluate_detector(dataset, detector).")
    require_detectron2()
    dataset = load_dataset(dataset, split, usual="val")
    check_images(dataset)
    detector = model if isinstance(model, Detector) else Detector.load(model, device)
    names = ["any class"] if any_class else detector.names
    truth = _relabelled(dataset, names, any_class)

    with_masks = dataset.has_masks
    with result_folder(out, detector.folder, "evaluate-", [s.path for s in truth]) as results:
        found = []
        for sample in progress(truth, unit="image"):
            detections = detector.detect(open_image(sample.path), _LOWEST_SCORE, masks=with_masks)
            with_masks = detections.box_masks is not None
            found.append(detections.to_annotations())
        write_predictions(
            results,
            detector.names,
            [replace(s, annotations=a) for s, a in zip(truth, found, strict=True)],
        )
        if any_class:
            found = [[replace(one, class_index=0) for one in image] for image in found]
        boxes = average_precision(truth, found, names)
        masks = average_precision(truth, found, names, masks=True) if with_masks else None
        metrics = {
            "synthetic": dataset.synthetic,
            "boxes": asdict(boxes),
            "masks": masks and asdict(masks),
        }
        results.write(METRICS, json.dumps(metrics, indent=2).encode())
    evaluation = Evaluation(boxes, masks, dataset.synthetic, truth, found, names, results.root)
    _report(evaluation)
    return evaluation


def _relabelled(dataset: Dataset, names: list[str], any_class: bool) -> list[Sample]:
    """The samples with classes numbered as `names`, less the objects of any other."""
    index_of = {
        own: 0 if any_class else names.index(name)
        for own, name in enumerate(dataset.names)
        if any_class or name in names
    }
    present = {
        a.class_index for sample in dataset.samples for a in sample.annotations if not a.crowd
    }
    if not present:
        raise DecalError(f"'{dataset.path}' has no labelled objects to score against.")
    unknown = ", ".join(dataset.names[own] for own in sorted(present - set(index_of))[:20])
    if not present & set(index_of):
        raise DecalError(
            f"The model knows {', '.join(names[:20])}, but the data set has {unknown}. "
            "Classes are matched by name; --any-class ignores them."
        )
    if unknown:
        say(f"Not scored, as the model has no such class: {unknown}.")
    return [
        replace(
            sample,
            annotations=[
                replace(annotation, class_index=index_of[annotation.class_index])
                for annotation in sample.annotations
                if annotation.class_index in index_of
            ],
        )
        for sample in dataset.samples
    ]


def _report(evaluation: Evaluation) -> None:
    kinds = {"box": evaluation.boxes} | ({"mask": evaluation.masks} if evaluation.masks else {})
    label = "synthetic " * evaluation.synthetic
    say_table(
        ["class", *(f"{label}{kind} {metric}" for kind in kinds for metric in ("AP", "AP50"))],
        (
            [
                name,
                *(f"{value:.1f}" for scores in kinds.values() for value in scores.per_class[name]),
            ]
            for name in evaluation.boxes.per_class
        ),
    )
    for kind, scores in kinds.items():
        say(f"{label}{kind} AP {scores.ap:.1f}, AP50 {scores.ap50:.1f}")
    if evaluation.synthetic:
        say("These scores are synthetic: they show that training works, not how it does on photos.")
    say(f"{len(evaluation.truth)} images. The results are in '{evaluation.folder}'.")
