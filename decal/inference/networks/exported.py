"""Opens a file that `train.export` wrote. It needs no torch."""

from pathlib import Path

import onnx

from decal.inference.model_folder import ModelInfo
from decal.inference.networks.candidates import Network
from decal.inference.networks.rcnn import RcnnNetwork
from decal.inference.networks.session import Sessions
from decal.inference.networks.splitting import split_rcnn
from decal.inference.networks.whole import WholeNetwork
from decal.utils.errors import DecalError, brief

INFO_KEY = "decal"
"""The key of the model's `model.json` in the file's metadata."""


def open_exported(path: Path, device: str) -> tuple[Network, ModelInfo]:
    """The network and the description in an ONNX file, on `device`: `cpu`, `cuda` or `cuda:N`."""
    try:
        content = path.read_bytes()
        model = onnx.load_from_string(content)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        if INFO_KEY not in metadata:
            raise DecalError(f"'{path}' was not written by train.export.")
        info = ModelInfo.parse(metadata[INFO_KEY], path)
        if graphs := split_rcnn(model):
            return RcnnNetwork(graphs, Sessions(graphs.parts, device)), info
        return WholeNetwork(content, device), info
    except (DecalError, MemoryError):
        raise
    except Exception as error:  # The errors of protobuf and ONNX Runtime share no narrower base.
        raise DecalError(f"Cannot read '{path}' as ONNX: {brief(error)}.") from None
