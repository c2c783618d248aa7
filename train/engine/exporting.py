"""`export_detector`: trace a model into an ONNX file."""

import json
from pathlib import Path

import onnx

from decal.inference.detector import Detector
from decal.inference.networks.exported import INFO_KEY
from decal.inference.networks.folder import torch_backend
from decal.inference.networks.splitting import SETTINGS_KEY
from decal.utils.console import say
from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from decal.utils.outputs import output_file


def export_detector(model: PathLike | Detector | None = None, *, out: PathLike) -> Path:
    """Write the network for one scale, at any image size, with the class names inside.

    Args:
        model: A model's folder, or a `Detector` of one. By default the newest in `runs/`.
        out: The file to write, ending in `.onnx`. Only an unchanged earlier export is replaced.

    Returns:
        The path of the file.

    Example:
        Detector.load(export_detector("runs/001", out="model.onnx")).predict("street.jpg")
    """
    path = Path(out).expanduser()
    if path.suffix.lower() != ".onnx":
        raise DecalError(f"--out must end in .onnx, not '{out}'.")
    detector = Detector.load(model.folder if isinstance(model, Detector) else model, "cpu")
    if not detector.folder.is_dir():
        raise DecalError(f"'{detector.folder}' is ONNX already. Give a model's folder.")
    with output_file(out, "export", inputs=[detector.folder]) as scratch:
        backend = torch_backend()
        network = backend.open_network(detector.folder, "cpu")
        metadata = {
            "names": json.dumps(detector.names, ensure_ascii=False),
            INFO_KEY: detector.info.model_dump_json(),
        }
        if backend.has_stages(network.model):
            settings = backend.describe_stages(network.cfg, network.model).settings
            metadata[SETTINGS_KEY] = settings.model_dump_json()
        graph = onnx.load_from_string(backend.whole_graph(network))
        onnx.helper.set_model_props(graph, metadata)
        scratch.write_bytes(graph.SerializeToString())
    say(f"Wrote '{out}'. Give it as --model, or to Detector.load.")
    return path
