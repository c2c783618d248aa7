"""Chooses where a new run's weights come from. Each source is one function here."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from detectron2.config import CfgNode
from torch import nn

from decal.data.class_names import match_names
from decal.inference import model_folder
from decal.inference.fitting import BASE
from decal.inference.networks.graphs import CLASSIFIER
from decal.utils.console import plural, say
from decal.utils.errors import DecalError
from train.config.derive import chosen_backbone, refuse_other_model, set_backbone
from train.config.detectron import light_config, read_config, zoo_config
from train.config.settings import Settings
from train.data.splits import Splits
from train.engine.setup.last_layer import fit_last_layer
from train.engine.setup.rehearsal import learnt_names
from train.modeling import weights

_LR_MULTIPLIER_WHEN_CONTINUING = 0.3
_MOST_NAMES_SHOWN = 20
_SHAPES_THE_NETWORK = re.compile(
    r"DECAL\.(BACKBONE|STRIDES)|INPUT\.FORMAT|MODEL\.(PIXEL_|ANCHOR_GENERATOR|FPN|META_).*"
    r"|.*(NAME|_DIMS?|_FEATURES|_RESOLUTION|NUM_CONV|NORM|BBOX_REG_WEIGHTS)|.*\.CLS_AGNOSTIC_.*"
)
"""The keys of `--set` with which the base's weights no longer fit, or mean something else."""


@dataclass
class Start:
    """A run's starting point.

    Attributes:
        cfg: The config that goes with the weights. The run's options are applied to a copy.
        load: Takes the run's config and the model built from it, and puts the weights in.
        is_trained: Whether the heads have learnt already, so that the anchors must stay.
    """

    cfg: CfgNode
    load: Callable[[CfgNode, nn.Module], None]
    is_trained: bool = False


def choose_start(settings: Settings, splits: Splits) -> Start:
    """The starting point that `--weights`, `--zoo` and `--backbone` ask for, or the base.

    Args:
        settings: The run's options.
        splits: Its data, whose classes an earlier model's are checked against.
    """
    path = None if settings.weights is None else Path(settings.weights).expanduser()
    if path is not None and _is_decal_model(path):
        return _from_earlier_model(model_folder.find_model(path), settings, splits)
    if settings.zoo is not None:
        return _from_zoo(settings.zoo, path)
    if path is None and _suits_the_base(settings):
        return _from_base(splits)
    return _from_timm(settings, path)


def _suits_the_base(settings: Settings) -> bool:
    """Whether the options leave the network as the base has it, with or without its mask head."""
    is_reshaped = settings.chosen & {"backbone", "anchors"} or any(
        _SHAPES_THE_NETWORK.fullmatch(key) for key in settings.overrides
    )
    return settings.arch.endswith("_rcnn") and not is_reshaped


def _from_base(splits: Splits) -> Start:
    """The pretrained base, with a last layer that is fitted to the data."""
    cfg = read_config(BASE / model_folder.CONFIG)

    def load(run_cfg: CfgNode, model: nn.Module) -> None:
        tensors = weights.read_weights(BASE / model_folder.WEIGHTS)
        shared = {name: one for name, one in tensors.items() if not name.startswith(CLASSIFIER)}
        model.load_state_dict(shared, strict=False)
        fit_last_layer(run_cfg, model, BASE, list(range(len(splits.names) + 1)))
        say("Starting from the pretrained base.")

    return Start(cfg, load, is_trained=True)


def _is_decal_model(path: Path) -> bool:
    own_files = (model_folder.WEIGHTS, model_folder.CONFIG, model_folder.INFO)
    return path.is_dir() or (path.name in own_files and model_folder.is_model(path.parent))


def _from_timm(settings: Settings, file: Path | None) -> Start:
    """Decal's own model, with new heads on an ImageNet backbone or with the weights in `file`."""
    cfg = light_config("cpu", settings.arch)
    set_backbone(cfg, chosen_backbone(settings) or cfg.DECAL.BACKBONE)

    def load(run_cfg: CfgNode, model: nn.Module) -> None:
        if file is None:
            weights.load_pretrained_trunk(run_cfg, model)
        else:
            weights.load_matching(model, weights.read_weights(file), file)

    return Start(cfg, load)


def _from_zoo(name: str, file: Path | None) -> Start:
    """A zoo model, with the weights in `file` or else the zoo's."""

    def load(run_cfg: CfgNode, model: nn.Module) -> None:
        path = file or weights.download_zoo_weights(name)
        weights.load_matching(model, weights.read_weights(path), path)

    return Start(zoo_config(name), load)


def _from_earlier_model(folder: Path, settings: Settings, splits: Splits) -> Start:
    """A Decal model, at a lower learning rate unless it has classes to learn."""
    cfg = read_config(folder / model_folder.CONFIG)
    refuse_other_model(cfg, settings, folder, "--weights")
    info = model_folder.ModelInfo.read(folder)
    _refuse_forgetting(folder, learnt_names(folder), splits, is_chosen=bool(settings.classes))
    matches = match_names(splits.names, info.names)
    added = [row for row, earlier in enumerate(matches) if earlier is None]
    cfg.DECAL.PACE = 1.0 if added else _LR_MULTIPLIER_WHEN_CONTINUING

    def load(run_cfg: CfgNode, model: nn.Module) -> None:
        weights.load_earlier_model(model, folder, splits.names)
        if added:
            fit_last_layer(run_cfg, model, folder, added)

    return Start(cfg, load, is_trained=True)


def _refuse_forgetting(folder: Path, learnt: list[str], splits: Splits, is_chosen: bool) -> None:
    """Training turns a class with no examples into background, so only `--classes` may drop one."""
    absent, unseen = [], []
    for name, index in zip(learnt, match_names(learnt, splits.names), strict=True):
        if index is None:
            absent.append(name)
        elif splits.names[index] in splits.unseen:
            unseen.append(name)
    if forgotten := unseen if is_chosen else absent + unseen:
        raise DecalError(
            f"The data has no example of {_listed(forgotten)}, which '{folder}' would forget. "
            "Add examples as another --data, or name just the classes to keep with --classes."
        )
    if absent:
        say(f"Leaving out {_listed(absent)}, which '{folder}' knows.")


def _listed(names: list[str]) -> str:
    more = ", ..." if len(names) > _MOST_NAMES_SHOWN else ""
    return f"{plural(len(names), 'class')} ({', '.join(names[:_MOST_NAMES_SHOWN])}{more})"
