"""A network traced into ONNX graphs: to export it, and to predict faster on a CPU."""

import io
import threading
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from detectron2.modeling import GeneralizedRCNN, ProposalNetwork
from torch import nn

from decal.inference.networks.graphs import (
    BOXES,
    MASKS,
    PROPOSALS,
    WHOLE,
    Graphs,
)
from decal.inference.networks.whole import INPUT, OUTPUTS, PROPOSAL_OUTPUTS
from train.modeling.inference import detect, extract_features, segment
from train.modeling.network import TorchNetwork
from train.modeling.stages import describe_stages, has_stages, head_maps, rpn_outputs, run_head

Tensors = dict[str, torch.Tensor]
Axes = dict[int, str]
_ROWS = {0: "count"}
_IMAGE = {0: "height", 1: "width"}
_exporter_lock = threading.Lock()
"""torch.onnx keeps its state in globals."""


class _Function(nn.Module):
    def __init__(self, model: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self._function = model, function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self._function(*inputs)


def _trace(
    model: nn.Module, function: Callable[..., Any], inputs: Tensors, free_axes: dict[str, Axes]
) -> bytes:
    """`free_axes` has the inputs and then the outputs, each with the axes whose length varies."""
    graph = io.BytesIO()
    with _exporter_lock, warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Detectron2 is written to be traced. torch.export can't follow its structures.
        torch.onnx.export(
            _Function(model, function).eval(),
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=17,
            input_names=list(inputs),
            output_names=list(free_axes)[len(inputs) :],
            dynamic_axes=free_axes,
        )
    return graph.getvalue()


def _example() -> Tensors:
    generator = torch.Generator().manual_seed(0)
    return {INPUT: torch.randint(256, (200, 264, 3), dtype=torch.uint8, generator=generator)}


def _as_input(network: TorchNetwork, rgb: torch.Tensor) -> torch.Tensor:
    image = rgb.permute(2, 0, 1).float()
    return image.flip(0) if network.cfg.INPUT.FORMAT == "BGR" else image


def whole_graph(network: TorchNetwork, with_proposals: bool = False) -> bytes:
    """One graph from RGB uint8 (height, width, 3) to boxes, scores, classes and any masks.

    Args:
        network: A model on the CPU.
        with_proposals: Whether a lone RPN also gives all of its proposals.
    """
    model, has_masks = network.model, network.cfg.MODEL.MASK_ON
    with_proposals &= isinstance(model, ProposalNetwork)

    def run(rgb: torch.Tensor) -> tuple[torch.Tensor, ...]:
        images, features = extract_features(model, [_as_input(network, rgb)])
        (boxes, scores, classes), proposals = detect(model, images, features)
        if has_masks:
            return boxes, scores, classes, segment(model, features, boxes, classes)
        if with_proposals and proposals:
            return boxes, scores, classes, *proposals[:2]
        return boxes, scores, classes

    axes = {INPUT: _IMAGE} | dict.fromkeys(OUTPUTS if has_masks else OUTPUTS[:3], _ROWS)
    if with_proposals:
        axes |= {name: {0: "proposals"} for name in PROPOSAL_OUTPUTS}
    return _trace(model, run, _example(), axes)


def trace_graphs(network: TorchNetwork) -> Graphs | None:
    """The graphs that a model's folder keeps, or None for a model that stays in torch."""
    cfg, model = network.cfg, network.model
    # Other backbones and heads may work out sizes in Python, which a trace would freeze.
    if not cfg.DECAL.BACKBONE.startswith("mobilenetv3"):
        return None
    if not isinstance(model, GeneralizedRCNN):
        return Graphs({WHOLE: whole_graph(network, with_proposals=True)}, network.class_count)
    if not has_stages(model):
        return None
    return replace(describe_stages(cfg, model), parts=_trace_stages(network))


def _trace_stages(network: TorchNetwork) -> dict[str, bytes]:
    """The backbone with the RPN, the box head, and any mask head, as graphs of their own."""
    model = network.model

    def propose(rgb: torch.Tensor) -> Tensors:
        _, features = extract_features(model, [_as_input(network, rgb)])
        return head_maps(model, features) | rpn_outputs(model, features)

    def head(stage: str, boxes: torch.Tensor, *tensors: torch.Tensor) -> Tensors:
        return run_head(model, stage, dict(zip(maps, tensors, strict=True)), boxes)

    with torch.no_grad():
        outputs = propose(*_example().values())
    maps = head_maps(model, outputs)
    axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in outputs}
    parts = {PROPOSALS: _trace(model, propose, _example(), {INPUT: _IMAGE} | axes)}
    inputs = {"boxes": torch.tensor([[8.0, 8, 60, 40]] * 2)} | maps
    axes = {"boxes": _ROWS} | {name: axes[name] for name in maps}
    rows = {0: "count_and_spare"}
    parts[BOXES] = _trace(
        model, partial(head, BOXES), inputs, axes | {"embeddings": rows, "deltas": rows}
    )
    if network.cfg.MODEL.MASK_ON:
        parts[MASKS] = _trace(model, partial(head, MASKS), inputs, axes | {"masks": _ROWS})
    return parts
