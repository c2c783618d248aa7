"""The typefaces of each script, and their glyphs."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ImageFont

from decal.utils.files import package_folder
from decal.utils.rng import Rng
from synth.assets.fonts import render_text

EM = 84
"""The size in pixels at which glyphs are drawn."""


class Face(NamedTuple):
    """A font file, and the axes of a variable one. Without a file, glyphs are invented."""

    package: str
    file: str
    weight: int = 0
    width: int = 100
    joined: bool = False
    """Whether its letters touch, so that they can't be spaced out."""


class Glyph(NamedTuple):
    """A mask, its top left corner from the pen on the baseline, and the pen's step, in pixels."""

    mask: np.ndarray
    left: int
    top: int
    advance: float


def _faces(
    family: str, stem: str, *weights: int, widths: tuple[int, ...] = (100,), joined: bool = False
) -> list[Face]:
    axes = "" if not weights else "[wght]" if widths == (100,) else "[wdth,wght]"
    package = family if family.startswith("font_") else f"fontpkg_{family}"
    return [
        Face(package, f"files/{stem}{axes}.ttf", weight, width, joined)
        for weight in weights or [0]
        for width in widths
    ]


def _noto(script: str, joined: bool = False) -> list[Face]:
    file = f"NotoSans{script}[wght].ttf"
    return [Face("manimgx_fonts", file, weight, joined=joined) for weight in (500, 850)]


_MONTSERRAT = _faces("montserrat", "Montserrat", 400, 650, 900)
_RUBIK = _faces("rubik", "Rubik", 500, 850)
_SLAB = _faces("roboto_slab", "RobotoSlab", 450, 850)
_ROUNDED = _faces("comfortaa", "Comfortaa", 700)
_KANIT = _faces("kanit", "Kanit-Medium") + _faces("kanit", "Kanit-BlackItalic")
_LOBSTER = _faces("lobster", "Lobster-Regular", joined=True)
_PLAYFAIR = _faces("playfair_display", "PlayfairDisplay", 500, 850)
_PLAIN = [
    *_MONTSERRAT,
    *_RUBIK,
    *_faces("archivo", "Archivo", 500, 700, 900, widths=(66, 98, 125)),
    *_faces("jost", "Jost", 400, 600, 800),
    *_faces("font_roboto", "Roboto-Medium"),
    *_faces("font_source_sans_pro", "SourceSansPro-Semibold"),
    *_faces("font_fjallaone", "FjallaOne-Regular"),
]
_FACES = {
    "plain": _PLAIN,
    "latin": [
        *_PLAIN,
        *_SLAB,
        *_ROUNDED,
        *_KANIT,
        *_LOBSTER,
        *_PLAYFAIR,
        *_faces("archivo", "Archivo-Italic", 900, widths=(70, 120)),
        *_faces("jost", "Jost-Italic", 850),
        *_faces("saira", "Saira", 500, 850, widths=(60, 125)),
        *_faces("saira", "Saira-Italic", 800, widths=(120,)),
        *_faces("orbitron", "Orbitron", 600, 900),
        *_faces("playfair_display", "PlayfairDisplay-Italic", 800),
        *_faces("alfa_slab_one", "AlfaSlabOne-Regular"),
        *_faces("luckiest_guy", "LuckiestGuy-Regular"),
        *_faces("yellowtail", "Yellowtail-Regular", joined=True) * 2,
        *_faces("pacifico", "Pacifico-Regular", joined=True) * 2,
        *_faces("great_vibes", "GreatVibes-Regular", joined=True) * 2,
        *_faces("font_fredoka_one", "FredokaOne-Regular") * 2,
        *_faces("font_caladea", "Caladea-Bold"),
        *_faces("font_source_serif_pro", "SourceSerifPro-Semibold"),
        *_faces("font_source_serif_pro", "SourceSerifPro-BoldIt"),
    ],
    "cyrillic": _MONTSERRAT + _RUBIK + _SLAB + _ROUNDED + _LOBSTER + _PLAYFAIR,
    "greek": _SLAB + _ROUNDED + _faces("font_roboto", "Roboto-Medium"),
    "arabic": _noto("Arabic", joined=True),
    "hebrew": _RUBIK + _noto("Hebrew"),
    "devanagari": _noto("Devanagari", joined=True),
    "thai": _KANIT + _noto("Thai"),
    "han": [Face("", "", weight) for weight in (400, 650, 850)],
}


def sample_face(rng: Rng, script: str) -> Face:
    """A face that has the script's letters. `plain` stands for upright Latin without serifs."""
    return rng.choice(_FACES[script])


def _style(face: Face) -> tuple[bool, bool, bool]:
    """Whether it is joined, has serifs, and leans."""
    serifs = any(word in face.file for word in ("Slab", "Serif", "Playfair", "Caladea"))
    return face.joined, serifs, "It" in face.file


def other_face(rng: Rng, script: str, face: Face) -> Face:
    """A face that differs from `face` by more than its weight, or `face` if the script has none."""
    return rng.choice([one for one in _FACES[script] if _style(one) != _style(face)] or [face])


@cache
def open_face(face: Face, size: int = EM) -> ImageFont.FreeTypeFont:
    """The font of `face` at `size` pixels, with its weight and width set."""
    path = package_folder(face.package) / face.file
    font = ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    if face.weight:
        names = [(axis["name"] or b"").lower() for axis in font.get_variation_axes()]
        font.set_variation_by_axes([face.width if n == b"width" else face.weight for n in names])
    return font


@lru_cache(8192)
def glyph(face: Face, character: str) -> Glyph:
    """One `character` in `face`, at `EM` pixels."""
    if not face.file:
        return _ideograph(character, face.weight)
    font = open_face(face)
    left, top = font.getbbox(character, anchor="ls")[:2]
    return Glyph(render_text(character, font), int(left), int(top), font.getlength(character))


# Strokes within a unit square, and the ways in which a character is divided into radicals.
_BAR, _POST = [(0, 0.45), (1, 0.45)], [(0.5, 0), (0.5, 1)]
_TOP, _BASE = [(0.05, 0.1), (0.95, 0.1)], [(0, 0.92), (1, 0.92)]
_BOX = [(0.1, 1), (0.1, 0.1), (0.9, 0.1), (0.9, 1)]
_LEGS = [[(0.5, 0.3), (0.35, 0.7), (0, 1)], [(0.5, 0.35), (0.68, 0.75), (1, 1)]]
_RADICALS: list[list[Sequence[Sequence[float]]]] = [
    [_BOX, _BASE],
    [_BOX, _BASE, [(0.1, 0.5), (0.9, 0.5)]],
    [_BOX, _BAR, _POST],
    [_TOP, _BAR, _BASE, _POST],
    [[(0, 0.28), (1, 0.28)], _POST, *_LEGS],
    [_TOP, _BAR, *_LEGS],
    [[(0.1, 0.05), (0.6, 0.2)], [(0, 0.4), (0.5, 0.52)], [(0.1, 1), (0.7, 0.68)]],
    [[(0.9, 0), (0.5, 0.3), (0, 0.5)], [(0.55, 0.3), (0.55, 1)]],
    [[(0, 0.25), (0.9, 0.25), (0.85, 1), (0.6, 0.92)], [(0.45, 0), (0.35, 0.65), (0, 1)]],
    [[(0, 0.1), (0.9, 0.1), (0.55, 0.7), (0, 1)], [(0.2, 0.3), (0.5, 0.75), (1, 1)]],
    [[(0.05, 0.3), (0.05, 0.92), (0.95, 0.92), (0.95, 0.3)], _POST],
]
_DIVISIONS: list[list[tuple[float, float, float, float]]] = [
    [(0, 0, 1, 1)],
    [(0, 0, 0.36, 1), (0.48, 0, 0.52, 1)],
    [(0, 0, 1, 0.42), (0, 0.52, 1, 0.48)],
    [(0, 0, 0.34, 1), (0.46, 0, 0.54, 0.42), (0.46, 0.54, 0.54, 0.46)],
    [(0, 0, 0.44, 0.46), (0.56, 0, 0.44, 0.46), (0, 0.56, 1, 0.44)],
]


def _ideograph(character: str, weight: int) -> Glyph:
    """A made-up character in the manner of Chinese ones, whose real fonts are very large."""
    rng, mask = Rng("ideograph", character), np.zeros((EM, EM), np.uint8)
    for left, top, width, height in rng.choices(_DIVISIONS, [1, 3, 2, 3, 1])[0]:
        strokes = [np.array(one) * (width, height) + (left, top) for one in rng.choice(_RADICALS)]
        points = [(stroke * (EM - 12) + 6).astype(np.int32) for stroke in strokes]
        cv2.polylines(mask, points, False, 255, weight // 125, cv2.LINE_AA)
    return Glyph(mask, 0, -round(0.86 * EM), EM)
