"""What every finish promises."""

import numpy as np
import pytest
from symbols import framed_dots, planner_for, triangle

from synth.assets.artwork import Artwork
from synth.recipe import Materials, Redraw
from synth.rendering.compositing import render
from synth.rendering.finishes import FINISHES, Finish
from synth.rendering.material import UNCHANGED, Material


def layer_with(margin):
    pixels = triangle(colour=(200, 90, 40)).sampled_for(70, 70)
    return np.pad(pixels, ((margin, margin), (margin, margin), (0, 0)))


@pytest.mark.parametrize("is_plate", [False, True])
@pytest.mark.parametrize("name", FINISHES)
def test_a_finish_changes_the_look_but_not_the_label(name, is_plate):
    material = Material(UNCHANGED, finish=Finish(name, 3, 0.8, 1, np.full(3, 90.0), seed=1))
    plain = layer_with(material.margin)
    layer, alpha = material.apply(plain.copy(), is_plate)
    assert np.array_equal(alpha, plain[..., 3])
    assert np.array_equal(layer, material.apply(plain.copy(), is_plate)[0])
    assert np.abs(layer.astype(int) - plain).max() > 30
    assert layer[..., 3][alpha > 200].mean() > 128
    assert max(layer[[0, -1]].max(), layer[:, [0, -1]].max()) < 8, "The margin is too small."


@pytest.mark.parametrize(
    ("section", "key"),
    [("materials", key) for key in Materials.model_fields]
    + [("redraw", key) for key in Redraw.model_fields],
)
def test_labels_hold_what_an_effect_draws(section, key):
    """The label's box is that of the pixels that the mark changes most."""
    artwork = triangle(colour="red") if key == "hollow" else framed_dots(colour="red", stroke=12)
    settings = {"base": "plain", "colour": {"recolour": 1e-9}, section: {key: 1}}
    planner = planner_for([artwork], **settings)
    for index in range(3):
        scene = planner.plan(index)
        scene.backdrop.pixels[:] = (40, 120, 60)
        (group,) = scene.groups
        frame = render(scene, planner.recipe.objects)
        group.pieces.clear()
        change = np.abs(frame.image.astype(int) - render(scene, planner.recipe.objects).image).max(
            2
        )
        rows, columns = np.nonzero(change > (0.4 if key == "neon" else 0.2) * change.max())
        (annotation,) = frame.annotations
        drawn = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        assert annotation.box_xyxy == pytest.approx(drawn, abs=8 if section == "materials" else 2)


ODD_ARTWORK = {
    "one pixel": np.full((1, 1, 4), 255, np.uint8),
    "hairline": np.full((1, 300, 4), 255, np.uint8),
    "pole": np.full((300, 2, 4), 255, np.uint8),
    "faint": np.full((40, 40, 4), 130, np.uint8),
    "diagonal": np.dstack([np.eye(400, dtype=np.uint8) * 255] * 4),
    "noise": np.random.default_rng(0).integers(0, 256, (50, 80, 4), np.uint8)
    | np.uint8([0, 0, 0, 255]),
}


@pytest.mark.slow
@pytest.mark.parametrize("size_wh", [(48, 48), (400, 300)])
def test_every_effect_copes_with_odd_artwork(size_wh):
    planner = planner_for(
        [Artwork(pixels) for pixels in ODD_ARTWORK.values()],
        size_wh,
        redraw=dict.fromkeys(Redraw.model_fields, 0.9),
        materials=dict.fromkeys(Materials.model_fields, 1),
        objects={"neighbours": 0.4, "covered": 0.5, "distant": 0.3, "size": [0.02, 0.6]},
        decoys={"count": 2, "rivals": 0.5},
    )
    frames = [render(planner.plan(index), planner.recipe.objects) for index in range(25)]
    assert any(frame.annotations for frame in frames)
    assert all(frame.instances.max() == len(frame.annotations) for frame in frames)


def test_a_dark_figure_on_a_light_plate_is_also_cast_bright_on_dark():
    plate = np.full((80, 80, 4), 255, np.uint8)
    plate[25:55, 25:55, :3] = 0
    settings = {"base": "plain", "colour": {"recolour": 1e-9}, "materials": {"chrome": 1}}
    planner = planner_for([Artwork(plate)], **settings)
    maps = [planner.plan(index).groups[0].material.colours for index in range(12)]
    assert {bool(colours[:, :3].sum() < 0) for colours in maps} == {True, False}
