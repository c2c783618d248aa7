"""Between binary masks and COCO polygons. Pixel (x, y) covers x to x + 1 and y to y + 1."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
import shapely
from pycocotools import mask as rle

# A contour passes no nearer than 0.354 px to a pixel's centre, so this changes no pixel.
_TOLERANCE = 0.35
MAX_OVERHANG = 10
"""How far from the origin a polygon may reach, in long sides of its image."""
MAX_OUTLINE = 2_000_000
"""The length in pixels of one object's polygons."""
_MOST_DISTANCES = 20_000_000


def mask_to_polygons(mask: np.ndarray, origin_xy: Sequence[float] = (0, 0)) -> list[np.ndarray]:
    """Trace each part of a (height, width) mask as one (points, 2) ring.

    COCO has no holes, so each is joined to its part's outer ring by a bridge of no width.
    """
    # OpenCV traces through pixels' centres, half a pixel inside the edge. On a lattice twice as
    # fine, whose points are set where the mask interpolates to 0.5 or more, it follows the edge.
    doubled = cv2.merge([mask.astype(np.uint8)] * 2).reshape(len(mask), -1).repeat(2, axis=0)
    padded = cv2.copyMakeBorder(doubled, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    pairs = padded[1:] + padded[:-1]
    lattice = (pairs[:, 1:] + pairs[:, :-1] >= 2).view(np.uint8)
    contours, family = cv2.findContours(lattice, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    points = np.concatenate([part for ring in contours for part in (ring, ring[:1])])[:, 0]
    owners = np.repeat(np.arange(len(contours)), [len(ring) + 1 for ring in contours])
    # A ring around one pixel keeps its four corners, as each lies 0.5 px off the diagonal.
    lines = shapely.linestrings(points / 2, indices=owners)
    lines = shapely.simplify(lines, _TOLERANCE, preserve_topology=False)
    points = (shapely.get_coordinates(lines) + origin_xy).astype(np.float32)
    ends = np.cumsum(shapely.get_num_coordinates(lines)).tolist()
    rings = [points[start:end] for start, end in pairwise([0, *ends])]
    holes = defaultdict(list)
    for number, parent in enumerate(family[0, :, 3].tolist()):
        holes[parent].append(number)
    return [join_rings(rings[outer], [rings[hole] for hole in holes[outer]]) for outer in holes[-1]]


def join_rings(outer: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    """Join an outline and its holes into one open ring, by bridges of no width.

    Args:
        outer: A closed ring, (points, 2), whose last point is its first.
        holes: The closed rings inside it.
    """
    if not holes:
        return outer[:-1]
    starts = np.array([hole[0] for hole in holes])
    step = 1 + len(outer) * len(holes) // _MOST_DISTANCES  # Any anchor gives the same mask.
    anchors = outer[:-1:step]
    distances = abs(anchors[:, 0] - starts[:, :1]) + abs(anchors[:, 1] - starts[:, 1:])
    rows = (distances.argmin(1) * step).tolist()
    pieces, done = [], 0
    for nearest, number in sorted((row, k) for k, row in enumerate(rows)):
        pieces += [outer[done : nearest + 1], holes[number]]
        done = nearest
    return np.concatenate([*pieces, outer[done:-1]])


def check_polygons(polygons: Sequence[np.ndarray], size_wh: tuple[int, int]) -> None:
    """Raise ValueError for one object's polygons if pycocotools can't safely rasterise them.

    It allocates memory for every pixel along an outline, unchecked, also outside the image.

    Args:
        polygons: Each is (points, 2), as x and y in pixels.
        size_wh: The size of their image.
    """
    if not polygons:
        return
    points = polygons[0] if len(polygons) == 1 else np.concatenate(polygons)
    reach = float(np.abs(points).max())
    if not reach <= MAX_OVERHANG * max(size_wh):
        raise ValueError("a polygon reaches {:g}, far outside {}x{}".format(reach, *size_wh))
    if len(points) * 2 * reach > MAX_OUTLINE:
        steps = (np.abs(ring - np.roll(ring, 1, axis=0)).max(1) for ring in polygons)
        if sum(float(step.sum()) for step in steps) > MAX_OUTLINE:
            raise ValueError(f"an object's outline is over {MAX_OUTLINE:,} pixels long")


def run_lengths(counts: str | list[int]) -> list[int]:
    """The runs of a COCO mask's `counts`, in either form.

    pycocotools would decode the compressed form without checking it, into a whole image.
    """
    if not isinstance(counts, str):
        return [int(count) for count in counts]
    runs: list[int] = []
    value = shift = 0
    for code in counts.encode("ascii"):  # Five bits of a number each, and one for "more follow".
        code -= 48
        if not 0 <= code < 64 or shift > 35:
            raise ValueError("a mask's counts are not COCO's run-length text")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            if code & 16:
                value -= 1 << shift
            runs.append(value + runs[-2] if len(runs) > 2 else value)
            value = shift = 0
    return runs


def polygons_to_rle(polygons: Sequence[np.ndarray], size_wh: tuple[int, int]) -> dict[str, Any]:
    """COCO's compressed run lengths for (points, 2) polygons in an image of `size_wh`."""
    width, height = size_wh
    if not polygons:
        return rle.frPyObjects({"size": [height, width], "counts": [height * width]}, height, width)
    return rle.merge(rle.frPyObjects([p.ravel().tolist() for p in polygons], height, width))


def decode_rle(encoded: dict[str, Any]) -> np.ndarray:
    """A boolean (height, width) mask from either of COCO's run-length forms."""
    if isinstance(encoded["counts"], list):
        encoded = rle.frPyObjects(encoded, *encoded["size"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools on NumPy 2
        return rle.decode(encoded).view(bool)


def polygons_to_mask(polygons: Sequence[np.ndarray], size_wh: tuple[int, int]) -> np.ndarray:
    """Rasterise (points, 2) `polygons` as pycocotools does, to a boolean mask of `size_wh`."""
    return decode_rle(polygons_to_rle(polygons, size_wh))
