"""The report's pictures: a crop around each error, with its label and its detection."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import box_iou, boxes_of, enclosing_box
from decal.imaging.images import encode_jpeg, open_image, shrink_to, window_around
from train.evaluation.analysis import Analysis, MatchedDetection, Outcome, Target

_SIDE = 200
_REACH = 1.6
_WHY_FALSE = {
    Outcome.DUPLICATE: "already found",
    Outcome.WRONG_CLASS: "wrong class",
    Outcome.UNLABELLED: "on no label",
}


@dataclass
class Crop:
    """One picture. The page draws the boxes over it, so that they stay sharp.

    Attributes:
        sample: The image.
        label: The labelled object, if there is one.
        detection: The model's box, if there is one.
        note: What went wrong, in a few words.
        jpeg: The pixels in base64, once `cut` has read them.
        window_xywh: The part of the image that they show, in its pixels.
    """

    sample: Sample
    label: Annotation | None
    detection: Annotation | None
    note: str
    jpeg: str = ""
    window_xywh: tuple[int, int, int, int] = (0, 0, 0, 0)


def crop_of_miss(miss: Target, analysis: Analysis) -> Crop:
    """The label, with what was reported in its place or else what scored too low."""
    if rival := analysis.taken_for(miss):
        return Crop(miss.sample, miss.annotation, rival, "wrong class")
    note = "below the threshold" if miss.detection else "not detected"
    return Crop(miss.sample, miss.annotation, miss.detection, note)


def crop_of_loose_find(target: Target) -> Crop:
    """Both boxes, and how far they agree."""
    return Crop(target.sample, target.annotation, target.detection, f"right, IoU {target.iou:.2f}")


def crop_of_false_alarm(alarm: MatchedDetection) -> Crop:
    """The detection, with the label that it overlaps most."""
    labels = [label for label in alarm.sample.annotations if not label.crowd]
    iou = box_iou(np.array(alarm.annotation.box_xyxy), boxes_of(labels))
    if not iou.any():
        return Crop(alarm.sample, None, alarm.annotation, _WHY_FALSE[alarm.outcome])
    is_slight = alarm.outcome == Outcome.UNLABELLED
    note = f"IoU only {iou.max():.2f}" if is_slight else _WHY_FALSE[alarm.outcome]
    return Crop(alarm.sample, labels[iou.argmax()], alarm.annotation, note)


def cut(crops: Iterable[Crop]) -> None:
    """Fill in each crop's pixels, reading every image once."""
    by_image = defaultdict(list)
    for crop in crops:
        by_image[crop.sample.path].append(crop)
    for path, own in by_image.items():
        image = open_image(path)
        for crop in own:
            boxes = boxes_of([one for one in (crop.label, crop.detection) if one])
            around_both = enclosing_box(boxes).tolist()
            part, corner = window_around(image, around_both, _REACH)
            crop.window_xywh = (*corner, part.shape[1], len(part))
            crop.jpeg = b64encode(encode_jpeg(shrink_to(part, _SIDE), 78)).decode()
