"""Each architecture's inference on one image, step by step.

Detectron2's own computes every mask, and splits its batches by sizes that a trace would freeze.
"""

import math
from functools import singledispatch
from typing import Any

import torch
from detectron2.modeling import GeneralizedRCNN, ProposalNetwork
from detectron2.modeling.roi_heads.fast_rcnn import fast_rcnn_inference_single_image
from detectron2.structures import Boxes, ImageList

from decal.inference.networks.rcnn import CLEAR_OBJECTNESS
from train.modeling.meta_arch.one_stage import OneStage
from train.modeling.rpn import DenseRPN

Features = dict[str, torch.Tensor]
Found = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
"""Boxes, scores and classes."""
_FAINTEST = 0.05
_SURE = 0.6
"""The objectness, which estimates IoU, from which a proposal's score is not lowered."""


def extract_features(model: Any, image: torch.Tensor) -> tuple[ImageList, Features]:
    """The padded input and the feature maps of a (3, height, width) image."""
    normalised = (image.to(model.device) - model.pixel_mean) / model.pixel_std
    images = ImageList.from_tensors([normalised], model.backbone.size_divisibility)
    return images, model.backbone(images.tensor)


def best_anchors(model: Any, features: Features) -> tuple[torch.Tensor, ...]:
    """Each level's best anchors before NMS: their decoded boxes, logits and level's index.

    A level gives as many as the config asks for, and more where it clearly sees a crowd.
    """
    rpn = model.proposal_generator
    maps = [features[name] for name in rpn.in_features]
    boxes, scores, levels = [], [], []
    for level, (anchors, logits, deltas) in enumerate(
        zip(rpn.anchor_generator(maps), *rpn.rpn_head(maps), strict=True)
    ):
        logits = logits.permute(0, 2, 3, 1).flatten()
        deltas = deltas.permute(0, 2, 3, 1).reshape(-1, 4)
        clear = (logits > math.log(CLEAR_OBJECTNESS / (1 - CLEAR_OBJECTNESS))).sum()
        count = clear.clamp(min=rpn.pre_nms_topk[False]).clamp(max=logits.shape[0])
        best, rows = logits.topk(count, sorted=False)
        boxes.append(rpn.box2box_transform.apply_deltas(deltas[rows], anchors.tensor[rows]))
        scores.append(best)
        levels.append(torch.full_like(rows, level))
    return torch.cat(boxes), torch.cat(scores), torch.cat(levels)


def embed(model: Any, features: Features, boxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The box head's embeddings (count, width) of boxes (count, 4), and the refined boxes."""
    heads, boxes = model.roi_heads, _after_a_spare(boxes)
    pooled = heads.box_pooler([features[name] for name in heads.box_in_features], [Boxes(boxes)])
    embeddings, predictor = heads.box_head(pooled), heads.box_predictor
    refined = predictor.box2box_transform.apply_deltas(predictor.bbox_pred(embeddings), boxes)
    return embeddings[1:], refined[1:]


def look(model: Any, image: torch.Tensor) -> tuple[Features, Found, Found | None]:
    """The features of a (3, height, width) image, its detections, and an RPN's proposals."""
    images, features = extract_features(model, image)
    return features, *_detect(model, images, features)


@singledispatch
def _detect(model: OneStage, images: ImageList, features: Features) -> tuple[Found, Found | None]:
    levels = [features[name] for name in model.head_in_features]
    (found,) = model.forward_inference(images, levels, model.head(levels))
    return (found.pred_boxes.tensor, found.scores, found.pred_classes), None


def _propose(model: Any, images: ImageList, features: Features) -> Found:
    proposals = model.proposal_generator(images, features)[0][0]
    scores = proposals.objectness_logits.sigmoid()
    return proposals.proposal_boxes.tensor, scores, torch.zeros_like(scores, dtype=torch.int64)


@_detect.register
def _(model: ProposalNetwork, images: ImageList, features: Features) -> tuple[Found, Found]:
    boxes, objectness, classes = proposals = _propose(model, images, features)
    likely = objectness > _FAINTEST
    return (boxes[likely], objectness[likely].sqrt(), classes[likely]), proposals


@_detect.register
def _(model: GeneralizedRCNN, images: ImageList, features: Features) -> tuple[Found, Found]:
    heads, predictor = model.roi_heads, model.roi_heads.box_predictor
    boxes, objectness, _ = proposals = _propose(model, images, features)
    weights = torch.ones_like(objectness)
    if isinstance(model.proposal_generator, DenseRPN):
        # The box head sees few negatives and this RPN sees them all, so its doubt counts too.
        likely = objectness > _FAINTEST
        boxes, weights = boxes[likely], (objectness[likely] / _SURE).clamp(max=1).sqrt()
    boxes = _after_a_spare(boxes)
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
    model: Any, features: Features, boxes: torch.Tensor, classes: torch.Tensor
) -> torch.Tensor:
    """Each box's mask, as probabilities of (count, side, side)."""
    heads, box_lists = model.roi_heads, [Boxes(_after_a_spare(boxes))]
    if hasattr(heads, "pool_for_masks"):
        logits = heads.mask_head.layers(heads.pool_for_masks(features, box_lists))[1:, 0]
    else:
        pooled = heads.mask_pooler([features[name] for name in heads.mask_in_features], box_lists)
        logits = heads.mask_head.layers(pooled)[1:]
        logits = logits[torch.ones_like(classes).cumsum(0) - 1, classes]
    return logits.sigmoid()


def _after_a_spare(boxes: torch.Tensor) -> torch.Tensor:
    """A spare box keeps a batch from being empty, which a trace could not branch on."""
    return torch.cat([boxes.new_tensor([[0, 0, 8, 8]]), boxes])
