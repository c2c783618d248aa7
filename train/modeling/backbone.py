"""Any timm network that gives feature maps, under a light feature pyramid."""

import itertools
import math
from pathlib import Path
from typing import Any

import timm
import torch
from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, Backbone
from huggingface_hub import try_to_load_from_cache
from torch import nn
from torch.nn import functional

from decal.utils.errors import DecalError
from train.config.derive import check_backbone

PIXELS = "pixels"
"""The name under which the normalised input joins the features, for the mask head."""
_PROBE = 64
"""The side of the blank image that is run to see the layers' order and strides."""
_REVISIONS = {"timm/mobilenetv3_large_100.ra_in1k": "96f46a1c52932f27492dff66c72378eb99b443a7"}


def _hub_source(name: str) -> dict[str, str] | None:
    """Point timm at one commit: the pinned one, or else the cached one. That needs no look-up."""
    repository = getattr(timm.get_pretrained_cfg(name), "hf_hub_id", None)
    if not repository:
        return None
    revision = _REVISIONS.get(repository)
    if revision is None:
        cached = try_to_load_from_cache(repository, "model.safetensors")
        if not isinstance(cached, str):
            return None
        revision = Path(cached).parent.name
    return {"hf_hub_id": f"{repository}@{revision}"}


def build_trunk(cfg: CfgNode, pretrained: bool = False) -> Any:
    """The timm network, with BatchNorm folded into its convolutions and its first layers frozen.

    Args:
        cfg: Gives the network's name, the strides to return, and what to freeze.
        pretrained: Load timm's weights, which are downloaded unless they are cached.
    """
    name, strides = cfg.DECAL.BACKBONE, cfg.DECAL.STRIDES
    check_backbone(name)
    try:
        with torch.device("meta"):
            trunk: Any = timm.create_model(name, features_only=True)
        reductions = trunk.feature_info.reduction()
        last = {reduction: index for index, reduction in enumerate(reductions)}
        indices = [last[stride] for stride in strides]
    except (RuntimeError, KeyError, NotImplementedError) as error:
        raise DecalError(
            f"Backbone '{name}' gives no feature maps at strides {strides}: {error}"
        ) from None
    source = _hub_source(name) if pretrained else None
    trunk = timm.create_model(
        name, pretrained, pretrained_cfg_overlay=source, features_only=True, out_indices=indices
    ).eval()
    if stages := getattr(trunk, "_stage_out_idx", None):  # MobileNets run on past the last output.
        trunk.blocks = trunk.blocks[: max(stages)]

    try:
        calls = _trace(trunk)
    except (AssertionError, RuntimeError):
        raise DecalError(f"Backbone '{name}' takes one image size only.") from None
    is_early = True
    for module, _, output in calls:
        is_gate = output.shape[-2:] == (1, 1)
        if not is_gate and _PROBE // output.shape[-2] > cfg.DECAL.FREEZE_STRIDE:
            is_early = False
        # On a CPU, depthwise filters and squeeze-excite gates cost more to train than they give.
        is_costly = getattr(module, "groups", 1) > 1 or is_gate
        is_frozen = is_early or (is_costly and cfg.DECAL.FREEZE_DEPTHWISE)
        module.requires_grad_(not is_frozen)
    _fold_batch_norm(trunk, calls)
    for path, module in list(trunk.named_modules()):
        if (
            type(module) is nn.Conv2d
            and module.kernel_size == module.stride == (1, 1)
            and module.groups == 1
            and module.padding == (0, 0)
        ):
            trunk.set_submodule(path, Pointwise(module))
    return trunk


class Pointwise(nn.Module):
    """A 1x1 convolution as one matrix product, which is faster on channels-last pixels."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(conv.weight.detach().flatten(1), conv.weight.requires_grad)
        self.bias = conv.bias

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Without gradients a convolution is faster, as runtimes fuse it with what follows.
        if not (torch.is_grad_enabled() and (x.requires_grad or self.weight.requires_grad)):
            return functional.conv2d(x, self.weight[..., None, None], self.bias)
        return functional.linear(x.permute(0, 2, 3, 1), self.weight, self.bias).permute(0, 3, 1, 2)


Call = tuple[nn.Module, torch.Tensor, torch.Tensor]


def _trace(trunk: nn.Module) -> list[Call]:
    """Each layer that has weights, with its input and output, in the order that they run."""
    calls: list[Call] = []
    hooks = [
        module.register_forward_hook(lambda m, inputs, output: calls.append((m, inputs[0], output)))
        for module in trunk.modules()
        if isinstance(module, nn.Conv2d | nn.BatchNorm2d | nn.LayerNorm | nn.Linear)
    ]
    with torch.no_grad():
        trunk(torch.zeros(1, 3, _PROBE, _PROBE))
    for hook in hooks:
        hook.remove()
    return [call for call in calls if call[2].ndim == 4]


def _fold_batch_norm(trunk: nn.Module, calls: list[Call]) -> None:
    """With its statistics frozen, BatchNorm is a scale and a shift that a convolution can hold."""
    names = {module: name for name, module in trunk.named_modules()}
    for (conv, _, made), (norm, taken, _) in itertools.pairwise(calls):
        if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d) and made is taken:
            folded = nn.utils.fuse_conv_bn_eval(conv, norm)
            conv.weight, conv.bias = folded.weight, folded.bias
            conv.requires_grad_(conv.weight.requires_grad)
            trunk.set_submodule(names[norm], getattr(norm, "act", nn.Identity()))


class TimmFPN(Backbone):
    """Lateral projections summed from the top down. The heads' own convolutions smooth them."""

    def __init__(self, cfg: CfgNode) -> None:
        super().__init__()
        width, strides = cfg.MODEL.FPN.OUT_CHANNELS, cfg.DECAL.STRIDES
        self.bottom_up = build_trunk(cfg)
        self.laterals = nn.ModuleList(
            nn.Sequential(
                Pointwise(nn.Conv2d(channels, width, 1, bias=False)), nn.BatchNorm2d(width)
            )
            for channels in self.bottom_up.feature_info.channels()
        )
        self._out_features = [f"p{int(math.log2(stride))}" for stride in strides]
        self._out_feature_strides = dict(zip(self._out_features, strides, strict=True))
        self._out_feature_channels = dict.fromkeys(self._out_features, width)

    @property
    def size_divisibility(self) -> int:
        return max(self._out_feature_strides.values())

    def train(self, mode: bool = True) -> "TimmFPN":
        """The trunk stays in evaluation mode. Its activations work in place until one learns."""
        super().train(mode)
        learning = False
        for module in self.bottom_up.eval().modules():
            if mode and any(weight.requires_grad for weight in module.parameters(recurse=False)):
                learning = True
            if hasattr(module, "inplace"):  # Autograd copies a view that is changed in place.
                module.inplace = not learning
        return self

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        images = images.contiguous(memory_format=torch.channels_last)
        levels = list(zip(self._out_features, self.laterals, self.bottom_up(images), strict=True))
        features, above = {PIXELS: images}, None
        for name, lateral, level in reversed(levels):
            level = lateral(level)
            if above is not None:
                level = level + functional.interpolate(above, scale_factor=2.0)
            features[name] = above = level
        return features


@BACKBONE_REGISTRY.register()
def build_timm_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> TimmFPN:
    return TimmFPN(cfg)
