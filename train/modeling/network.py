"""A Detectron2 model as a function from pixels to candidates."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.modeling import build_model
from detectron2.structures import ImageList
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from decal.inference import model_folder
from decal.inference.networks.candidates import Candidates
from decal.inference.networks.rcnn import RcnnNetwork, TileFeatures
from decal.utils.errors import DecalError, brief
from decal.utils.parallel import keep_freed_memory
from train.config.detectron import read_config
from train.modeling.inference import Features, Found, detect, extract_features, segment
from train.modeling.stages import describe_stages, has_stages, head_maps, rpn_outputs, run_head

_GPU_BATCH_PIXELS = 8_000_000


def image_tensor(rgb: np.ndarray, cfg: CfgNode) -> torch.Tensor:
    """RGB uint8 (height, width, 3) as uint8 (3, height, width), in the model's colour order."""
    pixels = rgb[..., ::-1] if cfg.INPUT.FORMAT == "BGR" else rgb
    return torch.from_numpy(pixels.transpose(2, 0, 1).copy())


def build_network(cfg: CfgNode) -> nn.Module:
    """The model that `cfg` describes, with random weights, on the config's device."""
    return build_model(cfg).to(memory_format=torch.channels_last)


def load_network(folder: Path, device: str) -> tuple[CfgNode, nn.Module]:
    """The config and the model in `folder`, ready to predict on `cpu`, `cuda` or `cuda:N`."""
    keep_freed_memory()
    cfg = read_config(folder / model_folder.CONFIG)
    cfg.MODEL.DEVICE = "cpu"  # A fault while building is then the folder's, and not the device's.
    try:
        model = build_network(cfg)
        model.load_state_dict(load_file(folder / model_folder.WEIGHTS))
    except (SafetensorError, RuntimeError, KeyError, ValueError, AssertionError) as error:
        if "can't allocate memory" in str(error):
            raise DecalError(f"There is not enough memory to load '{folder}'.") from None
        raise DecalError(f"The model in '{folder}' is damaged: {brief(error)}.") from None
    cfg.MODEL.DEVICE = device
    with _on_device(torch.device(device)):
        return cfg, model.to(device).eval()


@contextmanager
def _on_device(device: torch.device) -> Iterator[None]:
    """Make a GPU this thread's current one, keep no gradients, and explain a lack of memory."""
    try:
        with torch.cuda.device(device) if device.type == "cuda" else nullcontext(), torch.no_grad():
            yield
    except torch.OutOfMemoryError:
        raise OutOfMemory(
            f"The GPU '{device}' is out of memory. Close what else uses it, or give --device cpu."
        ) from None


class OutOfMemory(DecalError):
    """The device has no room for the model, or for the work on even one tile."""


class TorchNetwork:
    """Runs a model in torch, with the weights that it has at each call.

    Attributes:
        cfg: The Detectron2 config.
        model: The Detectron2 model, in evaluation mode.
        class_count: The number of classes, less the background.
        batch_pixels: About how many pixels `batch` should be given. It falls if memory runs out.
    """

    def __init__(self, cfg: CfgNode, model: Any) -> None:
        self.cfg, self.model = cfg, model
        self.class_count: int = cfg.MODEL.ROI_HEADS.NUM_CLASSES
        self.batch_pixels = _GPU_BATCH_PIXELS if model.device.type == "cuda" else 1

    def prepare(self) -> int:
        return 1

    def __call__(self, rgb: np.ndarray) -> Candidates:
        return self.batch([rgb])[0]

    def batch(self, tiles: Sequence[np.ndarray]) -> list[Candidates]:
        """Search RGB uint8 tiles of (height, width, 3). If memory runs out, take fewer at once."""
        try:
            with _on_device(self.model.device):
                return self._search(tiles)
        except OutOfMemory:
            if len(tiles) == 1:
                raise
        # Out here, the exception no longer holds the failed attempt's tensors.
        self.batch_pixels = min(self.batch_pixels, sum(rgb[..., 0].size for rgb in tiles) // 2)
        torch.cuda.empty_cache()
        middle = len(tiles) // 2
        return self.batch(tiles[:middle]) + self.batch(tiles[middle:])

    def run(self, stage: str, tensors: dict[str, Any]) -> dict[str, np.ndarray]:
        """Run a head of an R-CNN, for `RcnnNetwork`. The feature maps stay on the device.

        Args:
            stage: `BOXES` or `MASKS`.
            tensors: One tile's feature maps by name, and `boxes`, float32 (count, 4) as xyxy.
        """
        with _on_device(self.model.device):
            boxes = torch.from_numpy(tensors["boxes"]).to(self.model.device)
            outputs = run_head(self.model, stage, tensors, boxes)
            return {name: output.cpu().numpy() for name, output in outputs.items()}

    def _search(self, tiles: Sequence[np.ndarray]) -> list[Candidates]:
        """Tiles that pad to one size share a pass. More padding would change their scores."""
        multiple, groups = max(1, self.model.backbone.size_divisibility), defaultdict(list)
        for index, rgb in enumerate(tiles):
            groups[tuple(math.ceil(side / multiple) for side in rgb.shape[:2])].append(index)
        finish = self._finish_in_stages if has_stages(self.model) else self._finish_whole
        found: dict[int, Candidates] = {}
        for indices in groups.values():
            images = [image_tensor(tiles[index], self.cfg) for index in indices]
            found.update(zip(indices, finish(*extract_features(self.model, images)), strict=True))
        return [found[index] for index in range(len(tiles))]

    def _finish_in_stages(self, images: ImageList, features: Features) -> Iterator[Candidates]:
        network = RcnnNetwork(describe_stages(self.cfg, self.model), self)
        on_host = {name: x.cpu().numpy() for name, x in rpn_outputs(self.model, features).items()}
        outputs = head_maps(self.model, features) | on_host
        for index, (height, width) in enumerate(images.image_sizes):
            yield network.classify(TileFeatures(network, _row(outputs, index), (width, height)))

    def _finish_whole(self, images: ImageList, features: Features) -> Iterator[Candidates]:
        for index, size in enumerate(images.image_sizes):
            maps = _row(features, index)
            found, proposals = detect(
                self.model, ImageList(images.tensor[index, None], [size]), maps
            )
            boxes, scores, classes = (tensor.cpu().numpy() for tensor in found)
            candidates = Candidates(boxes, scores, classes)
            if self.cfg.MODEL.MASK_ON:
                candidates.masks = partial(self._masks, maps, found)
            if proposals:
                offered, objectness, _ = (tensor.cpu().numpy() for tensor in proposals)
                candidates.proposals = partial(Candidates.unclassified, offered, objectness)
            yield candidates

    def _masks(self, maps: Features, found: Found, rows: np.ndarray) -> np.ndarray:
        (boxes, _, classes), chosen = found, torch.from_numpy(rows)
        with _on_device(self.model.device):
            return segment(self.model, maps, boxes[chosen], classes[chosen]).cpu().numpy()


def _row(batch: dict[str, Any], index: int) -> dict[str, Any]:
    """One image's part of each array or tensor, as a batch of one."""
    return {name: values[index, None] for name, values in batch.items()}
