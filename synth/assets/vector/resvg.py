"""Calls to the resvg renderer. They redirect the process's output, so belong in the sandbox."""

import io
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import resvg_py
from PIL import Image

from synth.assets.fonts import bundled_fonts
from synth.assets.vector.svg_tree import SVG

_MISSING_GLYPH = re.compile(r"No fonts with a (.+?)/U\+")
_BROKEN_IMAGE = re.compile(r"Failed to (decode|load)|Image has an invalid size")


def rasterise(root: Element, side: int) -> Image.Image:
    """Draw the tree `root` as RGBA, with a long side of `side` pixels.

    Raises:
        ValueError: It is invalid, or a character or an embedded picture would be left out.
    """
    has_text = root.find(f".//{SVG}text") is not None
    with tempfile.TemporaryFile() as log:
        with _output_to(log):
            png = resvg_py.svg_to_bytes(
                svg_string=ElementTree.tostring(root, encoding="unicode"),
                width=side,
                height=side,
                dpi=96,
                log_information=True,
                skip_system_fonts=not has_text,
                font_files=[str(font) for font in bundled_fonts()] if has_text else None,
                font_family="DejaVu Sans",
                serif_family="DejaVu Serif",
                sans_serif_family="DejaVu Sans",
                monospace_family="DejaVu Sans Mono",
            )
        log.seek(0)
        complaints = log.read().decode(errors="replace")
    if missing := _MISSING_GLYPH.search(complaints):
        raise ValueError(f"no font has its '{missing[1]}'. Outline the text (convert it to paths)")
    if _BROKEN_IMAGE.search(complaints):
        raise ValueError("a picture that it embeds is damaged")
    return Image.open(io.BytesIO(png))


@cache
def has_font(family: str) -> bool:
    """Whether resvg finds `family`: if it does, the next font in a list makes no difference."""
    samples = []
    for fallback in ("serif", "monospace"):
        root = Element(f"{SVG}svg", viewBox="0 0 32 32")
        text = ElementTree.SubElement(root, f"{SVG}text", y="20")
        text.set("font-family", "'{}', {}".format(family.replace("'", ""), fallback))
        text.text = "Ag"
        samples.append(rasterise(root, 32).tobytes())
    return samples[0] == samples[1]


@contextmanager
def _output_to(file: IO[bytes]) -> Iterator[None]:
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        for descriptor in saved:
            os.dup2(file.fileno(), descriptor)
        yield
    finally:
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
