"""The device that a model runs on."""

import re

from decal.utils.errors import DecalError


def pick_device(device: str) -> str:
    """Resolve `auto` to the GPU if there is one, and check any other choice."""
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", device):
        raise DecalError(f"Unknown --device '{device}'. Choose from: auto, cpu, cuda, cuda:N.")
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if device == "auto":
        return "cuda" if gpus else "cpu"
    if device != "cpu" and int(device[5:] or 0) >= gpus:
        raise DecalError(f"--device {device} is not available: PyTorch sees {gpus} CUDA GPUs.")
    return device
