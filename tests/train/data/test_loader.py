"""How batches get from mosaics to the model."""

import sys
from itertools import islice

import numpy as np
import pytest
import torch

from train.config.detectron import light_config, merge
from train.config.settings import Sources
from train.data import loader
from train.data.batch import Batch
from train.data.mosaic import Mosaic
from train.data.splits import load_splits


@pytest.mark.parametrize("order", ["RGB", "BGR"])
def test_each_image_gets_its_own_pixels_and_labels_back(order):
    cfg, rng = light_config("cpu"), np.random.default_rng(0)
    cfg.INPUT.FORMAT = order
    first, empty, last = (Mosaic(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)) for _ in "abc")
    first.boxes_xyxy, first.classes = [(0, 1, 2, 3), (1, 1, 5, 4)], [4, 2]
    first.polygons = [[], [rng.random((3, 2)), rng.random((5, 2))]]
    last.boxes_xyxy, last.classes, last.polygons = [(2, 2, 3, 3)], [1], [[rng.random((4, 2))]]
    for mosaics in ([first, empty, last], [empty]):
        for mosaic, inputs in zip(mosaics, Batch.of(mosaics, cfg).to_inputs(), strict=True):
            pixels, labels = inputs["image"].permute(1, 2, 0).numpy(), inputs["instances"]
            assert (pixels[..., [order.index(c) for c in "RGB"]] == mosaic.pixels).all()
            assert list(map(tuple, labels.gt_boxes.tensor.tolist())) == mosaic.boxes_xyxy
            assert labels.gt_classes.tolist() == mosaic.classes
            rings = [[ring.ravel() for ring in own] for own in mosaic.polygons]
            np.testing.assert_equal(labels.gt_masks.polygons, rings)


def test_a_gpus_batches_fit_dockers_shared_memory():
    cfg = light_config("cuda")
    for workers in range(1, cfg.DATALOADER.NUM_WORKERS + 1):
        cfg.DATALOADER.NUM_WORKERS = workers
        assert loader.shared_memory_needed(cfg) < 64e6


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="loader workers need Linux")
def test_batches_that_would_not_fit_shared_memory_come_without_it(small_data, monkeypatch):
    splits, cfg = load_splits(Sources([small_data])), light_config("cpu")
    splits.register()
    merge(cfg, {"MODEL.DEVICE": "cpu", "DATALOADER.NUM_WORKERS": 1, "DECAL.CROP": 128})
    cfg.DATASETS.TRAIN, images = tuple(splits.train), []
    for spare in (0, -1):
        free = loader.shared_memory_needed(cfg) + spare
        monkeypatch.setattr(loader, "_free_shared_memory", lambda free=free: free)
        with loader.open_batches(cfg, 2) as batches:
            images.append([batch[1]["image"] for batch in islice(batches, 2)])
        assert images[-1][0].is_shared() == (spare == 0)
    torch.testing.assert_close(*images)
