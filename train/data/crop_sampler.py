"""Chooses what the tiles of mosaics show: every object in a shuffled order, and negatives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any

import cv2
import numpy as np

from decal.imaging.boxes import Box, box_size, sides_wh
from decal.imaging.images import open_image, resize, scaled_size_wh
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.rng import Rng

_HELD_IMAGES = 64
_HELD_PIXELS = 30_000_000
_FINEST_NEEDED = 96
"""A large photo is reduced until its smallest object has about this size."""
_DECOYS_PER_OBJECT = 0.4
"""Decoys are shown as objects are, or whatever fills the middle of a tile would be an object."""
_warn_once = cache(warn)


@dataclass
class Outline:
    """An object's polygon, with all its rings in one array so that one call moves them."""

    points_xy: np.ndarray
    """(1, points, 2), as OpenCV takes them."""
    rings: list[slice]

    @classmethod
    def of(cls, rings: list[np.ndarray], scale: float) -> "Outline":
        """From COCO's flat rings, with their coordinates multiplied by `scale`."""
        ends = accumulate((len(ring) // 2 for ring in rings), initial=0)
        points = np.concatenate(rings or [np.empty(0)], dtype=np.float64).reshape(1, -1, 2) * scale
        return cls(points, [slice(*pair) for pair in pairwise(ends)])


@dataclass
class Source:
    """A decoded image and its labels, in the decoded image's pixels."""

    pixels: np.ndarray
    boxes_xyxy: np.ndarray
    """(objects, 4)."""
    classes: list[int]
    outlines: list[Outline]
    sharpness: float
    """The mean square step between rows. It is highest in print, where most false alarms are."""
    decoys_xyxy: list[Box]
    _halves: list[np.ndarray] = field(default_factory=list)

    @cached_property
    def box_list(self) -> list[Box]:
        """The boxes as Python's own numbers, with which arithmetic on one box is far faster."""
        return self.boxes_xyxy.tolist()

    @cached_property
    def is_outlined(self) -> bool:
        """Whether every object has a polygon."""
        return all(outline.rings for outline in self.outlines)

    def halved(self, times: int) -> np.ndarray:
        """The pixels with their size halved `times` times, by averaging. They are kept."""
        while len(self._halves) < times:
            last = self.halved(len(self._halves))
            self._halves.append(resize(last, scaled_size_wh(last, 0.5)))
        return self._halves[times - 1] if times else self.pixels


@dataclass
class View:
    """What one tile is to show."""

    source: Source
    target_xyxy: Box | None
    """The object or the decoy to show, or None for anywhere in the image."""


def load_source(record: dict[str, Any]) -> Source:
    """Decode the image of a Detectron2 record, no larger than training needs."""
    size_wh = np.array([record["width"], record["height"]])
    labels = [label for label in record["annotations"] if min(sides_wh(label["bbox"])) > 0]
    boxes = np.reshape([label["bbox"] for label in labels], (-1, 4)).astype(float)
    smallest = box_size(boxes).min(initial=size_wh.max())
    scale = min(1, max(_FINEST_NEEDED / smallest, 1024 / size_wh.max()))
    width, height = np.ceil(size_wh * scale).astype(int).tolist()
    pixels = resize(open_image(record["file_name"], enough=max(width, height)), (width, height))
    boxes *= scale
    decoys = (np.reshape(record.get("decoys", ()), (-1, 4)) * scale).clip(0, (width, height) * 2)

    crowd = np.array([label["iscrowd"] for label in labels], bool)
    if crowd.any():  # Unlabelled objects would be learnt as background, so they are painted out.
        hidden = np.zeros((height, width), bool)
        for index in np.argsort(~crowd, kind="stable"):
            left, top, right, bottom = boxes[index].round().astype(int)
            hidden[top:bottom, left:right] = crowd[index]
        pixels = np.where(hidden[..., None], np.uint8(115), pixels)
    kept = [label for label in labels if not label["iscrowd"]]
    return Source(
        pixels,
        boxes[~crowd],
        [label["category_id"] for label in kept],
        [Outline.of(label["segmentation"], scale) for label in kept],
        1 + cv2.norm(pixels[1:], pixels[:-1], cv2.NORM_L2SQR) / pixels.size,
        decoys[(sides_wh(decoys) > 0).all(1)].tolist(),
    )


def _stream_sources(records: list[dict[str, Any]], rng: Rng) -> Iterator[Source]:
    while True:
        for record in rng.sample(records, len(records)):
            try:
                yield load_source(record)
            except DecalError as error:  # A header can be sound though the rest is not.
                records = [other for other in records if other is not record]
                if not records:
                    raise
                _warn_once(f"{error} It is left out.")


def stream_views(
    records: list[dict[str, Any]], background: float, rng: Rng, repeats: int = 2
) -> Iterator[View]:
    """Use up a few dozen images' objects in a random order, while the next images are decoded.

    Decoding them in bursts would keep the other processes of a run waiting.

    Args:
        records: A data set, in Detectron2's format.
        background: The share of views that show no object in particular.
        rng: The source of all choices.
        repeats: How often each object is shown before its image is dropped.
    """
    decoded = _stream_sources(records, rng)
    upcoming: list[Source] = []
    upcoming_values = 0

    def decode_up_to(count: float) -> None:
        nonlocal upcoming_values
        while len(upcoming) < count and upcoming_values < 3 * _HELD_PIXELS:
            upcoming.append(next(decoded))
            upcoming_values += upcoming[-1].pixels.size

    held = min(_HELD_IMAGES, len(records))
    while True:
        decode_up_to(held)
        sources, upcoming, upcoming_values = upcoming, [], 0
        views = [View(source, box) for source in sources for box in source.box_list]
        decoys = [View(source, box) for source in sources for box in source.decoys_xyxy]
        views += rng.sample(decoys, min(len(decoys), round(_DECOYS_PER_OBJECT * len(views))))
        anywhere = math.ceil(len(views) * background / (1 - background))
        weights = [source.sharpness for source in sources]
        views += [View(source, None) for source in rng.choices(sources, weights, k=anywhere)]
        bare = (source for source in sources if not len(source.classes))
        views += [View(source, rng.choice(source.decoys_xyxy or [None])) for source in bare]
        views *= max(repeats, 200 // len(views))  # Or a tiny set would be decoded every step.
        rng.shuffle(views)
        for number, view in enumerate(views):
            decode_up_to(len(sources) * number / len(views))
            yield view
