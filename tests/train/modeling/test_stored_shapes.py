"""The names and shapes of the weights that released versions stored must go on loading."""

import shutil

import torch
from safetensors.torch import save_file
from support import REPOSITORY, read_json

from train import Detector

STORED = REPOSITORY / "tests/stored/format-1"


def test_a_model():
    """The weights' names and shapes are stored, and their values are not."""
    shutil.copytree(STORED / "model", "model")
    tensors = {name: torch.ones(shape) for name, shape in read_json("model/shapes.json").items()}
    save_file(tensors, "model/model.safetensors")
    detector = Detector.load("model")
    assert detector.info.model_dump(mode="json", exclude_unset=True) == read_json(
        "model/model.json"
    )
    assert set(detector.network.model.state_dict()) == set(tensors)
