"""Labels match pixels, whatever the shape and the recipe."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools.coco import COCO
from support import draw_mark

from decal.imaging.polygons import mask_to_polygons, polygons_to_mask
from decal.utils.rng import Rng
from synth import generate_dataset, load_recipe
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
        **dict.fromkeys(["mirror", "cylinder", "folds"], fractions),
    }
)


def iou(first, second):
    return (first & second).sum() / max(1, (first | second).sum())


@given(arrays(bool, st.tuples(st.integers(1, 14), st.integers(1, 14))), st.integers(1, 4))
def test_polygons_rasterise_to_their_mask(cells, zoom):
    mask = np.kron(cells, np.ones((zoom, zoom), bool))
    polygons = mask_to_polygons(mask)
    assert all(len(polygon) >= 3 for polygon in polygons)
    assert not mask.any() or iou(polygons_to_mask(polygons, mask.shape[::-1]), mask) >= 0.97


def test_holes_and_parts_survive():
    mask = np.asarray(draw_mark())[..., 3] > 0
    polygons = mask_to_polygons(mask)
    assert len(polygons) == 3
    assert not polygons_to_mask(polygons, (200, 140))[50:90, 50:90].any()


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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:__array__")
def test_pycocotools_reads_a_balanced_data_set_with_empty_and_cut_off_cases():
    generate_dataset(limit=80, size=320, workers=1)
    coco = COCO("generated/annotations.json")
    for image in coco.imgs.values():
        instances = np.asarray(Image.open(f"generated/masks/{image['file_name'][7:-4]}.png"))
        for number, annotation in enumerate(coco.imgToAnns[image["id"]], 1):
            assert iou(coco.annToMask(annotation) > 0, instances == number) > 0.9
    counts = [len(coco.getAnnIds(catIds=[category])) for category in coco.cats]
    assert min(counts) > 0.8 * max(counts)
    assert any(not coco.imgToAnns[image] for image in coco.imgs)
    assert any(annotation["bbox"][0] == 0 for annotation in coco.anns.values())


def test_an_object_that_cannot_be_seen_has_no_label(inputs):
    Image.new("RGB", (200, 150), (200, 30, 30)).save("photos/wall.png")
    hidden = generate_dataset(**inputs, limit=5, recipe="plain")
    assert not any(sample.annotations for sample in hidden.samples)


def test_objects_keep_to_the_allowed_region(inputs):
    allowed = Image.new("L", (240, 180))
    allowed.paste(255, (120, 0, 240, 180))
    allowed.save("photos/wall.mask.png")
    recipe = {"backgrounds": {"procedural": 0, "pages": 0, "vary": False}, "camera": {"lens": 0}}
    dataset = generate_dataset(**inputs, limit=12, recipe=recipe)
    lefts = [a.box_xyxy[0] for sample in dataset.samples for a in sample.annotations]
    assert len(lefts) > 12
    assert min(lefts) >= 80
