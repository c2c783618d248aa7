"""RoIAlign that is quick on a CPU."""

import torch
from detectron2.modeling.poolers import ROIPooler
from detectron2.structures import Boxes
from torch.nn import functional


class GatherPooler(ROIPooler):
    """ROIAlignV2 on one level with one sample a bin, as a weighted gather of feature rows.

    torchvision's CPU kernel visits one channel at a time. This one reads them together.
    """

    def __init__(self, output_size: int, stride: int) -> None:
        super().__init__(output_size, (1 / stride,), sampling_ratio=1, pooler_type="ROIAlignV2")
        self._stride = stride

    def forward(self, x: list[torch.Tensor], box_lists: list[Boxes]) -> torch.Tensor:
        (features,) = x
        if features.device.type != "cpu" or torch.jit.is_tracing():
            return super().forward(x, box_lists)
        _, channels, height, width = features.shape
        side = self.output_size[0]
        boxes = torch.cat([one.tensor for one in box_lists]) / self._stride - 0.5
        image = torch.repeat_interleave(torch.tensor([len(one) for one in box_lists]))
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
    return torch.stack([low, (low + 1).clamp(max=length - 1)], 2), torch.stack(
        [1 - share, share], 2
    )
