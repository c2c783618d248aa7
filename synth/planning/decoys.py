"""Unlabelled artwork that looks as much like a mark as possible without being one."""

import math
import re
import string
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache, cached_property

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.fonts import bundled_fonts, load_font, render_text
from synth.assets.invented.design import Design
from synth.assets.invented.marks import draw_mark
from synth.assets.invented.words import Vocabulary
from synth.assets.resemblance import Targets
from synth.planning.rivals import Rivals
from synth.planning.things import piece_of_photo, round_thing

_SIDE = 112
_BANK = 500
_CAPTIONS = 200
_RIVALS = 240
_ROUND_THINGS = 200
_TRIES = 6
_TOO_ALIKE = 0.7
_LOOKALIKES = ["0OoQD", "1Il7Jij", "2Zz", "5Ss", "6Gb", "8B", "9gq"]


class Decoys:
    """Invented marks, each a function of the seed and its number, and the user's own decoys.

    Args:
        seed: The data set's seed.
        names: The classes' names, which no invented mark spells.
        own: The user's decoys, which are shown as they are.
        targets: The classes' artwork, whose shapes no invented mark has.
    """

    def __init__(
        self,
        seed: int,
        names: Sequence[str],
        own: Sequence[Artwork],
        targets: Sequence[Artwork] = (),
    ) -> None:
        self._seed = seed
        self._names = [name.casefold() for name in names if len(name) > 1]
        self._name_parts = set(self._names)
        self._name_parts.update(re.findall(r"[^\W\d_]+|\d+", " ".join(self._names)))
        self._own = own
        self._target_artworks = targets
        # Where characters are classes, writing them here would teach the model to miss them.
        glyphs = {name for name in names if len(name) == 1}
        banned = {c for glyph in glyphs for c in glyph + glyph.swapcase()}
        banned.update(*(group for group in _LOOKALIKES if glyphs & set(group)))
        self._banned = frozenset(banned)
        self._alphabets = [
            [character for character in alphabet if character not in banned] or list("#%&*=")
            for alphabet in (
                string.ascii_uppercase,
                string.ascii_lowercase + "aeiou" * 2,
                string.digits,
            )
        ]
        self._invented = cache(self._invent)
        self._round_things = cache(self._round_thing)
        self._studies = cache(self._study)
        self._rivals = cache(self._invent_rival)
        self._captions = cache(self._caption)

    def pick(self, rng: Rng) -> Artwork:
        """One of the user's decoys, or an invented mark of any kind."""
        if self._own and rng.happens(0.4):
            return rng.choice(self._own)
        return self._invented(rng.randrange(_BANK))

    def rival(self, rng: Rng, artwork: Artwork) -> Artwork:
        """An invented mark with the plate, or the colours and build, of the target `artwork`."""
        count = max(1, _RIVALS // max(4, len(self._target_artworks)))
        return self._rivals(artwork, rng.randrange(count))

    def thing(self, rng: Rng, photo: np.ndarray) -> Artwork | None:
        """A piece of the RGB `photo`, or a round thing. None where that has a target's shape."""
        if rng.happens(0.6):
            return piece_of_photo(rng, photo)
        return self._round_things(rng.randrange(_ROUND_THINGS))

    def caption(self, rng: Rng) -> Artwork:
        """A word or two, as written beside a mark."""
        return self._captions(rng.randrange(_CAPTIONS))

    def word(self, rng: Rng, longest: int = 9) -> str:
        """A made-up word or number of up to `longest` characters, which is no class's name."""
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

    @cached_property
    def _targets(self) -> Targets:
        return Targets(self._target_artworks)

    def _design(self, rng: Rng, near_miss: float) -> Design:
        """A new design, whose words come near a class's name with probability `near_miss`."""
        speller = self._spell if self._names and rng.happens(near_miss) else None
        return Design(rng.getrandbits(64), Vocabulary(self._banned, speller))

    def _spell(self, rng: Rng) -> str:
        word = self._near_miss(rng, 9)
        if len(word) > 2:
            return word
        return Vocabulary(self._banned).word(rng, "latin", rng.randint(4, 7))

    def _is_target(self, design: Design, mark: Artwork) -> bool:
        """Whether the mark spells a class's name or a part of it, or has a target's shape."""
        if any(word.casefold() in self._name_parts for word in design.words):
            return True
        return self._targets.include(mark, design.figures)

    def _invent(self, number: int) -> Artwork:
        rng = Rng(self._seed, "decoy", number)
        while True:
            design = self._design(rng, 0.2)
            if (mark := draw_mark(design)) and not self._is_target(design, mark):
                return mark

    def _round_thing(self, number: int) -> Artwork | None:
        thing = round_thing(Rng(self._seed, "thing", number))
        return None if self._targets.include(thing) else thing

    def _study(self, target: Artwork) -> tuple[Rivals, Targets, int]:
        """What draws the target's rivals, its own shape, and its place among the targets."""
        # Not a hash of its pixels: the same artwork, saved otherwise, must get the same rivals.
        known = self._target_artworks
        return Rivals(target), Targets([target]), known.index(target) if target in known else -1

    def _invent_rival(self, target: Artwork, number: int) -> Artwork:
        rivals, shape, key = self._studies(target)
        rng, tries = Rng(self._seed, "rival", key, number), 0
        while True:
            design = self._design(rng, 0.5)
            mark = rivals.draw(design) if tries < _TRIES else draw_mark(design)
            if mark and not (shape.include(mark, design.figures) or self._is_target(design, mark)):
                return mark
            tries += 1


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
    """A random `plate_outline`, filled, as uint8 coverage of `size_wh`."""
    points = (plate_outline(rng) * 0.97 + 1) / 2 * size_wh
    return cv2.fillPoly(
        np.zeros(size_wh[::-1], np.uint8), [points.astype(np.int32)], 255, cv2.LINE_AA
    )


def scramble(rng: Rng, artwork: Artwork) -> Artwork | None:
    """The parts of `artwork`, shuffled and turned. None if that leaves it much as it was."""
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
