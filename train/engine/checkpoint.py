"""Saving a model, and the state from which a run goes on. Both are safetensors, never pickle."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from decal.inference import model_folder
from decal.utils.errors import DecalError
from decal.utils.files import write_file
from train.config.detectron import output_names
from train.engine.schedule import Schedule
from train.evaluation.object_stats import Ranges

Tensors = dict[str, torch.Tensor]


@dataclass
class RunState:
    """All that a run remembers, besides tensors."""

    names: list[str]
    sources: dict[str, Any]
    traits: Ranges
    budget: Schedule
    patience: int | None
    best_score: float = -1
    """The validation AP of the weights in `model.safetensors`."""
    checks_without_gain: int = 0
    caution: float = 1
    """A multiple of the learning rate, which each recovery from a non-finite loss halves."""

    @property
    def is_out_of_patience(self) -> bool:
        return self.patience is not None and self.checks_without_gain >= self.patience


def _encode(tensors: Tensors, metadata: dict[str, str] | None = None) -> bytes:
    return save(
        {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, metadata
    )


def default_threshold(classes: int) -> float:
    """Among few classes a look-alike has no rivals to share its score, so the bar is higher."""
    return {1: 0.75, 2: 0.7}.get(classes, 0.65)


def save_config(folder: Path, cfg: CfgNode) -> None:
    portable = cfg.clone()
    portable.MODEL.DEVICE = "cpu"
    write_file(folder / model_folder.CONFIG, portable.dump())


def save_model(folder: Path, cfg: CfgNode, weights: Tensors, state: RunState) -> None:
    write_file(folder / model_folder.WEIGHTS, _encode(weights))
    names = output_names(cfg, state.names)
    model_folder.ModelInfo(
        names=names,
        any_class=names != state.names,
        threshold=default_threshold(len(names)),
        size_band=cfg.DECAL.SIZE_BAND,
        steps=state.budget.step,
        traits=state.traits,
    ).write(folder)


def save_checkpoint(folder: Path, tensors: Tensors, state: RunState) -> None:
    write_file(
        folder / model_folder.CHECKPOINT, _encode(tensors, {"state": json.dumps(asdict(state))})
    )


def read_checkpoint(folder: Path) -> tuple[Tensors, RunState]:
    path = folder / model_folder.CHECKPOINT
    try:
        with safe_open(path, "pt") as file:
            state = json.loads(file.metadata()["state"])
        return load_file(path), RunState(**state | {"budget": Schedule(**state["budget"])})
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DecalError(f"'{path}' is damaged: {error}.") from None
