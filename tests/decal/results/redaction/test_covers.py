import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from decal.results.redaction.covers import (
    STYLES,
    Covers,
    cover_boxes,
    default_threshold,
    upright_view,
)


def written(word):
    pixels = np.full((60, 200, 3), 255, np.uint8)
    return cv2.putText(pixels, word, (8, 48), cv2.FONT_HERSHEY_SIMPLEX, 1.7, (0, 0, 0), 5)


@pytest.mark.parametrize("style", STYLES)
def test_a_covered_word_keeps_none_of_its_strokes(style):
    pixels = written("MARKS")
    Covers(style, {0: np.array([[0, 0, 1, 1.0]])}).apply(0, pixels)
    assert np.linalg.matrix_rank(pixels[..., 0].astype(float), tol=100) <= 2
    assert np.ptp(pixels) < 100


def test_a_cover_is_the_box_with_a_margin_inside_the_picture():
    boxes = np.array([[20, 20, 60, 30], [0, 95, 5, 100]], np.float32)
    covers = cover_boxes(boxes, (200, 100), 0.15) * [200, 100, 200, 100]
    np.testing.assert_allclose(covers, [[17, 17, 63, 33], [0, 93, 7, 100]])


@pytest.mark.parametrize("model", [0.05, 0.3, 0.5, 0.65, 1])
def test_the_threshold_is_under_the_models(model):
    assert 0 < default_threshold(model) < 0.8 * model


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_upright_view_is_what_a_viewer_shows(orientation):
    stored = np.arange(12, dtype=np.uint8).reshape(3, 4)
    image = Image.fromarray(stored)
    image.getexif()[274] = orientation
    view = upright_view(stored, orientation)
    np.testing.assert_array_equal(view, ImageOps.exif_transpose(image))
    assert np.shares_memory(view, stored)
