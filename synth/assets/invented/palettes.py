"""Colours as marks have them, and the step from a canvas to artwork."""

import colorsys
from dataclasses import dataclass

import cv2
import numpy as np

from decal.imaging.images import LUMA
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.invented.canvas import SIDE, crop

# Reds and blues are the commonest, then greens, yellows and oranges.
_HUES = (0, 0, 0, 0.98, 0.98, 0.6, 0.6, 0.62, 0.57, 0.55, 0.38, 0.3, 0.13, 0.13, 0.07, 0.78, 0.9)
_SIGNALS = ((220, 25, 35), (10, 85, 190), (255, 205, 10), (10, 140, 75), (255, 140, 20))


@dataclass(frozen=True)
class Palette:
    """The colour of each ink.

    Attributes:
        inks: RGB in 0-255, for `MAIN`, `ACCENT`, `THIRD` and `PAPER`. None leaves a hole.
        sheen: Brightness factors at even steps down the mark, for metal or gloss.
    """

    inks: tuple[np.ndarray | None, ...]
    sheen: tuple[float, ...] = ()


def _grey(rng: Rng, low: float, high: float) -> np.ndarray:
    return np.full(3, rng.uniform(low, high))


def _vivid(rng: Rng) -> np.ndarray:
    hue = (rng.choice(_HUES) + rng.within(0.025)) % 1 if rng.happens(0.85) else rng.random()
    yellow, green = 0.05 < hue < 0.18, 0.18 <= hue < 0.5
    value = (
        rng.uniform(0.88, 1)
        if yellow
        else rng.triangular(0.3, 0.75 if green else 1, 0.7 if green else 0.85)
    )
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.7, 1), 255 * value))


def _ink(rng: Rng, black: float) -> np.ndarray:
    return _grey(rng, 0, 40) if rng.happens(black) else _vivid(rng)


def _paper(rng: Rng, inks: list[np.ndarray]) -> np.ndarray:
    """A colour that the inks can be read against."""
    options = [_grey(rng, 240, 255), _grey(rng, 0, 30)]
    if rng.happens(0.25):
        options.insert(0, _vivid(rng))
    contrasts = [min(abs((option - ink) @ LUMA) for ink in inks) for option in options]
    return options[0] if contrasts[0] > 70 else options[int(np.argmax(contrasts))]


def sample_palette(rng: Rng, one_ink: float, metal: float, black: float) -> Palette:
    """Random colours.

    Args:
        rng: The random stream.
        one_ink: The probability of a single ink.
        metal: The probability of metal. Otherwise there are several inks.
        black: The probability that a single ink is black.
    """
    kind = rng.random()
    if kind < one_ink:
        ink = _grey(rng, 225, 255) if rng.happens(0.06) else _ink(rng, black)
        return Palette((ink, ink, ink, None))
    if kind < one_ink + metal:
        shine = np.array([225.0, 185, 90]) if rng.happens(0.14) else _grey(rng, 150, 210)
        sheen = tuple(rng.uniform(0.35, 0.85) if n % 2 else rng.uniform(1, 1.2) for n in range(6))
        enamel = None if rng.happens(0.5) else _ink(rng, 0.5) * 0.6
        return Palette((shine, shine, shine * 0.85, enamel), sheen[: rng.randint(2, 6)])
    main = _ink(rng, 0.25)
    paper = _paper(rng, [main])
    others = [_ink(rng, 0.2) for _ in range(6)]
    # Those that can be told from both the main ink and the paper come first.
    others.sort(key=lambda ink: np.abs(ink - main).max() < 90 or abs((ink - paper) @ LUMA) < 60)
    accent, third = (ink if abs((ink - paper) @ LUMA) >= 40 else main for ink in others[:2])
    gloss = (1.25, rng.uniform(0.9, 1.1), 0.72) if rng.happens(0.16) else ()
    return Palette((main, accent, third, paper), gloss)


def sign_palette(rng: Rng) -> Palette:
    """A signal colour, with a dark figure on a light field."""
    dark, light = _grey(rng, 0, 30), _grey(rng, 240, 255)
    red = np.array(_SIGNALS[0], float)
    signal = np.array(rng.choices(_SIGNALS, [9, 6, 4, 1, 1])[0]) * rng.uniform(0.85, 1)
    if signal @ LUMA > 130:
        return Palette((rng.choice([dark, dark, red]), dark, red, signal))
    return Palette((signal, dark, red, light))


def colour_in(pixels: np.ndarray, palette: Palette) -> Artwork | None:
    """Artwork from a canvas's pixels, at half their size. None if too little of it shows."""
    table = np.zeros((256, 4), np.uint8)
    for number, ink in enumerate(palette.inks, 1):
        if ink is not None:
            table[number] = (*ink, 255)
    pixels = crop(pixels)
    if min(pixels.shape) < 16 or max(pixels.shape) < SIDE / 3:
        return None
    pixels = cv2.copyMakeBorder(
        pixels, 0, len(pixels) % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE
    )
    # One look-up a pixel, with its four channels packed in an integer.
    large = cv2.LUT(pixels, table.view(np.int32)).view(np.uint8).reshape(*pixels.shape, 4)
    rgba = cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if cv2.mean(rgba)[3] < 12:
        return None
    if max(rgba.shape) < 0.42 * SIDE:
        scale = SIDE / 2 / max(rgba.shape)
        rgba = cv2.resize(rgba, None, fx=scale, fy=scale)
    rgba = cv2.cvtColor(rgba, cv2.COLOR_mRGBA2RGBA)
    if palette.sheen:
        steps = np.array([[(100 * factor,) * 3 + (100,)] for factor in palette.sheen], np.uint8)
        rgba = cv2.multiply(rgba, cv2.resize(steps, (rgba.shape[1], len(rgba))), scale=0.01)
    return Artwork(rgba)
