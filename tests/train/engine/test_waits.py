"""How much a step would hold a GPU back, as `benchmarks.gpu` counts it."""

import numpy as np
import torch

from benchmarks.counting import count_waits
from benchmarks.gpu import count_step
from decal.imaging.boxes import corners_of
from train.config.detectron import light_config, merge
from train.data.batch import Batch
from train.data.mosaic import Mosaic


def test_each_kind_of_wait_is_counted_and_nothing_else():
    values, cpu = torch.arange(4.0), torch.device("cpu")
    for wait in (
        lambda: bool(values.sum()),
        lambda: values[values > 1],
        lambda: torch.ones(2).to(cpu),
        lambda: torch.tensor([1], device=cpu),
        values.nonzero,
        values.tolist,
        values.cpu,
    ):
        assert count_waits(wait, [values]).total() == 1
    assert not count_waits(lambda: values[:2].to(cpu).to(torch.int64).sum(), [values])
    assert not count_waits(lambda: torch.ones(2).to(cpu, non_blocking=True))


def test_a_step_on_sixteen_images_has_few_operations_and_waits():
    cfg, box = light_config("cuda"), (4.0, 6.0, 28.0, 26.0)
    merge(cfg, {"MODEL.DEVICE": "cpu", "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 4})
    pixels = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    mosaic = Mosaic(pixels, [box], [0], [[np.array(corners_of(box))]])
    counts = count_step(cfg, Batch.of([mosaic] * 16, cfg))
    assert counts["optimiser"] <= 200
    assert counts["forward"] + counts["backward"] < 16  # So no image has one of its own.
    assert counts["finite"] == 1
