"""Proves before a run starts that the model that `--set` describes builds, trains and predicts."""

import copy
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.utils.events import EventStorage
from torch import nn

from decal.utils.errors import DecalError, brief
from train.config.key_usage import ENGINE_KEYS, WatchedConfig, refuse_unused
from train.data.batch import Batch
from train.data.loader import stream_mosaics
from train.modeling.network import TorchNetwork, build_network
from train.modeling.tracing import trace_graphs


def build_checked(cfg: CfgNode, keys: Collection[str]) -> nn.Module:
    """Build the model, and refuse any of the `keys` of `--set` that has no effect on it."""
    reads: dict[str, Any] = {}
    with _blaming(keys):
        model = build_network(WatchedConfig.of(cfg, reads))
    refuse_unused(keys, reads)
    return model


def try_out(cfg: CfgNode, model: nn.Module, keys: Collection[str]) -> None:
    """If the `keys` of `--set` change the model, do with a copy all that the run will do."""
    if ENGINE_KEYS.issuperset(keys):
        return
    cfg, trial = cfg.clone(), copy.deepcopy(model).cpu().train()
    cfg.MODEL.DEVICE = "cpu"
    mosaics = stream_mosaics(cfg, cfg.DATASETS.TRAIN, "trial")
    first, second = next(mosaics), next(mosaics)
    with _blaming(keys), EventStorage():
        losses = trial(Batch.of([first, second], cfg).to_inputs())
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise ValueError("its loss is not finite")
        total.backward()
        for name, weight in trial.named_parameters():
            if weight.requires_grad and weight.grad is None:
                raise ValueError(f"nothing uses {name}")

        network = TorchNetwork(cfg, trial.eval())
        found = network(first.pixels)
        if found.masks is not None:
            found.masks(np.arange(len(found.scores)))
        trace_graphs(network)


@contextmanager
def _blaming(keys: Collection[str]) -> Iterator[None]:
    """Report a failure as the fault of those `keys` that change the model, if there are any."""
    suspects = [key for key in keys if key not in ENGINE_KEYS]
    try:
        yield
    except (DecalError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # Detectron2 asserts, and torch raises whatever a shape leads to.
        if not suspects:
            raise
        raise DecalError(
            f"--set {', '.join(suspects)} gives a model that doesn't work: {brief(error)}."
        ) from None
