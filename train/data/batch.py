"""A batch of mosaics as a few stacked arrays, which cross quickly to a process or a device."""

from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise
from typing import Any

import cv2
import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.structures import Boxes, Instances, PolygonMasks

from train.data.mosaic import Mosaic

Inputs = dict[str, Any]
"""One image as a Detectron2 model takes it: `image` and `instances`."""


@dataclass
class Batch:
    """`images`, `boxes_xyxy` and `classes` go to the device. Each is an array or a tensor."""

    images: Any
    """uint8 (images, 3, side, side), in the model's colour order."""
    boxes_xyxy: Any
    """float32 (objects, 4), of one image after another."""
    classes: Any
    """int64 (objects,)."""
    objects_per_image: list[int]
    coordinates: np.ndarray | None
    """Every ring's x0, y0, x1, y1, ..., or None for a model without masks."""
    ring_lengths: list[list[int]]
    """For each object, how many of the coordinates each of its rings has."""

    @classmethod
    def of(cls, mosaics: list[Mosaic], cfg: CfgNode) -> "Batch":
        """Stack `mosaics` of one size, for the model of `cfg`."""
        images = np.empty((len(mosaics), 3, *mosaics[0].pixels.shape[:2]), np.uint8)
        for mosaic, planes in zip(mosaics, images, strict=True):
            cv2.split(mosaic.pixels, list(planes[::-1] if cfg.INPUT.FORMAT == "BGR" else planes))
        boxes = [box for mosaic in mosaics for box in mosaic.boxes_xyxy]
        coordinates, polygons = None, []
        if cfg.MODEL.MASK_ON:
            polygons = [rings for mosaic in mosaics for rings in mosaic.polygons]
            rings = [ring for own in polygons for ring in own]
            coordinates = np.concatenate(rings or [np.empty(0)], dtype=np.float64).ravel()
        return cls(
            images,
            np.array(boxes, np.float32).reshape(-1, 4),
            np.array([index for mosaic in mosaics for index in mosaic.classes], np.int64),
            [len(mosaic.classes) for mosaic in mosaics],
            coordinates,
            [[ring.size for ring in own] for own in polygons],
        )

    def tensors(self) -> dict[str, torch.Tensor]:
        """What goes to the device, by the name of its field."""
        names = "images", "boxes_xyxy", "classes"
        return {name: torch.as_tensor(getattr(self, name)) for name in names}

    def pin_memory(self) -> "Batch":
        """A copy in page-locked memory, which a GPU reads on its own. `DataLoader` calls this."""
        pinned: dict[str, Any] = {name: one.pin_memory() for name, one in self.tensors().items()}
        return replace(self, **pinned)

    def to_inputs(self, device: torch.device | str = "cpu") -> list[Inputs]:
        """Start the copies to `device`, and return each image's part of them."""
        images, boxes, classes = (
            tensor.to(device, non_blocking=True) for tensor in self.tensors().values()
        )
        polygons, inputs = self._polygons(), []
        for image, (start, stop) in zip(images, _spans(self.objects_per_image), strict=True):
            instances = Instances(tuple(image.shape[1:]))
            instances.gt_boxes = Boxes(boxes[start:stop])
            instances.gt_classes = classes[start:stop]
            if polygons is not None:
                masks = PolygonMasks([])  # Its constructor would copy every ring.
                masks.polygons = polygons[start:stop]
                instances.gt_masks = masks
            inputs.append({"image": image, "instances": instances})
        return inputs

    def _polygons(self) -> list[list[np.ndarray]] | None:
        if self.coordinates is None:
            return None
        spans = _spans([length for own in self.ring_lengths for length in own])
        rings = iter([self.coordinates[start:stop] for start, stop in spans])
        return [list(islice(rings, len(own))) for own in self.ring_lengths]


def _spans(lengths: list[int]) -> list[tuple[int, int]]:
    """Where each of some consecutive runs starts and stops."""
    return list(pairwise(accumulate(lengths, initial=0)))
