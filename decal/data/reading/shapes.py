"""The shapes that labelling tools draw, as annotations. Everything is in pixels."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from decal.data.dataset import Annotation
from decal.imaging.boxes import Box, centres_xy, corners_of
from decal.imaging.polygons import mask_to_polygons
from decal.utils.console import warn

MAX_MASK_PIXELS = 64_000_000
MAX_MASK_RUNS = 400_000
NO_BOX = (0.0, 0.0, 0.0, 0.0)
"""The box of an object that has no size. Loading drops and counts it."""


def class_index(names: list[str], name: object) -> int:
    """The place of a class in `names`, to which it is added if it is new."""
    if not isinstance(name, str | int | float) or not (text := str(name).strip()):
        raise ValueError("an object has no class name")
    if text not in names:
        names.append(text)
    return names.index(text)


def as_points(points: ArrayLike) -> np.ndarray:
    """Pairs of x and y, flat or nested, as float32 (points, 2)."""
    with np.errstate(over="ignore"):
        return np.asarray(points, np.float32).reshape(-1, 2)


def extent(points: ArrayLike) -> Box:
    """The box around (points, 2)."""
    points = np.asarray(points, float).reshape(-1, 2)
    if not len(points):
        return NO_BOX
    (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
    return left, top, right, bottom


def turned(points: ArrayLike, degrees: float, pivot_xy: ArrayLike) -> np.ndarray:
    """(points, 2) turned clockwise, as an image is seen, around `pivot_xy`."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    with np.errstate(all="ignore"):
        offsets = np.subtract(points, pivot_xy) @ np.array([[cos, sin], [-sin, cos]])
        return (offsets + pivot_xy).round(6)


def turned_box(box: Box, degrees: float, pivot_xy: ArrayLike | None = None) -> Box:
    """The extent of a box that is turned clockwise around `pivot_xy`, or else its centre."""
    if not degrees:
        return box
    return extent(
        turned(corners_of(box), degrees, centres_xy(box) if pivot_xy is None else pivot_xy)
    )


def ellipse(centre_xy: ArrayLike, radii_xy: ArrayLike, degrees: float = 0) -> np.ndarray:
    """An ellipse of `radii_xy` about `centre_xy`, turned clockwise by `degrees`: (64, 2)."""
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    with np.errstate(all="ignore"):
        ring = np.column_stack([np.cos(angles), np.sin(angles)]) * radii_xy + centre_xy
    return turned(ring, degrees, centre_xy)


def outlined(index: int, rings: Sequence[ArrayLike]) -> Annotation:
    """An object of class `index` with these polygons, in the box around them."""
    polygons = [points for points in map(as_points, rings) if len(points) >= 3]
    return Annotation(index, extent(np.concatenate(polygons)) if polygons else NO_BOX, polygons)


def absorb(whole: Annotation, part: Annotation) -> None:
    """Add `part`, a further shape of the same object, to `whole`."""
    if part.box_xyxy == NO_BOX:
        return
    if whole.box_xyxy == NO_BOX:
        whole.box_xyxy, whole.polygons = part.box_xyxy, part.polygons
        return
    if whole.polygons or part.polygons:
        first, second = (a.polygons or [as_points(corners_of(a.box_xyxy))] for a in (whole, part))
        whole.polygons = first + second
    whole.box_xyxy = extent([whole.box_xyxy, part.box_xyxy])


def check_mask_size(width: int, height: int) -> None:
    """Raise ValueError if an object's mask of `width` by `height` pixels is too large to trace."""
    if width * height > MAX_MASK_PIXELS:
        raise ValueError(
            f"a mask of {width}x{height} is over {MAX_MASK_PIXELS // 10**6} megapixels"
        )


def trace_mask(mask: np.ndarray, origin_xy: Sequence[float]) -> list[np.ndarray]:
    """The polygons of a boolean (height, width) mask whose top left corner is at `origin_xy`."""
    if np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(np.diff(mask)) > MAX_MASK_RUNS:
        raise ValueError(f"a mask's outline is over {MAX_MASK_RUNS:,} pixels long")
    return mask_to_polygons(mask, origin_xy)


def trace_runs(
    runs: Sequence[int],
    size_wh: tuple[int, int],
    by_rows: bool,
    origin_xy: Sequence[float] = (0, 0),
) -> list[np.ndarray]:
    """The polygons of a run-length mask. Only the lines that the object touches are decoded.

    Args:
        runs: The lengths of the runs, which are outside and inside the object in turn.
        size_wh: The mask's size, which the runs must fill exactly.
        by_rows: Whether the runs go along rows, as CVAT's do. COCO's go down columns.
        origin_xy: Where the mask's top left corner lies in its image.
    """
    width, height = size_wh
    if min(width, height, *runs) < 0 or sum(runs) != width * height:
        raise ValueError(f"a mask's run lengths don't add up to its {width}x{height} pixels")
    ends = np.cumsum(np.array(runs, np.int64))
    inside = np.column_stack([ends[:-1:2], ends[1::2]])
    inside = inside[inside[:, 1] > inside[:, 0]]
    if not len(inside):
        return []
    length = width if by_rows else height
    first, last = int(inside[0, 0]) // length, int(inside[-1, 1] - 1) // length
    check_mask_size(length, last + 1 - first)
    lengths = np.diff([first * length, *inside.ravel(), (last + 1) * length])
    lines = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(-1, length)
    start, end = np.flatnonzero(lines.any(0))[[0, -1]].tolist()
    lines = lines[:, start : end + 1]
    if by_rows:
        return trace_mask(lines, (origin_xy[0] + start, origin_xy[1] + first))
    return trace_mask(np.ascontiguousarray(lines.T), (origin_xy[0] + first, origin_xy[1] + start))


def warn_of_left_out(path: Path, kinds: Counter[str]) -> None:
    """Count, by their kind, the shapes in `path` that enclose no object, such as points."""
    if kinds:
        counts = ", ".join(f"{kind} ({count})" for kind, count in kinds.items())
        warn(f"Left out of '{path}', as they mark no area: {counts}.")
