"""An endless, shuffled supply of places to look: each object in turn, with its image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from decal.imaging.images import open_image, resize
from decal.utils.console import warn
from decal.utils.errors import DecalError
from decal.utils.rng import Rng

_HELD_IMAGES = 64
_HELD_PIXELS = 30_000_000
_FINEST_NEEDED = 96
"""A large photo is reduced until its smallest object has about this size."""
_warn_once = cache(warn)


@dataclass
class Source:
    """A decoded image and its labels, in the decoded image's pixels."""

    pixels: np.ndarray
    boxes_xyxy: np.ndarray
    classes: np.ndarray
    polygons: list[list[np.ndarray]]
    sharpness: float
    """The mean square step between rows. It is highest in print, where most false alarms are."""


@dataclass
class View:
    source: Source
    target: int | None
    """The object to show, or None for anywhere in the image."""


def load_source(record: dict[str, Any]) -> Source:
    size_wh = np.array([record["width"], record["height"]])
    labels = record["annotations"]
    boxes = np.reshape([label["bbox"] for label in labels], (-1, 4)).astype(float)
    smallest = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1)).min(initial=size_wh.max())
    scale = min(1, max(_FINEST_NEEDED / smallest, 1024 / size_wh.max()))
    width, height = np.ceil(size_wh * scale).astype(int).tolist()
    pixels = resize(open_image(record["file_name"], enough=max(width, height)), (width, height))
    boxes *= scale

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
        np.array([label["category_id"] for label in kept], int),
        [[ring.reshape(-1, 2) * scale for ring in label["segmentation"]] for label in kept],
        1 + cv2.norm(pixels[1:], pixels[:-1], cv2.NORM_L2SQR) / pixels.size,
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


def stream_views(records: list[dict[str, Any]], background: float, rng: Rng) -> Iterator[View]:
    """Use up a few dozen images' objects in a random order, while the next images are decoded.

    Decoding them in bursts would keep the other processes of a run waiting.
    """
    decoded = _stream_sources(records, rng)
    upcoming: list[Source] = []

    def decode_up_to(count: float) -> None:
        while len(upcoming) < count and sum(s.pixels.size for s in upcoming) < 3 * _HELD_PIXELS:
            upcoming.append(next(decoded))

    held = min(_HELD_IMAGES, len(records))
    while True:
        decode_up_to(held)
        sources, upcoming[:] = upcoming.copy(), []
        views = [
            View(source, target) for source in sources for target in range(len(source.classes))
        ]
        anywhere = math.ceil(len(views) * background / (1 - background))
        weights = [source.sharpness for source in sources]
        views += [View(source, None) for source in rng.choices(sources, weights, k=anywhere)]
        views += [View(source, None) for source in sources if not len(source.classes)]
        # Decoding costs as much as cutting tiles, and a tiny set would be decoded every step.
        views *= max(2, 200 // len(views))
        rng.shuffle(views)
        for number, view in enumerate(views):
            decode_up_to(len(sources) * number / len(views))
            yield view
