"""Artwork as people really have it."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import draw_mark, visible_files

from synth import DecalError, generate_dataset
from synth.assets.templates import load_templates

SVG = '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {}</svg>'


def alpha_of(path, cutout="auto"):
    ((artwork,),) = load_templates(Path(path), 4096, cutout).values()
    solid = Image.fromarray(artwork.pixels[..., 3] >= 128)
    return np.asarray(solid.crop(solid.getbbox()))


def on_white(mark, margin):
    paper = Image.new("RGB", (mark.width + 2 * margin, mark.height + 2 * margin), "white")
    paper.paste(mark, (margin, margin), mark)
    return paper


def test_classes_come_from_names_in_any_script_and_litter_is_passed_over():
    decomposed = unicodedata.normalize("NFD", "café")
    for name in [
        "a/1.png",
        "a/old/2.PNG",
        f"{decomposed}.png",
        "商標.png",
        ".ipynb_checkpoints/x.png",
    ]:
        Path("t", name).parent.mkdir(parents=True, exist_ok=True)
        draw_mark().save(Path("t", name))
    Path("t/__MACOSX").mkdir()
    for name in ["._a.png", ".DS_Store", "Thumbs.db", "notes.txt", "__MACOSX/a.png"]:
        Path("t", name).write_text("litter")
    classes = load_templates(Path("t"), 64)
    assert {name: len(artworks) for name, artworks in classes.items()} == {
        "a": 2,
        "café": 1,
        "商標": 1,
    }


def test_margins_and_palettes_change_nothing(inputs):
    generate_dataset(**inputs, limit=4, out="clean")
    ImageOps.expand(draw_mark(), 300).quantize().save("templates/mark.png")
    generate_dataset(**inputs, limit=4, out="other")
    assert visible_files("other") == visible_files("clean")


@pytest.mark.parametrize("margin", [0, 30])
def test_artwork_on_white_is_cut_out(margin, capsys):
    on_white(draw_mark(), margin).save("mark.jpg", quality=85)
    assert (alpha_of("mark.jpg") == (np.asarray(draw_mark())[..., 3] > 0)).mean() > 0.99
    assert "cut out" in capsys.readouterr().out
    assert alpha_of("mark.jpg", "none").all()


@pytest.mark.parametrize("margin", [0, 20])
def test_a_rectangular_sign_keeps_its_white(margin):
    sign = Image.new("RGBA", (240, 180), "blue")
    sign.alpha_composite(draw_mark("white"), (20, 20))
    on_white(sign, margin).save("sign.png")
    assert alpha_of("sign.png").shape == (180, 240)
    assert alpha_of("sign.png").all()
    assert alpha_of("sign.png", "white").mean() < 0.8


def test_svg_is_sharp_and_opens_nothing_that_it_links_to():
    Image.new("RGB", (8, 8), "red").save("private.png")
    link = f'<image xlink:href="{Path("private.png").absolute()}" width="10" height="10"/>'
    Path("mark.svg").write_text(
        SVG.format(f'viewBox="0 0 10 10">{link}<circle cx="5" cy="5" r="4"/>')
    )
    alpha = alpha_of("mark.svg")
    assert len(alpha) > 1000
    assert alpha.mean() == pytest.approx(np.pi / 4, abs=0.01)


def test_a_small_drawing_on_a_large_page_is_sharp():
    page = 'width="210mm" height="297mm" viewBox="0 0 210 297"><circle cx="50" cy="50" r="10"/>'
    Path("mark.svg").write_text(SVG.format(page))
    assert len(alpha_of("mark.svg")) > 400


@pytest.mark.parametrize("name", ["bad.svg", "bad.png", "empty.png"])
def test_a_bad_template_stops_the_run_before_any_work(inputs, name):
    Path("templates", name).write_text("<svg")
    if name == "empty.png":
        Image.new("RGBA", (9, 9)).save("templates/empty.png")
    with pytest.raises(DecalError, match=f"{name}.*{'fully transparent' * (name == 'empty.png')}"):
        generate_dataset(**inputs)
    assert not Path("generated").exists()
