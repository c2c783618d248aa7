"""`export_detector`: trace a model into an ONNX file."""

import json
from importlib.util import find_spec
from pathlib import Path

from decal.inference.detector import Detector
from decal.inference.networks.folder import FolderNetwork
from decal.inference.networks.whole import INFO_KEY
from decal.utils.console import say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, write_file


def export_detector(model: PathLike | Detector | None = None, *, out: PathLike) -> Path:
    """Write the network for one scale, at any image size, with the class names inside."""
    path = Path(out).expanduser()
    if path.suffix.lower() != ".onnx":
        raise DecalError(f"--out must end in .onnx, not '{out}'.")
    if path.exists():
        raise DecalError(f"'{out}' already exists. Move it away, or give another --out.")
    detector = Detector.load(model.folder if isinstance(model, Detector) else model, "cpu")
    if not isinstance(detector.network, FolderNetwork):
        raise DecalError(f"'{detector.folder}' is ONNX already. Give a model's folder.")
    if not find_spec("onnx"):
        raise DecalError("Exporting needs another package: run 'pip install onnx'.")
    import onnx

    from train.modeling.network import TorchNetwork
    from train.modeling.tracing import whole_graph

    network = TorchNetwork(detector.network.cfg, detector.network.model)
    graph = onnx.load_from_string(whole_graph(network))
    names = json.dumps(detector.names, ensure_ascii=False)
    onnx.helper.set_model_props(graph, {"names": names, INFO_KEY: detector.info.model_dump_json()})
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, graph.SerializeToString())
    say(f"Wrote '{out}'. Give it as --model, or to Detector.load.")
    return path
