"""The base of one-stage detectors, which predict a class and a box at each anchor."""

from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import build_anchor_generator, build_backbone
from detectron2.modeling.meta_arch.dense_detector import DenseDetector
from detectron2.modeling.roi_heads.fast_rcnn import fast_rcnn_inference_single_image
from detectron2.structures import Boxes, ImageList, Instances
from torch import nn
from torch.nn import functional

from train.modeling.matching import padded_labels

Outputs = dict[str, torch.Tensor]
"""Each output by name, as (images, anchors, values), or without the first axis for one image."""
_FINE_WIDTH = 32
_MOST_CANDIDATES = 400
_NMS_IOU = 0.5


class _Grid(nn.Module):
    """Two convolutions, and a linear layer for each output. A class's rows lie together."""

    def __init__(self, shape: ShapeSpec, anchors: int, biases: dict[str, list[float]]) -> None:
        super().__init__()
        width = _FINE_WIDTH if shape.stride < 8 else shape.channels
        self._anchors = anchors
        self.tower = nn.Sequential()
        for channels in (shape.channels, width):
            convolution = nn.Conv2d(channels, width, 3, padding=1, bias=False)
            self.tower.extend(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU()))
        self.outputs = nn.ModuleDict()
        for name, bias in biases.items():
            self.outputs[name] = layer = nn.Linear(width, len(bias) * anchors)
            nn.init.normal_(layer.weight, std=0.01)
            layer.bias = nn.Parameter(torch.tensor(bias).repeat_interleave(anchors))

    def forward(self, x: torch.Tensor) -> Outputs:
        cells = self.tower(x).permute(0, 2, 3, 1).flatten(1, 2)
        return {
            name: layer(cells).unflatten(2, (-1, self._anchors)).transpose(2, 3).flatten(1, 2)
            for name, layer in self.outputs.items()
        }


class _Head(nn.ModuleList):
    def forward(self, features: list[torch.Tensor]) -> Outputs:
        levels = [grid(level) for grid, level in zip(self, features, strict=True)]
        return {name: torch.cat([one[name] for one in levels], 1).float() for name in levels[0]}


class OneStage(DenseDetector):
    """A subclass defines its outputs, their losses, and how they give scores and boxes."""

    def __init__(self, cfg: CfgNode) -> None:
        backbone = build_backbone(cfg)
        shapes = list(backbone.output_shape().values())
        anchors = build_anchor_generator(cfg, shapes)
        biases = self.starting_outputs(cfg.MODEL.ROI_HEADS.NUM_CLASSES)
        super().__init__(
            backbone,
            _Head(_Grid(*level, biases) for level in zip(shapes, anchors.num_anchors, strict=True)),
            pixel_mean=cfg.MODEL.PIXEL_MEAN,
            pixel_std=cfg.MODEL.PIXEL_STD,
        )
        self.anchor_generator = anchors
        self._lowest_score = cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST
        self._most_detections = cfg.TEST.DETECTIONS_PER_IMAGE

    @staticmethod
    def starting_outputs(classes: int) -> dict[str, list[float]]:
        """Each output's values at one anchor before training, for so many `classes`."""
        raise NotImplementedError

    def losses(
        self, outputs: Outputs, anchors: torch.Tensor, boxes: torch.Tensor, classes: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        """A batch's losses, by name.

        Args:
            outputs: By name, each (images, anchors, values).
            anchors: (anchors, 5): xyxy and stride, in pixels.
            boxes: The labels from `padded_labels`, (images, labels, 4) as xyxy.
            classes: Their class indices, (images, labels).
        """
        raise NotImplementedError

    def scores(self, outputs: Outputs) -> torch.Tensor:
        """One image's probabilities, (anchors, classes), from its `outputs`."""
        raise NotImplementedError

    def decode(self, deltas: torch.Tensor, anchors: torch.Tensor) -> torch.Tensor:
        """Boxes (count, 4) as xyxy, from the `deltas` in `bbox_pred` and their `anchors`."""
        raise NotImplementedError

    def _anchors(self, features: list[torch.Tensor]) -> torch.Tensor:
        levels: list[Boxes] = self.anchor_generator(features)
        return torch.cat(
            [
                torch.cat([level.tensor, torch.full_like(level.tensor[:, :1], stride)], 1)
                for level, stride in zip(levels, self.anchor_generator.strides, strict=True)
            ]
        )

    def forward_training(
        self, images: ImageList, features: Any, predictions: Outputs, gt_instances: list[Instances]
    ) -> dict[str, torch.Tensor]:
        return self.losses(predictions, self._anchors(features), *padded_labels(gt_instances))

    def forward_inference(
        self, images: ImageList, features: Any, predictions: Outputs
    ) -> list[Instances]:
        anchors, results = self._anchors(features), []
        for number, size in enumerate(images.image_sizes):
            outputs = {name: output[number] for name, output in predictions.items()}
            scores = self.scores(outputs)
            best = scores.amax(1)
            # The best anchor always passes, as a trace can't branch on an empty tensor.
            rows = (best >= best.max().clamp(max=self._lowest_score)).nonzero()[:, 0]
            rows = rows[best[rows].argsort(descending=True)[:_MOST_CANDIDATES]]
            found, _ = fast_rcnn_inference_single_image(
                self.decode(outputs["bbox_pred"][rows], anchors[rows]),
                functional.pad(scores[rows], (0, 1)),
                size,
                self._lowest_score,
                _NMS_IOU,
                self._most_detections,
            )
            results.append(found)
        return results
