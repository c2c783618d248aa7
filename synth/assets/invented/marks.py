"""Invents a mark, or a family of marks that look alike."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from decal.utils.rng import Rng
from synth.assets.artwork import Artwork
from synth.assets.invented import emblems, signs, wordmarks
from synth.assets.invented.abstract import abstract_symbol
from synth.assets.invented.canvas import Canvas
from synth.assets.invented.design import Design
from synth.assets.invented.palettes import Palette, colour_in, sample_palette, sign_palette
from synth.assets.invented.words import Vocabulary


class Kind(NamedTuple):
    """A kind of mark: its drawing, its share of all marks, and the arguments of its palette."""

    draw: Callable[[Design], Canvas]
    share: float
    one_ink: float
    metal: float
    black: float = 0.45


KINDS = {
    "wordmark": Kind(wordmarks.wordmark, 19, 0.55, 0.04),
    "nameplate": Kind(wordmarks.nameplate, 8, 0.25, 0.1),
    "lockup": Kind(wordmarks.lockup, 11, 0.5, 0.04),
    "abstract": Kind(abstract_symbol, 11, 0.55, 0.1),
    "figure": Kind(emblems.bare_figure, 11, 0.8, 0.08),
    "stack": Kind(emblems.stacked_figure, 3, 1, 0, 0.55),
    "badge": Kind(emblems.badge, 8, 0.35, 0.1),
    "line badge": Kind(emblems.line_badge, 6, 0.35, 0.5),
    "crest": Kind(emblems.crest, 2.5, 0.12, 0.08),
    "seal": Kind(emblems.seal, 2.5, 0.3, 0.1),
    "winged": Kind(emblems.winged, 1.5, 0.4, 0.3),
    "roundel": Kind(emblems.roundel, 2, 0.35, 0.45),
    "sign": Kind(signs.sign, 7, 0, 0),
    "line symbol": Kind(signs.line_symbol, 7.5, 1, 0, 0.75),
}
_THUMBNAIL = 48


def draw_mark(design: Design, kind: str = "", palette: Palette | None = None) -> Artwork | None:
    """The design's artwork, or None where its choices leave too little ink.

    Args:
        design: The random choices.
        kind: A key of `KINDS`. By default the design chooses.
        palette: The colours. By default the design chooses.
    """
    rng = design.fixed("kind")
    kind = kind or rng.choices(list(KINDS), [one.share for one in KINDS.values()])[0]
    draw, _, *colours = KINDS[kind]
    if palette is None:
        palette = sign_palette(rng) if kind == "sign" else sample_palette(rng, *colours)
    return colour_in(draw(design).pixels, palette)


def _first_of_family(rng: Rng) -> tuple[Design, Artwork]:
    while True:
        design = Design(rng.getrandbits(64), Vocabulary())
        if artwork := draw_mark(design):
            return design, artwork


def invent_mark(rng: Rng) -> Artwork:
    """A mark of a random kind, of about 160 pixels on its long side.

    Args:
        rng: The mark is a function of this stream alone.
    """
    return _first_of_family(rng)[1]


def _thumbnail(artwork: Artwork) -> np.ndarray:
    """The mark's brightness on black and on white, on a square: (side, side, 2)."""
    small = cv2.resize(artwork.pixels, (2 * _THUMBNAIL,) * 2)
    small = cv2.resize(small, (_THUMBNAIL,) * 2, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGBA2GRAY)
    return cv2.merge([grey, cv2.add(grey, 255 - small[..., 3])])


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether a patch of two thumbnails differs by more than a shift of a pixel explains."""
    reach = np.ones((3, 3), np.uint8)
    excess = [
        cv2.max(cv2.subtract(a, cv2.dilate(b, reach)), cv2.subtract(cv2.erode(b, reach), a))
        for a, b in ((one, other), (other, one))
    ]
    contrast = max(cv2.absdiff(one, other).max() * 0.45, 40)
    return int(np.count_nonzero(cv2.max(*excess).max(2) > contrast)) >= 8


def invent_family(rng: Rng, count: int) -> list[Artwork]:
    """Marks of one layout and the same colours, of which every two differ visibly in some part.

    They differ in shape or brightness, never in hue alone. Where a design has too few variations
    for `count`, the rest come from another family.

    Args:
        rng: The marks are a function of this stream alone.
        count: How many marks to return.
    """
    family: list[Artwork] = []
    thumbnails: list[np.ndarray] = []

    def admit(artwork: Artwork | None) -> bool:
        if artwork is None:
            return False
        thumbnail = _thumbnail(artwork)
        if not all(_differ(thumbnail, other) for other in thumbnails):
            return False
        family.append(artwork)
        thumbnails.append(thumbnail)
        return True

    while len(family) < count:
        first, artwork = _first_of_family(rng)
        admit(artwork)
        designs, failures = [first], 0
        while len(family) < count and failures < 12:
            parent = rng.choice(designs)
            part = rng.choices(list(parent.parts), list(parent.parts.values()))[0]
            changes = parent.changes | {part: rng.getrandbits(32)}
            design = Design(first.seed, first.vocabulary, changes)
            if admit(draw_mark(design)):
                designs.append(design)
                failures = 0
            else:
                failures += 1
    return family
