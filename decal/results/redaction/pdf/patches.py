"""Pictures that are laid on an erased page: the covers, and whatever else went with the marks.

Erasing takes whole objects, such as the photo that a mark is in. Comparing the page before and
after finds all that changed, so the page looks as it did whatever had to be erased.
"""

import zlib
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import pikepdf
from pikepdf import Name

from decal.imaging.boxes import share_inside
from decal.imaging.images import encode_jpeg
from decal.imaging.pages import Pdf
from decal.results.redaction.covers import Covers, region
from decal.results.redaction.pdf.geometry import matrix_of, stretched_over

_SCALE = 300 / 72
_UNSEEN_CHANGE = 4
"""Levels out of 255."""
_OVERLAP = 3
"""Pixels by which a patch reaches past the change, so that no seam shows."""
_NEAR = 25
"""Pixels. Changes that are this close share a patch."""
_SOLID_SHARE = 0.8
_LARGE_BYTES = 300_000


def shares_to_points(shown: Pdf, index: int) -> np.ndarray:
    """The matrix from shares of a page's width and height, as it is shown, to its own space."""
    fine = 10_000
    return matrix_of((shown.pixels_to_points(index, (fine, fine)) * [fine, fine, 1]).T.ravel())


def has_text_under(erased: Pdf, index: int, covers: np.ndarray) -> bool:
    """Whether PDFium still finds a letter under a cover.

    Args:
        erased: The document after erasing.
        index: The page, from 0.
        covers: (count, 4) xyxy, in points.
    """
    with erased.page(index) as page:
        text = page.get_textpage()
        boxes = [
            text.get_charbox(letter)
            for letter in range(text.count_chars())
            if text.get_text_range(letter, 1).strip()
        ]
        text.close()
    return bool((share_inside(np.reshape(boxes, (-1, 1, 4)), covers) > 0.5).any())


def patch_page(
    pdf: pikepdf.Pdf, index: int, covers: Covers, original: Pdf, erased: Pdf | None
) -> None:
    """Draw the patches on a page of `pdf`.

    Args:
        pdf: The document, with the page's content erased.
        index: The page.
        covers: What to hide.
        original: The document as it was.
        erased: A saved copy of `pdf`, or None to draw the whole page as one picture.
    """
    pixels = original.render(index, _SCALE)
    changed = np.ones(pixels.shape[:2], np.uint8)
    if erased is not None:
        difference = cv2.absdiff(pixels, erased.render(index, _SCALE))
        changed = ~cv2.inRange(difference, (0,) * 3, (_UNSEEN_CHANGE,) * 3)
    for cover in covers.boxes[index]:
        region(changed, cover)[:] = 1
    covers.apply(index, pixels)

    page, to_points = pdf.pages[index], shares_to_points(original, index)
    size = np.tile(pixels.shape[1::-1], 2)
    changed = cv2.dilate(changed, np.ones((2 * _OVERLAP + 1,) * 2, np.uint8)) > 0
    for left, top, right, bottom in _patch_boxes(changed):
        image = _image(pdf, pixels[top:bottom, left:right], changed[top:bottom, left:right])
        name = page.add_resource(image, Name.XObject, Name(f"/Cover{image.objgen[0]}"))
        # An image's first row is at the top of its unit square.
        matrix = stretched_over(np.array([left, bottom, right, top]) / size) @ to_points
        numbers = " ".join(f"{one:.4f}" for one in matrix[:, :2].ravel())
        page.contents_add(f"q {numbers} cm {name} Do Q\n".encode())
    page.contents_coalesce()


def _patch_boxes(changed: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    changed = changed.view(np.uint8)
    near = cv2.dilate(changed, np.ones((_NEAR, _NEAR), np.uint8))
    for outline in cv2.findContours(near, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        left, top, width, height = cv2.boundingRect(changed[y : y + height, x : x + width])
        yield x + left, y + top, x + left + width, y + top + height


def _image(pdf: pikepdf.Pdf, rgb: np.ndarray, changed: np.ndarray) -> Any:
    """Lossless, unless it is a large photo or scan. Where little changed, it has a mask."""
    shape = {"Subtype": Name.Image, "Width": rgb.shape[1], "Height": len(rgb)}
    data, coding = zlib.compress(rgb.tobytes(), 3), Name.FlateDecode
    if len(data) > _LARGE_BYTES and len(jpeg := encode_jpeg(rgb, 95)) < len(data) / 2:
        data, coding = jpeg, Name.DCTDecode
    image = pdf.make_stream(data, ColorSpace=Name.DeviceRGB, Filter=coding, **shape)
    image.BitsPerComponent = 8
    if changed.mean() < _SOLID_SHARE:
        mask = zlib.compress(changed.astype(np.uint8) * np.uint8(255), 3)
        image.SMask = pdf.make_stream(mask, ColorSpace=Name.DeviceGray, **shape)
        image.SMask.Filter, image.SMask.BitsPerComponent = Name.FlateDecode, 8
    return image
