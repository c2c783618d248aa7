"""A trained model's opinion of the user's pictures, checked at other scales and along tracks."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np

from decal.data.class_names import match_names
from decal.imaging.boxes import Box, box_iou, box_size, boxes_of, centres_xy, long_side, sides_wh
from decal.imaging.images import resize, scaled_size_wh, window_around
from decal.inference.detections import TRACK_ID, Detections
from decal.inference.detector import Detector
from train.data.own_photos.places import Place, group_places

SAME_PLACE_IOU = 0.45
_FAINTEST = 0.03
_LOOK_AGAIN_FROM = 0.3
_FOLLOW_FROM = 0.1
"""A place from this score may take on its track's scores."""
_UNTRACKED_WEIGHT = 0.3
"""Neighbouring frames show the same clutter again."""
_LOOKS = ((0.5, -10), (0.77, 10))
"""Each second look's size, as a position in the model's size band, and its turn in degrees."""
_CELLS_A_SHEET = 6


class Teacher:
    """A detector whose classes are numbered as a run's.

    Args:
        detector: The model.
        names: The run's classes. The model's others all get the index after the last.
    """

    def __init__(self, detector: Detector, names: list[str]) -> None:
        self.detector = detector
        self._class_count = len(names)
        matches = [0] if detector.info.any_class else match_names(detector.names, names)
        self._index_of = np.array([len(names) if index is None else index for index in matches])

    def places(self, pixels: np.ndarray) -> list[Place]:
        """Search RGB uint8 pixels. A likely place's scores are the mean of three looks at it."""
        found = self.detector.detect(pixels, _FAINTEST)
        is_outlined = found.scores >= _FOLLOW_FROM
        labels = found[is_outlined].to_annotations()
        labels += replace(found[~is_outlined], box_masks=None).to_annotations()
        for label in labels:
            label.class_index = int(self._index_of[label.class_index])
        places = group_places(labels, self._class_count)
        likely = [place for place in places if place.score >= _LOOK_AGAIN_FROM]
        looks = self.look_at((pixels, place.box_xyxy) for place in likely)
        for place, scores in zip(likely, looks, strict=True):
            place.scores = (place.scores + scores * len(_LOOKS)) / (1 + len(_LOOKS))
        return sorted(places, key=lambda place: -place.score)

    def look_at(self, things: Iterable[tuple[np.ndarray, Box]]) -> np.ndarray:
        """Score boxes in their pictures, at two sizes and slightly turned: (count, classes + 1)."""
        low, high = self.detector.info.size_band
        side = 32 * math.ceil(high / 32)
        cells = (
            _cell(pixels, box, low * (high / low) ** position, degrees, side)
            for pixels, box in things
            for position, degrees in _LOOKS
        )
        rows = []
        self.detector.network.prepare()
        while sheet := list(islice(cells, _CELLS_A_SHEET)):
            seen = self.detector.network(np.vstack([pixels for pixels, _ in sheet]))
            for number, (_, box) in enumerate(sheet):
                on_sheet = box + np.tile((0, number * side), 2)
                hits = box_iou(on_sheet, seen.boxes_xyxy) >= SAME_PLACE_IOU
                scores = np.zeros(self._class_count + 1)
                np.maximum.at(scores, self._index_of[seen.class_indices[hits]], seen.scores[hits])
                rows.append(scores)
        return np.reshape(rows, (-1, len(_LOOKS), self._class_count + 1)).mean(1)


def _cell(
    pixels: np.ndarray, box: Box, size: float, degrees: float, side: int
) -> tuple[np.ndarray, np.ndarray]:
    """A square of `side` with the box at its centre and at `size`, and the box in that square."""
    zoom = float(min(size / box_size(box), 0.8 * side / long_side(box)))
    window, corner = window_around(pixels, box, 1.2 * side / zoom / float(long_side(box)))
    window = resize(window, scaled_size_wh(window, zoom))
    centre = (centres_xy(box) - corner) * zoom
    matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees / _elongation(box), 1)
    matrix[:, 2] += side / 2 - centre
    cell = cv2.warpAffine(window, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    half = sides_wh(box) * zoom / 2
    return cell, np.concatenate([side / 2 - half, side / 2 + half])


def _elongation(box: Box) -> float:
    """A long box is turned less, as it would no longer fit its object."""
    return float(long_side(box) / box_size(box)) ** 2


class Tracks:
    """Collects one video's places by track, so that a mark's clear frames speak for its others."""

    def __init__(self, class_count: int) -> None:
        self._class_count = class_count
        self._places: dict[int, list[Place]] = defaultdict(list)

    def add(self, places: list[Place], tracked: Detections, scale: float) -> None:
        """Match a frame's `places`, in its pixels times `scale`, with what is `tracked` in it.

        A track that matches none adds a place to the list, which is never a label.
        """
        for place in places:
            place.is_steady, place.weight = False, _UNTRACKED_WEIGHT
        for box, number in zip(tracked.boxes_xyxy * scale, tracked.data[TRACK_ID], strict=True):
            near = np.flatnonzero(box_iou(box, boxes_of(places)) >= SAME_PLACE_IOU)
            if len(near) and places[near[0]].score >= _FOLLOW_FROM:
                self._places[int(number)].append(places[near[0]])
            else:
                unsure = np.full(self._class_count + 1, _FOLLOW_FROM)
                places.append(Place(tuple(box.tolist()), unsure, is_steady=False, weight=0))

    def settle(self) -> None:
        """Give each track's places the mean scores of the better half of them."""
        for places in self._places.values():
            scores = _better_half(places)
            for place in places:
                place.scores, place.is_steady, place.weight = scores, True, 1 / len(places)


def _better_half(places: Sequence[Place]) -> np.ndarray:
    ranked = sorted(places, key=lambda place: place.score)
    return np.mean([place.scores for place in ranked[len(ranked) // 2 :]], axis=0)
