"""What lies behind a score: each detection's fate, each object's, and the best threshold."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import box_iou, share_inside

SIZE_EDGES = (0, 24, 48, 96, 192, 384)


@dataclass
class MatchedDetection:
    """A detection, and whether it is the first to reach an object of its class at IoU 0.5."""

    sample: Sample
    annotation: Annotation
    score: float
    is_hit: bool


@dataclass
class Target:
    """A labelled object, with the score at which it is found."""

    sample: Sample
    annotation: Annotation
    score: float = 0
    rival: Annotation | None = None
    """The best detection of another class that lies on it."""


class Analysis:
    def __init__(
        self, truth: list[Sample], found: list[list[Annotation]], threshold: float
    ) -> None:
        self.threshold = threshold
        self.detections: list[MatchedDetection] = []
        self.targets: list[Target] = []
        for sample, detections in zip(truth, found, strict=True):
            self._match(sample, detections)
        self.detections.sort(key=lambda claim: -claim.score)

    def _match(self, sample: Sample, found: list[Annotation]) -> None:
        targets = [Target(sample, label) for label in sample.annotations if not label.crowd]
        crowds = [label for label in sample.annotations if label.crowd]
        boxes = np.reshape([target.annotation.box_xyxy for target in targets], (-1, 4))
        for one in sorted(found, key=lambda a: -(a.score or 0)):
            box, score, is_hit = np.array(one.box_xyxy), one.score or 0, False
            iou = box_iou(box, boxes)
            for target in (targets[k] for k in np.argsort(-iou) if iou[k] >= 0.5):
                if target.annotation.class_index != one.class_index:
                    target.rival = target.rival or one
                elif not target.score and not is_hit:
                    target.score, is_hit = score, True
            in_crowd = any(
                crowd.class_index == one.class_index
                and share_inside(box, np.array(crowd.box_xyxy)) >= 0.5
                for crowd in crowds
            )
            if is_hit or not in_crowd:
                self.detections.append(MatchedDetection(sample, one, score, is_hit))
        self.targets += targets

    def is_found(self, target: Target) -> bool:
        return target.score > 0 and target.score >= self.threshold

    @property
    def misses(self) -> list[Target]:
        """Worst first."""
        return sorted((t for t in self.targets if not self.is_found(t)), key=lambda t: t.score)

    @property
    def false_alarms(self) -> list[MatchedDetection]:
        return [
            claim for claim in self.detections if claim.score >= self.threshold and not claim.is_hit
        ]

    @property
    def recall(self) -> float:
        return 1 - len(self.misses) / len(self.targets)

    @property
    def precision(self) -> float:
        shown = [claim.is_hit for claim in self.detections if claim.score >= self.threshold]
        return sum(shown) / max(1, len(shown))

    def curve(self, class_index: int | None = None) -> np.ndarray:
        """Rows of threshold, precision and recall, for one class or for all together."""
        detections = [c for c in self.detections if class_index in (None, c.annotation.class_index)]
        total = sum(class_index in (None, t.annotation.class_index) for t in self.targets)
        hits = np.cumsum([claim.is_hit for claim in detections])
        scores = [claim.score for claim in detections]
        return np.column_stack([scores, hits / np.arange(1, len(hits) + 1), hits / max(1, total)])

    def best_f1(self) -> dict[str, float]:
        rows = np.vstack([self.curve(), (1, 0, 0)])
        f1 = 2 * rows[:, 1] * rows[:, 2] / np.maximum(rows[:, 1] + rows[:, 2], 1e-9)
        best = [*rows[f1.argmax()].tolist(), float(f1.max())]
        return dict(zip(("threshold", "precision", "recall", "f1"), best, strict=True))

    def confusion(self) -> Counter[tuple[int | None, int | None]]:
        """Counts by (labelled class, detected class), where None is nothing."""
        counts: Counter[tuple[int | None, int | None]] = Counter()
        explained = set()
        for target in self.targets:
            seen_as = target.annotation.class_index if self.is_found(target) else None
            if seen_as is None and target.rival and (target.rival.score or 0) >= self.threshold:
                seen_as = target.rival.class_index
                explained.add(id(target.rival))
            counts[target.annotation.class_index, seen_as] += 1
        alarms = (claim.annotation for claim in self.false_alarms)
        counts.update((None, one.class_index) for one in alarms if id(one) not in explained)
        return counts

    def recall_by_size(self) -> list[dict[str, float]]:
        """Objects grouped by their long side, from each edge up to the next."""
        boxes = np.array([target.annotation.box_xyxy for target in self.targets])
        group = np.digitize((boxes[:, 2:] - boxes[:, :2]).max(1), SIZE_EDGES) - 1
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
