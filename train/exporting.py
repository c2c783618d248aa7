"""`export_detector`: trace a model into an ONNX file."""

import io
import json
import warnings
from importlib.util import find_spec
from pathlib import Path

from synth.console import say
from synth.errors import DecalError
from synth.files import PathLike, write_file
from train.detector import Detector
from train.onnx_model import CARD_KEY, INPUT, OUTPUTS, OnnxNetwork


def export_detector(model: PathLike | Detector | None = None, *, out: PathLike) -> Path:
    """Write the network for one scale, at any image size, with the class names inside."""
    path = Path(out).expanduser()
    if path.suffix.lower() != ".onnx":
        raise DecalError(f"--out must end in .onnx, not '{out}'.")
    if path.exists():
        raise DecalError(f"'{out}' already exists. Move it away, or give another --out.")
    detector = Detector.load(model.folder if isinstance(model, Detector) else model, "cpu")
    if isinstance(detector.network, OnnxNetwork):
        raise DecalError(f"'{detector.folder}' is ONNX already. Give a model's folder.")
    if not find_spec("onnx"):
        raise DecalError("Exporting needs another package: run 'pip install onnx'.")
    import onnx
    import torch

    from train.network import TorchNetwork, Traceable

    assert isinstance(detector.network, TorchNetwork)
    outputs = OUTPUTS[: 4 if detector.network.cfg.MODEL.MASK_ON else 3]
    axes = {INPUT: {0: "height", 1: "width"}} | {name: {0: "count"} for name in outputs}
    example = torch.randint(
        256, (200, 264, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0)
    )
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Detectron2 is written to be traced. torch.export can't follow its structures.
        torch.onnx.export(
            Traceable(detector.network).eval(),
            (example,),
            traced,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=[INPUT],
            output_names=outputs,
            dynamic_axes=axes,
        )
    graph = onnx.load_from_string(traced.getvalue())
    names = json.dumps(detector.names, ensure_ascii=False)
    onnx.helper.set_model_props(graph, {"names": names, CARD_KEY: detector.card.model_dump_json()})
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, graph.SerializeToString())
    say(f"Wrote '{out}'. Give it as --model, or to Detector.load.")
    return path
