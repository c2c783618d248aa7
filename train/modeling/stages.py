"""An R-CNN's three stages in torch: what is traced for the CPU, and what runs on a GPU."""

from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.modeling import GeneralizedRCNN
from detectron2.structures import Boxes

from decal.inference.networks.graphs import BOXES, Classifier, Graphs, HeadSettings
from train.modeling.backbone import PIXELS
from train.modeling.inference import Features, segment, with_dummy_box
from train.modeling.roi_heads import LightROIHeads
from train.modeling.rpn import DenseRPN


def has_stages(model: Any) -> bool:
    """Whether a model is an R-CNN of Decal's own design, on any backbone."""
    return (
        isinstance(model, GeneralizedRCNN)
        and isinstance(model.proposal_generator, DenseRPN)
        and isinstance(model.roi_heads, LightROIHeads)
    )


def describe_stages(cfg: CfgNode, model: Any) -> Graphs:
    """The settings and the present last layer of a model that `has_stages`, with no graphs."""
    generator, layer = (
        model.proposal_generator.anchor_generator,
        model.roi_heads.box_predictor.cls_score,
    )
    settings = HeadSettings(
        cell_anchors=[
            (cell + generator.offset * stride).tolist()
            for cell, stride in zip(generator.cell_anchors, generator.strides, strict=True)
        ],
        strides=generator.strides,
        proposal_weights=cfg.MODEL.RPN.BBOX_REG_WEIGHTS,
        box_weights=cfg.MODEL.ROI_BOX_HEAD.BBOX_REG_WEIGHTS,
        proposal_nms_iou=model.proposal_generator.nms_thresh,
        proposal_min_size=model.proposal_generator.min_box_size,
        min_score=model.roi_heads.box_predictor.test_score_thresh,
        nms_iou=model.roi_heads.box_predictor.test_nms_thresh,
        has_masks=cfg.MODEL.MASK_ON,
        anchors_per_level=model.proposal_generator.pre_nms_topk[False],
        proposals_per_tile=model.proposal_generator.post_nms_topk[False],
        detections_per_tile=model.roi_heads.box_predictor.test_topk_per_image,
    )
    weight, bias = (one.detach().cpu().numpy().copy() for one in (layer.weight, layer.bias))
    return Graphs({}, len(bias) - 1, settings, Classifier(weight, bias))


def head_maps(model: Any, features: Features) -> Features:
    """Those of the backbone's features that the box head and the mask head pool from."""
    names = list(model.roi_heads.box_in_features)
    if model.roi_heads.mask_on:
        names.append(PIXELS)
    return {name: features[name] for name in names}


def rpn_outputs(model: Any, features: Features) -> Features:
    """`logits_N` (images, anchors, rows, columns) and `deltas_N` for each of the RPN's levels.

    Args:
        model: An R-CNN.
        features: A batch's feature maps.
    """
    rpn = model.proposal_generator
    logits, deltas = rpn.rpn_head([features[name] for name in rpn.in_features])
    return {
        f"{kind}_{level}": output
        for kind, outputs in (("logits", logits), ("deltas", deltas))
        for level, output in enumerate(outputs)
    }


def run_head(model: Any, stage: str, maps: Features, boxes: torch.Tensor) -> Features:
    """The outputs of the stage `BOXES` or `MASKS`, for boxes (count, 4) in one image's maps."""
    if stage != BOXES:
        return {"masks": segment(model, maps, boxes, None)}
    heads = model.roi_heads
    levels = [maps[name] for name in heads.box_in_features]
    embeddings = heads.box_head(heads.box_pooler(levels, [Boxes(with_dummy_box(boxes))]))
    return {"embeddings": embeddings, "deltas": heads.box_predictor.bbox_pred(embeddings)}
