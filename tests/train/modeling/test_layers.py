"""The quicker layers, each against the one that it replaces."""

import timm
import torch
from detectron2.modeling.poolers import ROIPooler
from detectron2.structures import Boxes

from train.config.detectron import light_config
from train.modeling.backbone import build_trunk
from train.modeling.pooling import GatherPooler
from train.modeling.roi_heads import PatchConv


def test_the_gather_pooler_is_roi_align():
    torch.manual_seed(0)
    features = torch.randn(2, 5, 9, 12, requires_grad=True)
    boxes = [
        Boxes(torch.tensor([[0, 0, 96, 72], [10.5, 3, 31, 60]])),
        Boxes(torch.tensor([[80, 60, 96, 72.0]])),
    ]
    poolers = GatherPooler(7, stride=8), ROIPooler(7, [1 / 8], 1, "ROIAlignV2")
    ours, theirs = (pooler([features], boxes) for pooler in poolers)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.square().sum(), features) for x in (ours, theirs))
    )
    as_on_a_gpu = poolers[0]._roi_align(features, Boxes.cat(boxes).tensor, torch.tensor([0, 0, 1]))
    torch.testing.assert_close(as_on_a_gpu, theirs)


def test_folding_batch_norm_keeps_the_pretrained_features():
    cfg = light_config("cpu")
    images = torch.randn(1, 3, 96, 64, generator=torch.Generator().manual_seed(0))
    reference = timm.create_model(cfg.DECAL.BACKBONE, pretrained=True, features_only=True).eval()
    trunk = build_trunk(cfg, pretrained=True)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in trunk.modules())
    for ours, theirs in zip(trunk(images), reference(images)[2:], strict=False):
        torch.testing.assert_close(ours, theirs, atol=2e-3, rtol=1e-3)


def test_the_patch_convolution_is_a_convolution():
    torch.manual_seed(0)
    layer, maps = PatchConv(5, 4, 3, stride=2), torch.randn(6, 5, 7, 9)
    torch.testing.assert_close(layer.train()(maps), layer.eval()(maps))
