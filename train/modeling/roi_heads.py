"""Detectron2's box and mask heads, with cheaper pooling and masks that follow the pixels."""

from typing import Any

import numpy as np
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
from detectron2.structures import Boxes, ImageList, Instances, PolygonMasks
from detectron2.utils.events import get_event_storage
from torch import nn
from torch.nn import functional

from train.modeling.backbone import PIXELS
from train.modeling.batched.mask_targets import rasterise
from train.modeling.batched.sampling import sample_regions
from train.modeling.batched.transfer import upload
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
    """Doubles the usual mask's resolution, guided by the pixels' colours inside and outside it.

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
        """Mask logits (boxes, 1, side, side), from what `pool_for_masks` returns."""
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
    """Pools from one level, as training sizes span a narrow band, and learns a few masks an image.

    In training it samples regions and draws their masks for the whole batch at once.
    """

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
        """The features and the input's pixels within each image's `boxes`, for the mask head."""
        pooled = self.mask_pooler([features[name] for name in self.mask_in_features], boxes)
        return pooled, self.pixel_pooler([features[PIXELS]], boxes)

    def forward(
        self,
        images: ImageList,
        features: dict[str, torch.Tensor],
        proposals: list[Instances],
        targets: list[Instances] | None = None,
    ) -> tuple[list[Instances], dict[str, torch.Tensor]]:
        if not self.training:
            return super().forward(images, features, proposals)
        assert targets, "Training needs labels."
        regions, objects = sample_regions(self, proposals, targets)
        foreground = np.mean([len(indices) for indices in objects])
        get_event_storage().put_scalars(
            **{
                "roi_head/num_fg_samples": foreground,
                "roi_head/num_bg_samples": np.mean([len(one) for one in regions]) - foreground,
            }
        )
        losses = self._forward_box(features, regions)
        if self.mask_on:
            losses["loss_mask"] = self._mask_loss(features, regions, objects, targets)
        return regions, losses

    def _forward_mask(self, features: dict[str, torch.Tensor], instances: list[Instances]) -> Any:
        if not self.mask_on:
            return instances
        pooled = self.pool_for_masks(features, [one.pred_boxes for one in instances])
        return self.mask_head(pooled, instances)

    def _mask_loss(
        self,
        features: dict[str, torch.Tensor],
        regions: list[Instances],
        objects: list[np.ndarray],
        targets: list[Instances],
    ) -> torch.Tensor:
        """The loss on each image's first few regions on objects, but those with a box alone."""
        rows, masks, start = [], [], 0
        for own, indices, target in zip(regions, objects, targets, strict=True):
            indices = indices[: self._masks_per_image]
            own_masks = _masks_of(target)
            outlined = np.flatnonzero(_has_mask(own_masks, indices))
            rows.append(start + outlined)
            masks.append((own_masks, indices[outlined].tolist()))
            start += len(own)
        boxes = torch.cat([one.proposal_boxes.tensor for one in regions])
        boxes = boxes[upload(np.concatenate(rows), boxes.device)]
        box_lists = [Boxes(own) for own in boxes.split([len(own) for own in rows])]
        logits = self.mask_head.layers(self.pool_for_masks(features, box_lists))[:, 0].float()

        side = logits.shape[-1]
        if all(isinstance(own, PolygonMasks) for own, _ in masks):
            polygons = [own.polygons[index] for own, indices in masks for index in indices]
            truth = rasterise(polygons, boxes, side)
        else:
            pairs = zip(masks, box_lists, strict=True)
            truth = torch.cat([own[at].crop_and_resize(b.tensor, side) for (own, at), b in pairs])
        total = functional.binary_cross_entropy_with_logits(logits, truth.float(), reduction="sum")
        return self.mask_head.loss_weight * total / max(logits.numel(), 1)


def _masks_of(target: Instances) -> Any:
    """Detectron2's own loader leaves the field out for an image with no polygon."""
    if target.has("gt_masks"):
        return target.gt_masks
    return PolygonMasks([[] for _ in range(len(target))])


def _has_mask(masks: Any, indices: np.ndarray) -> np.ndarray:
    """Whether each of some objects has a mask, among `PolygonMasks` or `BitMasks`."""
    if isinstance(masks, PolygonMasks):
        return np.array([bool(masks.polygons[index]) for index in indices], bool)
    return masks.nonempty().cpu().numpy()[indices]
