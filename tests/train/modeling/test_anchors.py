"""Anchors that are fitted to the data."""

import numpy as np

from train.config.detectron import light_config
from train.modeling.anchors import best_possible_recall, fit_anchors


def test_anchors_follow_narrow_boxes():
    cfg = light_config("cpu")
    heights = np.random.default_rng(0).uniform(30, 150, 300)
    boxes_wh = np.column_stack([heights / 8, heights])
    assert best_possible_recall(cfg, boxes_wh) < 0.1
    fit_anchors(cfg, boxes_wh)
    assert best_possible_recall(cfg, boxes_wh) > 0.97
