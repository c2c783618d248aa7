"""What `train` needs beyond `pip install .`, and the device that it runs on."""

import re
from importlib.util import find_spec

from synth.errors import DecalError


def require_detectron2() -> None:
    if not (find_spec("torch") and find_spec("detectron2")):
        raise DecalError(
            "Detectron2 is not installed: run 'make setup' in a Decal checkout, "
            "or 'conda install -c conda-forge detectron2 timm'."
        )
    if missing := [name for name in ("timm", "safetensors", "tensorboard") if not find_spec(name)]:
        raise DecalError(f"Training needs more packages: run 'pip install {' '.join(missing)}'.")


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
