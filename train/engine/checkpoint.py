"""Saving a model, and the state from which a run goes on. Both are safetensors, never pickle."""

import json
from pathlib import Path
from typing import Any

import torch
from detectron2.config import CfgNode
from pydantic import AliasChoices, BaseModel, Field
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from decal.inference import model_folder
from decal.utils.errors import DecalError, brief
from decal.utils.files import write_file
from train.config.detectron import output_names
from train.engine.schedule import Schedule

Tensors = dict[str, torch.Tensor]


class RunState(BaseModel):
    """All that a run remembers, besides tensors. The aliases are the names in format 1."""

    names: list[str]
    sources: dict[str, Any]
    """From `Sources.to_json`."""
    traits: dict[str, tuple[float, float]]
    """The training objects' statistics, from `usual_ranges`, for `ModelInfo.traits`."""
    schedule: Schedule = Field(validation_alias=AliasChoices("schedule", "budget"))
    patience: int | None
    best_score: float = -1
    """The best validation AP so far."""
    checks_without_gain: int = 0
    lr_backoff: float = Field(default=1, validation_alias=AliasChoices("lr_backoff", "caution"))
    """A multiple of the learning rate, which each recovery from a non-finite loss halves."""
    weights: str | None = None
    """The absolute path that `--weights` gave."""
    device_overrides: dict[str, Any] | None = None
    """The device's settings that `--set` gave, which hold on any device. Format 1 has None."""
    config: str | None = None
    """The text of `config.yaml`, so that the checkpoint alone is enough to resume."""

    @property
    def is_out_of_patience(self) -> bool:
        return self.patience is not None and self.checks_without_gain >= self.patience


def on_cpu(tensors: Tensors) -> Tensors:
    """The same tensors as they are stored or sent: contiguous, and on no GPU."""
    return {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}


def default_threshold(classes: int) -> float:
    """The score from which detections count, for a model of this many classes.

    With few classes the softmax gives a look-alike a higher score, so the threshold is higher.
    """
    return {1: 0.75, 2: 0.7}.get(classes, 0.65)


def config_text(cfg: CfgNode) -> str:
    """The text of `config.yaml`, with which a model builds on any machine."""
    portable = cfg.clone()
    portable.MODEL.DEVICE = "cpu"
    return portable.dump()


def save_model(folder: Path, cfg: CfgNode, weights: Tensors, state: RunState) -> None:
    """Write the weights and `model.json`, beside the run's `config.yaml`.

    Args:
        folder: The run's folder.
        cfg: The run's config.
        weights: The model's state dict.
        state: Gives the classes, the step and the objects' statistics.
    """
    write_file(folder / model_folder.WEIGHTS, save(on_cpu(weights)))
    names = output_names(cfg, state.names)
    model_folder.ModelInfo(
        names=names,
        any_class=names != state.names,
        threshold=default_threshold(len(names)),
        size_band=cfg.DECAL.SIZE_BAND,
        steps=state.schedule.step,
        traits=state.traits,
    ).write(folder)


def save_checkpoint(folder: Path, tensors: Tensors, state: RunState) -> None:
    """Write all that `--resume` needs as one file.

    Args:
        folder: The run's folder.
        tensors: From `Trainer.tensors`.
        state: All else that the run remembers.
    """
    content = save(on_cpu(tensors), {"state": json.dumps(state.model_dump())})
    write_file(folder / model_folder.CHECKPOINT, content)


def read_checkpoint(folder: Path) -> tuple[Tensors, RunState]:
    """What `save_checkpoint` wrote in `folder`."""
    path = folder / model_folder.CHECKPOINT
    try:
        with safe_open(path, "pt") as file:
            state = RunState.model_validate(json.loads(file.metadata()["state"]))
        return load_file(path), state
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DecalError(f"'{path}' is damaged: {brief(error)}.") from None
