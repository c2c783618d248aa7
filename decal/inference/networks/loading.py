"""Opens a model's folder or an exported file, on the device that the user asks for."""

import ctypes
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from decal.inference.model_folder import ModelInfo, find_model
from decal.inference.networks.candidates import Network
from decal.inference.networks.folder import FolderNetwork, torch_backend
from decal.inference.networks.session import has_cuda_provider
from decal.utils.errors import DecalError, check_device
from decal.utils.files import PathLike, existing
from decal.utils.parallel import keep_freed_memory


def open_model(model: PathLike | None, device: str = "auto") -> tuple[Network, ModelInfo, Path]:
    """Load a model.

    Args:
        model: A model's folder or an ONNX file. None takes the newest folder in `runs/`.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Returns:
        The network, its description, and the folder or file that they came from.
    """
    check_device(device := str(device))
    keep_freed_memory()
    if model is not None and Path(model).suffix.lower() == ".onnx":
        path = existing(model, "Model")
        return *_open_file(path, device), path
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


def _open_file(path: Path, device: str) -> tuple[Network, ModelInfo]:
    from decal.inference.networks.exported import open_exported  # A folder needs no `onnx`.

    if device != "auto":
        return open_exported(path, device)
    if has_cuda_provider() and _has_cuda_driver():
        with suppress(DecalError):
            return open_exported(path, "cuda")
    return open_exported(path, "cpu")
