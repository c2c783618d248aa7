"""Data sets that released versions wrote must go on opening, whole."""

from support import REPOSITORY, read_json

from synth import load_dataset

STORED = REPOSITORY / "tests/stored/format-1"


def test_a_data_set():
    dataset = load_dataset(STORED)
    assert dataset.synthetic
    assert dataset.names == ["halo", "kelvo", "sprig", "tern"]
    stored = read_json(STORED / "annotations.json")["annotations"]
    loaded = [
        [ring.ravel().tolist() for ring in a.polygons] for a in dataset.samples[0].annotations
    ]
    assert loaded == [annotation["segmentation"] for annotation in stored]
