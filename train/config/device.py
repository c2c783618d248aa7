"""The device that a model runs on."""

import os
import shutil
import subprocess
from functools import cache

from decal.utils.console import plural, warn
from decal.utils.errors import DecalError, check_device

_warn_once = cache(warn)


def pick_device(device: str) -> str:
    """Resolve "auto" to the GPU if there is one, and check any other choice.

    Args:
        device: "auto", "cpu", "cuda" or "cuda:N".

    Returns:
        "cpu", "cuda" or "cuda:N". Where "auto" passes over a card, a warning says why.
    """
    check_device(str(device))
    if device == "cpu":
        return "cpu"
    gpus = count_gpus()
    problem = "" if gpus else _unusable_card()
    if device == "auto":
        if problem:
            _warn_once(f"Using the CPU. {problem}")
        return "cuda" if gpus else "cpu"
    _, _, index = str(device).partition(":")
    if int(index or 0) >= gpus:
        reason = problem or f"PyTorch sees {plural(gpus, 'CUDA GPU')}."
        raise DecalError(f"--device {device} is not available. {reason}")
    return f"cuda:{int(index)}" if index else "cuda"


def count_gpus() -> int:
    """The CUDA GPUs that PyTorch can use."""
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def cpu_has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 natively. Emulating it is slower than float32."""
    import torch

    is_supported = getattr(torch.cpu, "_is_avx512_bf16_supported", None)  # It has no public name.
    return is_supported is not None and is_supported()


def _unusable_card() -> str:
    """Why PyTorch sees no GPU although the driver lists one, with the remedy. Otherwise empty."""
    import torch

    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if is_hidden or not (program := shutil.which("nvidia-smi")):
        return ""
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
    if not listing.startswith(b"GPU "):
        return ""
    if torch.version.cuda is None:
        return (
            "This machine has an NVIDIA GPU, but PyTorch is built without CUDA. In a Decal "
            "checkout, delete .conda and run 'make setup'; elsewhere, install CUDA builds of "
            "PyTorch and Detectron2."
        )
    return (
        f"This machine has an NVIDIA GPU, but PyTorch's CUDA {torch.version.cuda} can't use it: "
        "update the NVIDIA driver, and check CUDA_VISIBLE_DEVICES."
    )
