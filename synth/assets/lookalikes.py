"""Finds classes that an effect would turn into each other, so that it can be held back."""

from collections.abc import Sequence

import cv2
import numpy as np

from synth.assets.artwork import Artwork

_SIDE = 32
_ALIKE = 0.93


def _edges(artwork: Artwork) -> np.ndarray:
    """Where the artwork has edges, whatever their colours, on a square of unit length."""
    small = cv2.resize(artwork.pixels, (2 * _SIDE - 4,) * 2, interpolation=cv2.INTER_AREA)
    small = np.pad(small, ((2, 2), (2, 2), (0, 0)))
    edges = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
    edges = np.minimum(edges, 80).astype(np.float32)
    edges = cv2.resize(edges, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    edges -= edges.mean()
    return edges / max(float(np.linalg.norm(edges)), 1e-6)


def find_lookalikes(classes: Sequence[Sequence[Artwork]]) -> dict[str, set[int]]:
    """The classes to spare each of the effects `recolour`, `mirror` and `any_angle`."""
    artworks = [artwork for variants in classes for artwork in variants]
    owner = np.repeat(np.arange(len(classes)), [len(variants) for variants in classes])
    edges = np.stack([_edges(artwork) for artwork in artworks])
    aspect = np.log([artwork.extent_wh[0] / artwork.extent_wh[1] for artwork in artworks])

    def confused(changed: np.ndarray, changed_aspect: np.ndarray = aspect) -> set[int]:
        alike = changed.reshape(len(artworks), -1) @ edges.reshape(len(artworks), -1).T > _ALIKE
        alike &= np.abs(changed_aspect[:, None] - aspect) < 0.2
        return set(owner[(alike & (owner[:, None] != owner)).any(1)].tolist())

    turned = confused(np.rot90(edges, 2, (1, 2)))
    for quarters in (1, 3):
        turned |= confused(np.rot90(edges, quarters, (1, 2)), -aspect)
    return {
        "recolour": confused(edges),
        "mirror": confused(edges[..., ::-1]) | confused(edges[:, ::-1]),
        "any_angle": turned,
    }
