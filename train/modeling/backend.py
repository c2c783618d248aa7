"""The torch back end, which `decal.Detector` loads by name to run a model's folder."""

from pathlib import Path

from decal.inference.model_folder import ModelInfo
from decal.utils.errors import DecalError
from train.config.device import pick_device
from train.modeling.network import TorchNetwork, load_network
from train.modeling.tracing import TracedNetwork, suits_tracing


def open_network(folder: Path, info: ModelInfo, device: str) -> TorchNetwork:
    """Load the weights in `folder`, which `info` describes, onto `device`: auto, cpu or cuda."""
    cfg, module = load_network(folder, pick_device(device))
    if len(info.names) != cfg.MODEL.ROI_HEADS.NUM_CLASSES:
        raise DecalError(
            f"The model in '{folder}' is damaged: its names and classes differ in number."
        )
    return (TracedNetwork if suits_tracing(cfg) else TorchNetwork)(cfg, module)
