"""An R-CNN in three stages, with the choice of proposals and classes between them in NumPy."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from decal.imaging.boxes import box_size
from decal.inference.box_fusion import nms
from decal.inference.networks.candidates import Candidates
from decal.inference.networks.graphs import BOXES, MASKS, PROPOSALS, Graphs
from decal.inference.networks.proposals import Proposer, apply_deltas, best_rows, clip_boxes
from decal.inference.networks.session import Sessions, session_lanes

MIN_OBJECTNESS = 0.05
"""A fainter proposal is of no use for anything."""
_LIKELY_OBJECTNESS = 0.15
"""A fainter proposal does not go to the box head: most are that faint, and few are objects."""
_SMALL_SIZE, _LIKELY_IF_SMALL = 24, 0.08
"""Small objects get less objectness, and a close-up may yet confirm them."""
_FEWEST_PROPOSALS = 12
"""A tile's best always go to the box head, as a briefly trained RPN is sure of nothing."""
_SURE_OBJECTNESS = 0.6
_CLEAR_SCORE = 0.1
"""A candidate with more is kept, however many others the tile has."""


def score_weights(objectness: Any) -> Any:
    """The factors, from 0 to 1, on the box head's probabilities. Takes an array or a tensor.

    The box head is trained on few negatives and the RPN on all of them, so its doubt counts too.
    """
    return (objectness / _SURE_OBJECTNESS).clip(max=1) ** 0.5


class Stages(Protocol):
    """Runs the layers of an R-CNN. Feature maps may be of any type; all else is NumPy.

    | Stage | Takes | Gives |
    |---|---|---|
    | `PROPOSALS` | `image` | feature maps, and `logits_N` and `deltas_N` for each level N |
    | `BOXES` | the maps and `boxes` | `embeddings` and `deltas` |
    | `MASKS` | the maps and `boxes` | `masks` |
    """

    def run(self, stage: str, tensors: dict[str, Any]) -> dict[str, Any]:
        """Run a stage on those of `tensors` that it takes, and return its outputs by name."""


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
    """An R-CNN whose last layer, `classifier`, can be replaced.

    Args:
        graphs: The model's settings, last layer and graphs.
        stages: Runs its layers. By default, ONNX Runtime runs the graphs on the CPU.
    """

    def __init__(self, graphs: Graphs, stages: Stages | None = None) -> None:
        assert graphs.settings and graphs.classifier
        self.settings, self.classifier = graphs.settings, graphs.classifier
        self.stages = stages or Sessions(graphs.parts)

    def prepare(self) -> int:
        return session_lanes()

    def features(self, rgb: np.ndarray) -> "TileFeatures":
        """Run the backbone and the RPN on RGB uint8 pixels of (height, width, 3)."""
        outputs = self.stages.run(PROPOSALS, {"image": np.ascontiguousarray(rgb)})
        return TileFeatures(self, outputs, (rgb.shape[1], rgb.shape[0]))

    def __call__(self, rgb: np.ndarray) -> Candidates:
        return self.classify(self.features(rgb))

    def classify(self, tile: "TileFeatures") -> Candidates:
        """Give classes to a tile's likely proposals, and suppress the duplicates in each class."""
        settings, proposals = self.settings, tile.proposals(MIN_OBJECTNESS)
        is_small = box_size(proposals.boxes_xyxy) < _SMALL_SIZE
        likely = proposals.scores > np.where(is_small, _LIKELY_IF_SMALL, _LIKELY_OBJECTNESS)
        likely[:_FEWEST_PROPOSALS] = True
        regions = tile.embed(proposals.boxes_xyxy[likely])
        weights = score_weights(proposals.scores[likely])
        scores = self._probabilities(regions.embeddings) * weights[:, None]
        rows, classes = np.nonzero(scores > settings.min_score)
        scores, boxes = scores[rows, classes], regions.boxes_xyxy[rows]
        if boxes.shape[1] > 4:
            boxes = np.take_along_axis(boxes, 4 * classes[:, None] + np.arange(4), 1)
        boxes = clip_boxes(boxes, tile.size_wh)
        kept = nms(boxes, scores, settings.nms_iou, classes)
        kept = best_rows(kept, scores, settings.detections_per_tile, _CLEAR_SCORE)
        boxes = boxes[kept]
        return Candidates(
            boxes,
            scores[kept],
            classes[kept],
            masks=(lambda chosen: tile.masks(boxes[chosen])) if settings.has_masks else None,
            proposals=tile.proposals,
            data={"embedding": regions.embeddings[rows[kept]]},
            is_complete=True,
        )

    def _probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """The softmax of the last layer, less the background: (count, classes)."""
        logits = embeddings @ self.classifier.weight.T + self.classifier.bias
        odds = np.exp(logits - logits.max(1, keepdims=True))
        return odds[:, :-1] / odds.sum(1, keepdims=True)


class TileFeatures:
    """One tile's feature maps, from which any box can be embedded or segmented.

    Attributes:
        proposals: Gives the RPN's boxes above an objectness, after NMS and best first.
        size_wh: The tile's size in pixels.

    Example:
        tile = detector.network.features(rgb)
        embeddings = tile.embed(tile.proposals(0.05).boxes_xyxy).embeddings
    """

    def __init__(
        self, network: RcnnNetwork, outputs: dict[str, Any], size_wh: tuple[int, int]
    ) -> None:
        self._network, self._maps, self.size_wh = network, outputs, size_wh
        levels = [
            (outputs.pop(f"logits_{level}"), outputs.pop(f"deltas_{level}"))
            for level in range(len(network.settings.strides))
        ]
        self.proposals = Proposer(levels, size_wh, network.settings)

    def embed(self, boxes_xyxy: np.ndarray) -> Regions:
        """Run the box head on boxes of (count, 4), in the tile's pixels."""
        boxes = np.ascontiguousarray(boxes_xyxy, np.float32).reshape(-1, 4)
        outputs = self._network.stages.run(BOXES, self._maps | {"boxes": boxes})
        # The head's first row is for a spare box, which keeps its batch from being empty.
        embeddings, deltas = outputs["embeddings"][1:], outputs["deltas"][1:]
        by_class = deltas.reshape(len(boxes), deltas.shape[1] // 4, 4)
        refined = apply_deltas(by_class, boxes[:, None], self._network.settings.box_weights)
        return Regions(embeddings, refined.reshape(deltas.shape))

    def masks(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        """Run the mask head on boxes of (count, 4). Gives probabilities, (count, side, side)."""
        boxes = np.ascontiguousarray(boxes_xyxy, np.float32).reshape(-1, 4)
        return self._network.stages.run(MASKS, self._maps | {"boxes": boxes})["masks"]
