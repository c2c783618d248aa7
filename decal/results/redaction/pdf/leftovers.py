"""Removes the places in a PDF that no page shows, but that can hold a picture of one."""

from collections.abc import Iterable

import pikepdf
from pikepdf import Name

from decal.results.redaction.metadata import clean_xmp
from decal.results.redaction.pdf.survey import ObjectId

_UNSHOWN_KEYS = ("/Thumb", "/PieceInfo", "/Alternates", "/XFA", "/AF")
"""Thumbnails, an editor's own copy of the artwork, images for print, XML forms, linked files."""


def empty_objects(pdf: pikepdf.Pdf, object_ids: Iterable[ObjectId]) -> None:
    """Make each stream of `pdf` in `object_ids` an empty form.

    Unlisting it isn't enough, as shared resources or the structure tree may list it too.
    """
    for object_id in object_ids:
        stream = pdf.get_object(object_id)
        stream.write(b"")
        for key in set(stream.keys()) - {"/Length"}:
            del stream[key]
        stream.Subtype, stream.BBox = Name.Form, [0, 0, 0, 0]


def remove_unshown(pdf: pikepdf.Pdf) -> int:
    """Remove previews, unused resources and attached files. Return how many files there were."""
    attached = set()
    for one in pdf.objects:
        if not isinstance(one, pikepdf.Dictionary | pikepdf.Stream):
            continue
        if isinstance(one, pikepdf.Stream) and one.get("/Type") == "/EmbeddedFile":
            attached.add(one.objgen)
        for key in set(_UNSHOWN_KEYS) & set(one.keys()):
            del one[key]
        if isinstance(metadata := one.get("/Metadata"), pikepdf.Stream):
            metadata.write(clean_xmp(metadata.read_bytes()))
        if one.get("/Subtype") == "/FileAttachment" and "/FS" in one:
            del one.FS
    for owner, key in (("/Names", "/EmbeddedFiles"), ("/AcroForm", "/XFA")):
        if owner in pdf.Root and key in pdf.Root[owner]:
            del pdf.Root[owner][key]
    empty_objects(pdf, attached)
    pdf.remove_unreferenced_resources()
    return len(attached)
