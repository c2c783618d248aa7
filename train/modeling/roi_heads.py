"""Detectron2's box and mask heads, with cheaper pooling and masks that follow the pixels."""

from typing import Any

import torch
from detectron2.config import CfgNode, configurable
from detectron2.layers import ShapeSpec
from detectron2.modeling import (
    ROI_BOX_HEAD_REGISTRY,
    ROI_HEADS_REGISTRY,
    ROI_MASK_HEAD_REGISTRY,
    StandardROIHeads,
)
from detectron2.modeling.roi_heads import MaskRCNNConvUpsampleHead
from detectron2.structures import Boxes, Instances
from torch import nn
from torch.nn import functional

from train.modeling.backbone import PIXELS
from train.modeling.pooling import GatherPooler


class PatchConv(nn.Conv2d):
    """An unpadded convolution of many tiny maps, as one matrix product, which trains faster."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not self.training or x.is_cuda:
            return super().forward(x)
        count, _, height, width = x.shape
        cells = torch.arange(height * width).view(height, width)
        for axis in (0, 1):
            cells = cells.unfold(axis, self.kernel_size[axis], self.stride[axis])
        patches = x.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, cells.flatten())
        weight = self.weight.permute(0, 2, 3, 1).flatten(1)
        patches = patches.view(count, *cells.shape[:2], weight.shape[1])
        return functional.linear(patches, weight, self.bias).permute(0, 3, 1, 2)


@ROI_BOX_HEAD_REGISTRY.register()
class ConvBoxHead(nn.Sequential):
    """A strided convolution and one linear layer: a third of the usual head's weights to learn."""

    def __init__(self, cfg: CfgNode, shape: ShapeSpec) -> None:
        channels, width = cfg.MODEL.ROI_BOX_HEAD.CONV_DIM, cfg.MODEL.ROI_BOX_HEAD.FC_DIM
        super().__init__(
            PatchConv(shape.channels, channels, 3, stride=2, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * ((shape.height - 1) // 2) ** 2, width),
            nn.LayerNorm(width),
            nn.ReLU(),
        )
        self.output_shape = ShapeSpec(channels=width)


@ROI_MASK_HEAD_REGISTRY.register()
class PixelMaskHead(MaskRCNNConvUpsampleHead):
    """Doubles the usual mask's resolution from the colours that it covers and leaves out.

    Strokes of letters are thinner than a feature map's cells, but differ in colour from their gaps.
    """

    @configurable
    def __init__(self, input_shape: ShapeSpec, **arguments: Any) -> None:
        super().__init__(input_shape, **arguments)
        self.refine = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1)
        )
        self.colour_weight = nn.Parameter(torch.ones(()))

    def layers(self, x: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        logits, pixels = x
        for layer in self.children():
            if layer is not self.refine:
                logits = layer(logits)
        logits = functional.interpolate(logits, scale_factor=2.0, mode="bilinear")
        with torch.no_grad():
            first = _likeness(pixels, logits.sigmoid())
            second = _likeness(pixels, (logits + 2 * first).sigmoid())
        cues = torch.cat([logits / 4, first, second], 1).contiguous(
            memory_format=torch.channels_last
        )
        return logits + self.colour_weight * second + 4 * self.refine(cues)


def _likeness(pixels: torch.Tensor, inside: torch.Tensor) -> torch.Tensor:
    """Near 1 where a pixel has the mean colour of `inside`, and near -1 for that of the rest."""
    ink, ground = (
        (pixels * weight).mean((2, 3), keepdim=True) / (weight.mean((2, 3), keepdim=True) + 1e-4)
        for weight in (inside.square(), (1 - inside).square())
    )
    axis = (ink - ground) / ((ink - ground).square().sum(1, keepdim=True) + 0.01)
    return (2 * ((pixels - (ink + ground) / 2) * axis).sum(1, keepdim=True)).tanh()


@ROI_HEADS_REGISTRY.register()
class LightROIHeads(StandardROIHeads):
    """Pools from one level, as objects come in a narrow band, and learns few masks a step."""

    @configurable
    def __init__(self, *, masks_per_image: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._masks_per_image = masks_per_image
        if self.mask_on:
            self.pixel_pooler = GatherPooler(4 * self.mask_pooler.output_size[0], stride=1)

    @classmethod
    def from_config(cls, cfg: CfgNode, input_shape: dict[str, ShapeSpec]) -> dict[str, Any]:
        arguments = super().from_config(cfg, input_shape)
        (level,) = cfg.MODEL.ROI_HEADS.IN_FEATURES
        for name in {"box_pooler", "mask_pooler"} & set(arguments):
            arguments[name] = GatherPooler(
                arguments[name].output_size[0], input_shape[level].stride
            )
        return {**arguments, "masks_per_image": cfg.DECAL.MASKS_PER_IMAGE}

    def pool_for_masks(
        self, features: dict[str, torch.Tensor], boxes: list[Boxes]
    ) -> tuple[torch.Tensor, torch.Tensor]:
        pooled = self.mask_pooler([features[name] for name in self.mask_in_features], boxes)
        return pooled, self.pixel_pooler([features[PIXELS]], boxes)

    def _forward_mask(self, features: dict[str, torch.Tensor], instances: list[Instances]) -> Any:
        if not self.mask_on:
            return {} if self.training else instances
        if self.training:  # Sampling has put the objects first, in a random order.
            instances = [one[: self._masks_per_image] for one in instances]
            instances = [one[self._has_mask(one)] for one in instances]
        boxes = [one.proposal_boxes if self.training else one.pred_boxes for one in instances]
        return self.mask_head(self.pool_for_masks(features, boxes), instances)

    def _has_mask(self, proposals: Instances) -> torch.Tensor:
        """An object that is labelled with a box alone teaches the mask head nothing."""
        chosen = proposals.gt_classes < self.num_classes
        if proposals.has("gt_masks"):
            chosen &= proposals.gt_masks.nonempty().to(chosen.device)
        return chosen
