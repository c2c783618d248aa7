import numpy as np
from support import draw_mark

from decal.data.dataset import Annotation
from decal.imaging.drawing import box_strokes, draw
from decal.imaging.polygons import mask_to_polygons


def luminance(colour):
    return np.dot((np.array(colour) / 255) ** 2.2, (0.2126, 0.7152, 0.0722))


def test_every_label_stands_out_from_its_colour():
    for index in range(200):
        *_, ground, letters = box_strokes((10, 30, 60, 60), index, "dhl", 0.9, (100, 100))
        dark, light = sorted(luminance(stroke.colour) + 0.05 for stroke in (ground, letters))
        assert light / dark >= 4.5


def test_drawing_leaves_holes_open():
    polygons = mask_to_polygons(np.asarray(draw_mark((220, 30, 30)))[..., 3] > 0)
    picture = draw(
        np.zeros((140, 200, 3), np.uint8), [Annotation(0, (0, 0, 200, 140), polygons)], ["a"]
    )
    assert picture[70, 15].any()
    assert not picture[70, 70].any()
