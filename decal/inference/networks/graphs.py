"""The ONNX graphs that a model's folder keeps, with which it predicts without torch.

`graphs/stamp.json` holds the hashes of the graphs, and of the config and weights that they were
traced from. If any of those files has changed, the graphs are not used.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
import yaml
from pydantic import BaseModel, ValidationError

from decal.inference.model_folder import CONFIG, GRAPHS, WEIGHTS
from decal.utils.errors import DecalError
from decal.utils.files import write_file

CLASSIFIER = "roi_heads.box_predictor.cls_score"
"""An R-CNN's last layer. It is in no graph, so that it can be replaced without tracing again."""
WHOLE, PROPOSALS, BOXES, MASKS = "whole", "proposals", "boxes", "masks"
_STAMP = "stamp.json"
_VERSION = 2
"""Goes up when the graphs' inputs or outputs change. Graphs of another version are traced again."""


class HeadSettings(BaseModel):
    """The values of an R-CNN's config that the steps between its graphs need."""

    cell_anchors: list[list[list[float]]]
    """For each of the RPN's levels, the anchors of its first cell, as xyxy."""
    strides: list[float]
    proposal_weights: list[float]
    """The divisors of the RPN's four deltas."""
    box_weights: list[float]
    """The divisors of the box head's four deltas."""
    proposal_nms_iou: float
    proposal_min_size: float
    min_score: float
    nms_iou: float
    has_masks: bool
    # A tile keeps this many of its best, and all further ones that are clear.
    anchors_per_level: int = 400
    proposals_per_tile: int = 100
    detections_per_tile: int = 100


@dataclass
class Classifier:
    """A linear layer from embeddings to logits. Its last row is the background.

    Attributes:
        weight: float32 (classes + 1, embedding width).
        bias: float32 (classes + 1,).
    """

    weight: np.ndarray
    bias: np.ndarray


@dataclass
class Graphs:
    """A traced model.

    Attributes:
        parts: Serialised ONNX models. An R-CNN has `PROPOSALS`, `BOXES` and perhaps `MASKS`.
            Any other architecture is one graph, `WHOLE`.
        class_count: The number of classes, less the background.
        settings: For an R-CNN.
        classifier: For an R-CNN.
    """

    parts: dict[str, bytes]
    class_count: int
    settings: HeadSettings | None = None
    classifier: Classifier | None = None


class _Stamp(BaseModel):
    version: int
    sources: dict[str, str]
    parts: dict[str, str]
    class_count: int
    settings: HeadSettings | None


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def hash_sources(folder: Path) -> dict[str, str]:
    """The hashes of the config and the weights in a model's `folder`, by file name."""
    return {name: _hash((folder / name).read_bytes()) for name in (CONFIG, WEIGHTS)}


def write_graphs(folder: Path, graphs: Graphs, sources: dict[str, str]) -> None:
    """Keep graphs in a model's folder, and stamp them as valid for its config and weights.

    Args:
        folder: The model's folder.
        graphs: What was traced.
        sources: `hash_sources(folder)`, from before the traced model was loaded.
    """
    (folder / GRAPHS).mkdir(exist_ok=True)
    for name, graph in graphs.parts.items():
        write_file(folder / GRAPHS / f"{name}.onnx", graph)
    stamp = _Stamp(
        version=_VERSION,
        sources=sources,
        parts={name: _hash(graph) for name, graph in graphs.parts.items()},
        class_count=graphs.class_count,
        settings=graphs.settings,
    )
    write_file(folder / GRAPHS / _STAMP, stamp.model_dump_json(indent=2))


def read_graphs(folder: Path) -> Graphs | None:
    """The graphs in a model's `folder`, or None if they are missing, damaged or stale."""
    try:
        stamp = _Stamp.model_validate_json((folder / GRAPHS / _STAMP).read_bytes())
        sources = {name: (folder / name).read_bytes() for name in (CONFIG, WEIGHTS)}
        names = [name for name in (WHOLE, PROPOSALS, BOXES, MASKS) if name in stamp.parts]
        parts = {name: (folder / GRAPHS / f"{name}.onnx").read_bytes() for name in names}
    except (OSError, ValidationError):
        return None
    hashes = {name: _hash(content) for name, content in (sources | parts).items()}
    if stamp.version != _VERSION or hashes != stamp.sources | stamp.parts:
        return None
    if stamp.settings is None:
        return Graphs(parts, stamp.class_count)
    tensors = safetensors.numpy.load(sources[WEIGHTS])
    classifier = Classifier(tensors[f"{CLASSIFIER}.weight"], tensors[f"{CLASSIFIER}.bias"])
    return Graphs(parts, stamp.class_count, stamp.settings, classifier)


def replace_classifier(base: Path, out: Path, classifier: Classifier) -> None:
    """Write the config, weights and graphs of an R-CNN with another last layer. It needs no torch.

    The caller adds `model.json`, with `ModelInfo.write`.

    Args:
        base: A model's folder with valid graphs, whose boxes and masks are class-agnostic.
        out: An existing folder for the new model.
        classifier: The new last layer, for any number of classes.
    """
    graphs = read_graphs(base)
    if graphs is None or graphs.classifier is None:
        raise DecalError(f"'{base}' is not an R-CNN with up-to-date graphs.")
    config = yaml.safe_load((base / CONFIG).read_bytes())
    model = config["MODEL"]
    shares_masks = not model["MASK_ON"] or model["ROI_MASK_HEAD"]["CLS_AGNOSTIC_MASK"]
    if not (model["ROI_BOX_HEAD"]["CLS_AGNOSTIC_BBOX_REG"] and shares_masks):
        raise DecalError(f"'{base}' has boxes or masks for each class, so its classes are fixed.")
    shape = len(classifier.bias), graphs.classifier.weight.shape[1]
    if classifier.weight.shape != shape:
        raise ValueError(f"The weight must be {shape}, not {classifier.weight.shape}.")

    graphs.class_count = model["ROI_HEADS"]["NUM_CLASSES"] = len(classifier.bias) - 1
    tensors = safetensors.numpy.load_file(base / WEIGHTS)
    tensors[f"{CLASSIFIER}.weight"] = np.ascontiguousarray(classifier.weight, np.float32)
    tensors[f"{CLASSIFIER}.bias"] = np.ascontiguousarray(classifier.bias, np.float32)
    write_file(out / CONFIG, yaml.safe_dump(config))
    write_file(out / WEIGHTS, safetensors.numpy.save(tensors))
    write_graphs(out, graphs, hash_sources(out))
