from pathlib import Path

import numpy as np
import pytest
from documents import pdf_stream, write_pdf, write_stamped_pdf

from decal import DecalError
from decal.imaging.pages import Pdf


@pytest.mark.parametrize("kind", ["/Subtype/Widget/FT/Sig/T(one)", "/Subtype/Stamp"])
def test_forms_and_stamps_are_drawn_in_their_own_colours(kind):
    with Pdf(write_stamped_pdf(Path("signed.pdf"), kind)) as pdf:
        page, bare = pdf.render(0, 1), pdf.render(0, 1, alpha=True)
    assert page.shape == (100, 200, 3)
    assert (page[45, 50].tolist(), page[5, 5].tolist()) == ([255, 0, 0], [255, 255, 255])
    assert (bare[45, 50].tolist(), bare[5, 5, 3]) == ([255, 0, 0, 255], 0)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_pixels_map_to_the_pages_own_points(rotation):
    page = f"/MediaBox[0 0 300 200]/CropBox[10 20 250 180]/Rotate {rotation}/Contents 4 0 R"
    path = write_pdf(Path("turned.pdf"), page, pdf_stream("0 g 40 50 20 10 re f"))
    with Pdf(path.read_bytes()) as pdf:
        pixels = pdf.render(0)
        to_points = pdf.pixels_to_points(0, pixels.shape[1::-1])
    y, x = np.argwhere(pixels[..., 0] < 128).mean(0) + 0.5
    assert to_points @ (x, y, 1) == pytest.approx((50, 55), abs=0.5)


def test_a_page_of_absurd_size_is_refused():
    path = write_pdf(Path("thin.pdf"), "/MediaBox[0 0 10000000 1]")
    with Pdf(path) as pdf, pytest.raises(DecalError, match=r"thin\.pdf.*page 1.*limit"):
        pdf.render(0)
