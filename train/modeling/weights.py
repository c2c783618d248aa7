"""Where a new run's weights start: timm, Detectron2's zoo, or an earlier model. Never chance."""

import io
import logging
import pickle
import shutil
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import numpy as np
import torch
from detectron2.config import CfgNode
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from decal.inference import model_folder
from decal.utils.console import say
from decal.utils.errors import DecalError, brief
from decal.utils.files import atomic
from train.modeling.backbone import build_trunk

Tensors = dict[str, torch.Tensor]
ZOO_ADDRESS = "https://dl.fbaipublicfiles.com/detectron2"
_ZOO_FILES = {
    "mask_rcnn_R_50_FPN_1x": "137260431/model_final_a54504.pkl",
    "mask_rcnn_R_50_FPN_3x": "137849600/model_final_f10217.pkl",
    "mask_rcnn_R_101_FPN_3x": "138205316/model_final_a3ec72.pkl",
    "mask_rcnn_X_101_32x8d_FPN_3x": "139653917/model_final_2d9806.pkl",
    "faster_rcnn_R_50_FPN_1x": "137257794/model_final_b275ba.pkl",
    "faster_rcnn_R_50_FPN_3x": "137849458/model_final_280758.pkl",
    "faster_rcnn_R_101_FPN_3x": "137851257/model_final_f6e8b1.pkl",
    "faster_rcnn_X_101_32x8d_FPN_3x": "139173657/model_final_68b088.pkl",
}
_PER_CLASS = ("box_predictor.", "mask_head.predictor.", ".cls_score.", ".class_logits.")


def load_pretrained_trunk(cfg: CfgNode, model: Any) -> None:
    for name in ("huggingface_hub", "timm"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        trunk = build_trunk(cfg, pretrained=True)
    except Exception as error:  # timm, the hub's client and its HTTP library each have their own.
        raise DecalError(
            f"Cannot get pretrained weights for '{cfg.DECAL.BACKBONE}' ({brief(error)}). "
            "The first run needs a network connection to huggingface.co."
        ) from None
    model.backbone.bottom_up.load_state_dict(trunk.state_dict())


def download_zoo_weights(name: str) -> Path:
    task = "COCO-InstanceSegmentation" if name.startswith("mask") else "COCO-Detection"
    url = f"{ZOO_ADDRESS}/{task}/{name}/{_ZOO_FILES[name]}"
    path = Path(torch.hub.get_dir(), "detectron2", f"{name}.pkl")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with urlopen(url, timeout=30) as response, atomic(path) as file:
                say(f"Downloading {url}")
                shutil.copyfileobj(response, file)
                if response.length:
                    raise OSError("the download was cut short")
        except OSError as error:
            raise DecalError(
                f"Cannot download {url} ({error}). Fetch it elsewhere, and give it as --weights."
            ) from None
    return path


class _ArraysOnly(pickle.Unpickler):
    """The zoo's files are pickles. This builds their arrays, and runs nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            "numpy": ("ndarray", "dtype", "_reconstruct", "scalar", "_frombuffer"),
            "collections": ("OrderedDict",),
            "_codecs": ("encode",),
        }
        if name not in allowed.get(module.split(".")[0], ()):
            raise pickle.UnpicklingError(f"it asks to run {module}.{name}")
        return super().find_class(
            module.replace("numpy.core", "numpy._core") if np.__version__ >= "2" else module, name
        )


def read_weights(path: Path) -> Tensors:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        if path.suffix == ".pkl":
            content = _ArraysOnly(io.BytesIO(path.read_bytes()), encoding="latin1").load()
        else:
            content = torch.load(path, map_location="cpu", weights_only=True)
        return {
            name: torch.as_tensor(value) for name, value in content.get("model", content).items()
        }
    except (
        pickle.UnpicklingError,
        SafetensorError,
        EOFError,
        RuntimeError,
        AttributeError,
        TypeError,
        ValueError,
        LookupError,
    ) as error:
        raise DecalError(f"Cannot read '{path}' as weights: {brief(error)}.") from None


def load_matching(model: nn.Module, tensors: Tensors, origin: Path) -> None:
    """Load all that fits. Heads may start afresh, but the backbone may not."""
    own = model.state_dict()
    fitting = {k: v for k, v in tensors.items() if k in own and v.shape == own[k].shape}
    if lacking := [k for k in own if k.startswith("backbone.bottom_up.") and k not in fitting]:
        raise DecalError(
            f"'{origin}' does not fit this model: it lacks {lacking[0]}. "
            "Name the model that it is for with --zoo or --backbone."
        )
    model.load_state_dict(fitting, strict=False)
    say(f"Starting from '{origin}', which fits {len(fitting)} of {len(own)} tensors.")


def load_earlier_model(model: nn.Module, folder: Path, names: list[str]) -> None:
    """Load a Decal model, moving each class's outputs to where its name is now."""
    tensors, own = read_weights(folder / model_folder.WEIGHTS), model.state_dict()
    before = model_folder.ModelInfo.read(folder).names
    shared = [name for name in names if name in before]
    for key in [k for k in tensors if k in own and any(part in k for part in _PER_CLASS)]:
        background = int("cls_score" in key)
        rows, rest = divmod(len(own[key]), len(names) + background)
        is_shared = "bbox_pred" in key and rows != 4  # One box serves all the classes.
        if not (rest or is_shared) and len(tensors[key]) == rows * (len(before) + background):
            old, new = (t.unflatten(0, (-1, rows)) for t in (tensors[key], own[key].cpu().clone()))
            new[[names.index(n) for n in shared] + [-1] * background] = old[
                [before.index(n) for n in shared] + [-1] * background
            ]
            tensors[key] = new.flatten(0, 1)
    load_matching(model, tensors, folder)
