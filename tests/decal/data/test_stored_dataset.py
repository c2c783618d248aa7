"""Files that released versions wrote must go on opening, whole."""

import shutil
from pathlib import Path

import torch
from safetensors.torch import save_file
from support import read_json

from synth import load_dataset
from train import Detector

STORED = Path(__file__).with_name("stored") / "format-1"


def test_a_data_set():
    dataset = load_dataset(STORED)
    assert dataset.synthetic
    assert dataset.names == ["halo", "kelvo", "sprig", "tern"]
    stored = read_json(STORED / "annotations.json")["annotations"]
    loaded = [
        [ring.ravel().tolist() for ring in a.polygons] for a in dataset.samples[0].annotations
    ]
    assert loaded == [annotation["segmentation"] for annotation in stored]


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
