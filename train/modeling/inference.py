"""Each architecture's inference on one image, step by step.

Detectron2's own computes every mask, and splits its batches by sizes that a trace would freeze.
"""

from functools import singledispatch
from typing import Any

import torch
from detectron2.modeling import GeneralizedRCNN, ProposalNetwork
from detectron2.modeling.roi_heads.fast_rcnn import fast_rcnn_inference_single_image
from detectron2.structures import Boxes, ImageList

from decal.inference.networks.rcnn import MIN_OBJECTNESS, score_weights
from train.modeling.meta_arch.one_stage import OneStage
from train.modeling.rpn import DenseRPN

Features = dict[str, torch.Tensor]
Found = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""Boxes, scores and classes."""


def extract_features(model: Any, images: list[torch.Tensor]) -> tuple[ImageList, Features]:
    """The padded batch and the feature maps of images, each (3, height, width) from 0 to 255."""
    normalised = [(one.to(model.device) - model.pixel_mean) / model.pixel_std for one in images]
    batch = ImageList.from_tensors(normalised, model.backbone.size_divisibility)
    return batch, model.backbone(batch.tensor)


@singledispatch
def detect(model: OneStage, images: ImageList, features: Features) -> tuple[Found, Found | None]:
    """The detections in one image, and its proposals if the model has an RPN.

    Args:
        model: Any of the architectures, in evaluation mode.
        images: A batch of that one image, from `extract_features`.
        features: Its feature maps.
    """
    levels = [features[name] for name in model.head_in_features]
    (found,) = model.forward_inference(images, levels, model.head(levels))
    return (found.pred_boxes.tensor, found.scores, found.pred_classes), None


def _propose(model: Any, images: ImageList, features: Features) -> Found:
    proposals = model.proposal_generator(images, features)[0][0]
    scores = proposals.objectness_logits.sigmoid()
    return proposals.proposal_boxes.tensor, scores, torch.zeros_like(scores, dtype=torch.int64)


@detect.register
def _(model: ProposalNetwork, images: ImageList, features: Features) -> tuple[Found, Found]:
    boxes, objectness, classes = proposals = _propose(model, images, features)
    likely = objectness > MIN_OBJECTNESS
    return (boxes[likely], objectness[likely].sqrt(), classes[likely]), proposals


@detect.register
def _(model: GeneralizedRCNN, images: ImageList, features: Features) -> tuple[Found, Found]:
    heads, predictor = model.roi_heads, model.roi_heads.box_predictor
    boxes, objectness, _ = proposals = _propose(model, images, features)
    weights = torch.ones_like(objectness)
    if isinstance(model.proposal_generator, DenseRPN):
        likely = objectness > MIN_OBJECTNESS
        boxes, weights = boxes[likely], score_weights(objectness[likely])
    boxes = with_dummy_box(boxes)
    pooled = heads.box_pooler([features[name] for name in heads.box_in_features], [Boxes(boxes)])
    logits, deltas = predictor(heads.box_head(pooled))
    found, _ = fast_rcnn_inference_single_image(
        predictor.box2box_transform.apply_deltas(deltas, boxes),
        logits.softmax(1) * torch.cat([weights.new_zeros(1), weights])[:, None],
        images.image_sizes[0],
        predictor.test_score_thresh,
        predictor.test_nms_thresh,
        predictor.test_topk_per_image,
    )
    return (found.pred_boxes.tensor, found.scores, found.pred_classes), proposals


def segment(
    model: Any, features: Features, boxes: torch.Tensor, classes: torch.Tensor | None
) -> torch.Tensor:
    """Each box's mask, as probabilities of (count, side, side).

    Args:
        model: An R-CNN with a mask head.
        features: One image's feature maps.
        boxes: (count, 4), as xyxy in pixels.
        classes: (count,). Only a zoo model, which has a mask for each class, needs them.
    """
    heads, box_lists = model.roi_heads, [Boxes(with_dummy_box(boxes))]
    if hasattr(heads, "pool_for_masks"):
        logits = heads.mask_head.layers(heads.pool_for_masks(features, box_lists))[1:, 0]
    else:
        assert classes is not None
        pooled = heads.mask_pooler([features[name] for name in heads.mask_in_features], box_lists)
        logits = heads.mask_head.layers(pooled)[1:]
        logits = logits[torch.ones_like(classes).cumsum(0) - 1, classes]
    return logits.sigmoid()


def with_dummy_box(boxes: torch.Tensor) -> torch.Tensor:
    """`boxes` (count, 4) after one dummy box, as a trace can't branch on an empty batch."""
    return torch.cat([boxes.new_tensor([[0, 0, 8, 8]]), boxes])
