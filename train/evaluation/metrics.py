"""Average precision, by pycocotools, and the ranks that give proposals' recall."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from decal.data.dataset import Annotation, Sample
from decal.data.formats.coco import annotation_record
from decal.imaging.boxes import box_iou
from decal.imaging.polygons import polygons_to_rle


@dataclass(frozen=True)
class Scores:
    """Percentages. `per_class` holds (AP, AP50) for each class that has an object to find."""

    ap: float
    ap50: float
    per_class: dict[str, tuple[float, float]]


def _coco(
    samples: Sequence[Sample], annotations: Sequence[Sequence[Annotation]], count: int, masks: bool
) -> COCO:
    records: list[dict[str, Any]] = []
    for image_id, (sample, in_image) in enumerate(zip(samples, annotations, strict=True), 1):
        for annotation in in_image:
            record = annotation_record(annotation, image_id) | {"id": len(records) + 1}
            if masks:
                record["segmentation"] = polygons_to_rle(annotation.polygons, sample.size_wh)
            records.append(record)
    coco = COCO()
    coco.dataset = {
        "images": [
            {"id": number, "width": sample.size_wh[0], "height": sample.size_wh[1]}
            for number, sample in enumerate(samples, 1)
        ],
        "categories": [{"id": number} for number in range(1, count + 1)],
        "annotations": records,
    }
    coco.createIndex()
    return coco


def average_precision(
    truth: Sequence[Sample],
    found: Sequence[Sequence[Annotation]],
    names: list[str],
    masks: bool = False,
) -> Scores:
    """Score each image's detections against its labels. Both number their classes as `names`."""
    with redirect_stdout(io.StringIO()):
        labels = _coco(truth, [sample.annotations for sample in truth], len(names), masks)
        scorer = COCOeval(
            labels, _coco(truth, found, len(names), masks), "segm" if masks else "bbox"
        )
        scorer.params.areaRng, scorer.params.areaRngLbl = scorer.params.areaRng[:1], ["all"]
        scorer.params.maxDets = [100]
        scorer.evaluate()
        scorer.accumulate()
    by_iou = scorer.eval["precision"][..., 0, 0].mean(1) * 100
    per_class = {
        name: (float(column.mean()), float(column[0]))
        for name, column in zip(names, by_iou.T, strict=True)
        if column[0] >= 0
    }
    ap, ap50 = np.mean(list(per_class.values()), axis=0).tolist() if per_class else (0.0, 0.0)
    return Scores(ap, ap50, per_class)


def first_hits(labels: Sequence[Annotation], boxes_xyxy: np.ndarray) -> list[float]:
    """For each label but crowds, the row of the first box to reach IoU 0.5 with it, or infinity."""
    ious = (box_iou(np.array(one.box_xyxy), boxes_xyxy) for one in labels if not one.crowd)
    return [min(np.flatnonzero(iou >= 0.5).tolist(), default=np.inf) for iou in ious]
