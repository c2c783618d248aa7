"""Labels match pixels, whatever the shape and the recipe."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from masks import iou
from support import draw_mark

from decal.imaging.polygons import polygons_to_mask
from decal.utils.rng import Rng
from synth import load_recipe
from synth.assets.artwork import Artwork
from synth.pipeline.job import Job
from synth.planning.appearance.warp import sample_warp
from synth.recipe import PRESETS, Geometry
from synth.rendering.compositing import render
from synth.rendering.warp import Warp

fractions = st.sampled_from([0, 0.5, 1])
geometries = st.fixed_dictionaries(
    {
        "rotation": st.floats(0, 180),
        "shear": st.floats(0, 0.6),
        "perspective": st.floats(0, 0.5),
        "foreshortening": st.floats(0, 0.8),
        **dict.fromkeys(["mirror", "cylinder", "folds", "glancing"], fractions),
    }
)


@given(geometries, st.integers(0, 999), st.floats(20, 300))
def test_the_warp_clips_nothing(geometry, seed, long_side):
    artwork = Artwork(np.full((60, 100, 4), 255, np.uint8))
    warp = sample_warp(Rng(seed), Geometry(**geometry), long_side)
    alpha = warp.apply(artwork, (-0.5, -0.3, 0.5, 0.3), margin=2)[0][..., 3]
    assert alpha.max() > 200
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) < 128


@pytest.mark.parametrize("squeeze", [1, 0.1])
def test_shrinking_neither_aliases_nor_bleeds_hidden_colour(squeeze):
    stripes = np.zeros((401, 401, 4), np.uint8)
    stripes[:, 1::2] = (0, 255, 0, 0)
    stripes[:, ::2] = (255, 0, 0, 255)
    warp = Warp(np.diag([37, 37 / squeeze, 1]))
    layer = warp.apply(Artwork(stripes), (-0.5, -0.5, 0.5, 0.5), margin=0)[0]
    assert np.abs(layer[3:-3, 3:-3, 3].astype(int) - 128).max() < 20
    assert layer[..., 1].max() == 0


@given(geometries, fractions, fractions, st.integers(0, 999))
def test_labels_follow_the_ink(geometry, lens, cut_off, seed):
    """Magenta artwork, with nothing to change its colour, shows where the labels must be."""
    recipe = load_recipe(
        {
            "base": "plain",
            "geometry": geometry,
            "camera": {"lens": lens},
            "objects": {"count": [1, 3], "overlap": 0.5, "cut_off": cut_off, "min_visible": 0},
        }
    )
    job = Job(
        {"a": [Artwork(np.asarray(draw_mark((255, 0, 255))))]}, [], [], recipe, (320, 240), seed
    )
    scene = job.planner().plan(0)
    scene.backdrop.pixels[:] = 0
    frame = render(scene, recipe.objects)
    assert frame.annotations
    assert iou(frame.image[..., 0] >= 128, frame.instances > 0) > (0.94 if lens else 0.99)


@pytest.mark.slow
@given(st.sampled_from(PRESETS), geometries, fractions, st.integers(0, 999), st.integers(48, 300))
def test_any_recipe_gives_the_same_sound_frame_twice(base, geometry, effects, seed, width):
    surface = dict.fromkeys(load_recipe().surface.model_dump(), effects)
    recipe = load_recipe({"base": base, "geometry": geometry, "surface": surface})
    shape = np.kron(np.random.default_rng(seed).random((5, 7)) < 0.6, np.ones((9, 9), np.uint8))
    classes = {"a": [Artwork.from_coverage(shape * 255, np.array([9.0, 90, 200]))]}
    job = Job(classes, [], [], recipe, (width, 200), seed)
    first, second = (render(job.planner().plan(seed), recipe.objects) for _ in range(2))
    assert np.array_equal(first.image, second.image)
    assert first.instances.max() == len(first.annotations)
    for number, annotation in enumerate(first.annotations, 1):
        mask = first.instances == number
        rows, columns = mask.nonzero()
        assert annotation.box_xyxy == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert annotation.area == mask.sum() >= 12
        assert iou(polygons_to_mask(annotation.polygons, (width, 200)), mask) > 0.9


def test_an_extruded_mark_is_labelled_by_its_face():
    recipe = load_recipe({"base": "plain", "surface": {"extrusion": 1}})
    classes = {"a": [Artwork(np.asarray(draw_mark((255, 0, 255))))]}
    scene = Job(classes, [], [], recipe, (320, 240), 0).planner().plan(0)
    scene.backdrop.pixels[:] = 0
    frame = render(scene, recipe.objects)
    red, face = frame.image[..., 0], frame.instances > 0
    assert iou(red >= 230, face) > 0.9
    assert np.count_nonzero((red > 50) & ~face) > 0.05 * face.sum()
