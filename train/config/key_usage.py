"""Finds the config keys that have an effect on one model's run, so `--set` can refuse others."""

from collections.abc import Iterable
from typing import Any

from detectron2.config import CfgNode

from decal.utils.errors import DecalError

ENGINE_KEYS = frozenset(
    {
        "DATALOADER.NUM_WORKERS",
        "DECAL.BACKBONE_LR",
        "DECAL.BACKGROUND_TILES",
        "DECAL.CHECKS",
        "DECAL.CROP",
        "DECAL.MUON",
        "DECAL.PACE",
        "DECAL.SIZE_BAND",
        "DECAL.TILES",
        "INPUT.FORMAT",
        "SOLVER.AMP.ENABLED",
        "SOLVER.BASE_LR",
        "SOLVER.IMS_PER_BATCH",
        "SOLVER.WEIGHT_DECAY",
    }
)
"""What the loader, the optimiser and the trainer read. Building the model shows its own keys."""

_OVERRIDDEN = {
    ("MODEL.PROPOSAL_GENERATOR.NAME", "DenseRPN"): (
        "MODEL.RPN.BATCH_SIZE_PER_IMAGE",
        "MODEL.RPN.BBOX_REG_LOSS_TYPE",
        "MODEL.RPN.BOUNDARY_THRESH",
        "MODEL.RPN.IOU_LABELS",
        "MODEL.RPN.IOU_THRESHOLDS",
        "MODEL.RPN.POSITIVE_FRACTION",
        "MODEL.RPN.SMOOTH_L1_BETA",
    ),
    ("MODEL.ROI_HEADS.NAME", "LightROIHeads"): (
        "MODEL.ROI_BOX_HEAD.POOLER_SAMPLING_RATIO",
        "MODEL.ROI_BOX_HEAD.POOLER_TYPE",
        "MODEL.ROI_MASK_HEAD.CLS_AGNOSTIC_MASK",
        "MODEL.ROI_MASK_HEAD.POOLER_SAMPLING_RATIO",
        "MODEL.ROI_MASK_HEAD.POOLER_TYPE",
    ),
    ("MODEL.META_ARCHITECTURE", "ProposalNetwork"): (
        "MODEL.RPN.POST_NMS_TOPK_TRAIN",
        "MODEL.RPN.PRE_NMS_TOPK_TRAIN",
    ),
    ("MODEL.MASK_ON", False): ("DECAL.MASKS_PER_IMAGE",),
}
"""Where a key has this value, Detectron2's base class reads these keys, but to no effect."""


class WatchedConfig(CfgNode):
    """A copy of a config that notes which values are read from it."""

    @classmethod
    def of(cls, cfg: CfgNode, reads: dict[str, Any], prefix: str = "") -> "WatchedConfig":
        """Copy `cfg`. Each value that is then read goes into `reads`, by its dotted key."""
        node = cls()
        node.__dict__["_log"] = reads, prefix
        for name, value in cfg.items():
            is_section = isinstance(value, CfgNode)
            node[name] = cls.of(value, reads, f"{prefix}{name}.") if is_section else value
        return node

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        if not isinstance(value, CfgNode):
            reads, prefix = self.__dict__["_log"]
            reads[prefix + name] = value
        return value


def refuse_unused(keys: Iterable[str], reads: dict[str, Any]) -> None:
    """Raise if any of the `keys` of `--set` has no effect on a model whose build made `reads`."""
    used = set(ENGINE_KEYS | reads.keys())
    for (key, value), ignored in _OVERRIDDEN.items():
        if key in reads and reads[key] == value:
            used -= set(ignored)
    unused = [key for key in keys if key not in used]
    if unused:
        raise DecalError(
            f"--set {', '.join(unused)} would have no effect on this model. Leave it out."
        )
