"""An R-CNN as ONNX graphs, with the choice of proposals and classes between them in NumPy."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np

from decal.imaging.boxes import sides_wh
from decal.inference.networks.candidates import Candidates
from decal.inference.networks.graphs import BOXES, MASKS, PROPOSALS, Graphs, HeadSettings
from decal.inference.networks.session import open_session, session_lanes

MIN_OBJECTNESS = 0.05
"""A fainter proposal does not go to the box head."""
CLEAR_OBJECTNESS = 0.3
"""A proposal with more always goes to the box head, however many others the tile has."""
CLEAR_SCORE = 0.2
"""A candidate with more is always kept, however many others the tile has."""
_SURE_OBJECTNESS = 0.6


def score_weights(objectness: Any) -> Any:
    """The factors, from 0 to 1, on the box head's probabilities. Takes an array or a tensor.

    The box head is trained on few negatives and the RPN on all of them, so its doubt counts too.
    """
    return (objectness / _SURE_OBJECTNESS).clip(max=1) ** 0.5


@dataclass
class Regions:
    """What the box head makes of some boxes.

    Attributes:
        embeddings: float32 (count, width), the input of the last layer.
        boxes_xyxy: float32 (count, 4), the refined boxes, not clipped to the tile. A model that
            refines a box for each class gives (count, 4 * classes).
    """

    embeddings: np.ndarray
    boxes_xyxy: np.ndarray


class RcnnNetwork:
    """Runs the graphs of an R-CNN in ONNX Runtime."""

    def __init__(self, graphs: Graphs) -> None:
        assert graphs.settings and graphs.classifier
        self.settings, self.classifier = graphs.settings, graphs.classifier
        self._sessions = {name: open_session(graph) for name, graph in graphs.parts.items()}

    def prepare(self) -> int:
        return session_lanes()

    def features(self, rgb: np.ndarray) -> "TileFeatures":
        """Run the backbone and the RPN on RGB uint8 pixels of (height, width, 3)."""
        outputs = self.run(PROPOSALS, {"image": np.ascontiguousarray(rgb)})
        return TileFeatures(self, outputs, (rgb.shape[1], rgb.shape[0]))

    def run(self, part: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Run the graph `part` on those of `tensors` that it takes. Return its outputs by name."""
        session = self._sessions[part]
        inputs = {one.name: tensors[one.name] for one in session.get_inputs()}
        names = [one.name for one in session.get_outputs()]
        return dict(zip(names, session.run(names, inputs), strict=True))

    def __call__(self, rgb: np.ndarray) -> Candidates:
        tile, settings = self.features(rgb), self.settings
        proposals = tile.proposals(MIN_OBJECTNESS)
        regions = tile.embed(proposals.boxes_xyxy)
        scores = self._probabilities(regions.embeddings) * score_weights(proposals.scores)[:, None]
        rows, classes = np.nonzero(scores > settings.min_score)
        scores, boxes = scores[rows, classes], regions.boxes_xyxy[rows]
        if boxes.shape[1] > 4:
            boxes = np.take_along_axis(boxes, 4 * classes[:, None] + np.arange(4), 1)
        boxes = _clipped(boxes, tile.size_wh)
        kept = _suppress(boxes, scores, classes, settings.nms_iou)
        kept = _best(kept, scores, settings.detections_per_tile, CLEAR_SCORE)
        boxes = boxes[kept]
        return Candidates(
            boxes,
            scores[kept],
            classes[kept],
            masks=(lambda chosen: tile.masks(boxes[chosen])) if MASKS in self._sessions else None,
            proposals=tile.offer,
            data={"embedding": regions.embeddings[rows[kept]]},
        )

    def _probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """The softmax of the last layer, less the background: (count, classes)."""
        logits = embeddings @ self.classifier.weight.T + self.classifier.bias
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds[:, :-1] / odds.sum(1, keepdims=True)


class TileFeatures:
    """One tile's feature maps, from which any box can be embedded or segmented.

    Example:
        tile = detector.network.features(rgb)
        proposals = tile.proposals(0.05)
        embeddings = tile.embed(proposals.boxes_xyxy).embeddings
    """

    def __init__(
        self, network: RcnnNetwork, outputs: dict[str, np.ndarray], size_wh: tuple[int, int]
    ) -> None:
        self._network, self._maps, self.size_wh = network, outputs, size_wh
        anchors = [outputs.pop(f"anchor_{name}") for name in ("boxes", "logits", "levels")]
        self.offer = partial(_select_proposals, *anchors, size_wh, network.settings)
        """As `proposals`, but holding no feature map in memory."""

    def proposals(self, min_objectness: float = 0) -> Candidates:
        """The RPN's boxes after NMS, best first. Their scores are objectness, from 0 to 1."""
        return self.offer(min_objectness)

    def embed(self, boxes_xyxy: np.ndarray) -> Regions:
        """Run the box head on boxes of (count, 4), in the tile's pixels."""
        outputs = self._network.run(BOXES, self._with_boxes(boxes_xyxy))
        return Regions(outputs["embeddings"], outputs["refined"])

    def masks(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        """Run the mask head on boxes of (count, 4). Gives probabilities, (count, side, side)."""
        return self._network.run(MASKS, self._with_boxes(boxes_xyxy))["masks"]

    def _with_boxes(self, boxes_xyxy: np.ndarray) -> dict[str, np.ndarray]:
        return self._maps | {"boxes": np.ascontiguousarray(boxes_xyxy, np.float32).reshape(-1, 4)}


def _select_proposals(
    boxes: np.ndarray,
    logits: np.ndarray,
    levels: np.ndarray,
    size_wh: tuple[int, int],
    settings: HeadSettings,
    min_objectness: float = 0,
) -> Candidates:
    """Detectron2's `find_top_rpn_proposals`, but with room for a crowd."""
    boxes, objectness = _clipped(boxes, size_wh), 0.5 + 0.5 * np.tanh(logits / 2)
    usable = (objectness > min_objectness) & (sides_wh(boxes) > settings.proposal_min_size).all(1)
    boxes, objectness = boxes[usable], objectness[usable]
    kept = _suppress(boxes, objectness, levels[usable], settings.proposal_nms_iou)
    kept = _best(kept, objectness, settings.proposals_per_tile, CLEAR_OBJECTNESS)
    return Candidates.unclassified(boxes[kept], objectness[kept])


def _clipped(boxes: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    return boxes.clip(0, np.array(size_wh * 2, np.float32))


def _suppress(boxes: np.ndarray, scores: np.ndarray, groups: np.ndarray, iou: float) -> np.ndarray:
    """Non-maximum suppression within each group. Returns the kept rows, best first."""
    xywh = np.hstack([boxes[:, :2], sides_wh(boxes)]).astype(float)
    return np.array(cv2.dnn.NMSBoxesBatched(xywh, scores, groups.astype(np.int32), 0, iou), int)


def _best(rows: np.ndarray, scores: np.ndarray, count: int, clear: float) -> np.ndarray:
    """The first `count` of the sorted `rows`, and any further ones that score above `clear`."""
    return rows[: max(count, int((scores[rows] > clear).sum()))]
