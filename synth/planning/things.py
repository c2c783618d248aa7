"""Decoys that are no marks at all, but compact things that a model might take for badges.

Without them, only marks would be round, shiny and alone on a plain ground.
"""

import math

import cv2
import numpy as np

from decal.imaging.textures import apply_gain, smooth_gain
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork

_SIDE = 72
_TRIES = 4
_STEPS = np.linspace(-1, 1, _SIDE, dtype=np.float32)
_RADII, _ANGLES = cv2.cartToPolar(*np.meshgrid(_STEPS, _STEPS))
_DISC = ((1 - _RADII) * _SIDE * 128).clip(0, 255).astype(np.uint8)


def piece_of_photo(rng: Rng, photo: np.ndarray) -> Artwork:
    """An oval or a rectangle from a busy part of the RGB `photo`."""
    height = max(2, round(min(photo.shape[:2]) * rng.log_uniform(0.05, 0.4)))
    width = min(photo.shape[1], round(height * rng.log_uniform(1, 2.2)))
    pieces = []
    for _ in range(_TRIES):
        left, top = rng.randint(0, photo.shape[1] - width), rng.randint(0, len(photo) - height)
        pieces.append(cv2.resize(photo[top : top + height, left : left + width], (_SIDE, _SIDE)))
    piece = max(pieces, key=lambda one: cv2.meanStdDev(one)[1].sum())
    alpha = _DISC if rng.happens(0.7) else np.full_like(_DISC, 255)
    return Artwork(cv2.resize(cv2.merge([piece, alpha]), (_SIDE * width // height, _SIDE)))


def round_thing(rng: Rng) -> Artwork:
    """Rings and spokes in shaded greys: a wheel, a lamp, a bolt or a dial."""
    levels = np.full_like(_RADII, rng.uniform(10, 60))
    radius = rng.uniform(0.65, 0.95)
    for _ in range(rng.randint(1, 2)):
        levels[radius > _RADII] = rng.uniform(90, 240)
        radius -= rng.uniform(0.03, 0.12)
        levels[radius > _RADII] = rng.uniform(5, 90)
    if rng.happens(0.75):
        turns = rng.choice([5, 5, 6, 7, 8, 10, 12, 16]) * (_ANGLES + rng.mostly_small(0.5) * _RADII)
        wave = np.cos(turns + rng.within(math.pi))
        taper = rng.uniform(-0.5, 0.5) + rng.uniform(0, 0.9) * _RADII
        spokes = (wave > taper) & (wave < rng.choice([2, 2, 0.9]))
        is_metal = (spokes & (radius > _RADII)) | (rng.uniform(0.12, 0.3) > _RADII)
        levels[is_metal] = rng.uniform(110, 250)
        levels[rng.uniform(0.05, 0.12) > _RADII] = rng.uniform(0, 150)
    else:
        levels += rng.uniform(120, 400) * np.exp(-((_RADII / radius / rng.uniform(0.4, 1)) ** 2))
    tint = 1 - rng.mostly_small(1) ** 2 * (1 - rng.colour() / 255)
    rgb = (cv2.GaussianBlur(levels, (3, 3), 0)[..., None] * tint).clip(0, 255).astype(np.uint8)
    return Artwork(cv2.merge([apply_gain(rgb, smooth_gain(rng, (_SIDE, _SIDE), 0.6)), _DISC]))
