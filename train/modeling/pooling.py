"""RoIAlign that is quick on a CPU, and never makes the host wait for a GPU."""

import numpy as np
import torch
from detectron2.modeling.poolers import ROIPooler
from detectron2.structures import Boxes
from torch.nn import functional

from train.modeling.batched.transfer import upload


class GatherPooler(ROIPooler):
    """ROIAlignV2 on one level with one sample a bin, as a weighted gather of feature rows.

    torchvision's CPU kernel visits one channel at a time. This one reads them together.

    Args:
        output_size: The bins along a box's side.
        stride: The pixels from one of the level's cells to the next.
    """

    def __init__(self, output_size: int, stride: int) -> None:
        super().__init__(output_size, (1 / stride,), sampling_ratio=1, pooler_type="ROIAlignV2")
        self._stride = stride

    def forward(self, x: list[torch.Tensor], box_lists: list[Boxes]) -> torch.Tensor:
        """Pool each image's boxes from the one map in `x`, to (boxes, channels, side, side)."""
        if torch.jit.is_tracing():
            return super().forward(x, box_lists)
        (features,) = x
        boxes = torch.cat([one.tensor for one in box_lists])
        counts = [len(one) for one in box_lists]
        image = upload(np.repeat(np.arange(len(counts)), counts), boxes.device)
        if features.device.type == "cpu":
            return self._gather(features, boxes, image)
        return self._roi_align(features, boxes, image)

    def _roi_align(
        self, features: torch.Tensor, boxes: torch.Tensor, image: torch.Tensor
    ) -> torch.Tensor:
        return self.level_poolers[0](features, torch.cat([image[:, None].float(), boxes], 1))

    def _gather(
        self, features: torch.Tensor, boxes: torch.Tensor, image: torch.Tensor
    ) -> torch.Tensor:
        _, channels, height, width = features.shape
        side = self.output_size[0]
        boxes = boxes / self._stride - 0.5
        columns, column_weights = _neighbours(boxes[:, 0], boxes[:, 2], side, width)
        rows, row_weights = _neighbours(boxes[:, 1], boxes[:, 3], side, height)
        rows = (rows + image[:, None, None] * height) * width
        pooled = functional.embedding_bag(
            (rows[:, :, None, :, None] + columns[:, None, :, None, :]).reshape(-1, 4),
            features.permute(0, 2, 3, 1).reshape(-1, channels),
            per_sample_weights=(
                row_weights[:, :, None, :, None] * column_weights[:, None, :, None, :]
            ).reshape(-1, 4),
            mode="sum",
        )
        return pooled.view(len(boxes), side, side, channels).permute(0, 3, 1, 2)


def _neighbours(
    start: torch.Tensor, stop: torch.Tensor, bins: int, length: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The two cells around each bin's centre, and their weights, both (boxes, bins, 2)."""
    centres = start[:, None] + (stop - start)[:, None] * ((torch.arange(bins) + 0.5) / bins)
    centres = centres.clamp(0, length - 1)
    low = centres.long()
    share = centres - low
    high = (low + 1).clamp(max=length - 1)
    return torch.stack([low, high], 2), torch.stack([1 - share, share], 2)
