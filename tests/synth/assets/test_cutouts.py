"""What is taken for the mark, and what for its page, ground or dirt."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageFilter
from support import draw_mark

from synth.assets.cutouts import CUTOUTS, cut_out

SIZE = (420, 300)
Y, X = np.mgrid[: SIZE[1], : SIZE[0]]


def placed(mark):
    canvas = Image.new("RGBA", SIZE)
    canvas.paste(mark, (110, 80))
    return canvas


def flattened(artwork, ground, quality=None):
    if not isinstance(ground, np.ndarray):
        ground = np.asarray(Image.new("RGB", SIZE, ground))
    image = Image.fromarray(ground.astype(np.uint8)).convert("RGB")
    image.paste(artwork, (0, 0), artwork)
    if quality:
        image.save(file := io.BytesIO(), "JPEG", quality=quality)
        image = Image.open(file)
    return np.array(image.convert("RGBA"))


def checkers(cell, dark=204, light=255):
    return np.where(((X + 3) // cell + (Y + 1) // cell) % 2, dark, light)


def overlap(rgba, artwork):
    found, wanted = rgba[..., 3] > 127, np.asarray(artwork)[..., 3] > 127
    return (found & wanted).sum() / (found | wanted).sum()


@pytest.mark.parametrize("quality", [None, 70])
@pytest.mark.parametrize(
    ("colour", "ground"),
    [
        ("white", "black"),
        ("white", "navy"),
        ("black", "gold"),
        ("red", "grey"),
        ("red", "ivory"),
        ("#e4e4e4", "white"),
        ("red", 255 - Y / 6),
        ("white", 10 + X / 8),
        ("red", checkers(4)),
        ("red", checkers(10.6)),
        ("red", checkers(40, 238)),
        ("red", checkers(16, 102, 153)),
    ],
)
def test_a_ground_is_cut_away(colour, ground, quality):
    artwork = placed(draw_mark(colour))
    rgba, decision = cut_out(flattened(artwork, ground, quality))
    assert "cut out" in decision
    assert overlap(rgba, artwork) > 0.96


def test_white_ink_on_a_checkerboard_stays():
    badge = Image.new("RGBA", SIZE)
    ImageDraw.Draw(badge).ellipse((100, 40, 320, 260), "white", "red", 20)
    assert overlap(cut_out(flattened(badge, checkers(10)))[0], badge) > 0.99


@pytest.mark.parametrize("colour", ["navy", "black", "gold"])
def test_a_plate_is_kept_unless_asked(colour):
    arrow = Image.new("RGBA", SIZE)
    corners = [(40, 120), (260, 120), (260, 40), (380, 150), (260, 260), (260, 180), (40, 180)]
    ImageDraw.Draw(arrow).polygon(corners, "white")
    assert cut_out(flattened(arrow, colour))[0][..., 3].all()
    assert overlap(cut_out(flattened(arrow, colour), "ground")[0], arrow) > 0.99


def test_a_white_page_goes_and_a_card_stays():
    artwork = placed(draw_mark())
    for inset, alpha in ((np.s_[:, -1], 128), (np.s_[:9], 0)):
        page = flattened(artwork, "white")
        page[..., 3][inset] = alpha
        assert overlap(cut_out(page)[0], artwork) > 0.99
    card = Image.new("RGBA", SIZE)
    ImageDraw.Draw(card).rounded_rectangle((0, 0, 419, 299), 16, "white")
    card.alpha_composite(artwork)
    assert np.array_equal(cut_out(np.asarray(card))[0], card)


@pytest.mark.parametrize(("rim", "palest"), [(6, 254), (0, 240)])
def test_a_silver_roundel_is_solid(rim, palest):
    disc = Image.new("L", SIZE)
    ImageDraw.Draw(disc).ellipse((70, 10, 350, 290), 255)
    badge = Image.fromarray((200 + (palest - 200) * Y / 300).astype(np.uint8)).convert("RGBA")
    ImageDraw.Draw(badge).ellipse((70, 10, 350, 290), None, "#444", rim)
    badge.alpha_composite(placed(draw_mark()))
    badge.putalpha(disc)
    assert overlap(cut_out(flattened(badge, "white", 85))[0], badge) > 0.99


def test_a_faint_shadow_is_not_ink():
    artwork = placed(draw_mark(wedge=True))
    shadow = np.asarray(artwork.getchannel("A").filter(ImageFilter.GaussianBlur(14)))
    assert overlap(cut_out(flattened(artwork, 255 - shadow / 7))[0], artwork) > 0.97


def test_far_specks_go_and_a_small_sign_nearby_stays():
    artwork = np.array(placed(draw_mark()))
    artwork[78:83, 318:323] = 255
    dusty = artwork.copy()
    dusty[2:5, 2:5] = dusty[-1, -1] = 255
    assert np.array_equal(cut_out(dusty)[0], artwork)
    assert np.array_equal(cut_out(dusty, "none")[0], dusty)


@given(
    blocks=arrays(np.uint8, st.tuples(st.integers(1, 5), st.integers(1, 5), st.just(4))),
    zoom=st.integers(1, 12),
    opaque=st.booleans(),
    mode=st.sampled_from(CUTOUTS),
)
def test_any_picture_gives_rgba_no_larger(blocks, zoom, opaque, mode):
    rgba = blocks.repeat(zoom, 0).repeat(zoom, 1)
    if opaque:
        rgba[..., 3] = 255
    cut, _ = cut_out(rgba, mode)
    assert (cut.dtype, cut.shape[2]) == (np.uint8, 4)
    assert cut.size <= rgba.size
