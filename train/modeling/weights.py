"""Loads starting weights from timm, Detectron2's zoo or an earlier model."""

import hashlib
import io
import logging
import pickle
import socket
import sys
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from decal.data.class_names import match_names
from decal.inference import model_folder
from decal.utils.console import say
from decal.utils.errors import DecalError, brief
from train.config.zoo import ZOO_MODELS, zoo_url
from train.modeling.backbone import build_trunk

Tensors = dict[str, torch.Tensor]
_PER_CLASS = ("box_predictor.", "mask_head.predictor.", ".cls_score.", ".class_logits.")


def load_pretrained_trunk(cfg: CfgNode, model: Any) -> None:
    """Give `model` the pretrained weights of the timm network that `cfg` names."""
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
    """The file of the zoo model `name` in torch's cache, fetched unless it is there and whole."""
    url, (_, md5_prefix) = zoo_url(name), ZOO_MODELS[name]
    path = Path(torch.hub.get_dir(), "detectron2", f"{name}.pkl")
    if path.exists() and _md5(path).startswith(md5_prefix):
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    say(f"Downloading {url}")
    usual_timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(30)  # torch.hub sets none, and would wait for ever.
    try:
        # Its own `hash_prefix` is of SHA-256, and the zoo publishes MD5.
        torch.hub.download_url_to_file(url, str(path), progress=sys.stderr.isatty())
        if not _md5(path).startswith(md5_prefix):
            path.unlink()
            raise OSError(f"its MD5 digest doesn't start with {md5_prefix}")
    except (OSError, HTTPException) as error:
        raise DecalError(
            f"Cannot download {url} ({brief(error)}). Fetch it elsewhere, and give it as --weights."
        ) from None
    finally:
        socket.setdefaulttimeout(usual_timeout)
    return path


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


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
    """The tensors of a `.safetensors`, `.pkl` or `.pth` file, by name. No code in it is run."""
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
    """Load each tensor whose name and shape fit. Heads may start afresh, but not the backbone.

    Args:
        model: The model to fill.
        tensors: Weights by their key in a state dict.
        origin: Where they are from, for messages.
    """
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
    """Load a Decal model, moving each class's outputs to where its name is now.

    Args:
        model: The model to fill. Its outputs for new classes keep their initial values.
        folder: The earlier model.
        names: The classes of `model`, in order.
    """
    tensors, own = read_weights(folder / model_folder.WEIGHTS), model.state_dict()
    earlier_names = model_folder.ModelInfo.read(folder).names
    matches = match_names(names, earlier_names)
    for key in [k for k in tensors if k in own and any(part in k for part in _PER_CLASS)]:
        # A softmax has one more output, the last, for the background.
        sources = [*matches, len(earlier_names)] if "cls_score" in key else matches
        extra = len(sources) - len(names)
        rows, rest = divmod(len(own[key]), len(sources))
        is_shared = "bbox_pred" in key and rows != 4  # One box serves all the classes.
        earlier_shape = (rows * (len(earlier_names) + extra), *own[key].shape[1:])
        if rest or is_shared or tensors[key].shape != earlier_shape:
            continue
        old = tensors[key].unflatten(0, (-1, rows))
        new = own[key].cpu().clone().unflatten(0, (-1, rows))
        for index, source in enumerate(sources):
            if source is not None:
                new[index] = old[source]
        tensors[key] = new.flatten(0, 1)
    load_matching(model, tensors, folder)
