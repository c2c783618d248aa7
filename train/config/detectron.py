"""Detectron2 configs: Decal's defaults, the zoo's, and reading one back without running it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from detectron2.config import CfgNode, get_cfg

from decal.utils.errors import DecalError, check_choice
from decal.utils.files import package_folder
from decal.utils.yaml_files import read_yaml
from train.config.overrides import flatten
from train.config.settings import MASK_RCNN
from train.config.zoo import ZOO_MODELS, zoo_name, zoo_path

_DEFAULTS = Path(__file__).with_name("defaults")


def defaults(name: str) -> dict[str, Any]:
    """The values of one file in `defaults/`, by dotted key."""
    return flatten(read_yaml(_DEFAULTS / f"{name}.yaml"))


def _base() -> CfgNode:
    cfg = get_cfg()
    cfg.DECAL = CfgNode(defaults("decal"))
    return cfg


def light_config(device: str, arch: str = MASK_RCNN) -> CfgNode:
    """The config of Decal's own model.

    Args:
        device: "cpu", or a CUDA device, which takes other batches and freezes less.
        arch: One of `ARCHITECTURES`.
    """
    cfg = _base()
    merge(cfg, defaults("light"))
    if arch != MASK_RCNN:
        merge(cfg, defaults(arch))
    merge(cfg, device_defaults(cfg, device))
    return cfg


def zoo_configs() -> dict[str, Path]:
    """Each zoo model's config file. The zoo's own module needs the withdrawn `pkg_resources`."""
    root = package_folder("detectron2") / "model_zoo" / "configs"
    return {name: root / f"{zoo_path(name)}.yaml" for name in ZOO_MODELS}


def zoo_config(name: str) -> CfgNode:
    """The config of a zoo model, such as "mask_rcnn_R_50_FPN_3x", adapted to Decal's training."""
    name = zoo_name(name)
    cfg = _base()
    cfg.merge_from_file(str(zoo_configs()[name]), allow_unsafe=False)
    merge(cfg, defaults("zoo"))
    cfg.DECAL.ZOO = name
    return cfg


def device_defaults(cfg: CfgNode, device: str) -> dict[str, Any]:
    """The settings that belong to a run on `device` and not to the model `cfg`, by dotted key."""
    on_gpu = defaults("gpu")
    if device != "cpu":
        return on_gpu
    on_cpu = flatten(_base()) | defaults("zoo" if cfg.DECAL.ZOO else "light")
    return {key: on_cpu[key] for key in on_gpu}


def output_names(cfg: CfgNode, names: list[str]) -> list[str]:
    """The classes that a model of `cfg` reports: `names`, or "object" for an RPN of several."""
    is_class_agnostic = cfg.MODEL.META_ARCHITECTURE == "ProposalNetwork" and len(names) > 1
    return ["object"] if is_class_agnostic else names


def merge(cfg: CfgNode, values: Mapping[str, Any]) -> None:
    """Set values in `cfg`, converting text to each key's type.

    Args:
        cfg: The config to change.
        values: A tree, or values by dotted key.

    Raises:
        DecalError: A key is unknown, or its value has another type.
    """
    known = flatten(cfg)
    for key, value in flatten(values).items():
        check_choice("setting", key, known)
        try:
            if isinstance(known[key], float):
                value = float(value)
            elif isinstance(known[key], bool) and isinstance(value, str):
                value = value.capitalize()
            cfg.merge_from_list([key, value])
        except (ValueError, TypeError, OverflowError, AssertionError):
            raise DecalError(
                f"{key} takes a value like {known[key]!r}, not {value!r:.80}."
            ) from None


def read_config(path: Path) -> CfgNode:
    """Read a model's `config.yaml` as plain data: no `_BASE_`, no Python tags.

    Keys that only another version of Detectron2 has are skipped.

    Raises:
        DecalError: The file is malformed, or lacks a key that shapes the model.
    """
    cfg, stored = _base(), flatten(read_yaml(path))
    for section, names in defaults("required").items():
        for key in (f"{section}.{name}" for name in names):
            if stored.get(key) is None:
                raise DecalError(f"'{path}' is damaged: it lacks {key}.")
    try:
        merge(cfg, {key: stored[key] for key in flatten(cfg) if key in stored})
    except DecalError as error:
        raise DecalError(f"'{path}' is damaged: {error}") from None
    return cfg
