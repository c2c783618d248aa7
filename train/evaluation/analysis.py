"""What lies behind a score: which objects are found or missed, and which detections are false.

A detection finds a label of its class from IoU 0.25. Below 0.5 the find is loose, and still right.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import FOUND_IOU, boxes_of, long_side
from train.evaluation import matching
from train.evaluation.matching import TIGHT_IOU, UNMATCHED

SIZE_EDGES = (0, 24, 48, 96, 192, 384)


class Outcome(IntEnum):
    """What a detection is. The first two are right, and the rest are false alarms."""

    HIT = 0
    LOOSE = 1
    DUPLICATE = 2
    WRONG_CLASS = 3
    UNLABELLED = 4


_ROW = np.dtype(
    [("image", "i4"), ("class_index", "i4"), ("box", "f4", 4), ("score", "f8"), ("outcome", "i1")]
)


@dataclass(slots=True)
class MatchedDetection:
    """A detection, its image, and what it turned out to be."""

    sample: Sample
    annotation: Annotation
    score: float
    outcome: Outcome

    @property
    def is_hit(self) -> bool:
        """Whether it is the first to find an object of its class, in a tight box or a loose one."""
        return self.outcome <= Outcome.LOOSE


@dataclass(slots=True)
class Target:
    """A labelled object, with the detections that lie on it.

    Attributes:
        detection: The one that finds it, at any score.
        iou: Its overlap with that one.
        rival: The best detection of another class on it that finds no object of its own.
        stats: Its size, brightness and contrast, where they have been measured.
    """

    sample: Sample
    annotation: Annotation
    detection: Annotation | None = None
    iou: float = 0
    rival: Annotation | None = None
    stats: dict[str, float] = field(default_factory=dict)

    @property
    def score(self) -> float:
        """The highest threshold at which it is found, or 0."""
        return (self.detection.score or 0) if self.detection else 0


class Analysis:
    """Matches detections to labels, and counts the errors at a threshold.

    Args:
        truth: Labelled images. `add` takes more, one by one.
        found: The detections in each, also those below the threshold.
        threshold: The score from which a detection counts.
        scored: The indices of the classes that the labels cover, by default all. A detection of
            another can explain a miss, but is neither right nor false.

    Example:
        `Analysis(dataset.samples, found, 0.65).best_f1()["f1"]`
    """

    def __init__(
        self,
        truth: Sequence[Sample],
        found: Sequence[Sequence[Annotation]],
        threshold: float,
        scored: Collection[int] | None = None,
    ) -> None:
        self.threshold = threshold
        self.samples: list[Sample] = []
        self.targets: list[Target] = []
        self._scored = scored
        self._packed = bytearray()  # An object for each faint detection would fill the memory.
        self._sorted = np.zeros(0, _ROW)
        for sample, detections in zip(truth, found, strict=True):
            self.add(sample, detections)

    def add(self, sample: Sample, found: Sequence[Annotation]) -> list[Target]:
        """Match the detections `found` to the labels of `sample`, and return its objects."""
        found, labels = matching.best_first(found), sample.annotations
        overlaps, crowds = matching.box_overlaps(found, labels), matching.crowds_of(labels)
        (matches,) = matching.match(found, labels, overlaps, [FOUND_IOU], crowds)
        targets = {k: Target(sample, label) for k, label in enumerate(labels) if not label.crowd}
        rows = []
        for one, overlap, column in zip(found, overlaps, matches.tolist(), strict=True):
            if column == UNMATCHED:
                beneath = np.flatnonzero((overlap >= FOUND_IOU) & ~crowds).tolist()
                outcome = _explain(one, [targets[k] for k in beneath])
            elif column in targets:
                target = targets[column]
                target.detection, target.iou = replace(one, polygons=[]), float(overlap[column])
                outcome = Outcome.HIT if target.iou >= TIGHT_IOU else Outcome.LOOSE
            else:
                continue  # It lies in a crowd.
            if self._scored is None or one.class_index in self._scored:
                image = len(self.samples)
                rows.append((image, one.class_index, one.box_xyxy, one.score or 0, outcome))
        self._packed += np.array(rows, _ROW).tobytes()
        self.samples.append(sample)
        self.targets += targets.values()
        return list(targets.values())

    @property
    def _rows(self) -> np.ndarray:
        """Every scored detection, best first."""
        if self._sorted.nbytes != len(self._packed):
            rows = np.frombuffer(self._packed, _ROW)
            self._sorted = rows[np.argsort(-rows["score"], kind="stable")]
        return self._sorted

    def _unpack(self, rows: np.ndarray) -> list[MatchedDetection]:
        return [
            MatchedDetection(
                self.samples[image],
                Annotation(class_index, tuple(box.tolist()), score=score),
                score,
                Outcome(outcome),
            )
            for image, class_index, box, score, outcome in rows.tolist()
        ]

    @property
    def detections(self) -> list[MatchedDetection]:
        """All of them, at any score, best first."""
        return self._unpack(self._rows)

    @property
    def false_alarms(self) -> list[MatchedDetection]:
        """The detections from the threshold up that find no object, highest score first."""
        rows = self._rows[self._rows["score"] >= self.threshold]
        return self._unpack(rows[rows["outcome"] > Outcome.LOOSE])

    def is_found(self, target: Target) -> bool:
        """Whether a detection from the threshold up finds it."""
        return target.detection is not None and target.score >= self.threshold

    def taken_for(self, target: Target) -> Annotation | None:
        """For a missed object, the detection of another class that is reported in its place."""
        rival = target.rival
        is_reported = rival is not None and (rival.score or 0) >= self.threshold
        return rival if is_reported and not self.is_found(target) else None

    @property
    def misses(self) -> list[Target]:
        """The objects that aren't found, lowest score first."""
        return sorted((t for t in self.targets if not self.is_found(t)), key=lambda t: t.score)

    @property
    def loose_finds(self) -> list[Target]:
        """The objects that are found at an IoU below 0.5, loosest first."""
        loose = (t for t in self.targets if self.is_found(t) and t.iou < TIGHT_IOU)
        return sorted(loose, key=lambda target: target.iou)

    @property
    def precision(self) -> float:
        return self.at(self.threshold)["precision"]

    @property
    def recall(self) -> float:
        return self.at(self.threshold)["recall"]

    def at(self, threshold: float, class_index: int | None = None) -> dict[str, float]:
        """`threshold`, with the `precision`, `recall` and `f1` that it gives one class or all."""
        curve = self.curve(class_index)
        reached = curve[curve[:, 0] >= threshold]
        precision, recall = reached[-1, 1:].tolist() if len(reached) else (0.0, 0.0)
        f1 = float(_f1(precision, recall))
        return {"threshold": threshold, "precision": precision, "recall": recall, "f1": f1}

    def curve(self, class_index: int | None = None) -> np.ndarray:
        """(thresholds, 3): each score, falling, with its precision and recall."""
        rows, objects = self._rows, len(self.targets)
        if class_index is not None:
            rows = rows[rows["class_index"] == class_index]
            objects = sum(t.annotation.class_index == class_index for t in self.targets)
        hits = np.cumsum(rows["outcome"] <= Outcome.LOOSE)
        shown = np.arange(1, len(hits) + 1)
        curve = np.column_stack([rows["score"], hits / shown, hits / max(1, objects)])
        return curve[np.diff(rows["score"], append=-1) < 0]  # No threshold parts equal scores.

    def best_f1(self) -> dict[str, float]:
        """As `at`, for the threshold that gives the best F1."""
        curve = np.vstack([(1, 0, 0), self.curve()])
        return self.at(float(curve[_f1(curve[:, 1], curve[:, 2]).argmax(), 0]))

    def advised(self) -> dict[str, float]:
        """As `best_f1`, for a threshold of two decimals. Rounding down loses no find."""
        return self.at(math.floor(round(self.best_f1()["threshold"] * 100, 6)) / 100)

    def confusion(self) -> Counter[tuple[int | None, int | None]]:
        """Counts by (labelled class, detected class), where None is nothing."""
        counts: Counter[tuple[int | None, int | None]] = Counter()
        counts.update((None, alarm.annotation.class_index) for alarm in self.false_alarms)
        for target in self.targets:
            labelled = target.annotation.class_index
            if rival := self.taken_for(target):
                counts[labelled, rival.class_index] += 1
                counts[None, rival.class_index] -= 1
            else:
                counts[labelled, labelled if self.is_found(target) else None] += 1
        return +counts

    def recall_by_size(self) -> list[dict[str, float]]:
        """Objects grouped by their long side, from each edge up to the next."""
        sides = long_side(boxes_of([target.annotation for target in self.targets]))
        group = np.digitize(sides, SIZE_EDGES) - 1
        found = np.array([self.is_found(target) for target in self.targets])
        return [
            {
                "from_px": edge,
                "objects": int((group == k).sum()),
                "recall": float(found[group == k].mean()),
            }
            for k, edge in enumerate(SIZE_EDGES)
            if k in group
        ]


def _explain(alarm: Annotation, beneath: list[Target]) -> Outcome:
    """Why a detection is false. It becomes the rival of one object of another class beneath it."""
    if any(target.annotation.class_index == alarm.class_index for target in beneath):
        return Outcome.DUPLICATE
    for target in beneath:
        if target.rival is None:
            target.rival = replace(alarm, polygons=[])
            break
    return Outcome.WRONG_CLASS if beneath else Outcome.UNLABELLED


def _f1(precision: np.ndarray | float, recall: np.ndarray | float) -> np.ndarray:
    return 2 * precision * recall / np.maximum(precision + recall, 1e-9)
