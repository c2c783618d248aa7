"""A Detectron2 model as a function from pixels to candidates."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from decal.inference import model_folder
from decal.inference.networks.candidates import Candidates
from decal.utils.errors import DecalError, brief
from decal.utils.parallel import keep_freed_memory
from train.config.detectron import read_config
from train.modeling.inference import Features, Found, look, segment


def image_tensor(rgb: np.ndarray, cfg: CfgNode) -> torch.Tensor:
    """(3, height, width) uint8, in the model's colour order."""
    pixels = rgb[..., ::-1] if cfg.INPUT.FORMAT == "BGR" else rgb
    return torch.from_numpy(pixels.transpose(2, 0, 1).copy())


def build_network(cfg: CfgNode) -> nn.Module:
    return build_model(cfg).to(memory_format=torch.channels_last)


@contextmanager
def mixed_precision(model: Any) -> Iterator[None]:
    """Compute in bfloat16, but hand the backbone's features on as float32.

    Detectron2's RoIAlign gives boxes its features' type, which would round them to 2 px or more.
    """

    def widen(_: nn.Module, inputs: Any, features: Features) -> Features:
        return {name: level.float() for name, level in features.items()}

    with (
        model.backbone.register_forward_hook(widen),
        torch.autocast(model.device.type, torch.bfloat16),
    ):
        yield


def load_network(folder: Path, device: str) -> tuple[CfgNode, nn.Module]:
    keep_freed_memory()
    cfg = read_config(folder / model_folder.CONFIG)
    cfg.MODEL.DEVICE = device
    try:
        model = build_network(cfg)
        model.load_state_dict(load_file(folder / model_folder.WEIGHTS))
    except (SafetensorError, RuntimeError, KeyError, ValueError, AssertionError) as error:
        raise DecalError(f"The model in '{folder}' is damaged: {brief(error)}.") from None
    return cfg, model.eval()


class TorchNetwork:
    def __init__(self, cfg: CfgNode, model: Any) -> None:
        self.cfg = cfg
        self.model = model
        self.class_count: int = cfg.MODEL.ROI_HEADS.NUM_CLASSES

    def prepare(self) -> int:
        return 1

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray) -> Candidates:
        """Masks wait until they are asked for, as most candidates don't survive merging."""
        features, found, proposals = look(self.model, image_tensor(rgb, self.cfg))
        boxes, _, classes = found

        @torch.no_grad()
        def masks(rows: np.ndarray) -> np.ndarray:
            chosen = torch.from_numpy(rows)
            probabilities = segment(self.model, features, boxes[chosen], classes[chosen])
            return probabilities.cpu().numpy()

        offered = Candidates(*_arrays(proposals)) if proposals else None
        return Candidates(
            *_arrays(found),
            masks if self.cfg.MODEL.MASK_ON else None,
            (lambda: offered) if offered else None,
        )


def _arrays(found: Found) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    boxes, scores, classes = (tensor.cpu().numpy() for tensor in found)
    return boxes, scores, classes
