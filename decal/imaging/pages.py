"""The pages of a PDF as pixels. All use of PDFium goes through here, or holds its lock."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from decal.utils.errors import DecalError, brief

PDFIUM_LOCK = threading.RLock()
"""PDFium crashes when two threads are in it at once, even with separate documents."""
DPI = 120
MAX_PAGE_POINTS = 200_000
"""The longest side of a page: 70 m. Acrobat's own limit is 14,400."""
_MOST_PIXELS = 30_000_000
_LONGEST_PIXELS = 60_000


class Pdf:
    """An open PDF, whose pages are drawn as a viewer shows them: with forms, stamps and notes.

    Any number of threads may use it. Pages are indexed from 0.

    Args:
        source: The file, or its bytes.

    Example:
        with Pdf(Path("report.pdf")) as pdf:
            pages = [pdf.render(index) for index in range(len(pdf))]
    """

    def __init__(self, source: Path | bytes) -> None:
        import pypdfium2

        self._name = f"'{source}'" if isinstance(source, Path) else "the PDF"
        with self._guarded():
            self.document = pypdfium2.PdfDocument(source)
            """PDFium's own object. Use it only while holding `PDFIUM_LOCK`."""
            self.document.init_forms()
            if self.document.formenv:  # A form's fields are tinted only to invite typing.
                pypdfium2.raw.FPDF_SetFormFieldHighlightAlpha(self.document.formenv, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with PDFIUM_LOCK:
            self.document.close()

    def __len__(self) -> int:
        with PDFIUM_LOCK:
            return len(self.document)

    def size_points(self, index: int) -> tuple[float, float]:
        """A page's width and height as shown, in points of 1/72 inch."""
        with self.page(index) as page:
            return page.get_size()

    def render(self, index: int, scale: float | None = None, *, alpha: bool = False) -> np.ndarray:
        """Draw a page as RGB uint8 (height, width, 3).

        Args:
            index: The page.
            scale: Pixels to a point. By default 120 dpi. A page that would pass 30 megapixels
                is drawn smaller.
            alpha: Give straight RGBA, transparent where the page is bare.
        """
        with self.page(index) as page:
            width, height = page.get_size()
            scale = min(
                scale or DPI / 72,
                math.sqrt(_MOST_PIXELS / (width * height)),
                _LONGEST_PIXELS / max(width, height),
            )
            paper = (255, 255, 255, 0 if alpha else 255)
            with closing(page.render(scale, fill_color=paper, rev_byteorder=True)) as bitmap:
                return np.array(bitmap.to_numpy())

    def pixels_to_points(self, index: int, size_wh: tuple[int, int]) -> np.ndarray:
        """The (2, 3) affine map from a page drawn at `size_wh` to the page's own coordinates.

        Those are in points, with y upwards, and before the page's rotation and crop.
        """
        import pypdfium2

        width, height = size_wh
        with self.page(index) as page:
            converter = pypdfium2.PdfPosConv(page, (0, 0, width, height, 0))
            corners = [converter.to_page(*xy) for xy in ((0, 0), (width, 0), (0, height))]
        origin, right, below = np.array(corners)
        return np.column_stack([(right - origin) / width, (below - origin) / height, origin])

    @contextmanager
    def page(self, index: int) -> Iterator[Any]:
        """PDFium's own page, with the lock held."""
        with self._guarded(), closing(self.document[index]) as page:
            width, height = page.get_size()
            if not 0 < min(width, height) <= max(width, height) <= MAX_PAGE_POINTS:
                raise DecalError(
                    f"Cannot read {self._name}: page {index + 1} is {width:,.0f} by {height:,.0f} "
                    f"points, and the limit is {MAX_PAGE_POINTS:,} a side."
                )
            yield page

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        import pypdfium2

        try:
            with PDFIUM_LOCK:
                yield
        except (pypdfium2.PdfiumError, OSError) as error:
            raise DecalError(f"Cannot read {self._name}: {brief(error)}.") from None
