"""The pieces of training, each against an independent reference."""

from itertools import islice

import numpy as np
import timm
import torch
from detectron2.modeling.poolers import ROIPooler
from detectron2.structures import Boxes
from PIL import Image
from support import draw_mark

from synth import generate_dataset
from train.config.detectron import light_config
from train.config.settings import Sources
from train.data.batch import Batch
from train.data.crop_sampler import load_source
from train.data.loader import stream_mosaics
from train.data.splits import load_splits
from train.modeling.anchors import best_possible_recall, fit_anchors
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


def test_anchors_follow_narrow_boxes():
    cfg = light_config("cpu")
    heights = np.random.default_rng(0).uniform(30, 150, 300)
    boxes_wh = np.column_stack([heights / 8, heights])
    assert best_possible_recall(cfg, boxes_wh) < 0.1
    fit_anchors(cfg, boxes_wh)
    assert best_possible_recall(cfg, boxes_wh) > 0.97


def test_mosaic_targets_lie_on_the_ink_unmirrored_and_with_their_holes(inputs):
    Image.new("RGB", (200, 150)).save("photos/wall.png")
    draw_mark("white").save("templates/mark.png")
    recipe = {"base": "plain", "geometry": {"rotation": 0}, "objects": {"empty": 0.3}}
    splits = load_splits(
        Sources([generate_dataset(**inputs | {"size": 480}, limit=9, recipe=recipe)])
    )
    splits.register()
    splits.register()
    assert len(splits.train["decal_train_0"]) == 9
    cfg, targets, agreement = light_config("cpu"), [], []
    for mosaic in islice(stream_mosaics(cfg, list(splits.train)), 6):
        instances = Batch.of([mosaic], cfg).to_inputs()[0]["instances"]
        masks = instances.gt_masks.crop_and_resize(instances.gt_boxes.tensor, 28).numpy()
        for box, mask in zip(mosaic.boxes_xyxy, masks, strict=True):
            seen = np.asarray(
                Image.fromarray(mosaic.pixels[..., 1]).resize((28, 28), box=tuple(box))
            )
            agreement.append(((seen > seen.max() / 2) == mask).mean())
        targets += list(masks)
    assert np.mean(agreement) > 0.92
    mean = np.mean(targets, axis=0)
    assert mean[14, 10] < 0.1
    assert mean[14, 17] > 0.8


def test_crowds_are_painted_out_but_not_the_objects_in_them():
    Image.new("RGB", (50, 50), "white").save("a.png")
    labels = [
        {"bbox": box, "iscrowd": crowd, "category_id": 0, "segmentation": []}
        for box, crowd in [((10, 10, 20, 20), 0), ((0, 0, 40, 40), 1)]
    ]
    source = load_source({"file_name": "a.png", "width": 50, "height": 50, "annotations": labels})
    assert source.boxes_xyxy.tolist() == [[10, 10, 20, 20]]
    assert [source.pixels[at, at, 0] == 255 for at in (5, 15, 45)] == [False, True, True]


def test_the_patch_convolution_is_a_convolution():
    torch.manual_seed(0)
    layer, maps = PatchConv(5, 4, 3, stride=2), torch.randn(6, 5, 7, 9)
    torch.testing.assert_close(layer.train()(maps), layer.eval()(maps))
