"""Where each glyph of a PDF's text lies, so that single ones can be taken out of a line."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pikepdf
import pypdfium2

from decal.imaging.pages import PDFIUM_LOCK
from decal.results.redaction.pdf.geometry import mapped, moved

_BELOW, _ABOVE = -0.1, 0.75
"""How far a glyph is taken to reach from the baseline, in ems."""
_USUAL_WIDTH = 0.5
_SPACINGS = {"Tc": "letter_gap", "Tw": "word_gap", "TL": "leading", "Ts": "rise", "Tz": "stretch"}


class Font:
    """The widths of a font's glyphs, in ems.

    Args:
        font: Its PDF dictionary.
    """

    def __init__(self, font: Any) -> None:
        self._widths: dict[int, float] = {}
        self._default, self._code_bytes = _USUAL_WIDTH, 1
        if font.get("/Subtype") == "/Type0":
            self._read_composite(font)
        elif "/Widths" in font:
            unit = float(font.FontMatrix[0]) if "/FontMatrix" in font else 0.001
            numbered = enumerate(font.Widths, int(font.get("/FirstChar", 0)))
            self._widths, self._default = {code: float(one) * unit for code, one in numbered}, 0
        else:
            self._widths = _standard_widths(str(font.get("/BaseFont", "/Helvetica"))[1:])

    def glyphs(self, text: bytes) -> Iterator[tuple[bytes, float]]:
        """Each glyph's code and width. Text in an encoding that isn't known counts as one glyph."""
        if not self._code_bytes:
            yield text, len(text) * _USUAL_WIDTH
            return
        for start in range(0, len(text), self._code_bytes):
            code = text[start : start + self._code_bytes]
            yield code, self._widths.get(int.from_bytes(code), self._default)

    def _read_composite(self, font: Any) -> None:
        self._code_bytes = 2 if font.get("/Encoding") == "/Identity-H" else 0
        glyphs = font.DescendantFonts[0]
        self._default = float(glyphs.get("/DW", 1000)) / 1000
        entries = iter(glyphs.get("/W", ()))
        for first, second in zip(entries, entries, strict=False):
            if isinstance(second, pikepdf.Array):
                widths: list[Any] = list(second.as_list())
            else:  # A range of codes, and then their one width.
                widths = [next(entries, 0)] * min(int(second) - int(first) + 1, 2**16)
            self._widths |= {code: float(one) / 1000 for code, one in enumerate(widths, int(first))}


@cache
def _standard_widths(name: str) -> dict[int, float]:
    """A PDF need not state the widths of Helvetica and the like. PDFium has them."""
    raw, width, widths = pypdfium2.raw, ctypes.c_float(), {}
    with PDFIUM_LOCK, closing(pypdfium2.PdfDocument.new()) as document:
        if not (font := raw.FPDFText_LoadStandardFont(document, name.encode(errors="replace"))):
            return {}
        for code, letter in enumerate(bytes(range(256)).decode("cp1252", "replace")):
            if raw.FPDFFont_GetGlyphWidth(font, ord(letter), 1, width) and width.value:
                widths[code] = width.value
        raw.FPDFFont_Close(font)
    return widths


@dataclass
class TextState:
    """PDF's text state and its two text matrices. Copy it with `dataclasses.replace`."""

    font: Font | None = None
    font_name: str = ""
    size: float = 0
    letter_gap: float = 0
    word_gap: float = 0
    leading: float = 0
    rise: float = 0
    stretch: float = 100
    line: np.ndarray = field(default_factory=lambda: np.eye(3))
    cursor: np.ndarray = field(default_factory=lambda: np.eye(3))

    def start_line(self, matrix: np.ndarray) -> None:
        """Begin a line of text where the (3, 3) `matrix` puts it."""
        self.line = self.cursor = matrix

    def follow(self, operator: str, operands: Any) -> None:
        """Take in an operator that spaces or places text. Any other is ignored."""
        if operator in _SPACINGS:
            setattr(self, _SPACINGS[operator], float(operands[0]))
        elif operator == "BT":
            self.start_line(np.eye(3))
        elif operator == "T*":
            self.start_line(moved(0, -self.leading) @ self.line)
        elif operator in ("Td", "TD"):
            x, y = map(float, operands)
            self.leading = -y if operator == "TD" else self.leading
            self.start_line(moved(x, y) @ self.line)

    def show(self, items: Any, erase: Callable[[np.ndarray], np.ndarray]) -> list[Any]:
        """Advance over the operand of `TJ`, and return it with gaps in place of erased glyphs.

        Args:
            items: Strings, and shifts in thousandths of an em.
            erase: Given the glyphs' (count, 4) boxes in user space, says which to erase.
        """
        if self.font is None or not self.size:
            return list(items)
        pieces: list[tuple[bytes | None, float]] = []
        boxes, x = [], 0.0
        for item in items:
            if not isinstance(item, pikepdf.String):
                pieces.append((None, float(item)))
                x -= float(item) / 1000 * self.size
                continue
            for code, width in self.font.glyphs(bytes(item)):
                step = width * self.size + self.letter_gap + (self.word_gap if code == b" " else 0)
                boxes.append((x, _BELOW * self.size, x + width * self.size, _ABOVE * self.size))
                pieces.append((code, -1000 * step / self.size))
                x += step
        to_user = np.diag([self.stretch / 100, 1, 1]) @ moved(0, self.rise) @ self.cursor
        self.cursor = moved(x * self.stretch / 100, 0) @ self.cursor
        erased = erase(mapped(boxes, to_user))
        return _without(pieces, iter(erased)) if erased.any() else list(items)


def _without(pieces: list[tuple[bytes | None, float]], erased: Iterator[bool]) -> list[Any]:
    """Neighbouring gaps become one, as the widths of erased letters would spell them."""
    items: list[Any] = []
    for code, shift in pieces:
        item: Any = shift if code is None or next(erased) else code
        if items and type(items[-1]) is type(item):
            items[-1] += item
        else:
            items.append(item)
    return [pikepdf.String(item) if isinstance(item, bytes) else round(item, 3) for item in items]
