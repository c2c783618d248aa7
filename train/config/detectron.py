"""Detectron2 configs: Decal's defaults, the zoo's, and reading one back without running it."""

import math
from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode, get_cfg

from decal.utils.errors import DecalError, brief, check_choice, check_number
from decal.utils.files import package_folder

_DEFAULTS = Path(__file__).with_name("defaults")
_RANGES = {
    "DECAL.CROP": (64, 2048),
    "DECAL.TILES": (1, 200),
    "DECAL.BACKGROUND_TILES": (0, 0.9),
    "DECAL.CHECKS": (1, 10_000),
    "DECAL.BACKBONE_LR": (0, math.inf),
    "SOLVER.BASE_LR": (0, math.inf),
    "SOLVER.IMS_PER_BATCH": (1, 4096),
}


def _base() -> CfgNode:
    cfg = get_cfg()
    cfg.DECAL = CfgNode(yaml.safe_load((_DEFAULTS / "decal.yaml").read_bytes()))
    return cfg


def light_config(device: str, arch: str = "mask_rcnn") -> CfgNode:
    cfg = _base()
    for name in ["light"] + [arch] * (arch != "mask_rcnn") + ["gpu"] * device.startswith("cuda"):
        merge(cfg, yaml.safe_load((_DEFAULTS / f"{name}.yaml").read_bytes()))
    return cfg


def is_architecture(cfg: CfgNode, arch: str) -> bool:
    return cfg.MODEL.META_ARCHITECTURE == light_config("cpu", arch).MODEL.META_ARCHITECTURE


def output_names(cfg: CfgNode, names: list[str]) -> list[str]:
    """What a model of these classes calls its detections. An RPN can't tell them apart."""
    is_blind = cfg.MODEL.META_ARCHITECTURE == "ProposalNetwork" and len(names) > 1
    return ["object"] if is_blind else names


def zoo_configs() -> dict[str, Path]:
    """The zoo's R-CNNs with an FPN, by name. Its own module needs the withdrawn `pkg_resources`."""
    root = package_folder("detectron2") / "model_zoo" / "configs"
    found = root.glob("COCO-*/*_rcnn_*_FPN_[13]x.yaml")
    return {path.stem: path for path in sorted(found) if "keypoint" not in path.stem}


def zoo_config(name: str) -> CfgNode:
    configs, name = zoo_configs(), Path(name).stem
    check_choice("--zoo", name, configs)
    cfg = _base()
    cfg.merge_from_file(str(configs[name]), allow_unsafe=False)
    merge(cfg, yaml.safe_load((_DEFAULTS / "zoo.yaml").read_bytes()))
    cfg.DECAL.ZOO = name
    return cfg


def _flattened(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= (
            _flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


def merge(cfg: CfgNode, settings: dict[str, Any], *, skip_unknown: bool = False) -> None:
    """Set values, given as a tree or by dotted keys."""
    known = _flattened(cfg)
    for key, value in _flattened(settings).items():
        if skip_unknown and key not in known:
            continue
        check_choice("setting", key, known)
        try:
            if isinstance(known[key], float):
                value = float(value)
            cfg.merge_from_list([key, value])
        except (ValueError, TypeError):
            raise DecalError(f"{key} takes a value like {known[key]!r}, not {value!r}.") from None


def check_ranges(cfg: CfgNode) -> None:
    values = _flattened(cfg)
    for key, (low, high) in _RANGES.items():
        check_number(key, values[key], low, high)


def read_config(path: Path) -> CfgNode:
    """Read plain data only: no `_BASE_`, no Python tags. Keys of other Detectron2s are skipped."""
    cfg = _base()
    try:
        merge(cfg, yaml.safe_load(path.read_bytes()), skip_unknown=True)
    except (yaml.YAMLError, AttributeError, TypeError, RecursionError) as error:
        raise DecalError(f"'{path}' is not a model's config: {brief(error)}.") from None
    return cfg
