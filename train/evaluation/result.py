"""`Evaluation`: all that is known once a model has been scored."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from decal.data.dataset import Sample
from train.evaluation.advice import Advice
from train.evaluation.analysis import Analysis, MatchedDetection, Target
from train.evaluation.metrics import Scores
from train.evaluation.next_steps import Request


@dataclass(frozen=True)
class ClassResult:
    """One class at the model's threshold. `ap25` is None if it has no object to find."""

    name: str
    index: int
    ap25: float | None
    objects: int
    misses: list[Target]
    loose_finds: list[Target]
    false_alarms: list[MatchedDetection]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's scores on one data set. In a notebook it shows the report.

    Attributes:
        boxes: The scores of the boxes.
        masks: Those of the masks. None unless both the labels and the model have masks.
        proposal_recall: The share of objects that each image's best 10, 100 and 300 proposals
            cover, at IoU 0.5. It is empty for a model that shows no proposals.
        synthetic: Whether the generator made the images.
        names: The classes, as `truth` and `analysis` number them.
        analysis: The finds, misses and false alarms.
        advice: What the errors have in common, the largest group first.
        request: What was scored.
        folder: Where the files were written.
        report: The report's HTML.

    Example:
        `evaluate_detector("labelled_photos").boxes.per_class_ap25`
    """

    boxes: Scores
    masks: Scores | None
    proposal_recall: dict[int, float]
    synthetic: bool
    names: list[str]
    analysis: Analysis
    advice: list[Advice]
    request: Request
    folder: Path
    report: str = ""

    @property
    def truth(self) -> list[Sample]:
        """The labelled images."""
        return self.analysis.samples

    def classes(self) -> list[ClassResult]:
        """Each class that has an object or a false alarm, weakest first by AP25."""
        analysis = self.analysis
        kinds = analysis.targets, analysis.misses, analysis.loose_finds, analysis.false_alarms
        objects, misses, loose, alarms = (_by_class(entries) for entries in kinds)
        ap25 = self.boxes.per_class_ap25
        results = [
            ClassResult(name, k, ap25.get(name), len(objects[k]), misses[k], loose[k], alarms[k])
            for k, name in enumerate(self.names)
            if objects[k] or alarms[k]
        ]
        return sorted(results, key=lambda one: (one.ap25 is None, one.ap25, -len(one.misses)))

    def advice_on(self, name: str) -> list[Advice]:
        """The advice that bears on the class `name`, with most of its errors first."""
        own = [advice for advice in self.advice if name in advice.counts]
        return sorted(own, key=lambda advice: -advice.counts[name])

    def to_json(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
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
            "counts": {
                one.name: {
                    "objects": one.objects,
                    "misses": len(one.misses),
                    "loose_finds": len(one.loose_finds),
                    "false_alarms": len(one.false_alarms),
                }
                for one in self.classes()
            },
            "recall_by_size": analysis.recall_by_size(),
            "advice": [one.text() for one in self.advice],
        }

    def __repr__(self) -> str:
        kind = "synthetic box" if self.synthetic else "box"
        return f"Evaluation({kind} AP25 {self.boxes.ap25:.1f}, AP50 {self.boxes.ap50:.1f})"

    def _repr_html_(self) -> str:
        return self.report


def _by_class(entries: list[Any]) -> dict[int, list[Any]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.annotation.class_index].append(entry)
    return groups
