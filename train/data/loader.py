"""Mosaics from the registered data sets, as Detectron2's model inputs."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from detectron2.structures import Boxes, Instances, PolygonMasks
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from decal.utils.rng import Rng
from train.data.crop_sampler import View, stream_views
from train.data.mosaic import Mosaic, make_mosaic
from train.modeling.network import image_tensor

Inputs = dict[str, Any]


def stream_mosaics(cfg: CfgNode, datasets: Sequence[str], *key: object) -> Iterator[Mosaic]:
    """Sets are drawn on by the fourth root of their size, so that a few real photos count."""
    rng, settings = Rng(cfg.SEED, *key), cfg.DECAL
    sets = [DatasetCatalog.get(name) for name in datasets]
    streams = [stream_views(records, settings.BACKGROUND_TILES, rng) for records in sets]
    weights = [len(records) ** 0.25 for records in sets]

    def views() -> Iterator[View]:
        while True:
            yield next(rng.choices(streams, weights)[0])

    mixed = views()
    while True:
        yield make_mosaic(rng, mixed, settings.CROP, settings.TILES, settings.SIZE_BAND)


def to_inputs(mosaic: Mosaic, cfg: CfgNode) -> Inputs:
    instances = Instances(mosaic.pixels.shape[:2])
    instances.gt_boxes = Boxes(torch.from_numpy(np.reshape(mosaic.boxes_xyxy, (-1, 4))))
    instances.gt_classes = torch.tensor(mosaic.classes, dtype=torch.int64)
    if cfg.MODEL.MASK_ON:
        instances.gt_masks = PolygonMasks([[r.ravel() for r in rings] for rings in mosaic.polygons])
    return {"image": image_tensor(mosaic.pixels, cfg), "instances": instances}


class _Batches(IterableDataset[list[Inputs]]):
    def __init__(self, cfg: CfgNode, size: int, key: tuple[object, ...]) -> None:
        self._cfg, self._size, self._key = cfg, size, key

    def __iter__(self) -> Iterator[list[Inputs]]:
        worker = get_worker_info()
        mosaics = stream_mosaics(
            self._cfg, self._cfg.DATASETS.TRAIN, *self._key, worker and worker.id
        )
        while True:
            yield [to_inputs(next(mosaics), self._cfg) for _ in range(self._size)]


def _ignore_stop_signals(_: int) -> None:
    """Schedulers signal the whole process group. The trainer still needs batches until it saves."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def open_batches(cfg: CfgNode, batch_size: int, *key: object) -> Iterator[Iterator[list[Inputs]]]:
    """Endless batches, from workers that end with the block. Each `key` gives different ones."""
    workers = cfg.DATALOADER.NUM_WORKERS
    loader = DataLoader(
        _Batches(cfg, batch_size, key),
        batch_size=None,
        num_workers=workers,
        multiprocessing_context="fork" if workers else None,  # They inherit the catalogue.
        worker_init_fn=_ignore_stop_signals,
    )
    batches: Any = iter(loader)
    try:
        yield batches
    finally:
        if workers:  # Python would end them at exit by SIGTERM, and then wait for ever.
            batches._shutdown_workers()
