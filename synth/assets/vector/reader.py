"""Vector files to pages of pixels, within limits of time and memory."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from decal.utils.console import warn
from decal.utils.errors import DecalError
from synth.assets.vector.drawing import SIDE, Drawing
from synth.assets.vector.pdf import draw_pdf
from synth.assets.vector.sandbox import MAX_BYTES, OverLimitError, Sandbox
from synth.assets.vector.svg import draw_svg

VECTOR_SUFFIXES = frozenset({".svg", ".svgz", ".pdf", ".ai"})
_ATTEMPTS = ((SIDE, 1.5), (SIDE // 4, 1.5))
"""The long side in pixels, and the CPU seconds allowed for it."""


class VectorReader:
    """Draws vector files. Each thread that uses it gets a process, until the `with` block ends."""

    def __init__(self) -> None:
        self._sandboxes: dict[int, Sandbox] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for sandbox in list(self._sandboxes.values()):
            sandbox.close()

    def read(self, path: Path) -> list[np.ndarray]:
        """Each page of `path` that isn't blank, as straight uint8 RGBA (height, width, 4).

        Raises:
            UnsupportedFormatError: It is an Illustrator file that has no PDF in it.
            DecalError: It is damaged or past a limit, or a part of it can't be drawn.
        """
        if path.suffix.lower() in (".svg", ".svgz"):
            drawings = [self._draw(draw_svg, path)]
        else:
            drawings = [self._draw(draw_pdf, path, 0)]
            drawings += [self._draw(draw_pdf, path, i) for i in range(1, drawings[0].page_count)]
        pages = [drawing.rgba for drawing in drawings]
        if len(pages) > 1:
            pages = [page for page in pages if not _is_blank(page)] or pages[:1]
        for message in drawings[0].warnings:
            if not pages[0][..., 3].any():
                raise DecalError(f"Template '{path}' is fully transparent. It {message}")
            warn(f"'{path}' {message}")
        return pages

    def _draw(self, draw: Callable[..., Drawing], path: Path, *page: int) -> Drawing:
        sandbox = self._sandboxes.setdefault(threading.get_ident(), Sandbox())
        for side, seconds in _ATTEMPTS:
            try:
                return sandbox.call(seconds, draw, path, side, *page)
            except OverLimitError:
                continue
        raise DecalError(
            f"'{path}' is too complex to draw within the limits of "
            f"{sum(seconds for _, seconds in _ATTEMPTS):g} s and {MAX_BYTES // 2**30} GB. "
            "Export it as PNG."
        )


def _is_blank(rgba: np.ndarray) -> bool:
    return not rgba[..., 3].any() or bool(rgba.min() == 255)
