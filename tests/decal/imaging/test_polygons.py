"""Masks as COCO polygons, and back."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from masks import iou
from support import draw_mark

from decal.imaging.polygons import mask_to_polygons, polygons_to_mask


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
