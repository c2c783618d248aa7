import cv2
import numpy as np
import pytest
from symbols import framed_dots, planner_for, triangle

from decal.imaging.boxes import sides_wh
from synth.rendering.compositing import render
from synth.rendering.redrawing import Redrawing


def ink(artwork, **changes):
    return (Redrawing(**changes).apply(artwork, 200, 200)[..., 3] >= 128).view(np.uint8)


def part_areas(mask):
    return cv2.connectedComponentsWithStats(mask)[2][1:, cv2.CC_STAT_AREA].tolist()


def test_the_defaults_change_nothing():
    artwork = framed_dots()
    assert np.array_equal(Redrawing().apply(artwork, 200, 200), artwork.pixels)


@pytest.mark.parametrize(("weight", "width"), [(-0.01, 6), (0.02, 16)])
def test_strokes_grow_or_shrink_by_the_weight(weight, width):
    row = ink(framed_dots(), weight=weight)[50, :50]
    assert row.sum() == pytest.approx(width, abs=2)


def test_inner_parts_are_resized_and_the_frame_is_not():
    frame, *dots = part_areas(ink(framed_dots(2)))
    new_frame, *new_dots = part_areas(ink(framed_dots(2), inner_scale_xy=(1.5, 1.5)))
    assert new_frame == frame
    assert new_dots == pytest.approx([2.25 * area for area in dots], rel=0.08)


def test_fill_and_outline_change_places():
    assert ink(triangle())[140, 90]
    hollow = ink(triangle(), hollow=0.03)
    assert not hollow[140, 90]
    assert len(part_areas(hollow)) == 1
    filled = ink(framed_dots(), filled=True)
    assert (filled[4, 100], filled[50, 100], filled[100, 100]) == (1, 1, 0)


@pytest.mark.parametrize("seed", range(5))
def test_bending_loses_no_part(seed):
    bends = np.random.default_rng(seed).uniform(-0.05, 0.05, (3, 3, 2)).astype(np.float32)
    before, after = part_areas(ink(framed_dots(2))), part_areas(ink(framed_dots(2), bends=bends))
    assert after != before
    assert after == pytest.approx(before, rel=0.4)


def test_lines_under_a_pixel_wide_are_labelled_whole():
    flat = {"rotation": 0, "shear": 0}
    planner = planner_for(
        [framed_dots(stroke=4)], base="plain", objects={"size": 0.1}, geometry=flat
    )
    for index in range(6):
        scene = planner.plan(index)
        scene.backdrop.pixels[:] = 255
        (annotation,) = render(scene, planner.recipe.objects).annotations
        assert sides_wh(annotation.box_xyxy) == pytest.approx([32, 32], abs=2)
