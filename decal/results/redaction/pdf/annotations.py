"""A page's stamps, notes and form fields, which are drawn apart from its content."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pikepdf

from decal.results.redaction.pdf.content import survey_form
from decal.results.redaction.pdf.geometry import IDENTITY, mapped, matrix_of, stretched_over
from decal.results.redaction.pdf.survey import Survey


def covered_annotations(survey: Survey, page: Any) -> list[Any]:
    """Tell `survey` what a page's annotations draw, and return those that touch a cover."""
    covered = []
    for annotation in page.get("/Annots", ()):
        if not isinstance(annotation, pikepdf.Dictionary) or "/Rect" not in annotation:
            continue
        box = _box(annotation.Rect)
        is_drawn = annotation.get("/Subtype") not in ("/Link", "/Popup") or "/AP" in annotation
        if is_covered := is_drawn and survey.touches(box):
            covered.append(annotation)
        # One that stays is kept whole, even if its form reaches past its box to a cover.
        own = survey if is_covered else Survey(survey.pdf, survey.covers[:0])
        for form in _appearances(annotation.get("/AP")):
            matrix = matrix_of(form.get("/Matrix", IDENTITY))
            shown = mapped(_box(form.get("/BBox", annotation.Rect)), matrix)[0]
            fitted = np.linalg.pinv(stretched_over(shown)) @ stretched_over(box)
            survey_form(own, form, matrix @ fitted)
            (own.drop if is_covered else own.keep)(form)
        if own is not survey:
            survey.placements += own.placements
            survey.kept |= own.kept
    return covered


def remove_annotations(pdf: pikepdf.Pdf, page: Any, annotations: list[Any]) -> None:
    """Take `annotations` off a `page` of `pdf`.

    They are also emptied, since a form's fields and the structure tree may list them.
    """
    for annotation in annotations:
        for key in list(annotation.keys()):
            del annotation[key]
    form: Any = pdf.Root.get("/AcroForm", pikepdf.Dictionary())
    for owner, key in ((page, "/Annots"), (form, "/Fields")):
        if annotations and key in owner:
            listed = (one for one in owner[key] if isinstance(one, pikepdf.Dictionary))
            owner[key] = pikepdf.Array([one for one in listed if len(one.keys())])


def _box(numbers: Any) -> np.ndarray:
    return mapped([float(one) for one in numbers], np.eye(3))[0]


def _appearances(appearance: Any) -> Iterator[Any]:
    """The forms for all of its states, such as pressed and ticked."""
    for _, kind in appearance.items() if isinstance(appearance, pikepdf.Dictionary) else ():
        states = (
            [one for _, one in kind.items()] if isinstance(kind, pikepdf.Dictionary) else [kind]
        )
        yield from (form for form in states if isinstance(form, pikepdf.Stream))
