"""Tells whether a decoy could be taken for a target, and parts a target's plate from its figure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from synth.assets.artwork import Artwork

_GRID = 16
_SAME = 0.72
# How much less the middle need agree, where no figure could be parted off and compared alone.
_SLACK = 0.15
_STRETCH = math.log(1.9)
_PLATE_SIDE = 144


class Plate(NamedTuple):
    """A mark that is a figure on a plate or in a frame. All arrays have one height and width.

    Attributes:
        pixels: The mark as premultiplied RGBA.
        depth: Each pixel's distance from the plate's edge, and 0 outside it.
        field: The mask of the area inside the rim.
        figure: The mask of the figure.
        paper: The field's premultiplied RGBA, which is all zero in an open frame.
        ink: The figure's premultiplied RGBA, which is all zero for a hole.
    """

    pixels: np.ndarray
    depth: np.ndarray
    field: np.ndarray
    figure: np.ndarray
    paper: np.ndarray
    ink: np.ndarray


def _commonest(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The mean of the commonest kind of RGBA colour under a mask."""
    colours = pixels[::2, ::2][mask[::2, ::2] > 0]
    bins = (colours >> 6) @ np.array([64, 16, 4, 1])
    return colours[bins == np.bincount(bins).argmax()].mean(0)


def _outlines(mask: np.ndarray) -> Sequence[np.ndarray]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]


def split_plate(artwork: Artwork) -> Plate | None:
    """The artwork's plate and figure, or None unless it is a convex shape with something inside."""
    width, height = (max(1, round(side * _PLATE_SIDE)) for side in artwork.extent_wh)
    if min(width, height) < 24:
        return None
    pixels = cv2.resize(artwork.sampled_for(width, height), (width, height))
    edge = max(_outlines((pixels[..., 3] > 60).view(np.uint8)), key=cv2.contourArea, default=None)
    if edge is None or cv2.contourArea(edge) < max(
        0.85 * cv2.contourArea(cv2.convexHull(edge)), 0.4 * width * height
    ):
        return None
    body = cv2.fillPoly(np.zeros((height + 2, width + 2), np.uint8), [edge], 255, offset=(1, 1))
    depth = cv2.distanceTransform(body, cv2.DIST_L2, 5)[1:-1, 1:-1]
    paper = _commonest(pixels, depth > 0.3 * depth.max())
    plain = cv2.inRange(pixels, paper - 45, paper + 45)
    patches = _outlines(plain * (depth > 0.13 * depth.max()))
    largest = max(map(cv2.contourArea, patches), default=0)
    if largest < 0.05 * width * height:
        return None
    sizeable = [patch for patch in patches if cv2.contourArea(patch) > 0.2 * largest]
    field = cv2.fillConvexPoly(np.zeros_like(plain), cv2.convexHull(np.concatenate(sizeable)), 255)
    figure = cv2.subtract(cv2.erode(field, np.ones((5, 5), np.uint8)), plain)
    if not figure[::2, ::2].any() or cv2.countNonZero(figure) < 0.005 * cv2.countNonZero(field):
        return None
    return Plate(pixels, depth, field, figure, paper, _commonest(pixels, figure))


class _Shape(NamedTuple):
    """Three blurred views, (3, grid, grid), and the log of the aspect.

    The views are the edges of the whole, the edges of the middle, and the ink. Edges match across
    colours and fills. Ink matches across weights and typefaces, and is all zero for a framed mark,
    whose frame would outweigh its figure.
    """

    views: np.ndarray
    aspect: float


def _shape(image: np.ndarray, framed: bool = False) -> _Shape:
    """The shape of cropped RGBA or of a cropped mask."""
    small = cv2.resize(cv2.resize(image, (120, 120)), (60, 60), interpolation=cv2.INTER_AREA)
    ink = (small if small.ndim == 2 else small[..., 3]).astype(np.float32) / 255
    ink = np.zeros_like(ink) if framed else cv2.GaussianBlur(ink, (0, 0), 4)
    small = cv2.copyMakeBorder(small, 2, 2, 2, 2, cv2.BORDER_CONSTANT, value=0)
    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    if edges.ndim == 3:
        edges = np.maximum.reduce(cv2.split(edges))
    edges = cv2.GaussianBlur(np.minimum(edges, 80).astype(np.float32) / 80, (0, 0), 2.2)
    views = [edges, edges[16:48, 16:48], ink]
    grids = [cv2.resize(view, (_GRID, _GRID), interpolation=cv2.INTER_AREA) for view in views]
    return _Shape(np.stack(grids), math.log(image.shape[1] / len(image)))


def _figure_shape(mask: np.ndarray) -> _Shape:
    left, top, width, height = cv2.boundingRect(mask)
    return _shape(mask[top : top + height, left : left + width] if width else mask)


def _unit_vectors(views: np.ndarray) -> np.ndarray:
    """(count, 3, grid, grid) as (3, count, length), such that a dot product is a correlation."""
    vectors = views.reshape(len(views), 3, -1).swapaxes(0, 1)
    vectors = vectors - vectors.mean(2, keepdims=True)
    vectors[1] += 0.03  # So that two empty middles agree.
    return vectors / (np.linalg.norm(vectors, axis=2, keepdims=True) + 1e-3)


class Targets:
    """The shapes of the marks to be found, and of the figures on those that have a plate."""

    def __init__(self, artworks: Sequence[Artwork]) -> None:
        shapes, slack = [], []
        for artwork in artworks:
            width, height = (max(1, round(side * _PLATE_SIDE)) for side in artwork.extent_wh)
            plate = split_plate(artwork)
            framed = artwork.is_plate or (plate is not None and plate.paper[3] < 128)
            shapes.append(_shape(artwork.sampled_for(width, height), framed))
            slack.append(0 if plate else _SLACK)
            if plate:
                shapes.append(_figure_shape(plate.figure))
                slack.append(_SLACK)
        self._slack = np.array(slack)
        self._aspects = np.array([shape.aspect for shape in shapes])
        if shapes:
            self._vectors = _unit_vectors(np.stack([shape.views for shape in shapes]))

    def likeness(self, artwork: Artwork, figures: Sequence[np.ndarray] = ()) -> float:
        """How closely a mark matches the nearest target, even mirrored or turned by right angles.

        Args:
            artwork: The mark.
            figures: Masks of the figures within it, which are compared on their own too.

        Returns:
            A correlation, from 0 for no target of about its aspect to 1 for the same shape.
        """
        if not len(self._aspects):
            return 0
        shapes = [_shape(artwork.pixels, artwork.is_plate), *map(_figure_shape, figures)]
        return max(map(self._likeness, shapes))

    def include(self, artwork: Artwork, figures: Sequence[np.ndarray] = ()) -> bool:
        """Whether the mark or one of its figures could be taken for a target."""
        return self.likeness(artwork, figures) > _SAME

    def _likeness(self, shape: _Shape) -> float:
        upright = [shape.views[:, ::down, ::across] for down in (1, -1) for across in (1, -1)]
        poses = _unit_vectors(np.stack(upright + [pose.swapaxes(1, 2) for pose in upright]))
        whole, middle, ink = poses @ self._vectors.swapaxes(1, 2)
        # A shared frame is not enough: the middle must agree too.
        scores = np.maximum(np.minimum(whole, middle + self._slack), ink)
        aspects = np.repeat([shape.aspect, -shape.aspect], 4)[:, None]
        return float(scores.max(initial=0, where=np.abs(aspects - self._aspects) < _STRETCH))
