"""PDF artwork to pixels. An Illustrator file is a PDF with private data added."""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

from PIL import Image

from decal.imaging.pages import Pdf
from decal.utils.errors import DecalError
from synth.assets.vector.drawing import Drawing, UnsupportedFormatError, Window, zoom_if_small

MAX_PAGES = 16
_POSTSCRIPT = (b"%!PS", b"\xc5\xd0\xd3\xc6")
_STANDARD_FONTS = re.compile(r"(Helvetica|Arial|Times|Courier|Symbol|ZapfDingbats)(?! ?Neue)")
"""Every PDF viewer has these, so that files needn't embed them."""


def draw_pdf(path: Path, side: int, index: int) -> Drawing:
    """Draw one page, transparent where it is bare.

    Args:
        path: A PDF or Illustrator file.
        side: The long side of the result, in pixels.
        index: The page, from 0.
    """
    try:
        with path.open("rb") as file:
            if file.read(4) in _POSTSCRIPT:
                raise UnsupportedFormatError("PostScript")
    except OSError as error:
        raise DecalError(f"Cannot read '{path}': {error.strerror}.") from None
    with Pdf(path) as pdf:
        if len(pdf) > MAX_PAGES:
            raise DecalError(
                f"'{path}' has {len(pdf)} pages, and the limit for artwork is {MAX_PAGES}. "
                "Export the pages that show the mark alone."
            )
        with pdf.page(index) as page:
            _check_text(page, path)
        width, height = pdf.size_points(index)
        scale = side / max(width, height)

        def redraw(window: Window) -> Image.Image:
            left, top, right, bottom = (edge / scale for edge in window)
            with pdf.page(index) as page:
                bitmap = page.render(
                    side / max(right - left, bottom - top),
                    crop=(left, max(0, height - bottom), max(0, width - right), top),
                    fill_color=(255, 255, 255, 0),
                )
                with closing(bitmap):
                    return bitmap.to_pil().convert("RGBA")

        whole = Image.fromarray(pdf.render(index, scale, alpha=True))
        return Drawing(zoom_if_small(whole, redraw), len(pdf))


def _check_text(page: Any, path: Path) -> None:
    """Refuse Illustrator's placeholder page, and text that would be drawn in another font."""
    from pypdfium2 import raw

    with closing(page.get_textpage()) as text_page:
        text = " ".join(text_page.get_text_range().split())
    # The placeholder's notice is translated, but always has these words.
    is_notice = path.suffix.lower() == ".ai" and "Illustrator" in text and "PDF" in text
    if is_notice or "saved without pdf content" in text.lower():
        raise UnsupportedFormatError("an Illustrator file saved without PDF content")
    if not text:
        return
    for part in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        if raw.FPDFTextObj_GetTextRenderMode(part) == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
            continue
        font = part.get_font()
        name = font.get_base_name()
        if name and not font.is_embedded and not _STANDARD_FONTS.match(name):
            raise DecalError(
                f"'{path}' has text in the font '{name}', which it doesn't embed. "
                "Outline the text (convert it to paths), or export a PNG."
            )
