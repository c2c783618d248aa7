"""Cuts an exported R-CNN into the stages that a model's folder keeps.

The exported graph computes a mask for every candidate, stops at 100 of them and hides its
proposals. Its stages have none of those limits.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import onnx
from onnx import helper, numpy_helper

from decal.inference.networks.graphs import (
    BOXES,
    MASKS,
    PROPOSALS,
    Classifier,
    Graphs,
    HeadSettings,
)
from decal.inference.networks.rcnn import MIN_OBJECTNESS
from decal.inference.networks.whole import INPUT

SETTINGS_KEY = "decal_head"
"""The key of the `HeadSettings` in an exported file's metadata. The first release wrote none."""
_SPARE_BOX = [[0, 0, 8, 8]]


def split_rcnn(model: onnx.ModelProto) -> Graphs | None:
    """The stages of an exported model, or None if it is not an R-CNN of Decal's own design."""
    try:
        return _split(_Graph(model))
    except (KeyError, IndexError, ValueError):  # A layer is missing, or there are too many.
        return None


class _Graph:
    """Finds the layers and constants of an ONNX model, and copies parts out of it."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model, self.nodes = model, list(model.graph.node)
        self._tensors = {tensor.name: tensor for tensor in model.graph.initializer}
        for node in _with_branches(self.nodes):
            if node.op_type == "Constant":
                self._tensors[node.output[0]] = node.attribute[0].t
            elif node.op_type == "Identity" and node.input[0] in self._tensors:
                self._tensors[node.output[0]] = self._tensors[node.input[0]]

    def value(self, name: str) -> np.ndarray:
        return numpy_helper.to_array(self._tensors[name])

    def find(self, op_type: str, scope: str = "") -> list[onnx.NodeProto]:
        """The nodes of a type whose names hold `scope`, in the order in which they run."""
        nodes = _with_branches(self.nodes)
        return [node for node in nodes if node.op_type == op_type and scope in node.name]

    def constants(self, op_type: str, position: int, scope: str = "") -> list[np.ndarray]:
        """The inputs at `position` of those nodes, where they are float constants."""
        names = [node.input[position] for node in self.find(op_type, scope)]
        values = [self.value(name) for name in names if name in self._tensors]
        return [value for value in values if value.dtype == np.float32]

    def box_inputs(self) -> list[str]:
        """The boxes that each head is given, known by the spare box that is put before them."""
        return [
            node.input[1]
            for node in self.find("Concat")
            if node.input[0] in self._tensors and self.value(node.input[0]).tolist() == _SPARE_BOX
        ]

    def extract(self, inputs: dict[str, str], outputs: dict[str, str]) -> bytes:
        """The part between some tensors. Both maps go from a new name to a name in the graph."""
        new_names = {old: new for new, old in (inputs | outputs).items()}
        needed, nodes = set(outputs.values()), []
        for node in reversed(self.nodes):
            if needed.intersection(node.output).difference(inputs.values()):
                needed.update(node.input)
                nodes.append(node)
        if INPUT in needed and INPUT not in inputs:
            raise ValueError("The part depends on more than its inputs.")
        graph = helper.make_graph(
            nodes[::-1],
            "stage",
            [self._describe(new) for new, old in inputs.items() if old in needed],
            [self._describe(name) for name in outputs],
            [tensor for tensor in self.model.graph.initializer if tensor.name in needed],
        )
        for node in graph.node:
            for names in (node.input, node.output):
                names[:] = [new_names.get(name, name) for name in names]
        versions = {"opset_imports": self.model.opset_import, "ir_version": self.model.ir_version}
        return helper.make_model(graph, **versions).SerializeToString()

    def _describe(self, name: str) -> onnx.ValueInfoProto:
        if name == INPUT:
            return self.model.graph.input[0]
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def _with_branches(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    for node in nodes:
        yield node
        if node.op_type == "If":
            for branch in node.attribute:
                yield from _with_branches(branch.g.node)


def _split(graph: _Graph) -> Graphs:
    metadata = {entry.key: entry.value for entry in graph.model.metadata_props}
    if SETTINGS_KEY in metadata:
        settings = HeadSettings.model_validate_json(metadata[SETTINGS_KEY])
    else:
        settings = _first_release_settings(graph)

    pooled = dict.fromkeys(node.input[0] for node in graph.find("RoiAlign"))
    maps = {f"map_{index}": name for index, name in enumerate(pooled)}
    rpn = {
        f"{kind}_{level}": node.output[0]
        for kind, layer in (("logits", "/objectness_logits"), ("deltas", "/anchor_deltas"))
        for level, node in enumerate(graph.find("Conv", layer))
    }
    if len(rpn) != 2 * len(settings.strides):
        raise ValueError("The RPN's levels were not found.")
    (last_layer,) = graph.find("Gemm", "/cls_score")
    (regressor,) = graph.find("Gemm", "/bbox_pred")
    boxes = graph.box_inputs()
    box_outputs = {"embeddings": last_layer.input[0], "deltas": regressor.output[0]}
    parts = {
        PROPOSALS: graph.extract({INPUT: INPUT}, maps | rpn),
        BOXES: graph.extract(maps | {"boxes": boxes[0]}, box_outputs),
    }
    if settings.has_masks:
        parts[MASKS] = graph.extract(maps | {"boxes": boxes[1]}, {"masks": "masks"})
    classifier = Classifier(*map(graph.value, last_layer.input[1:]))
    return Graphs(parts, len(classifier.bias) - 1, settings, classifier)


def _first_release_settings(graph: _Graph) -> HeadSettings:
    """Read the settings from the constants that the first release's trace left in the graph."""
    min_size, _, min_objectness, min_score = graph.constants("Greater", 1)
    if not np.isclose(min_objectness, MIN_OBJECTNESS):
        raise ValueError("The RPN is not a DenseRPN.")
    proposal_iou, iou = graph.constants("NonMaxSuppression", 3)
    # Each level has one range of columns and one of rows, alike in their start and step.
    offsets, strides = (graph.constants("Range", k, "/anchor_generator/")[::2] for k in (0, 2))
    cells = graph.constants("Add", 1, "/anchor_generator/")
    # The divisors: the pixels', four weights for each level, sure objectness, four more weights.
    divisors = graph.constants("Div", 1)[1:]
    return HeadSettings(
        cell_anchors=[
            (cell[0] + offset).tolist() for cell, offset in zip(cells, offsets, strict=True)
        ],
        strides=[stride.item() for stride in strides],
        proposal_weights=[weight.item() for weight in divisors[:4]],
        box_weights=[weight.item() for weight in divisors[4 * len(strides) + 1 :][:4]],
        proposal_nms_iou=proposal_iou.item(),
        proposal_min_size=min_size.item(),
        min_score=min_score.item(),
        nms_iou=iou.item(),
        has_masks=any(output.name == "masks" for output in graph.model.graph.output),
    )
