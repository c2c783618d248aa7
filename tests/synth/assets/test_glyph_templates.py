"""Making templates from fonts."""

from pathlib import Path

import pytest
from PIL import Image, ImageOps

from synth import DecalError, make_glyph_templates
from synth.assets.fonts import bundled_fonts


def test_glyphs_are_written_again_whatever_their_encoder_but_not_over_an_edit():
    (path,) = make_glyph_templates("1", "glyphs", fonts=bundled_fonts()[0]).glob("*/*.png")
    glyph = Image.open(path).copy()
    glyph.save(path, optimize=True)
    make_glyph_templates("12", "glyphs", fonts=bundled_fonts()[0])
    assert Path("glyphs/2", path.name).exists()
    ImageOps.mirror(glyph).save(path)
    with pytest.raises(DecalError, match="already exists"):
        make_glyph_templates("1", "glyphs", fonts=bundled_fonts()[0])


def test_glyphs_refuse_what_they_cannot_draw():
    Path("broken.ttf").write_text("no font")
    with pytest.raises(DecalError, match=r"broken\.ttf"):
        make_glyph_templates("1", "glyphs", fonts="broken.ttf")
    with pytest.raises(DecalError, match="No font has 龘"):
        make_glyph_templates("1龘", "glyphs")
    assert not Path("glyphs").exists()
