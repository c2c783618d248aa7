"""Covers a PDF. What lies under a cover is erased, and the rest of each page stays as it is.

The file is written anew, so it has no earlier revisions and no unused objects.
"""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pikepdf

from decal.imaging.boxes import share_inside
from decal.imaging.media.frames import Media
from decal.imaging.pages import Pdf
from decal.results.redaction.covers import Covers
from decal.results.redaction.pdf.annotations import covered_annotations, remove_annotations
from decal.results.redaction.pdf.content import Content
from decal.results.redaction.pdf.geometry import mapped
from decal.results.redaction.pdf.leftovers import empty_objects, remove_unshown
from decal.results.redaction.pdf.patches import has_text_under, patch_page, shares_to_points
from decal.results.redaction.pdf.survey import ObjectId, Survey
from decal.utils.console import plural
from decal.utils.errors import DecalError, brief

Marks = dict[ObjectId, list[np.ndarray]]
"""The images and forms that draw a mark, with its boxes in their own space."""
_NO_BOXES = np.zeros((0, 4))
_COVERED_ALREADY = 0.9


def check(media: Media) -> None:
    """Raise `DecalError` if the library that edits would not see the pages that were searched."""
    with _opened(media) as pdf:
        if len(pdf.pages) != media.count:
            raise DecalError("its list of pages is damaged")


def write(media: Media, covers: Covers, path: Path) -> list[str]:
    """Write the covered PDF to `path`, and return what the user should know about it."""
    notes = []
    with _opened(media) as pdf:
        if covers.boxes:
            with Pdf(media.source) as original:
                covers = Covers(covers.style, dict(covers.boxes))
                notes += _erase(pdf, original, covers)
        if attached := remove_unshown(pdf):
            files = plural(attached, "attached file")
            notes.append(f"{files} can't be searched, and had to be left out")
        if covers.boxes:
            pdf.save(path)
            notes += _patch(pdf, media, covers, path)
        pdf.save(path, encryption=pdf.is_encrypted, fix_metadata_version=False)
    return notes


@contextmanager
def _opened(media: Media) -> Iterator[pikepdf.Pdf]:
    file = media.source if isinstance(media.source, Path) else io.BytesIO(media.source)
    try:
        with pikepdf.open(file) as pdf:
            yield pdf
    except (pikepdf.PdfError, pikepdf.PasswordError, AttributeError) as error:
        # pikepdf raises AttributeError for a missing key, or an object of the wrong type.
        raise DecalError(brief(error)) from error


def _read(pdf: pikepdf.Pdf, index: int, boxes: np.ndarray) -> tuple[Survey, Content, list]:
    """A page less what is under `boxes`, and its annotations there. Nothing is changed yet."""
    page, survey = pdf.pages[index], Survey(pdf, boxes)
    content = Content(survey, page, page.obj.get("/Resources", pikepdf.Dictionary()))
    return survey, content, covered_annotations(survey, page.obj)


def _erase(pdf: pikepdf.Pdf, original: Pdf, covers: Covers) -> list[str]:
    """Erase what is under the covers, and add covers wherever else a mark's object is drawn."""
    boxes = {
        index: mapped(shares, shares_to_points(original, index))
        for index, shares in covers.boxes.items()
    }
    marks: Marks = defaultdict(list)
    for index, found in boxes.items():
        for object_id, box in _read(pdf, index, found)[0].marks():
            if not _is_covered(box, marks[object_id]):
                marks[object_id].append(box)

    kept, dropped, added = set(), set(), []
    for index, page in enumerate(pdf.pages):
        found = boxes.get(index, _NO_BOXES)
        survey, content, annotations = _read(pdf, index, found)
        if len(further := _further_covers(survey, marks)):
            shares = mapped(further, np.linalg.inv(shares_to_points(original, index))).clip(0, 1)
            covers.boxes[index] = np.vstack([covers.boxes.get(index, _NO_BOXES), shares])
            survey, content, annotations = _read(pdf, index, np.vstack([found, further]))
            added.append(index)
        if survey.has_covers:
            page.obj.Contents = pdf.make_stream(content.data())
            page.obj.Resources = content.resources()
            remove_annotations(pdf, page.obj, annotations)
        kept |= survey.kept
        dropped |= survey.dropped
    empty_objects(pdf, (dropped - kept) | marks.keys())
    return [f"a mark's object is also drawn on {_pages(added)}, and covered there"] if added else []


def _is_covered(box: np.ndarray, covers: list[np.ndarray]) -> bool:
    return bool((share_inside(box, np.reshape(covers, (-1, 4))) >= _COVERED_ALREADY).any())


def _further_covers(survey: Survey, marks: Marks) -> np.ndarray:
    boxes = list(survey.covers)
    for placement in survey.placements:
        for box in mapped(marks.get(placement.object_id, _NO_BOXES), placement.matrix):
            if not _is_covered(box, boxes):
                boxes.append(box)
    return np.reshape(boxes[len(survey.covers) :], (-1, 4))


def _patch(pdf: pikepdf.Pdf, media: Media, covers: Covers, saved: Path) -> list[str]:
    """Patch each erased page. One whose text could not be measured becomes a picture."""
    flattened = []
    for index in sorted(covers.boxes):
        # PDFium keeps all that it has drawn, so each page gets the documents anew.
        with Pdf(media.source) as original, Pdf(saved) as erased:
            boxes = mapped(covers.boxes[index], shares_to_points(original, index))
            if is_flattened := has_text_under(erased, index, boxes):
                page = pdf.pages[index].obj
                page.Contents, page.Resources = pdf.make_stream(b""), pikepdf.Dictionary()
                flattened.append(index)
            patch_page(pdf, index, covers, original, None if is_flattened else erased)
    return [f"{_pages(flattened)} had to become a picture, with no text"] if flattened else []


def _pages(indices: list[int]) -> str:
    numbers = ", ".join(str(index + 1) for index in indices)
    return f"page {numbers}" if len(indices) == 1 else f"pages {numbers}"
