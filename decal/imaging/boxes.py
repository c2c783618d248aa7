"""Boxes as left, top, right and bottom (xyxy), in pixels. A box ends one past its last pixel.

Functions on arrays take any shape that ends in 4, and broadcast over the other axes.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Box = tuple[float, float, float, float]
Array = TypeVar("Array", bound=Any)
"""A NumPy array or a torch tensor. Functions on it use only what both have."""
FOUND_IOU = 0.25
"""From this overlap, a detection has found a label of its class."""


class Boxed(Protocol):
    """Anything that has a box, such as a label."""

    @property
    def box_xyxy(self) -> Box | np.ndarray: ...


def boxes_of(things: Iterable[Boxed]) -> np.ndarray:
    """The boxes of `things`, as float64 (count, 4)."""
    return np.array([one.box_xyxy for one in things], float).reshape(-1, 4)


def corners_of(box: Box) -> list[tuple[float, float]]:
    """A box's four corners as x and y, clockwise from the top left."""
    left, top, right, bottom = box
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def clip_box(box: Sequence[float], size_wh: tuple[int, int]) -> Box:
    """The part of a box inside an image of `size_wh`. A box outside it ends before it starts."""
    return max(box[0], 0), max(box[1], 0), min(box[2], size_wh[0]), min(box[3], size_wh[1])


def sides_wh(boxes: ArrayLike) -> np.ndarray:
    """Width and height, (..., 2): `sides_wh([0, 0, 4, 9])` is `[4, 9]`."""
    boxes = np.asarray(boxes)
    return boxes[..., 2:] - boxes[..., :2]


def centres_xy(boxes: ArrayLike) -> np.ndarray:
    """The centres' x and y, (..., 2): `centres_xy([0, 0, 4, 9])` is `[2, 4.5]`."""
    boxes = np.asarray(boxes)
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def box_size(boxes: ArrayLike) -> np.ndarray:
    """The side of a square of the same area: `box_size([0, 0, 4, 9])` is 6."""
    return sides_wh(boxes).prod(-1) ** 0.5


def long_side(boxes: ArrayLike) -> np.ndarray:
    """The greater of width and height: `long_side([0, 0, 4, 9])` is 9."""
    return sides_wh(boxes).max(-1)


def enclosing_box(boxes: np.ndarray) -> np.ndarray:
    """The one box around (count, 4) `boxes`."""
    return np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def box_area(boxes: Array) -> Array:
    """Width times height, in square pixels."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersection(first: Array, second: Array) -> Array:
    """The area in square pixels that each of `first` shares with its box in `second`."""
    width, height = (
        (
            first[..., axis + 2].clip(max=second[..., axis + 2])
            - first[..., axis].clip(min=second[..., axis])
        ).clip(min=0)
        for axis in (0, 1)
    )
    return width * height


def box_iou(first: Array, second: Array) -> Array:
    """Intersection over union of `first` and `second`, from 0 to 1. It is 0 for a box of no size.

    `box_iou(box, boxes)` compares one box with many, and `box_iou(a[:, None], b)` all pairs.
    """
    shared = intersection(first, second)
    return shared / (box_area(first) + box_area(second) - shared).clip(min=1e-6)


def share_inside(boxes: Array, outer: Array) -> Array:
    """The share of each box's area that lies inside `outer`, from 0 to 1."""
    return intersection(boxes, outer) / box_area(boxes).clip(min=1e-6)
