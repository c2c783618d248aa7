"""The torch back end, which `decal` loads by name to trace a model or to run it on a GPU."""

from pathlib import Path

from decal.inference.networks.graphs import hash_sources, write_graphs
from train.config.device import pick_device
from train.modeling.network import TorchNetwork, load_network
from train.modeling.stages import describe_stages, has_stages
from train.modeling.tracing import trace_graphs, whole_graph

__all__ = [
    "describe_stages",
    "has_stages",
    "open_network",
    "pick_device",
    "store_graphs",
    "trace_graphs",
    "whole_graph",
]


def open_network(folder: Path, device: str) -> TorchNetwork:
    """Load the model in `folder` onto `device`: `cpu`, `cuda` or `cuda:N`."""
    return TorchNetwork(*load_network(folder, device))


def store_graphs(folder: Path) -> None:
    """Trace the model in `folder` and keep its graphs there, if its architecture is traced."""
    sources = hash_sources(folder)
    if graphs := trace_graphs(open_network(folder, "cpu")):
        write_graphs(folder, graphs, sources)
