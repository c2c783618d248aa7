"""Opens a model's folder or an exported file, on the device that the user asks for."""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path

from decal.inference.model_folder import ModelInfo, find_model
from decal.inference.networks.candidates import Network
from decal.inference.networks.folder import FolderNetwork, torch_backend
from decal.inference.networks.whole import INFO_KEY, WholeNetwork
from decal.utils.errors import DecalError, brief
from decal.utils.files import PathLike, existing


def open_model(model: PathLike | None, device: str = "auto") -> tuple[Network, ModelInfo, Path]:
    """Load a model.

    Args:
        model: A model's folder or an ONNX file. None takes the newest folder in `runs/`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Returns:
        The network, its description, and the folder or file that they came from.
    """
    if model is not None and Path(model).suffix.lower() == ".onnx":
        path = existing(model, "Model")
        return *_open_exported(path), path
    folder = find_model(model)
    info = ModelInfo.read(folder)
    if device == "auto" and not (_has_cuda_driver() and find_spec("detectron2")):
        device = "cpu"
    if device != "cpu":
        device = torch_backend().pick_device(device)
    if device == "cpu":
        network = FolderNetwork(folder)
    else:
        network = torch_backend().open_network(folder, device)
    if len(info.names) != network.class_count:
        raise DecalError(
            f"The model in '{folder}' is damaged: its names and classes differ in number."
        )
    return network, info, folder


def _has_cuda_driver() -> bool:
    """Without NVIDIA's driver there is no GPU, which saves importing torch to ask it."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _open_exported(path: Path) -> tuple[Network, ModelInfo]:
    try:
        network = WholeNetwork(path.read_bytes())
    except Exception as error:  # Its errors share no narrower base.
        raise DecalError(f"Cannot read '{path}' as ONNX: {brief(error)}.") from None
    metadata = network.session.get_modelmeta().custom_metadata_map
    if INFO_KEY not in metadata:
        raise DecalError(f"'{path}' was not written by train.export.")
    return network, ModelInfo.parse(metadata[INFO_KEY], path)
