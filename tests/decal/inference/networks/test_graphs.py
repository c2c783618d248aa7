"""A model's folder keeps its graphs, and uses them only with what they were traced from."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support import WITHOUT_TORCH, draw_mark, scene_with

from decal import DecalError, Detector
from decal.inference.networks.graphs import CLASSIFIER, Classifier, read_graphs, replace_classifier

SCENE, BOX = scene_with(draw_mark((220, 30, 30)), (320, 240), 90, (50, 60))


@pytest.fixture(scope="module")
def traced(project, tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced") / "model"
    shutil.copytree(project / "runs/001", folder)
    Detector.load(folder, "cpu").network.prepare()
    return folder


@pytest.fixture
def folder(traced):
    return Path(shutil.copytree(traced, "model"))


def test_it_predicts_without_torch(folder):
    SCENE.save("photo.png")
    code = "from decal import Detector; print(*Detector.load('model').predict('photo.png').names)"
    assert subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH + code]).split() == [b"red"]


def test_four_threads_trace_a_folder_without_graphs_once(folder):
    shutil.rmtree(folder / "graphs")
    detector = Detector.load(folder, "cpu")
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(detector.predict, [SCENE] * 4))
    assert [one.names for one in found] == [["red"]] * 4
    assert read_graphs(folder)


@pytest.mark.parametrize("name", ["config.yaml", "model.safetensors", "graphs/boxes.onnx"])
def test_graphs_are_dropped_when_a_file_changes(folder, name):
    assert read_graphs(folder)
    with (folder / name).open("ab") as file:
        file.write(b"\n")
    assert read_graphs(folder) is None


def test_changed_weights_are_used_also_where_graphs_cannot_be_kept(folder):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    tensors["proposal_generator.rpn_head.objectness_logits.bias"] -= 100
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    (folder / "graphs/proposals.onnx").unlink()
    (folder / "graphs/proposals.onnx").mkdir()  # Unlike a permission, this stops root too.
    assert not len(Detector.load(folder, "cpu").predict(SCENE))


def test_an_edit_before_the_first_search_counts_and_is_not_kept(folder):
    edited = Detector.load(folder, "cpu")
    edited.network.model.proposal_generator.rpn_head.objectness_logits.bias.data -= 100
    assert not len(edited.predict(SCENE))
    assert Detector.load(folder, "cpu").predict(SCENE).names == ["red"]


def test_the_last_layer_is_replaced_without_tracing(folder):
    base, out = Detector.load(folder, "cpu"), Path("new")
    old, rows = read_graphs(folder).classifier, [base.names.index("red"), -1]
    out.mkdir()
    replace_classifier(folder, out, Classifier(old.weight[rows], old.bias[rows]))
    base.info.model_copy(update={"names": ["ring"]}).write(out)
    assert read_graphs(out).parts == read_graphs(folder).parts
    detector = Detector.load(out, "cpu")
    assert detector.predict(SCENE).names == ["ring"]
    assert len(detector.network.model.state_dict()[f"{CLASSIFIER}.bias"]) == 2

    base.info.write(out)
    with pytest.raises(DecalError, match="differ in number"):
        Detector.load(out, "cpu")


def test_a_given_box_is_embedded_like_the_proposals_on_it(folder):
    detector, last = Detector.load(folder, "cpu"), read_graphs(folder).classifier
    tile = detector.network.features(np.asarray(SCENE))
    regions = tile.embed(np.stack([BOX, tile.proposals().boxes_xyxy[0]]))
    logits = regions.embeddings @ last.weight.T + last.bias
    assert [detector.names[index] for index in logits.argmax(1)] == ["red", "red"]
    np.testing.assert_allclose(regions.boxes_xyxy, [BOX, BOX], atol=8)
    assert tile.embed(np.zeros((0, 4))).embeddings.shape == (0, last.weight.shape[1])
