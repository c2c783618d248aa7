from contextlib import closing
from pathlib import Path

import numpy as np
import pikepdf
import pytest
from blobs import BOX, RED, blob_detector, scene
from documents import pdf_stream, write_pdf, write_stamped_pdf
from PIL import Image
from redacting import assert_only_the_mark_changed, frames_of, red_count, redacted

from decal import redact_files
from decal.imaging.pages import Pdf

PAGE = "/MediaBox[0 0 200 100]/Contents 4 0 R"
FONT = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>>>"
LINE = "BT /F 12 Tf 10 50 Td (Before) Tj [(        ) -200 (SECRET)] TJ (         after) Tj ET"
OUTLINE = "71.125 40 m 125 40 l 125 70 l 71.125 70 l h"
RED_IMAGE = pdf_stream(
    "F00001>",
    "/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceRGB/BitsPerComponent 8/Filter/ASCIIHexDecode",
)


def text_of(path, index=0):
    with Pdf(Path(path)) as pdf, pdf.page(index) as page, closing(page.get_textpage()) as text:
        return text.get_text_range().split()


def streams_of(path):
    with pikepdf.open(path) as pdf:
        streams = (one for one in pdf.objects if isinstance(one, pikepdf.Stream))
        return b"\n".join(one.read_bytes(pikepdf.StreamDecodeLevel.all) for one in streams)


@pytest.mark.parametrize("page", ["", "/Rotate 90/CropBox[5 10 190 95]"])
def test_what_is_under_a_cover_goes_and_other_text_stays(page):
    content = f"0.9 g 0 0 200 100 re f 0 g {LINE} -99 44 m 300 44 l S 1 0 0 rg {OUTLINE} f"
    write_pdf(Path("a.pdf"), f"{PAGE}{page}/Resources<<{FONT}>>", pdf_stream(content))
    copy = redacted("a.pdf")
    assert sorted(text_of(copy)) == ["Before", "after"]
    assert b"71.125" not in streams_of(copy) and b"SECRET" not in streams_of(copy)
    assert b"0 0 200 100 re" in streams_of(copy)
    assert_only_the_mark_changed("a.pdf", copy)


FORM = "/Subtype/Form/BBox[0 0 200 100]"
DRAWINGS = {
    "form": ("/X Do", "/XObject<</X 5 0 R>>", pdf_stream(f"1 0 0 rg {OUTLINE} f", FORM)),
    "clip": (f"q {OUTLINE} W n 1 0 0 rg 0 0 200 100 re f Q", "", "null"),
    "image": ("q 50 0 0 30 70 40 cm /X Do Q", "/XObject<</X 5 0 R>>", RED_IMAGE),
    "inline": ("q 50 0 0 30 70 40 cm BI/W 1/H 1/BPC 8/CS/RGB/F/AHx ID F00001> EI Q", "", "null"),
    "soft mask": (
        "q /G gs 1 0 0 rg 0 0 200 100 re f Q",
        "/ExtGState<</G<</SMask<</S/Alpha/G 5 0 R>>>>>>",
        pdf_stream(f"{OUTLINE} f", f"{FORM}/Group<</S/Transparency>>"),
    ),
    "pattern": (
        "/Pattern cs /P scn 0 0 200 100 re f",
        "/Pattern<</P 5 0 R>>",
        pdf_stream(
            f"1 0 0 rg {OUTLINE} f",
            "/PatternType 1/PaintType 1/TilingType 1/BBox[0 0 200 100]/XStep 200/YStep 100",
        ),
    ),
}


@pytest.mark.parametrize("kind", DRAWINGS)
def test_a_mark_is_erased_however_it_is_drawn(kind):
    content, resources, drawn = DRAWINGS[kind]
    page = f"{PAGE}/Resources<<{resources}>>"
    write_pdf(Path("a.pdf"), page, pdf_stream(content), drawn, catalog="/Elsewhere 5 0 R")
    copy = redacted("a.pdf")
    assert_only_the_mark_changed("a.pdf", copy)
    assert not any(trace in streams_of(copy) for trace in (b"71.125", b"F00001", b"\xf0\0\1"))


def test_a_stamp_is_removed():
    copy = redacted(write_stamped_pdf(Path("a.pdf")))
    assert_only_the_mark_changed("a.pdf", copy)
    assert b"60 30 re" not in streams_of(copy)


def test_a_scan_keeps_the_rest_of_its_picture():
    Image.fromarray(scene((RED, BOX))).save("a.pdf", resolution=120)
    copy = redacted("a.pdf")
    assert_only_the_mark_changed("a.pdf", copy, 3)
    with pikepdf.open(copy) as pdf:
        images = [one for one in pdf.objects if isinstance(one, pikepdf.Stream) and "/Width" in one]
        assert [red_count(pikepdf.PdfImage(one).as_pil_image()) for one in images] == [0]


def test_a_marks_image_is_covered_on_a_page_where_it_was_too_small_to_find():
    content, resources, drawn = DRAWINGS["image"]
    write_pdf(Path("one.pdf"), f"{PAGE}/Resources<<{resources}{FONT}>>", pdf_stream(content), drawn)
    with pikepdf.open("one.pdf") as pdf:
        page = pdf.add_blank_page(page_size=(200, 100))
        page.Resources = pdf.pages[0].Resources
        page.Contents = pdf.make_stream(f"{LINE} 0.6 0 0 0.6 21 21 cm /X Do".encode())
        pdf.save("a.pdf")
    result = redact_files("a.pdf", blob_detector(), "clean", style="fill")
    assert "page 2" in result.files[0].notes[0]
    assert [red_count(page) for page in frames_of("clean/a.pdf")] == [0, 0]
    assert b"\xf0\0\1" not in streams_of("clean/a.pdf")
    assert text_of("clean/a.pdf", 1) == ["Before", "SECRET", "after"]


def test_a_page_whose_text_cannot_be_measured_becomes_a_picture():
    font = (
        "/Font<</F<</Type/Font/Subtype/Type0/BaseFont/Arial/Encoding/Identity-V/DescendantFonts"
        "[<</Type/Font/Subtype/CIDFontType2/BaseFont/Arial>>]>>>>"
    )
    content = f"BT /F 12 Tf 90 95 Td <{'0041' * 6}> Tj ET 1 0 0 rg {OUTLINE} f"
    write_pdf(Path("a.pdf"), f"{PAGE}/Resources<<{font}>>", pdf_stream(content))
    result = redact_files("a.pdf", blob_detector(), "clean", style="fill")
    assert "page 1 had to become a picture" in result.files[0].notes[0]
    assert text_of("clean/a.pdf") == []
    assert_only_the_mark_changed("a.pdf", "clean/a.pdf", 1)


def test_nothing_unshown_is_left_even_where_the_pages_are_clean():
    page = f"{PAGE}/Thumb 5 0 R/PieceInfo<</A 5 0 R>>/Resources<<{FONT}/XObject<</Unused 5 0 R>>>>"
    attached = pdf_stream("ATTACHED", "/Type/EmbeddedFile")
    names = "/Names<</EmbeddedFiles<</Names[(a)<</F(a)/EF<</F 6 0 R>>>>]>>>>"
    objects = pdf_stream(LINE), RED_IMAGE, attached, pdf_stream("ORPHAN")
    write_pdf(Path("a.pdf"), page, *objects, catalog=names)
    copy = redacted("a.pdf")
    assert streams_of(copy) == LINE.encode()
    np.testing.assert_array_equal(frames_of(copy), frames_of("a.pdf"))
