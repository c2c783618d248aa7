"""Runs an exported ONNX file, without torch."""

from pathlib import Path
from typing import Any

import numpy as np

from decal.inference.model_folder import ModelInfo
from decal.inference.multiscale import Candidates
from decal.utils.errors import DecalError, brief
from decal.utils.parallel import usable_cores

INPUT, OUTPUTS, INFO_KEY = "image", ["boxes", "scores", "classes", "masks"], "decal"


def session_lanes() -> int:
    """Tiles side by side keep cores busier than one tile's threads do, but each takes memory."""
    return min(2, usable_cores())


def open_session(graph: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores() - session_lanes() + 1
    options.log_severity_level = 3
    options.enable_mem_pattern = False  # Every scale has another size.
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def as_levels(probabilities: np.ndarray) -> np.ndarray:
    return (probabilities * 255).round().astype(np.uint8)


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        try:
            self._session = open_session(path.read_bytes())
        except Exception as error:  # Its errors share no narrower base.
            raise DecalError(f"Cannot read '{path}' as ONNX: {brief(error)}.") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        if INFO_KEY not in metadata:
            raise DecalError(f"'{path}' was not written by train.export.")
        self.info = ModelInfo.parse(metadata[INFO_KEY], path)

    def prepare(self) -> int:
        return session_lanes()

    def __call__(self, rgb: np.ndarray) -> Candidates:
        boxes, scores, classes, *masks = self._session.run(None, {INPUT: np.ascontiguousarray(rgb)})
        levels = list(map(as_levels, masks))
        return Candidates(boxes, scores, classes, levels[0].__getitem__ if levels else None)
