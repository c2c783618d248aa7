"""From a run's `Settings` to its Detectron2 config."""

import sys
from collections.abc import Mapping
from typing import Any

import timm
from detectron2.config import CfgNode

from decal.utils.console import say
from decal.utils.errors import DecalError, hint
from train.config.detectron import device_defaults, light_config, merge, output_names
from train.config.device import cpu_has_bfloat16
from train.config.overrides import check_values, flatten
from train.config.settings import MASK_RCNN, Settings


def derive_config(
    start: CfgNode, settings: Settings, names: list[str], has_masks: bool, device: str, cores: int
) -> CfgNode:
    """A new run's config, but for the anchors and data sets. Each step overrides the one before.

    Args:
        start: The config that goes with the starting weights.
        settings: The run's options.
        names: The classes to train on.
        has_masks: Whether the data has polygons.
        device: "cpu" or a CUDA device.
        cores: The CPU cores that this process may use.
    """
    cfg = start.clone()
    cfg.SEED = settings.seed
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(output_names(cfg, names))
    if "arch" in settings.chosen:
        cfg.MODEL.MASK_ON = settings.arch == MASK_RCNN
    if cfg.MODEL.MASK_ON and not has_masks:
        say("The data has boxes alone: training without the mask head.")
        cfg.MODEL.MASK_ON = False
    configure_run(cfg, device, cores, settings.overrides)
    if cfg.MODEL.MASK_ON and not has_masks:
        raise DecalError("--set MODEL.MASK_ON can't apply: the data has boxes alone.")
    return cfg


def configure_run(cfg: CfgNode, device: str, cores: int, overrides: Mapping[str, Any]) -> None:
    """Give `cfg` the settings of `device`, and then the values of `--set`.

    Args:
        cfg: A new or a stored config, which is changed.
        device: "cpu" or a CUDA device.
        cores: The CPU cores that this process may use, for itself and its loader's workers.
        overrides: `--set`, by dotted key.
    """
    cfg.MODEL.DEVICE = device
    merge(cfg, device_defaults(cfg, device))
    if device == "cpu":
        cfg.SOLVER.AMP.ENABLED = cpu_has_bfloat16()
    can_fork = sys.platform == "linux"
    cfg.DATALOADER.NUM_WORKERS = min(cfg.DATALOADER.NUM_WORKERS, cores - 1) if can_fork else 0
    merge(cfg, overrides)
    check_values(flatten(cfg), overrides)
    if cfg.DATALOADER.NUM_WORKERS and not can_fork:
        raise DecalError("--set DATALOADER.NUM_WORKERS can't apply: loader workers need Linux.")


def set_backbone(cfg: CfgNode, name: str) -> None:
    """Use the timm network `name`, with the input's mean and deviation that it was trained for."""
    check_backbone(name)
    try:
        pretrained = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError as error:
        raise DecalError(f"Unknown --backbone '{name}': {error}") from None
    assert pretrained is not None
    cfg.DECAL.BACKBONE = name
    cfg.MODEL.PIXEL_MEAN = [255 * value for value in pretrained.mean]
    cfg.MODEL.PIXEL_STD = [255 * value for value in pretrained.std]


def check_backbone(name: str) -> None:
    """Accept timm's own names only: it would fetch or open whatever an `hf-hub:` name points at."""
    if ":" in name or not timm.is_model(name):
        advice = hint(name.split(".")[0], timm.list_models(pretrained=False))
        raise DecalError(f"Unknown --backbone '{name}'. {advice}")


def chosen_backbone(settings: Settings) -> str | None:
    """The timm network that `--backbone` or `--set DECAL.BACKBONE` names, if any."""
    name = settings.overrides.get("DECAL.BACKBONE", settings.backbone)
    return None if name is None else str(name)


def refuse_other_model(cfg: CfgNode, settings: Settings, origin: object, flag: str) -> None:
    """Raise if `--arch`, `--zoo` or `--backbone` asks for another network than a stored one.

    Args:
        cfg: The stored config.
        settings: The run's options.
        origin: The stored model's folder, for the message.
        flag: The option that brought the stored model in.
    """
    if "arch" in settings.chosen:
        wanted = light_config("cpu", settings.arch).MODEL.META_ARCHITECTURE
        if wanted != cfg.MODEL.META_ARCHITECTURE:
            raise DecalError(f"'{origin}' is not {settings.arch}. Leave out --arch or {flag}.")
    for name, given, stored in (
        ("zoo", settings.zoo, cfg.DECAL.ZOO),
        ("backbone", chosen_backbone(settings), cfg.DECAL.BACKBONE),
    ):
        if given not in (None, stored, stored.split(".")[0]):
            own = cfg.DECAL.ZOO or cfg.DECAL.BACKBONE
            raise DecalError(f"'{origin}' is built on {own}. Leave out --{name} or {flag}.")
