"""Searches labelled images one by one, and keeps only what their scores need."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.data.formats.coco import annotation_record
from decal.imaging.images import open_image
from decal.inference.detector import Detector
from decal.utils.console import progress
from train.evaluation.analysis import Analysis
from train.evaluation.metrics import AveragePrecision, first_hits
from train.evaluation.object_stats import measure
from train.evaluation.truth import Truth

_LOWEST_SCORE = 0.01
_PROPOSAL_COUNTS = (10, 100, 300)


class Tally:
    """The running scores of `detector` against `truth`. They are whole once `records` has ended.

    Attributes:
        analysis: The finds, misses and false alarms.
        boxes: The boxes' average precision.
        masks: The masks', or None unless both the labels and the model have masks.
    """

    def __init__(self, detector: Detector, truth: Truth) -> None:
        self._detector, self._truth = detector, truth
        self._lowest = min(_LOWEST_SCORE, detector.threshold)
        self._proposal_ranks: list[float] = []
        self.analysis = Analysis([], [], detector.threshold, truth.scored)
        self.boxes = AveragePrecision(truth.names)
        self.masks = AveragePrecision(truth.names, masks=True) if truth.has_masks else None

    def records(self) -> Iterator[dict[str, Any]]:
        """Search and score each image, and yield its detections as COCO annotations to write."""
        for image_id, sample in enumerate(progress(self._truth.samples, unit="image"), 1):
            yield from (annotation_record(one, image_id) for one in self._score(sample))

    def _score(self, sample: Sample) -> list[Annotation]:
        image = open_image(sample.path)
        search = self._detector.search(image, masks_from=self._lowest if self.masks else None)
        detections = search.detections(self._lowest)
        if detections.box_masks is None:
            self.masks = None
        if (proposals := search.proposals()) is not None:
            self._proposal_ranks += first_hits(sample.annotations, proposals.boxes_xyxy)
        predicted = detections.to_annotations()
        found = self._truth.comparable(predicted)
        self.boxes.add(sample, found)
        if self.masks:
            self.masks.add(sample, found)
        for target in self.analysis.add(sample, found):
            target.stats = measure(image, target.annotation.box_xyxy)
        return predicted

    def proposal_recall(self) -> dict[int, float]:
        """The share of objects that an image's best 10, 100 and 300 proposals cover, if any."""
        ranks = self._proposal_ranks
        return {count: float(np.less(ranks, count).mean()) for count in _PROPOSAL_COUNTS if ranks}
