"""Runs an exported ONNX file, without torch."""

from pathlib import Path

import numpy as np

from synth.errors import DecalError, brief
from synth.workers import usable_cores
from train.pyramid import Candidates
from train.runs import Card

INPUT, OUTPUTS, CARD_KEY = "image", ["boxes", "scores", "classes", "masks"], "decal"


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = usable_cores(), 3
        options.enable_mem_pattern = False  # Every scale has another size.
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # Its errors share no narrower base.
            raise DecalError(f"Cannot read '{path}' as ONNX: {brief(error)}.") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        if CARD_KEY not in metadata:
            raise DecalError(f"'{path}' was not written by train.export.")
        self.card = Card.parse(metadata[CARD_KEY], path)

    def __call__(self, rgb: np.ndarray) -> Candidates:
        boxes, scores, classes, *masks = self._session.run(None, {INPUT: np.ascontiguousarray(rgb)})
        levels = [(array * 255).round().astype(np.uint8) for array in masks]
        return Candidates(boxes, scores, classes, levels[0].__getitem__ if levels else None)
