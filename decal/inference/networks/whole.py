"""A network that is one ONNX graph, from pixels to detections."""

import numpy as np

from decal.inference.networks.candidates import Candidates
from decal.inference.networks.session import open_session, session_lanes

INPUT = "image"
OUTPUTS = ["boxes", "scores", "classes", "masks"]
PROPOSAL_OUTPUTS = ["proposal_boxes", "objectness"]
INFO_KEY = "decal"
"""The key in an exported file's metadata under which its `model.json` lies."""


class WholeNetwork:
    """Runs a graph with the tensors that `train.export` documents, and perhaps its proposals."""

    def __init__(self, graph: bytes) -> None:
        self.session = open_session(graph)
        self._names = [output.name for output in self.session.get_outputs()]

    def prepare(self) -> int:
        return session_lanes()

    def __call__(self, rgb: np.ndarray) -> Candidates:
        arrays = self.session.run(self._names, {INPUT: np.ascontiguousarray(rgb)})
        outputs = dict(zip(self._names, arrays, strict=True))
        found = Candidates(outputs["boxes"], outputs["scores"], outputs["classes"])
        if "masks" in outputs:
            found.masks = outputs["masks"].__getitem__
        if "objectness" in outputs:
            offered = Candidates.unclassified(outputs["proposal_boxes"], outputs["objectness"])
            found.proposals = lambda: offered
        return found
