"""Mosaics from the registered data sets, in batches for training."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from decal.utils.rng import Rng
from train.data.batch import Batch, Inputs
from train.data.crop_sampler import View, stream_views
from train.data.mosaic import Mosaic, make_mosaic

_SHARED_MEMORY = "/dev/shm"
_LONGEST_SOCKET_FOLDER = 70
_BATCHES_AHEAD = 8
"""Each worker prepares two batches ahead where that stays within this number, and otherwise one."""


def stream_mosaics(cfg: CfgNode, datasets: Sequence[str], *key: object) -> Iterator[Mosaic]:
    """Endless mosaics. Sets are drawn on by the fourth root of their size, so small ones count.

    Args:
        cfg: Gives the seed, and the mosaics' size and make-up.
        datasets: Names in Detectron2's catalogue.
        key: Each key gives different mosaics.
    """
    rng, settings = Rng(cfg.SEED, *key), cfg.DECAL
    sets = [DatasetCatalog.get(name) for name in datasets]
    # Decoding is a large part of the cost, so a large batch shows each decoded object more often.
    repeats = 4 if cfg.SOLVER.IMS_PER_BATCH >= 16 else 2
    streams = [stream_views(records, settings.BACKGROUND_TILES, rng, repeats) for records in sets]
    weights = [len(records) ** 0.25 for records in sets]

    def views() -> Iterator[View]:
        while True:
            yield next(rng.choices(streams, weights)[0])

    mixed = views() if len(streams) > 1 else streams[0]
    while True:
        yield make_mosaic(rng, mixed, settings.CROP, settings.TILES, settings.SIZE_BAND)


class _Batches(IterableDataset[Batch]):
    def __init__(self, cfg: CfgNode, size: int, key: tuple[object, ...], share: bool) -> None:
        self._cfg, self._size, self._key, self._share = cfg, size, key, share

    def __iter__(self) -> Iterator[Batch]:
        worker, cfg = get_worker_info(), self._cfg
        mosaics = stream_mosaics(cfg, cfg.DATASETS.TRAIN, *self._key, worker and worker.id)
        while True:
            batch = Batch.of(list(islice(mosaics, self._size)), cfg)
            if self._share:  # A tensor leaves a worker in shared memory, and an array by a pipe.
                batch.images = torch.from_numpy(batch.images)
            yield batch


def _batches_per_worker(workers: int) -> int:
    return 2 if 2 * workers <= _BATCHES_AHEAD else 1


def shared_memory_needed(cfg: CfgNode) -> int:
    """The most bytes of batches in flight, over all the processes of a run."""
    workers = cfg.DATALOADER.NUM_WORKERS
    batches = workers * _batches_per_worker(workers) + 2  # The trainer's last and its next.
    return batches * cfg.SOLVER.IMS_PER_BATCH * 3 * cfg.DECAL.CROP**2


def _free_shared_memory() -> int:
    try:
        return shutil.disk_usage(_SHARED_MEMORY).free
    except OSError:
        return 0


def _prepare_worker(_: int) -> None:
    # Batches are handed over by a socket in the temporary folder. If its path is too long for a
    # socket, they are dropped in silence, and the trainer waits for ever.
    if len(os.fsencode(tempfile.gettempdir())) > _LONGEST_SOCKET_FOLDER:
        tempfile.tempdir = _SHARED_MEMORY
    # Schedulers signal the whole process group. The trainer still needs batches until it saves.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)


@contextmanager
def open_batches(cfg: CfgNode, batch_size: int, *key: object) -> Iterator[Iterator[list[Inputs]]]:
    """Endless batches on the run's device, from workers that end with the block.

    Args:
        cfg: Gives the data sets, the device and the number of workers.
        batch_size: The mosaics in each of this process's batches.
        key: Each key gives different batches.
    """
    workers, device = cfg.DATALOADER.NUM_WORKERS, torch.device(cfg.MODEL.DEVICE)
    share = workers > 0 and shared_memory_needed(cfg) <= _free_shared_memory()
    loader = DataLoader(
        _Batches(cfg, batch_size, key, share),
        batch_size=None,
        num_workers=workers,
        prefetch_factor=_batches_per_worker(workers) if workers else None,
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork" if workers else None,  # They inherit the catalogue.
        worker_init_fn=_prepare_worker,
    )
    batches: Any = iter(loader)
    try:
        yield (batch.to_inputs(device) for batch in batches)
    finally:
        if workers:  # Python would end them at exit by SIGTERM, and then wait for ever.
            batches._shutdown_workers()
