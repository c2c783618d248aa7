"""A network traced into ONNX graphs: to export it, and to predict faster on a CPU."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from torch import nn

from decal.inference.multiscale import Candidates
from decal.inference.onnx_network import INPUT, OUTPUTS, as_levels, open_session, session_lanes
from train.modeling.backbone import PIXELS
from train.modeling.inference import Features, Found, look, segment
from train.modeling.network import TorchNetwork

Tensors = dict[str, torch.Tensor]
Axes = dict[int, str]
_ROWS = {0: "count"}
_IMAGE = {0: "height", 1: "width"}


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
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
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


def _look(network: TorchNetwork, rgb: torch.Tensor) -> tuple[Features, Found, Found | None]:
    image = rgb.permute(2, 0, 1).float()
    return look(network.model, image.flip(0) if network.cfg.INPUT.FORMAT == "BGR" else image)


def whole_graph(network: TorchNetwork) -> bytes:
    """From RGB uint8 (height, width, 3) to boxes, scores, classes and any masks."""
    has_masks = network.cfg.MODEL.MASK_ON

    def run(rgb: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features, found, _ = _look(network, rgb)
        return (*found, segment(network.model, features, *found[::2])) if has_masks else found

    axes = {INPUT: _IMAGE} | dict.fromkeys(OUTPUTS[: 3 + has_masks], _ROWS)
    return _trace(network.model, run, _example(), axes)


def suits_tracing(cfg: CfgNode) -> bool:
    """Other backbones and heads may work out sizes in Python, which a trace would freeze."""
    return (
        cfg.MODEL.DEVICE == "cpu"
        and cfg.DECAL.BACKBONE.startswith("mobilenetv3")
        and cfg.MODEL.ROI_HEADS.NAME == "LightROIHeads"
    )


class TracedNetwork(TorchNetwork):
    """Predicts in ONNX Runtime, which fuses layers. Masks have their own graph, run on demand."""

    _finder: Any = None

    def prepare(self) -> int:
        if self._finder is None:
            self._trace_graphs()
        return session_lanes()

    def _trace_graphs(self) -> None:
        has_masks = self.cfg.MODEL.MASK_ON
        self._maps = [*self.cfg.MODEL.ROI_HEADS.IN_FEATURES, PIXELS] if has_masks else []
        map_axes = {name: {2: f"{name}_rows", 3: f"{name}_columns"} for name in self._maps}

        def find(rgb: torch.Tensor) -> tuple[torch.Tensor, ...]:
            features, found, proposals = _look(self, rgb)
            return *(features[name] for name in self._maps), *found, *(proposals or ())

        def outline(boxes: torch.Tensor, classes: torch.Tensor, *maps: Any) -> torch.Tensor:
            return segment(self.model, dict(zip(self._maps, maps, strict=True)), boxes, classes)

        with torch.no_grad():
            seen = find(*_example().values())
        names = [*OUTPUTS[:3], *(f"proposal_{name}" for name in OUTPUTS[:3])]
        axes = {name: {0: f"{name}_count"} for name in names[: len(seen) - len(self._maps)]}
        if has_masks:
            inputs = {
                "boxes": torch.tensor([[8.0, 8, 60, 40]] * 2),
                "classes": torch.zeros(2).long(),
            }
            inputs |= dict(zip(self._maps, seen, strict=False))
            mask_axes = {"boxes": _ROWS, "classes": _ROWS} | map_axes | {"masks": _ROWS}
            self._outliner = open_session(_trace(self.model, outline, inputs, mask_axes))
        graph = _trace(self.model, find, _example(), {INPUT: _IMAGE} | map_axes | axes)
        self._finder = open_session(graph)

    def __call__(self, rgb: np.ndarray) -> Candidates:
        outputs = self._finder.run(None, {INPUT: np.ascontiguousarray(rgb)})
        maps = dict(zip(self._maps, outputs, strict=False))
        boxes, scores, classes, *proposals = outputs[len(maps) :]

        def masks(rows: np.ndarray) -> np.ndarray:
            given = maps | {"boxes": boxes[rows], "classes": classes[rows]}
            used = {one.name: given[one.name] for one in self._outliner.get_inputs()}
            return as_levels(self._outliner.run(None, used)[0])

        offered = Candidates(*proposals) if proposals else None
        return Candidates(boxes, scores, classes, masks if maps else None, offered)
