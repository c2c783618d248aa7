"""Chooses colours that can be told apart."""

from operator import mul

import numpy as np

from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork


def painted_colour(artwork: Artwork, colours: np.ndarray) -> np.ndarray:
    """The artwork's mean colour under a material's (3, 4) `colours`, as RGB in 0-255."""
    own = [*artwork.mean_colour.tolist(), 1]
    return np.array([min(max(sum(map(mul, row, own)), 0.0), 255.0) for row in colours.tolist()])


def contrast(first: np.ndarray, second: np.ndarray) -> float:
    """How well the RGB colours `first` and `second` are told apart, from 0 to 1.

    Brightness counts most, as it does for JPEG and for the eye.
    """
    difference = (first - second).tolist()
    brightness = sum(map(mul, difference, LUMA.tolist()))
    return max(abs(brightness), max(map(abs, difference)) / 2.5) / 255


def colour_against(
    rng: Rng, other: np.ndarray, least: float, by_brightness: bool = False
) -> np.ndarray:
    """A random RGB colour, 0-255, whose `contrast` with `other` is `least` or more.

    With `by_brightness` the colour is a grey, for pictures that will lose their hues.
    """
    for _ in range(20):
        colour = rng.colour()
        if by_brightness:
            colour = np.full(3, colour @ LUMA)
        if contrast(colour, other) >= least:
            return colour
    return np.full(3, 0.0 if other @ LUMA > 128 else 255.0)
