"""A network that is one ONNX graph, from pixels to detections."""

from functools import partial

import numpy as np

from decal.inference.networks.candidates import Candidates
from decal.inference.networks.graphs import WHOLE
from decal.inference.networks.session import Sessions, session_lanes

INPUT = "image"
OUTPUTS = ["boxes", "scores", "classes", "masks"]
PROPOSAL_OUTPUTS = ["proposal_boxes", "objectness"]


class WholeNetwork:
    """Runs a graph with the tensors that `train.export` documents, and perhaps its proposals.

    Args:
        graph: A serialised ONNX model.
        device: `cpu`, `cuda` or `cuda:N`.
    """

    def __init__(self, graph: bytes, device: str = "cpu") -> None:
        self._sessions = Sessions({WHOLE: graph}, device)

    def prepare(self) -> int:
        return session_lanes()

    def __call__(self, rgb: np.ndarray) -> Candidates:
        outputs = self._sessions.run(WHOLE, {INPUT: np.ascontiguousarray(rgb)})
        found = Candidates(outputs["boxes"], outputs["scores"], outputs["classes"])
        if "masks" in outputs:
            found.masks = outputs["masks"].__getitem__
        if "objectness" in outputs:
            offered = outputs["proposal_boxes"], outputs["objectness"]
            found.proposals = partial(Candidates.unclassified, *offered)
        return found
