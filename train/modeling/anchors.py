"""Anchor sizes and shapes: from the boxes that training will see, or as given by hand."""

import warnings

import numpy as np
from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_anchor_generator
from scipy.cluster.vq import kmeans2

from decal.imaging.boxes import box_iou
from decal.utils.errors import DecalError

_PAIRED = "PairedAnchorGenerator"
_PRIORS_PER_LEVEL = 3


def kmeans(values: np.ndarray, count: int) -> np.ndarray:
    """Cluster positive `values` (points, axes) by their logarithms, into centres (count, axes).

    The first centres are points at evenly spaced ranks, so the result is repeatable.
    """
    logs = np.log(values)
    ranks = ((np.arange(count) + 0.5) / count * len(logs)).astype(int)
    first = logs[np.argsort(logs.sum(1), kind="stable")[ranks]]
    with warnings.catch_warnings(action="ignore"):  # A cluster that empties keeps its centre.
        centres, _ = kmeans2(logs, first, iter=50, minit="matrix")
    return np.exp(centres)


def _levels(cfg: CfgNode) -> int:
    uses_rpn = cfg.MODEL.META_ARCHITECTURE in ("GeneralizedRCNN", "ProposalNetwork")
    return len(cfg.MODEL.RPN.IN_FEATURES if uses_rpn else cfg.DECAL.STRIDES)


def fit_anchors(cfg: CfgNode, boxes_wh: np.ndarray) -> None:
    """Set the anchors in `cfg` by k-means on `boxes_wh`, (boxes, 2) in pixels.

    YOLO gets three priors a level. The others get three ratios, and sizes from fine to coarse.
    """
    levels, anchors = _levels(cfg), cfg.MODEL.ANCHOR_GENERATOR
    if anchors.NAME == _PAIRED:
        set_anchors(cfg, kmeans(boxes_wh, levels * _PRIORS_PER_LEVEL))
        return
    # The zoo's weights are for three anchors a cell, and a fine grid has cells enough.
    per_level = 1 if cfg.DECAL.ZOO or levels > 2 else 2
    sizes = kmeans(np.sqrt(boxes_wh.prod(1, keepdims=True)), levels * per_level)
    ratios = kmeans(boxes_wh[:, 1:] / boxes_wh[:, :1], 3)
    anchors.SIZES = np.sort(sizes.ravel()).reshape(levels, per_level).round(1).tolist()
    anchors.ASPECT_RATIOS = [np.sort(ratios.ravel()).round(3).tolist()]


def set_anchors(cfg: CfgNode, anchors_wh: np.ndarray) -> None:
    """Use just `anchors_wh`, (anchors, 2) in pixels, shared out by area from fine to coarse."""
    levels, anchors = _levels(cfg), cfg.MODEL.ANCHOR_GENERATOR
    if len(anchors_wh) % levels:
        raise DecalError(
            f"--anchors needs a multiple of {levels}, the model's number of levels, "
            f"not {len(anchors_wh)}."
        )
    widths, heights = anchors_wh[np.argsort(anchors_wh.prod(1))].T.reshape(2, levels, -1)
    anchors.NAME = _PAIRED
    anchors.SIZES = np.sqrt(widths * heights).round(2).tolist()
    anchors.ASPECT_RATIOS = (heights / widths).round(4).tolist()


def anchor_shapes(cfg: CfgNode) -> np.ndarray:
    """Each anchor's width and height in pixels, (anchors, 2), from fine levels to coarse."""
    try:
        generator = build_anchor_generator(cfg, [ShapeSpec(stride=1)] * _levels(cfg))
    except (AssertionError, ValueError, TypeError, KeyError, ZeroDivisionError) as error:
        raise DecalError(f"MODEL.ANCHOR_GENERATOR does not fit this model: {error}") from None
    return 2 * np.concatenate(list(generator.cell_anchors))[:, 2:]


def best_possible_recall(cfg: CfgNode, boxes_wh: np.ndarray, iou: float = 0.5) -> float:
    """The share of `boxes_wh`, (boxes, 2), that some anchor centred on them overlaps by `iou`."""
    boxes, anchors = (np.hstack([-wh / 2, wh / 2]) for wh in (boxes_wh, anchor_shapes(cfg)))
    return float((box_iou(boxes[:, None], anchors).max(1) >= iou).mean())
