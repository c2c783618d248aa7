"""Real marks, cut out by their masks and composited on other backgrounds, as variants."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import cv2
import numpy as np

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import Box, box_size, boxes_of, centres_xy, corners_of, long_side
from decal.imaging.camera import CameraParams, develop
from decal.imaging.images import open_image, resize, scaled_size_wh, shrink_to
from decal.imaging.layers import grown
from decal.imaging.polygons import polygons_to_mask
from decal.imaging.textures import apply_gain, texture_gain
from decal.utils.errors import DecalError
from decal.utils.rng import Rng
from train.data.own_photos.cuttings import Cutting, fill_boxes, paint_out
from train.data.own_photos.places import moved

_CELL, _CELLS_A_SIDE = 160, 2
_SIZES = (44, 100)
_MOST_IMAGES = 250
_MOST_BACKGROUNDS = 40
_NEGATIVE_SHARE = 0.2
_ACCEPTED_WEIGHT = 3
"""How much more often a mark is pasted that a person has accepted, than one of the teacher's."""


def paste_marks(
    marks: Sequence[Cutting], negatives: Sequence[Cutting], backgrounds: Sequence[Sample], rng: Rng
) -> Iterator[tuple[np.ndarray, list[Annotation], list[Box]]]:
    """Yield RGB composites with labels and negatives' boxes: two for each mark, up to a limit.

    Args:
        marks: Cuttings of one object each. Those of a rare class are used more often.
        negatives: Cuttings that are pasted in the same way with no label, so that pasting itself
            is no sign of a mark.
        backgrounds: Fully labelled images. Their objects are painted out first.
        rng: The source of all randomness.
    """
    if not marks:
        return
    counts = Counter(mark.subject.class_index for mark in marks)
    weights = [
        (_ACCEPTED_WEIGHT if mark.subject.review else 1) / counts[mark.subject.class_index] ** 0.5
        for mark in marks
    ]
    grounds = _cleared(rng.sample(list(backgrounds), min(_MOST_BACKGROUNDS, len(backgrounds))))
    for _ in range(min(_MOST_IMAGES, 2 * len(marks))):
        pixels = np.empty((_CELL * _CELLS_A_SIDE, _CELL * _CELLS_A_SIDE, 3), np.uint8)
        labels, decoys = [], []
        for row, column in np.ndindex(_CELLS_A_SIDE, _CELLS_A_SIDE):
            is_negative = bool(negatives) and rng.happens(_NEGATIVE_SHARE)
            cutting = rng.choice(negatives) if is_negative else rng.choices(marks, weights)[0]
            cell, label = _paste(cutting, _piece_of(rng.choice(grounds), rng), rng)
            left, top = column * _CELL, row * _CELL
            pixels[top : top + _CELL, left : left + _CELL] = cell
            label = moved(label, 1, (-left, -top))
            if is_negative:
                decoys.append(label.box_xyxy)
            else:
                labels.append(label)
        yield pixels, labels, decoys


def _cleared(samples: Sequence[Sample]) -> list[np.ndarray]:
    grounds = []
    for sample in samples:
        with suppress(DecalError):  # The loader names a damaged image.
            pixels = shrink_to(open_image(sample.path, enough=480), 480)
            known = np.ones(pixels.shape[:2], bool)
            boxes = boxes_of(sample.annotations) * pixels.shape[1] / sample.size_wh[0]
            fill_boxes(known, boxes, False, 0.1)
            grounds.append(paint_out(pixels, known))
    return grounds or [np.full((_CELL, _CELL, 3), 128, np.uint8)]


def _piece_of(ground: np.ndarray, rng: Rng) -> np.ndarray:
    height, width = ground.shape[:2]
    side = min(height, width, round(_CELL * rng.log_uniform(0.6, 1.6)))
    left, top = rng.randint(0, width - side), rng.randint(0, height - side)
    return resize(ground[top : top + side, left : left + side], (_CELL, _CELL))


def _paste(cutting: Cutting, ground: np.ndarray, rng: Rng) -> tuple[np.ndarray, Annotation]:
    """One cell, and the label of the cutting's subject in it."""
    box = cutting.subject.box_xyxy
    size = min(rng.log_uniform(*_SIZES), 2.5 * box_size(box))
    zoom = float(min(size / box_size(box), 0.62 * _CELL / long_side(box)))
    pixels = resize(cutting.pixels, scaled_size_wh(cutting.pixels, zoom))
    subject = moved(cutting.subject, zoom)
    alpha = _alpha(subject, (pixels.shape[1], len(pixels)))
    surround = np.array(cv2.mean(pixels, (alpha == 0).view(np.uint8))[:3])
    if rng.happens(0.4):  # Ink spreads, and thread is thicker or thinner than the drawing.
        pixels = grown(pixels, rng.choice([-1, 1]) * rng.uniform(0.003, 0.012) * size)

    matrix = _warp(subject, rng)
    shape = (_CELL, _CELL)
    pixels = cv2.warpAffine(pixels, matrix, shape, borderMode=cv2.BORDER_REPLICATE)
    opacity = cv2.warpAffine(alpha, matrix, shape).astype(np.float32) / 255
    # The new ground takes on the old one's colour, which shows through the mark's gaps and keeps
    # the contrast that the mark needs.
    mean = np.array(cv2.mean(ground)[:3])
    tone = mean + (surround - mean) * rng.uniform(0.6, 1)
    ground = ((ground - mean) * rng.uniform(0.3, 1) + tone).clip(0, 255).astype(np.uint8)
    cell = cv2.blendLinear(pixels, ground, opacity, 1 - opacity)
    if rng.happens(0.4):
        cell = apply_gain(cell, texture_gain(rng, shape, rng.uniform(0.1, 0.6)))

    def warped(points: np.ndarray) -> np.ndarray:
        return (points - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5

    polygons = [warped(ring).astype(np.float32) for ring in subject.polygons]
    new_box = _warped_box(subject, warped(np.array(corners_of(subject.box_xyxy))), polygons)
    return develop(cell, _camera(rng)), Annotation(subject.class_index, new_box, polygons)


def _alpha(subject: Annotation, size_wh: tuple[int, int]) -> np.ndarray:
    """uint8 (height, width). A predicted mask lacks fine parts, so it is closed and widened."""
    size = float(box_size(subject.box_xyxy))
    if _has_whole_outline(subject):
        mask = polygons_to_mask(subject.polygons, size_wh).astype(np.uint8) * 255
        mask = grown(grown(mask, math.ceil(0.25 * size)), -math.ceil(0.17 * size))
    else:
        inside = np.zeros(size_wh[::-1], bool)
        fill_boxes(inside, boxes_of([subject]), True, 0.08)
        mask = inside.astype(np.uint8) * 255
    return cv2.GaussianBlur(mask, (0, 0), 0.5 + 0.015 * size)


def _has_whole_outline(subject: Annotation) -> bool:
    """A mask that spans much less than its box has lost a part of the mark."""
    if not subject.polygons:
        return False
    spanned = np.ptp(np.concatenate(subject.polygons), axis=0)
    return bool((spanned >= 0.8 * np.ptp(np.reshape(subject.box_xyxy, (2, 2)), axis=0)).all())


def _warp(subject: Annotation, rng: Rng) -> np.ndarray:
    """A (2, 3) map into a cell. A box with no outline isn't turned, as it wouldn't stay tight."""
    freedom = 1 if _has_whole_outline(subject) else 0
    angle, shear = freedom * rng.mostly_small(0.4), freedom * rng.mostly_small(0.25)
    cos, sin, stretch = math.cos(angle), math.sin(angle), math.exp(rng.within(0.17))
    linear = np.array([[cos, -sin], [sin, cos]]) @ [[stretch, shear], [0, 1 / stretch]]
    centre = _CELL * (0.5 + np.array([rng.within(0.04), rng.within(0.04)]))
    return np.column_stack([linear, centre - linear @ centres_xy(subject.box_xyxy)])


def _warped_box(
    subject: Annotation, corners: np.ndarray, polygons: list[np.ndarray]
) -> tuple[float, float, float, float]:
    points = np.concatenate(polygons) if _has_whole_outline(subject) else corners
    left, top, right, bottom = np.concatenate([points.min(0), points.max(0)]).clip(0, _CELL)
    return float(left), float(top), float(right), float(bottom)


def _camera(rng: Rng) -> CameraParams:
    """The marks that were found are the clear ones, so they are made harder."""
    return CameraParams(
        shadows=rng.uniform(0.1, 0.4) if rng.happens(0.3) else 0,
        stops=rng.mostly_small(0.8),
        haze=rng.uniform(0.1, 0.45) if rng.happens(0.3) else 0,
        motion=rng.uniform(1, 4) if rng.happens(0.15) else 0,
        resolution=rng.uniform(0.4, 0.8) if rng.happens(0.3) else 1,
        noise=rng.uniform(2, 9) if rng.happens(0.4) else 0,
        seed=rng.getrandbits(32),
    )
