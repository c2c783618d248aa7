from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import draw_mark
from symbols import triangle

from synth import DecalError, generate_dataset, load_recipe, make_glyph_templates
from synth.assets.fonts import bundled_fonts
from synth.pipeline.job import Job, make_job
from synth.planning.appearance.colours import painted_colour


def marks_planned(images=40, **options):
    """Each labelled piece, with its group."""
    planner = make_job(**options).planner()
    groups = [group for index in range(images) for group in planner.plan(index).groups]
    return [(piece, g) for g in groups for piece in g.pieces if piece.class_index is not None]


def is_mirrored(group):
    return np.linalg.det(group.warp.matrix) < 0


def test_plain_pastes_one_unchanged_template(inputs):
    for sample in generate_dataset(**inputs, limit=10, recipe="plain").samples:
        (annotation,) = sample.annotations
        left, top, right, bottom = annotation.box_xyxy
        assert 0.2 * 160 < max(right - left, bottom - top) < 0.65 * 160
        mask = np.asarray(Image.open(f"generated/masks/{sample.path.stem}.png")) > 0
        colour = np.median(np.asarray(Image.open(sample.path))[mask], axis=0)
        assert np.abs(colour - (200, 30, 30)).max() < 25


def test_a_class_can_have_its_own_mirroring_and_rotation(inputs):
    draw_mark(wedge=True).save("templates/wedge.png")
    classes = {"mark": {"mirror": 1}, "wedge": {"mirror": 0, "rotation": 0}}
    recipe = {"base": "plain", "classes": classes}
    for piece, group in marks_planned(templates="templates", recipe=recipe):
        assert is_mirrored(group) == (piece.class_index == 0)
        assert (group.warp.matrix[1][0] == 0) == (piece.class_index == 1)
    with pytest.raises(DecalError, match="Did you mean 'wedge'"):
        make_job("templates", recipe={"classes": {"wedg": {"mirror": 0}}})


def test_lookalikes_are_never_made_into_each_other(inputs):
    draw_mark((30, 60, 220)).save("templates/blue.png")
    draw_mark(wedge=True).save("templates/right.png")
    ImageOps.mirror(draw_mark(wedge=True)).save("templates/left.png")
    marks = marks_planned(templates="templates")
    blues = [painted_colour(p.artwork, g.material.colours) for p, g in marks if p.class_index == 0]
    assert len(blues) > 30
    assert all(blue > red for red, _, blue in blues)
    assert not any(is_mirrored(group) for piece, group in marks if piece.class_index in (1, 3))


def test_own_decoys_are_shown_without_labels(inputs):
    Path("rivals").mkdir()
    draw_mark(wedge=True).save("rivals/rival.png")
    planner = make_job("templates", decoys="rivals").planner()
    pieces = [p for index in range(5) for g in planner.plan(index).groups for p in g.pieces]
    assert {piece.class_index for piece in pieces if piece.artwork.variant == "rival"} == {None}


def test_glyphs_are_set_in_rows_on_one_baseline_in_one_font():
    folder = make_glyph_templates("aA/7. 7", "glyphs", fonts=bundled_fonts()[:2])
    assert len({path.name.casefold() for path in folder.glob("[!.]*")}) == 5
    assert make_job(folder).planner().names == [".", "/", "7", "A", "a"]
    rows = [group for _, group in marks_planned(5, templates=folder, recipe="text")]
    assert max(len(group.pieces) for group in rows) >= 4
    for group in rows:
        letters = [piece for piece in group.pieces if piece.class_index in (2, 3, 4)]
        assert len({piece.artwork.variant for piece in letters}) <= 1
        assert not letters or np.ptp([piece.rect[3] for piece in letters]) < 0.03


def test_every_photo_is_shown_before_any_is_shown_again(inputs):
    for level in range(1, 6):
        Image.new("RGB", (50, 70), (40 * level,) * 3).save(f"photos/{level}.png")
    Path("photos/wall.png").unlink()
    planner = make_job("templates", "photos", recipe="plain", size=64).planner()
    shown = [int(planner.plan(index).backdrop.pixels[0, 0, 0]) for index in range(30)]
    assert sorted(shown[:5]) == [40, 80, 120, 160, 200]
    assert sorted(shown) == sorted(shown[:5] * 6)


def test_a_stressed_class_gets_half_of_the_objects():
    classes = {name: [triangle()] for name in "abcd"}
    planner = Job(classes, [], [], load_recipe("plain"), (64, 48), 0, stressed=["c"]).planner()
    shown = [planner.plan(index).groups[0].pieces[0].class_index for index in range(12)]
    assert sorted(shown) == [0, 0, 1, 1, *[2] * 6, 3, 3]
