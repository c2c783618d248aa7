"""The arrays of `Detections`, with no model."""

import numpy as np

from decal.inference.detections import Detections


def test_boxes_take_in_the_blurred_edge_and_stay_inside_the_image():
    extents = np.float32([[10.2, 10.7, 20.3, 20.8], [0, 0.2, 39.9, 30]])
    image = np.zeros((30, 40, 3), np.uint8)
    found = Detections(image, ["a"], extents, np.ones(2), np.zeros(2, int), None)
    assert found.boxes_xyxy.tolist() == [[9, 10, 21, 22], [0, 0, 40, 30]]
    assert found.boxes_xyxy.dtype == np.float32
