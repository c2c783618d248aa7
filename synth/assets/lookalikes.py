"""Finds classes that look alike, and the part that tells them apart, from their artwork."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.boxes import Box
from synth.assets.artwork import Artwork

_SIDE = 32
_SAME = 0.93
"""Edges that correlate this well show the same shape."""
_SAME_MIDDLE = 0.75
"""Their middles must agree too: any two crowded plates are edges all over, and so correlate."""
_ALIKE = 0.67
"""Blurred edges that correlate this well are easily taken for each other."""
_MOST_LOOKALIKES = 3


@dataclass(frozen=True)
class Lookalike:
    """Artwork of another class that resembles a given one."""

    artwork: Artwork
    class_index: int
    detail: Box | None
    """Where the two differ, in shares of the width and height, if that is one small part."""


def _edges(artwork: Artwork) -> np.ndarray:
    """Where the artwork has edges, whatever their colours, from 0 to 80 on a square."""
    small = cv2.resize(artwork.pixels, (2 * _SIDE - 4,) * 2, interpolation=cv2.INTER_AREA)
    small = cv2.copyMakeBorder(small, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
    red, green, blue, alpha = cv2.split(cv2.morphologyEx(small, cv2.MORPH_GRADIENT, None))
    edges = cv2.min(cv2.max(cv2.max(red, green), cv2.max(blue, alpha)), 80).astype(np.float32)
    return cv2.resize(edges, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _unit_rows(images: np.ndarray) -> np.ndarray:
    """Flatten (count, height, width) so that the rows' dot products are correlations."""
    rows = images.reshape(len(images), -1)
    rows = rows - rows.mean(1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-6)


def _middles(edges: np.ndarray) -> np.ndarray:
    """As `_unit_rows`, without the edge maps' margins. Two that are empty there agree."""
    rows = edges[:, 6:-6, 6:-6].reshape(len(edges), -1)
    rows = rows - rows.mean(1, keepdims=True) + 2
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


class Lookalikes:
    """Compares the artwork of all classes.

    Args:
        classes: Each class's variants.

    Attributes:
        spared: For each of `recolour`, `mirror` and `any_angle`, the classes that this effect
            would turn into another.
    """

    def __init__(self, classes: Sequence[Sequence[Artwork]]) -> None:
        self._artworks = [artwork for variants in classes for artwork in variants]
        self._owners = np.repeat(np.arange(len(classes)), [len(variants) for variants in classes])
        self._edges = edges = np.stack([_edges(artwork) for artwork in self._artworks])
        self._sharp, self._middles = _unit_rows(edges), _middles(edges)
        self._blurred = _unit_rows(np.stack([cv2.blur(one, (3, 3)) for one in edges]))
        self._aspects = np.log([np.divide(*artwork.extent_wh) for artwork in self._artworks])

        turned = self._confused(np.rot90(edges, 2, (1, 2)), self._aspects)
        for quarters in (1, 3):
            turned |= self._confused(np.rot90(edges, quarters, (1, 2)), -self._aspects)
        mirrored = self._confused(edges[..., ::-1], self._aspects)
        self.spared = {
            "recolour": self._confused(edges, self._aspects),
            "mirror": mirrored | self._confused(edges[:, ::-1], self._aspects),
            "any_angle": turned,
        }

    def _confused(self, edges: np.ndarray, aspects: np.ndarray) -> set[int]:
        """The classes whose changed `edges` and log `aspects` match another class's own."""
        alike = _unit_rows(edges) @ self._sharp.T > _SAME
        alike &= _middles(edges) @ self._middles.T > _SAME_MIDDLE
        alike &= np.abs(aspects[:, None] - self._aspects) < 0.2
        return set(self._owners[(alike & (self._owners[:, None] != self._owners)).any(1)].tolist())

    def nearest(self, artwork: Artwork, least: float = _ALIKE) -> list[Lookalike]:
        """The few other classes that most resemble one of the classes' artwork, nearest first.

        Args:
            artwork: One of the variants that were given.
            least: The lowest correlation of blurred edges that counts, from -1 to 1.
        """
        own = self._artworks.index(artwork)
        likeness = self._blurred @ self._blurred[own]
        likeness[self._owners == self._owners[own]] = -2
        likeness[np.abs(self._aspects - self._aspects[own]) > 0.7] = -2
        best: dict[int, int] = {}
        for other in np.argsort(-likeness, kind="stable").tolist():
            if likeness[other] < least or len(best) == _MOST_LOOKALIKES:
                break
            best.setdefault(int(self._owners[other]), other)
        return [
            Lookalike(self._artworks[other], owner, _detail(self._edges[own], self._edges[other]))
            for owner, other in best.items()
        ]


def _detail(first: np.ndarray, second: np.ndarray) -> Box | None:
    """The box that holds most of the difference between two edge maps, if it is small."""
    difference = cv2.blur(first - second, (2, 2)) ** 4
    if not difference.any():
        return None
    (left, right), (top, bottom) = (
        np.searchsorted(difference.sum(axis).cumsum(), difference.sum() * np.array([0.1, 0.9]))
        for axis in (0, 1)
    )
    if (right - left) * (bottom - top) > 0.18 * _SIDE**2:
        return None
    x, y, x2, y2 = (np.array([left - 1, top - 1, right + 2, bottom + 2]) / _SIDE).tolist()
    return x, y, x2, y2
