"""No effect turns one class into another, or hides what tells them apart."""

import cv2
import numpy as np
import pytest
from symbols import framed_dots, planner_for, triangle

from decal.imaging.boxes import box_iou, centres_xy, long_side
from decal.imaging.images import LUMA
from synth import load_recipe
from synth.assets.artwork import Artwork
from synth.planning.class_rules import ClassRules
from synth.rendering.compositing import render


def rules_of(*artworks, **recipe):
    rules = ClassRules(load_recipe(recipe), {str(n): [one] for n, one in enumerate(artworks)})
    return [rules.of(artwork, number) for number, artwork in enumerate(artworks)]


def groups_of(planner, images=12):
    return [group for index in range(images) for group in planner.plan(index).groups]


@pytest.mark.parametrize(
    ("setting", "first", "second"),
    [
        ("stroke", framed_dots(0, stroke=8), framed_dots(0, stroke=18)),
        ("parts", framed_dots(radius=12), framed_dots(radius=30)),
        ("hollow", triangle(), triangle(stroke=6)),
        ("proportions", triangle(), Artwork(triangle().pixels.repeat(4, 0)[::3])),
    ],
)
def test_a_redrawing_that_leads_to_another_class_is_held_back(setting, first, second):
    assert getattr(rules_of(first)[0].redraw, setting)
    assert not getattr(rules_of(first, second)[0].redraw, setting)


def test_lookalikes_are_found_with_the_part_that_differs():
    one, two, other = rules_of(framed_dots(1), framed_dots(2), triangle())
    assert [[alike.class_index for alike in r.lookalikes] for r in (one, two)] == [[1], [0]]
    assert not other.lookalikes
    assert box_iou(np.array(one.detail), np.array([0.34, 0.42, 0.66, 0.58])) > 0.4
    assert one.redraw == other.redraw


def test_lookalikes_stand_side_by_side_and_apart():
    objects = {"count": 2, "lookalikes": 1}
    planner = planner_for([framed_dots(1), framed_dots(2)], base="plain", objects=objects)
    for index in range(4):
        (group,) = planner.plan(index).groups
        assert {piece.class_index for piece in group.pieces} == {0, 1}
        rects = np.array([piece.rect for piece in group.pieces])
        assert box_iou(*rects) == 0
        assert np.linalg.norm(np.subtract(*centres_xy(rects))) < 1.5


def test_the_telling_part_is_never_covered_or_cut_off():
    objects = {"lookalikes": 0.01, "occlusion": 0.5, "covered": 1, "cut_off": 1, "min_visible": 0}
    planner = planner_for([framed_dots(1), framed_dots(2)], base="plain", objects=objects)
    scenes = [planner.plan(index) for index in range(15)]
    assert any(len(scene.groups) > 1 for scene in scenes)
    for scene in scenes:
        group = scene.groups[0]
        instances = render(scene, planner.recipe.objects).instances
        centres = [[(0, 0)], [(-0.1, 0), (0.1, 0)]][group.pieces[0].class_index]
        assert all(instances[int(y), int(x)] for x, y in group.warp.project(centres))


def test_colour_lookalikes_are_never_metal_or_grey():
    lookalikes = [triangle(colour="red"), triangle(colour="blue")]
    settings = {"materials": {"chrome": 1}, "camera": {"monochrome": 1}, "decoys": {"count": 0}}
    for artworks, are_lookalikes in ((lookalikes, True), (lookalikes[:1], False)):
        planner = planner_for(artworks, backgrounds={"pages": 0}, **settings)
        scenes = [planner.plan(index) for index in range(4)]
        assert {scene.camera.saturation > 0 for scene in scenes} == {are_lookalikes}
        finishes = [group.material.finish for scene in scenes for group in scene.groups]
        assert any(finish and finish.name == "chrome" for finish in finishes) != are_lookalikes


def test_a_class_keeps_its_own_settings_among_neighbours():
    planner = planner_for(
        [framed_dots(0), triangle(stroke=8)],
        base="plain",
        objects={"count": 4, "neighbours": 1, "size": 0.12},
        classes={"class0": {"mirror": 1}, "class1": {"mirror": 0}},
    )
    groups = groups_of(planner)
    assert max(len(group.pieces) for group in groups) > 2
    for group in groups:
        if np.linalg.det(group.warp.matrix) < 0:
            assert {piece.class_index for piece in group.pieces} == {0}


def test_distant_objects_are_small_unless_they_have_lookalikes():
    objects = {"count": 3, "size": [0.1, 0.3], "distant": 1, "lookalikes": 0.01}
    artworks = [triangle(), framed_dots(1), framed_dots(2)]
    sides = {0: [], 1: [], 2: []}
    flat = {"rotation": 0, "shear": 0}
    for group in groups_of(planner_for(artworks, base="plain", objects=objects, geometry=flat)):
        piece = group.pieces[0]
        sides[piece.class_index].append(long_side(group.warp.bounds(piece.rect)))
    assert 9 <= min(sides[0]) < max(sides[0]) <= 36
    assert min(sides[1] + sides[2]) >= 32


def test_a_mark_stands_out_in_a_grey_photo_by_its_brightness():
    settings = {
        "objects": {"min_contrast": 0.1},
        "colour": {"recolour": 1e-9},
        "camera": {"monochrome": 1},
        "surface": {"panel": 1},
    }
    planner = planner_for([triangle(colour=(255, 0, 0))], base="plain", **settings)
    grounds = [group.panel.colour @ LUMA for group in groups_of(planner, 60)]
    assert np.abs(np.array(grounds) - 255 * LUMA[0]).min() > 25


def test_two_dots_stay_two_however_they_are_redrawn():
    redraw = {"stroke": 1, "parts": 0.5, "shape": 0.5}
    planner = planner_for([framed_dots(2, radius=15), framed_dots(1)], base="plain", redraw=redraw)
    pieces = [group.pieces[0] for group in groups_of(planner, 60)]
    assert any(
        p.redrawing.inner_scale_xy not in (None, (1, 1)) for p in pieces if not p.class_index
    )
    for piece in pieces:
        ink = piece.redrawing.apply(piece.artwork, 100, 100)[..., 3] >= 128
        assert cv2.connectedComponents(ink.view(np.uint8))[0] - 2 == 2 - piece.class_index


def crowded_card(seed):
    """A white plate that is covered in small figures, and looks the same upside down."""
    pixels = np.full((280, 200, 4), 255, np.uint8)
    half = np.random.default_rng(seed).integers(0, 2, (11, 14, 3), np.uint8) * 255
    pixels[30:250, 30:170, :3] = np.vstack([half, half[::-1, ::-1]]).repeat(10, 0).repeat(10, 1)
    return Artwork(pixels)


def test_crowded_plates_are_not_taken_for_copies_of_each_other():
    for rules in rules_of(crowded_card(0), crowded_card(1)):
        assert rules.recolour
        assert rules.geometry.any_angle
    turned = Artwork(np.rot90(crowded_card(0).pixels).copy())
    assert not any(rules.geometry.any_angle for rules in rules_of(crowded_card(0), turned))


def test_a_plate_with_no_upright_is_shown_at_any_angle_where_the_recipe_turns_marks():
    upright = crowded_card(0).pixels.copy()
    upright[:140, :, :3] = 0
    card, sign = rules_of(crowded_card(0), Artwork(upright))
    assert card.geometry.any_angle == load_recipe().geometry.reversible > sign.geometry.any_angle
    assert not rules_of(crowded_card(0), geometry={"any_angle": 0})[0].geometry.any_angle


def test_nothing_gets_a_border_where_a_class_is_a_framed_figure():
    settings = {"base": "plain", "surface": {"border": 1}, "decoys": {"count": 2}}
    alone = groups_of(planner_for([triangle()], **settings))
    assert all(group.panel for group in alone if group.pieces[0].class_index == 0)
    assert not any(
        one.panel for one in groups_of(planner_for([triangle(), framed_dots()], **settings))
    )
