"""Joining the candidates of several scales."""

import numpy as np
import pytest

from decal.inference.box_fusion import CLOSE_UP, fuse_scales


def test_agreement_between_scales_outranks_a_single_candidate():
    boxes = np.array(
        [[0, 0, 80, 80], [1, 1, 81, 81], [2, 0, 80, 82], [200, 0, 280, 80]], np.float32
    )
    scores, levels = np.array([0.8, 0.8, 0.8, 0.99]), np.array([0, 1, 2, 0])
    merged = fuse_scales(boxes, scores, np.zeros(4, int), levels, [1, 0.67, 0.44], (18, 110))
    assert merged.leaders.tolist() == [0, 3]


def score_of(box, scores, levels):
    boxes, classes = np.array([box] * len(scores), np.float32), np.zeros(len(scores), int)
    fused = fuse_scales(
        boxes, np.array(scores), classes, np.array(levels), [1, 0.67], (18, 110), close_up_share=0.5
    )
    return fused.scores[0]


def test_a_close_up_has_a_third_of_the_say_on_a_large_object():
    box, levels = [0, 0, 80, 80], [0, 1, CLOSE_UP]
    assert score_of(box, [0.9, 0.9, 0.3], levels) == pytest.approx(0.7, abs=0.01)
    assert score_of(box, [0.3, 0.3, 0.9], levels) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("scores", "inner_class", "is_kept"),
    [((0.9, 0.6), 0, False), ((0.9, 0.6), 1, True), ((0.6, 0.9), 0, True)],
)
def test_a_box_inside_a_better_one_of_its_class_is_marked_down(scores, inner_class, is_kept):
    boxes = np.tile(np.float32([[0, 0, 100, 100], [5, 5, 60, 60]]), (3, 1))
    classes, levels = np.tile([0, inner_class], 3), np.repeat([0, 1, CLOSE_UP], 2)
    fused = fuse_scales(
        boxes, np.tile(scores, 3), classes, levels, [1, 0.67], (18, 110), close_up_share=0.5
    )
    assert fused.scores.tolist() == pytest.approx([0.9, 0.6 if is_kept else 0.06])
