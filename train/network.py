"""A Detectron2 model as a function from pixels to candidates."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model
from detectron2.structures import Instances
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

import train.modeling  # noqa: F401
from synth.errors import DecalError, brief
from train import runs
from train.config import read_config
from train.loader import image_tensor
from train.pyramid import Candidates


def build_network(cfg: CfgNode) -> nn.Module:
    return build_model(cfg).to(memory_format=torch.channels_last)


class TorchNetwork:
    def __init__(self, cfg: CfgNode, model: Any) -> None:
        self.cfg = cfg
        self.model = model

    @classmethod
    def load(cls, folder: Path, device: str) -> "TorchNetwork":
        cfg = read_config(folder / runs.CONFIG)
        cfg.MODEL.DEVICE = device
        try:
            model = build_network(cfg)
            model.load_state_dict(load_file(folder / runs.WEIGHTS))
        except (SafetensorError, RuntimeError, KeyError, ValueError, AssertionError) as error:
            raise DecalError(f"The model in '{folder}' is damaged: {brief(error)}.") from None
        return cls(cfg, model.eval())

    @torch.no_grad()
    def __call__(self, rgb: np.ndarray) -> Candidates:
        """Masks wait until they are asked for, as most candidates don't survive merging."""
        model, heads = self.model, self.model.roi_heads
        images = model.preprocess_image([{"image": image_tensor(rgb, self.cfg)}])
        features = model.backbone(images.tensor)
        proposals, _ = model.proposal_generator(images, features)
        found: Instances = heads._forward_box(features, proposals)[0]

        @torch.no_grad()
        def masks(rows: np.ndarray) -> np.ndarray:
            (chosen,) = heads.forward_with_given_boxes(features, [found[torch.from_numpy(rows)]])
            return (chosen.pred_masks[:, 0] * 255).round().byte().cpu().numpy()

        arrays = (found.pred_boxes.tensor, found.scores, found.pred_classes)
        boxes, scores, classes = (array.cpu().numpy() for array in arrays)
        return Candidates(boxes, scores, classes, masks if heads.mask_on else None)
