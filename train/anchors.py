"""Anchor sizes and shapes from the boxes that training will see."""

import numpy as np
from detectron2.config import CfgNode


def kmeans_1d(values: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's algorithm on a log scale, from evenly spaced quantiles. The centres ascend."""
    logs = np.log(values)
    centres = np.quantile(logs, (np.arange(count) + 0.5) / count)
    for _ in range(50):
        nearest = np.abs(logs[:, None] - centres).argmin(1)
        centres = np.array(
            [logs[nearest == k].mean() if k in nearest else centres[k] for k in range(count)]
        )
    return np.exp(np.sort(centres))


def fit_anchors(cfg: CfgNode, boxes_wh: np.ndarray) -> None:
    """Three ratios, and the sizes shared out over the levels from fine to coarse."""
    levels = len(cfg.MODEL.RPN.IN_FEATURES)
    per_level = 1 if cfg.DECAL.ZOO else 2  # The zoo's weights are for three anchors a cell.
    sizes = kmeans_1d(np.sqrt(boxes_wh.prod(1)), levels * per_level).reshape(levels, per_level)
    anchors = cfg.MODEL.ANCHOR_GENERATOR
    anchors.SIZES = sizes.round(1).tolist()
    anchors.ASPECT_RATIOS = [kmeans_1d(boxes_wh[:, 1] / boxes_wh[:, 0], 3).round(3).tolist()]


def best_possible_recall(cfg: CfgNode, boxes_wh: np.ndarray) -> float:
    """The share of boxes that some anchor, centred on them, overlaps at IoU 0.5."""
    anchors = cfg.MODEL.ANCHOR_GENERATOR
    sizes, ratios = (np.concatenate(values) for values in (anchors.SIZES, anchors.ASPECT_RATIOS))
    anchors_wh = np.array(
        [(size / ratio**0.5, size * ratio**0.5) for size in sizes for ratio in ratios]
    )
    shared = np.minimum(boxes_wh[:, None], anchors_wh).prod(2)
    iou = shared / (boxes_wh.prod(1)[:, None] + anchors_wh.prod(1) - shared)
    return float((iou.max(1) >= 0.5).mean())
