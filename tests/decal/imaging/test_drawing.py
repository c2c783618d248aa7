import numpy as np

from decal.imaging.drawing import box_strokes


def luminance(colour):
    return np.dot((np.array(colour) / 255) ** 2.2, (0.2126, 0.7152, 0.0722))


def test_every_label_stands_out_from_its_colour():
    for index in range(200):
        *_, ground, letters = box_strokes((10, 30, 60, 60), index, "dhl", 0.9, (100, 100))
        dark, light = sorted(luminance(stroke.colour) + 0.05 for stroke in (ground, letters))
        assert light / dark >= 4.5
