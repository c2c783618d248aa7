"""Joining the candidates of several scales."""

import numpy as np

from decal.inference.box_fusion import fuse_scales


def test_agreement_between_scales_outranks_a_single_candidate():
    boxes = np.array(
        [[0, 0, 80, 80], [1, 1, 81, 81], [2, 0, 80, 82], [200, 0, 280, 80]], np.float32
    )
    scores, levels = np.array([0.8, 0.8, 0.8, 0.99]), np.array([0, 1, 2, 0])
    merged = fuse_scales(boxes, scores, np.zeros(4, int), levels, [1, 0.67, 0.44], (18, 110))
    assert merged.leaders.tolist() == [0, 3]
