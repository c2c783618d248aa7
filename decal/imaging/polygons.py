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
    """Join closed rings into one open ring, by bridges of no width."""
    if not holes:
        return outer[:-1]
    starts = np.array([hole[0] for hole in holes])
    distances = abs(outer[:-1, 0] - starts[:, :1]) + abs(outer[:-1, 1] - starts[:, 1:])
    pieces, done = [], 0
    for nearest, number in sorted((row, k) for k, row in enumerate(distances.argmin(1).tolist())):
        pieces += [outer[done : nearest + 1], holes[number]]
        done = nearest
    return np.concatenate([*pieces, outer[done:-1]])


def polygons_to_rle(polygons: Sequence[np.ndarray], size_wh: tuple[int, int]) -> dict[str, Any]:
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
    """Rasterise as pycocotools does, to a boolean (height, width) mask."""
    return decode_rle(polygons_to_rle(polygons, size_wh))
