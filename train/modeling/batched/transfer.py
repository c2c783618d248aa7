"""Copies small arrays to the device without waiting for it."""

import numpy as np
import torch


def upload(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """`array` on `device`. A plain `to` would first wait for all of a GPU's queued work."""
    return torch.from_numpy(array).to(device, non_blocking=True)
