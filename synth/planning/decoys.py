"""Unlabelled artwork that looks as much like a mark as possible without being one."""

import math
import string
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache, lru_cache

import cv2
import numpy as np

from decal.imaging.layers import over
from decal.imaging.textures import flat
from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.fonts import bundled_fonts, load_font, render_text, symbol_font

_SIDE = 112
_BANK = 1200
# Arrows, weather, chess, hands, stars and flowers, all in DejaVu Sans.
_PICTOGRAMS = [
    *range(0x2600, 0x2670),
    *range(0x270C, 0x2727),
    *range(0x2729, 0x274B),
    *range(0x2798, 0x27AF),
]
_TOO_ALIKE = 0.7
_LOOKALIKES = ["0OoQD", "1Il7Jij", "2Zz", "5Ss", "6Gb", "8B", "9gq"]


class Decoys:
    """Made-up marks, each a function of the seed and its number, and the user's own."""

    def __init__(self, seed: int, names: Sequence[str], own: Sequence[Artwork]) -> None:
        self._seed = seed
        self._names = [name.casefold() for name in names if len(name) > 1]
        self._own = own
        # Where characters are classes, writing them here would teach the model to miss them.
        glyphs = {name for name in names if len(name) == 1}
        banned = {c for glyph in glyphs for c in glyph + glyph.swapcase()}
        banned.update(*(group for group in _LOOKALIKES if glyphs & set(group)))
        self._alphabets = [
            [character for character in alphabet if character not in banned] or list("#%&*=")
            for alphabet in (
                string.ascii_uppercase,
                string.ascii_lowercase + "aeiou" * 2,
                string.digits,
            )
        ]
        self._invented = lru_cache(_BANK)(self._invent)
        self._captions = lru_cache(_BANK)(self._caption)

    def pick(self, rng: Rng) -> Artwork:
        if self._own and rng.happens(0.4):
            return rng.choice(self._own)
        return self._invented(rng.randrange(_BANK))

    def caption(self, rng: Rng) -> Artwork:
        """A word or two, as written beside a mark."""
        return self._captions(rng.randrange(_BANK // 6))

    def word(self, rng: Rng, longest: int = 9) -> str:
        upper, lower, digits = self._alphabets
        if self._names and rng.happens(0.3) and (word := self._near_miss(rng, longest)):
            return rng.choice([word, word, word.upper(), word.title()])
        first, rest = rng.choices(
            [(upper, upper), (upper, lower), (lower, lower), (digits, digits)], [4, 3, 3, 1]
        )[0]
        word = rng.choice(first) + "".join(rng.choices(rest, k=rng.randrange(longest)))
        return self.word(rng, longest) if word.casefold() in self._names else word

    def _near_miss(self, rng: Rng, longest: int) -> str:
        """About half the letters of a class's name, which is what a wordmark usually spells."""
        name, lower = rng.choice(self._names)[:longest], self._alphabets[1]
        word = "".join(
            own if own in lower and rng.happens(0.55) else rng.choice(lower)
            for own in name
            if rng.happens(0.85)
        )
        return "" if get_close_matches(word, self._names, 1, _TOO_ALIKE) else word

    def _caption(self, number: int) -> Artwork:
        rng = Rng(self._seed, "caption", number)
        text = f"{self.word(rng, 6)}{rng.choice(['', ' '])}{self.word(rng, 6)}"
        font = load_font(rng.choice(bundled_fonts()), 32)
        return Artwork.from_coverage(render_text(text, font), np.zeros(3))

    def _lettering(self, rng: Rng, longest: int = 8) -> np.ndarray:
        return render_text(self.word(rng, longest), load_font(rng.choice(bundled_fonts()), 48))

    def _figure(self, rng: Rng) -> np.ndarray:
        """The coverage of a word, an initial, a pictogram or an abstract shape."""
        kind = rng.random()
        if kind < 0.4:
            return self._lettering(rng)
        if kind < 0.5:
            return self._lettering(rng, 2)
        if kind < 0.67:
            return render_text(chr(rng.choice(_PICTOGRAMS)), load_font(symbol_font(), 96))
        return _abstract_shape(rng)

    def _invent(self, number: int) -> Artwork:
        rng = Rng(self._seed, "decoy", number)
        figure, kind = self._figure(rng), rng.random()
        if kind < 0.15:  # A symbol above a name.
            name = self._lettering(rng)
            name = _fitted(name, figure.shape[1], figure.shape[1])
            figure = np.vstack([figure, np.zeros((4, figure.shape[1]), np.uint8), name])
        if figure.max() < 128:
            figure = plate_coverage(rng, (_SIDE, _SIDE))
        if kind < 0.72:
            return Artwork.from_coverage(figure, rng.colour())
        return _badge(rng, figure)


def _fitted(coverage: np.ndarray, width: int, height: int) -> np.ndarray:
    """Resize to `width`, keeping the shape as far as `height` allows."""
    rows = min(height, max(1, round(len(coverage) * width / coverage.shape[1])))
    return cv2.resize(coverage, (width, rows), interpolation=cv2.INTER_AREA)


def plate_outline(rng: Rng) -> np.ndarray:
    """A rectangle, an ellipse, something between, or a polygon: (points, 2) within -1 to 1."""
    kind = rng.random()
    if kind < 0.35:
        return np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
    sides = 40 if kind < 0.85 else rng.randint(3, 8)
    return _rounded(sides, rng.choice([0, 0.5]), 0.3 if kind < 0.55 else 1)


@cache
def _rounded(sides: int, phase: float, power: float) -> np.ndarray:
    angles = (np.arange(sides) + phase) * 2 * math.pi / sides
    circle = np.column_stack([np.sin(angles), np.cos(angles)])
    return np.sign(circle) * np.abs(circle) ** power


def plate_coverage(rng: Rng, size_wh: tuple[int, int]) -> np.ndarray:
    points = (plate_outline(rng) * 0.97 + 1) / 2 * size_wh
    return cv2.fillPoly(
        np.zeros(size_wh[::-1], np.uint8), [points.astype(np.int32)], 255, cv2.LINE_AA
    )


def _badge(rng: Rng, figure: np.ndarray) -> Artwork:
    """A figure on a plate, often with a rim."""
    aspect = 1 if rng.happens(0.4) else np.clip(len(figure) / figure.shape[1] + 0.15, 0.3, 1.4)
    size_wh = _SIDE, round(_SIDE * aspect)
    plate = plate_coverage(rng, size_wh)
    rgb = flat(rng.colour(), size_wh)
    if rng.happens(0.7):
        rim = np.ones((rng.choice([5, 7, 11, 21]),) * 2, np.uint8)
        rgb[cv2.erode(plate, rim, borderValue=0) < 128] = rng.colour()
    figure = _fitted(figure, round(_SIDE * rng.uniform(0.5, 0.8)), round(size_wh[1] * 0.7))
    ink = Artwork.from_coverage(np.maximum(figure, 1), rng.colour()).pixels
    top, left = (size_wh[1] - len(ink)) // 2, (_SIDE - ink.shape[1]) // 2
    over(rgb[top : top + len(ink), left : left + ink.shape[1]], ink)
    return Artwork(cv2.merge([rgb, plate]))


def _abstract_shape(rng: Rng) -> np.ndarray:
    """Blobs with limbs, pen strokes, rings and bars."""
    canvas = np.zeros((_SIDE, _SIDE), np.uint8)
    draws, kind = rng.arrays(), rng.random()
    for number in range(rng.randint(1, 4)):
        if kind < 0.7:  # A closed or open curve from a few harmonics.
            orders = np.arange(1, rng.randint(3, 9))
            angles = np.linspace(0, rng.choice([2, 2, 1]) * math.pi, 80)[:, None] * orders
            weights = draws.normal(size=(2, len(orders), 2)) / orders[:, None] ** 1.3
            points = np.cos(angles) @ weights[0] + np.sin(angles) @ weights[1]
            points = (points - points.min(0)) / np.ptp(points, axis=0).max()
        else:
            points = draws.random((rng.randint(3, 6), 2))
        extent = _SIDE * (0.86 if number == 0 else rng.uniform(0.3, 0.86))
        curve = [(points * extent + draws.uniform(6, _SIDE - 6 - extent, 2)).astype(np.int32)]
        if rng.happens(0.6):
            cv2.fillPoly(canvas, curve, 255, cv2.LINE_AA)
        else:
            cv2.polylines(canvas, curve, rng.happens(0.4), 255, rng.randint(3, 11), cv2.LINE_AA)
    if rng.happens(0.15):
        canvas[:, np.arange(_SIDE) // rng.randint(5, 12) % 3 == 0] = 0
    if rng.happens(0.2):
        canvas = np.maximum(canvas, canvas[:, ::-1])
    return cv2.resize(canvas, (_SIDE, round(_SIDE * rng.uniform(0.5, 1))))


def scramble(rng: Rng, artwork: Artwork) -> Artwork | None:
    """The template's own parts, shuffled and turned. None if that leaves it much as it was."""
    width, height = (max(2, round(side * _SIDE / 6)) * 6 for side in artwork.extent_wh)
    pixels = cv2.resize(artwork.sampled_for(width, height), (width, height))
    rows = 1 if width > 2 * height else rng.randint(2, 3)
    columns = 1 if height > 2 * width else 6 if rows == 1 else rng.randint(2, 3)
    cells = [cell for row in np.vsplit(pixels, rows) for cell in np.hsplit(row, columns)]
    rng.shuffle(cells)
    cells = [cell[:: rng.choice([1, -1]), :: rng.choice([1, -1])] for cell in cells]
    mixed = np.vstack([np.hstack(cells[row * columns :][:columns]) for row in range(rows)])
    poses = (pixels, pixels[::-1], pixels[:, ::-1], pixels[::-1, ::-1])
    change = min(cv2.norm(mixed, pose, cv2.NORM_L1) for pose in poses)
    if change < 0.25 * cv2.norm(pixels, cv2.NORM_L1) or mixed[..., 3].max() < 128:
        return None
    return Artwork(cv2.cvtColor(mixed, cv2.COLOR_mRGBA2RGBA))
