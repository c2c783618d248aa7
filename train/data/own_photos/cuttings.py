"""Training images in which all that is unknown is painted out, so that no loss can see it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from decal.data.dataset import Annotation
from decal.imaging.boxes import box_size, boxes_of, clip_box, long_side, share_inside, sides_wh
from decal.imaging.images import resize, scaled_size_wh, window_around
from train.data.own_photos.places import moved
from train.data.own_photos.trust import Verdict

_SUSPECT_MARGIN = 0.12
_CONTEXT_MARGIN = 0.25
"""How much of its surroundings a cutting keeps, in short sides of its box."""
_REACH, _NEIGHBOURS_REACH = 2.2, 4.5
"""A cutting's side, in long sides of its box."""
_OBJECT_SIZE, _OBJECT_LENGTH = 110, 220
"""An object is reduced to at most this root of its area, and this length, in pixels."""
_NEGATIVE_SIDE = 128
"""A picture with no label is shown at about its own scale, which brings this one into the band."""


@dataclass
class Cutting:
    """RGB uint8 `pixels` (height, width, 3) with the `labels` of all the objects in them.

    Attributes:
        subject: The object or the negative that it was cut for, in its pixels.
    """

    pixels: np.ndarray
    labels: list[Annotation]
    subject: Annotation


def cleared_picture(pixels: np.ndarray, verdict: Verdict) -> np.ndarray:
    """A whole picture with its suspects painted out.

    Args:
        pixels: The picture, RGB uint8 (height, width, 3).
        verdict: What it may teach.
    """
    known = np.ones(pixels.shape[:2], bool)
    fill_boxes(known, boxes_of(verdict.suspects), False, _SUSPECT_MARGIN)
    fill_boxes(known, boxes_of(verdict.negatives), True)
    fill_boxes(known, boxes_of(verdict.likely_marks()), False)
    fill_boxes(known, boxes_of(verdict.objects), True, 0.04)
    return paint_out(pixels, known, boxes_of(verdict.objects))


def cut(pixels: np.ndarray, verdict: Verdict, subject: Annotation) -> Cutting:
    """One of the verdict's objects or negatives with a thin margin. All else is painted out.

    Args:
        pixels: The picture, RGB uint8 (height, width, 3).
        verdict: What it may teach.
        subject: The object or negative to cut out.
    """
    box, is_negative = np.array(subject.box_xyxy), subject.review == "rejected"
    window, corner = window_around(pixels, subject.box_xyxy, _REACH)
    if is_negative:
        scale = _NEGATIVE_SIDE / (_REACH * long_side(box))
    else:
        scale = min(1, _OBJECT_SIZE / box_size(box), _OBJECT_LENGTH / long_side(box))
    window = resize(window, scaled_size_wh(window, scale))

    def within(boxes: np.ndarray) -> np.ndarray:
        return (boxes.reshape(-1, 4) - np.tile(corner, 2)) * scale

    objects, suspects = boxes_of(verdict.objects), boxes_of(verdict.suspects)
    is_shown = share_inside(objects, box) >= 0.5
    beside = suspects[(share_inside(box, suspects) < 0.5) & (share_inside(suspects, box) < 0.5)]
    known = np.zeros(window.shape[:2], bool)
    fill_boxes(known, within(box), True, _CONTEXT_MARGIN)
    fill_boxes(known, within(np.vstack([objects, beside])), False)
    fill_boxes(known, within(box), True)
    if is_negative:
        likely = boxes_of(verdict.likely_marks())
        fill_boxes(known, within(np.vstack([objects, likely])), False)
    fill_boxes(known, within(objects[is_shown]), True)
    labels = [_carried(verdict.objects[k], window, scale, corner) for k in np.flatnonzero(is_shown)]
    cleared = paint_out(window, known, within(box))
    return Cutting(cleared, labels, _carried(subject, window, scale, corner))


def cut_with_neighbours(pixels: np.ndarray, verdict: Verdict, subject: Annotation) -> Cutting:
    """One of the verdict's objects among the others near it, each with a thin margin.

    Marks often stand in a row, and a model that has learnt them only alone misses them there.
    """
    box = np.array(subject.box_xyxy)
    window, corner = window_around(pixels, subject.box_xyxy, _NEIGHBOURS_REACH)
    frame = np.array([*corner, *np.add(corner, window.shape[1::-1])])
    scale = min(1, _OBJECT_SIZE / box_size(box), _OBJECT_LENGTH / long_side(box))
    window = resize(window, scaled_size_wh(window, scale))
    objects, suspects = boxes_of(verdict.objects), boxes_of(verdict.suspects)
    is_shown = share_inside(objects, frame) >= 0.95
    # A faint box around a whole object says nothing of that object's margin.
    holds_object = (share_inside(objects[:, None], suspects) >= 0.5).any(0)
    shown, hidden = (
        (boxes - np.tile(corner, 2)) * scale
        for boxes in (objects[is_shown], np.vstack([objects[~is_shown], suspects[~holds_object]]))
    )
    known = np.zeros(window.shape[:2], bool)
    fill_boxes(known, shown, True, _CONTEXT_MARGIN)
    fill_boxes(known, hidden, False)
    fill_boxes(known, shown, True)
    labels = [_carried(verdict.objects[k], window, scale, corner) for k in np.flatnonzero(is_shown)]
    cleared = paint_out(window, known, shown)
    return Cutting(cleared, labels, _carried(subject, window, scale, corner))


def _carried(
    label: Annotation, window: np.ndarray, scale: float, corner: tuple[int, int]
) -> Annotation:
    label = moved(label, scale, corner)
    return replace(label, box_xyxy=clip_box(label.box_xyxy, (window.shape[1], len(window))))


def fill_boxes(mask: np.ndarray, boxes_xyxy: np.ndarray, value: bool, margin: float = 0) -> None:
    """Set the pixels under some boxes, in place.

    Args:
        mask: (height, width).
        boxes_xyxy: (count, 4), in its pixels.
        value: What to set them to.
        margin: Grows each box by this share of its short side.
    """
    for box in boxes_xyxy:
        reach = margin * sides_wh(box).min()
        left, top = np.floor(box[:2] - reach).clip(0).astype(int)
        right, bottom = np.ceil(box[2:] + reach).clip(0).astype(int)
        mask[top:bottom, left:right] = value


def paint_out(pixels: np.ndarray, known: np.ndarray, marks_xyxy: ArrayLike = ()) -> np.ndarray:
    """Replace what is not `known` (height, width) by a smooth continuation of what is.

    This is push-pull interpolation. No pixel that is painted out has any part in the result,
    and the colours within the boxes `marks_xyxy` (count, 4) don't spread.
    """
    if known.all():
        return pixels
    weights = known.astype(np.float32)
    fill_boxes(weights, np.reshape(marks_xyxy, (-1, 4)), False)
    levels = [cv2.merge([*cv2.split(pixels * weights[..., None]), weights])]
    while max(levels[-1].shape[:2]) > 1:
        levels.append(cv2.pyrDown(levels[-1]))
    filled = np.full((1, 1, 3), 115, np.float32)
    for level in reversed(levels[1:]):
        colours = level[..., :3] / np.maximum(level[..., 3:], 1e-9)
        trust = np.minimum(4 * level[..., 3:], 1) if level.size > 4 else level[..., 3:] > 0
        filled = trust * colours + (1 - trust) * cv2.resize(filled, level.shape[1::-1])
        filled = filled.astype(np.float32)
    smooth = cv2.resize(cv2.convertScaleAbs(filled), pixels.shape[1::-1])
    return np.where(known[..., None], pixels, smooth)
