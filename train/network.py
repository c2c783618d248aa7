"""A Detectron2 model as a function from pixels to candidates."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from synth.errors import DecalError, brief
from synth.workers import keep_freed_memory
from train import runs
from train.config import read_config
from train.loader import image_tensor
from train.modeling.inference import detect, propose, segment
from train.pyramid import Candidates


def build_network(cfg: CfgNode) -> nn.Module:
    return build_model(cfg).to(memory_format=torch.channels_last)


class TorchNetwork:
    def __init__(self, cfg: CfgNode, model: Any) -> None:
        self.cfg = cfg
        self.model = model

    @classmethod
    def load(cls, folder: Path, device: str) -> "TorchNetwork":
        keep_freed_memory()
        cfg = read_config(folder / runs.CONFIG)
        cfg.MODEL.DEVICE = device
        try:
            model = build_network(cfg)
            model.load_state_dict(load_file(folder / runs.WEIGHTS))
        except (SafetensorError, RuntimeError, KeyError, ValueError, AssertionError) as error:
            raise DecalError(f"The model in '{folder}' is damaged: {brief(error)}.") from None
        return cls(cfg, model.eval())

    @torch.no_grad()
    def proposals(self, rgb: np.ndarray) -> Candidates:
        found = propose(self.model, image_tensor(rgb, self.cfg))[1].to("cpu")
        scores = found.objectness_logits.sigmoid().numpy()
        return Candidates(
            found.proposal_boxes.tensor.numpy(), scores, np.zeros(len(found), int), None
        )

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray) -> Candidates:
        """Masks wait until they are asked for, as most candidates don't survive merging."""
        features, proposals = propose(self.model, image_tensor(rgb, self.cfg))
        boxes, scores, classes = detect(self.model, features, proposals)

        @torch.no_grad()
        def masks(rows: np.ndarray) -> np.ndarray:
            chosen = torch.from_numpy(rows)
            probabilities = segment(self.model, features, boxes[chosen], classes[chosen])
            return (probabilities * 255).round().byte().cpu().numpy()

        return Candidates(
            boxes.cpu().numpy(),
            scores.cpu().numpy(),
            classes.cpu().numpy(),
            masks if self.cfg.MODEL.MASK_ON else None,
        )


class Traceable(nn.Module):
    """From RGB uint8 (height, width, 3) to boxes, scores, classes and any masks, as tensors."""

    def __init__(self, network: TorchNetwork) -> None:
        super().__init__()
        self.model, self._cfg = network.model, network.cfg

    def forward(self, rgb: torch.Tensor) -> tuple[torch.Tensor, ...]:
        image = rgb.permute(2, 0, 1).float()
        features, proposals = propose(
            self.model, image.flip(0) if self._cfg.INPUT.FORMAT == "BGR" else image
        )
        boxes, scores, classes = detect(self.model, features, proposals)
        if not self._cfg.MODEL.MASK_ON:
            return boxes, scores, classes
        return boxes, scores, classes, segment(self.model, features, boxes, classes)
