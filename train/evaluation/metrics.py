"""COCO's average precision, gathered image by image, and the ranks that give proposals' recall.

The values are pycocotools', with no cap on an image's detections. Only a few bytes are kept for
each detection, where pycocotools holds every mask until the end.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import box_iou
from train.evaluation import matching

_IOU_THRESHOLDS = [matching.FOUND_IOU, *np.linspace(0.5, 0.95, 10)]
_RECALL_LEVELS = np.linspace(0, 1, 101)
_FALSE, _HIT, _IGNORED = range(3)
_ROW = np.dtype([("score", "f8"), ("class_index", "i4"), ("outcome", "i1", len(_IOU_THRESHOLDS))])


@dataclass(frozen=True)
class Scores:
    """Average precision in percent, as the mean over the classes that have an object to find.

    Attributes:
        ap: The mean over IoU 0.5 to 0.95.
        ap50: At IoU 0.5.
        per_class: AP and AP50, by class name.
        ap25: At IoU 0.25. It measures finding, however loosely the labels are drawn.
        per_class_ap25: AP25, by class name.
    """

    ap: float
    ap50: float
    per_class: dict[str, tuple[float, float]]
    ap25: float = 0.0
    per_class_ap25: dict[str, float] = field(default_factory=dict)

    def of_class(self, name: str) -> tuple[float, float, float] | None:
        """AP25, AP50 and AP of one class, or None if it has no object to find."""
        if name not in self.per_class:
            return None
        ap, ap50 = self.per_class[name]
        return self.per_class_ap25[name], ap50, ap


class AveragePrecision:
    """Takes images one by one, and gives their `Scores`.

    Args:
        names: The classes, as both labels and detections number them.
        masks: Compare masks in place of boxes. Labels with no polygon are then not scored.
    """

    def __init__(self, names: list[str], masks: bool = False) -> None:
        self._names, self._masks = names, masks
        self._objects: Counter[int] = Counter()
        self._rows = bytearray()

    def add(self, sample: Sample, found: Sequence[Annotation]) -> None:
        """Match the detections `found` in an image to the labels of `sample`."""
        found, labels = matching.best_first(found), sample.annotations
        ignored = matching.crowds_of(labels)
        if self._masks:
            overlaps = matching.mask_overlaps(found, labels, sample.size_wh)
            ignored |= np.array([not label.polygons for label in labels], bool)
        else:
            overlaps = matching.box_overlaps(found, labels)
        matches = matching.match(found, labels, overlaps, _IOU_THRESHOLDS, ignored).T
        is_matched = matches != matching.UNMATCHED
        rows = np.zeros(len(found), _ROW)
        rows["score"] = [one.score or 0 for one in found]
        rows["class_index"] = matching.classes_of(found)
        rows["outcome"][is_matched] = np.where(ignored[matches[is_matched]], _IGNORED, _HIT)
        self._rows += rows.tobytes()
        self._objects.update(matching.classes_of(labels)[~ignored].tolist())

    def scores(self) -> Scores:
        """The scores of the images so far. They are 0 if there is no object to find."""
        rows = np.frombuffer(self._rows, _ROW)
        per_class, per_class_ap25 = {}, {}
        for index, objects in sorted(self._objects.items()):
            own = rows[rows["class_index"] == index]
            outcomes = own["outcome"][np.argsort(-own["score"], kind="stable")].T
            ap25, *by_iou = (_area(one[one != _IGNORED] == _HIT, objects) for one in outcomes)
            per_class[self._names[index]] = float(np.mean(by_iou)), by_iou[0]
            per_class_ap25[self._names[index]] = ap25
        if not per_class:
            return Scores(0.0, 0.0, {})
        ap, ap50 = np.mean(list(per_class.values()), axis=0).tolist()
        ap25 = float(np.mean(list(per_class_ap25.values())))
        return Scores(ap, ap50, per_class, ap25, per_class_ap25)


def _area(is_hit: np.ndarray, objects: int) -> float:
    """COCO's 101-point area under a precision-recall curve, in percent."""
    hits = is_hit.cumsum()
    precision = np.append(hits / np.arange(1, len(hits) + 1), 0)
    best_from_here = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * float(best_from_here[np.searchsorted(hits / objects, _RECALL_LEVELS)].mean())


def average_precision(
    truth: Sequence[Sample],
    found: Sequence[Sequence[Annotation]],
    names: list[str],
    masks: bool = False,
) -> Scores:
    """Score each image's detections against its labels.

    Args:
        truth: The labelled images.
        found: The detections in each.
        names: The classes, as both number them.
        masks: Compare masks in place of boxes.

    Example:
        `average_precision(dataset.samples, found, dataset.names).ap25`
    """
    scorer = AveragePrecision(names, masks)
    for sample, detections in zip(truth, found, strict=True):
        scorer.add(sample, detections)
    return scorer.scores()


def first_hits(labels: Sequence[Annotation], boxes_xyxy: np.ndarray) -> list[float]:
    """For each label but crowds, the row of the first box to reach IoU 0.5 with it, or infinity.

    Args:
        labels: One image's.
        boxes_xyxy: Its proposals, (count, 4), best first.
    """
    ious = (box_iou(np.array(one.box_xyxy), boxes_xyxy) for one in labels if not one.crowd)
    return [min(np.flatnonzero(iou >= matching.TIGHT_IOU).tolist(), default=np.inf) for iou in ious]
