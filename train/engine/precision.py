"""Mixed precision: bfloat16 where the device has it, and otherwise float16 with a scaled loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from detectron2.config import CfgNode
from torch import nn

Features = dict[str, torch.Tensor]


def training_dtype(cfg: CfgNode) -> torch.dtype:
    """The type in which the forward pass computes, on the device that `cfg` names."""
    if not cfg.SOLVER.AMP.ENABLED:
        return torch.float32
    if cfg.MODEL.DEVICE == "cpu":
        return torch.bfloat16
    with torch.cuda.device(cfg.MODEL.DEVICE):
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if is_native else torch.float16


def gradient_scaler(device: torch.device, dtype: torch.dtype) -> torch.amp.GradScaler:
    """Keeps small gradients on `device` from vanishing. It acts only if `dtype` is float16."""
    # The default scale of 2**16 would spend a short run's first steps on overflows.
    return torch.amp.GradScaler(
        device.type, init_scale=2.0**10, growth_interval=500, enabled=dtype == torch.float16
    )


@contextmanager
def mixed_precision(model: Any, dtype: torch.dtype = torch.bfloat16) -> Iterator[None]:
    """Compute in `dtype`, but hand the backbone's features on as float32.

    Detectron2's RoIAlign gives boxes its features' type, which would round them to 2 px or more.
    """
    if dtype == torch.float32:
        yield
        return

    def widen(_: nn.Module, inputs: Any, features: Features) -> Features:
        return {name: level.float() for name, level in features.items()}

    with model.backbone.register_forward_hook(widen), torch.autocast(model.device.type, dtype):
        yield
