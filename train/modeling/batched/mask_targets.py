"""Draws polygons within boxes on the device, as the mask head's targets."""

import numpy as np
import torch

from train.modeling.batched.transfer import upload


@torch.no_grad()
def rasterise(polygons: list[list[np.ndarray]], boxes: torch.Tensor, side: int) -> torch.Tensor:
    """Whether each cell's centre is in any of an object's rings, by the even-odd rule.

    Args:
        polygons: Each object's rings, as x0, y0, x1, y1, ... in pixels.
        boxes: What each mask covers, as xyxy in the same pixels, (objects, 4).
        side: The cells along a mask's side.

    Returns:
        bool (objects, side, side), on the device of `boxes`.
    """
    device = boxes.device
    masks = torch.zeros(len(boxes), side, side, dtype=torch.int32, device=device)
    rings = [ring for own in polygons for ring in own]
    if not rings:
        return masks.bool()
    lengths = np.array([len(ring) // 2 for ring in rings])
    ends = lengths.cumsum()
    following = np.arange(1, ends[-1] + 1)
    following[ends - 1] = ends - lengths
    object_of_ring = upload(np.repeat(np.arange(len(boxes)), list(map(len, polygons))), device)
    ring_of_point = upload(np.repeat(np.arange(len(rings)), lengths), device)
    points = upload(np.concatenate(rings, dtype=np.float32), device).view(-1, 2)

    # From here, a cell's centre has whole coordinates.
    corner, far_corner = boxes[object_of_ring[ring_of_point]].split(2, 1)
    points = (points - corner) * side / (far_corner - corner).clamp(min=0.1) - 0.5
    (x0, y0), (x1, y1) = points.split(1, 1), points[upload(following, device)].split(1, 1)
    rows = torch.arange(side, device=device)
    crosses = (y0 <= rows) != (y1 <= rows)  # (edges, rows)
    crossing_x = torch.where(crosses, x0 + (rows - y0) * ((x1 - x0) / (y1 - y0)), 0)
    columns = crossing_x.ceil().clamp(0, side).long()

    # A crossing flips every cell from its column on.
    flips = masks.new_zeros(len(rings), side, side + 1)
    cells = (ring_of_point[:, None] * side + rows) * (side + 1) + columns
    flips.view(-1).scatter_add_(0, cells.flatten(), crosses.flatten().int())
    inside = flips[..., :side].cumsum(2, dtype=torch.int32) & 1
    return masks.index_add_(0, object_of_ring, inside) > 0
