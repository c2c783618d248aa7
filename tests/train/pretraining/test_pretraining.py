from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import visible_files

from decal import DecalError, Detector
from decal.inference.fitting import BASE
from synth.pipeline.invented_scenes import CURRENT_DESIGNS, invented_scenes
from train.pretraining.loop import pretrain
from train.pretraining.oim import DesignTable


def test_a_box_near_its_own_design_costs_least_and_a_new_design_starts_afresh():
    table, features, framed = DesignTable(4, 8), torch.eye(8)[:2], torch.ones(2)
    rows = table.enrol(torch.tensor([10, 11]))
    assert table(features, rows, framed) == 0  # There is nothing to compare with yet.
    assert table(features, rows, framed) < 0.01
    assert table(features, torch.tensor([4, 4]), framed) > 5
    assert table(features.flip(0), rows, torch.zeros(2)) > 5
    assert table.enrol(torch.tensor([14])) == rows[0]
    assert table.views[rows].tolist() == [0, 2]


def test_the_stream_resumes_with_the_same_scenes():
    (*_, (image, labels)), (again, same) = islice(invented_scenes(), 5), next(invented_scenes(4))
    assert np.array_equal(image, again)
    assert [one.class_index for one in labels] == [one.class_index for one in same] != []


@pytest.mark.slow
def test_a_stopped_run_goes_on_and_gives_a_model_like_the_shipped_one():
    firsts = []

    def scenes_from(first):
        firsts.append(first)
        yield from islice(invented_scenes(first), 8)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(scenes_from, CURRENT_DESIGNS, "base", iterations=2)
    folder = pretrain(scenes_from, CURRENT_DESIGNS, "base", iterations=2)
    assert firsts == [0, 8]
    assert Detector.load(folder).names == ["mark"]
    ours, shipped = (load_file(one / "model.safetensors") for one in (folder, BASE))
    assert {k: v.shape for k, v in ours.items()} == {k: v.shape for k, v in shipped.items()}

    before = visible_files(folder)
    with pytest.raises(DecalError, match="base"):
        pretrain(scenes_from, CURRENT_DESIGNS, "base", iterations=2)
    assert visible_files(Path("base")) == before
