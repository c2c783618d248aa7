"""Exported ONNX files: their documented tensors, and their search without torch."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from support import WITHOUT_TORCH, draw_mark, draw_photo, scene_with

from decal import DecalError, Detector
from decal.inference.networks.rcnn import RcnnNetwork
from decal.inference.networks.session import has_cuda_provider
from train import export_detector

MARKED = scene_with(draw_mark((220, 30, 30)), (320, 240), 120, (50, 60))[0]
BLANK = Image.new("RGB", (320, 240), "white")


@pytest.fixture(scope="module")
def exported(detector, tmp_path_factory):
    return export_detector(detector, out=tmp_path_factory.mktemp("onnx") / "model.onnx")


@pytest.mark.parametrize("image", [MARKED, MARKED.resize((517, 301)), BLANK, draw_photo((7, 5))])
def test_a_file_finds_what_its_folder_finds(detector, exported, image):
    ours, theirs = (
        model.predict(image, threshold=0.2) for model in (detector, Detector.load(exported))
    )
    assert theirs.names == ours.names
    np.testing.assert_allclose(theirs.extents_xyxy, ours.extents_xyxy, atol=0.1)
    np.testing.assert_allclose(theirs.scores, ours.scores, atol=1e-3)
    assert (theirs.masks != ours.masks).sum() <= 0.005 * ours.masks.sum()


def test_the_whole_graph_has_the_documented_tensors_and_agrees_with_its_stages(exported):
    session, rgb = onnxruntime.InferenceSession(exported), np.asarray(MARKED)
    assert [one.name for one in session.get_outputs()] == ["boxes", "scores", "classes", "masks"]
    boxes, scores, classes, masks = session.run(None, {"image": rgb})
    assert json.loads(session.get_modelmeta().custom_metadata_map["names"])[classes[0]] == "red"

    network = Detector.load(exported).network
    assert isinstance(network, RcnnNetwork)
    found = network(rgb)
    sure = np.flatnonzero(scores > 0.5)  # The stages leave out the faintest proposals.
    assert len(sure) == (found.scores > 0.5).sum() > 0
    assert found.class_indices[sure].tolist() == classes[sure].tolist()
    np.testing.assert_allclose(found.boxes_xyxy[sure], boxes[sure], atol=0.01)
    np.testing.assert_allclose(found.scores[sure], scores[sure], atol=1e-4)
    np.testing.assert_allclose(found.masks(sure), masks[sure], atol=0.01)


def test_the_command_predicts_without_torch(exported):
    MARKED.save("photo.png")
    code = WITHOUT_TORCH + "from train.predict import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, "photo.png", "--model", exported, "--out", "out"], check=True
    )
    assert ",red," in Path("out/detections.csv").read_text()


def test_a_file_of_the_users_is_not_overwritten(detector, exported):
    Path("mine.onnx").write_text("mine")
    with pytest.raises(DecalError, match=r"mine\.onnx"):
        export_detector(detector, out="mine.onnx")
    assert Path("mine.onnx").read_text() == "mine"
    with pytest.raises(DecalError, match="ONNX already"):
        export_detector(exported, out="again.onnx")


def test_a_device_is_used_or_refused(exported):
    with pytest.raises(DecalError, match="Unknown --device 'banana'"):
        Detector.load(exported, "banana")
    with pytest.raises(DecalError, match="--device cuda:99"):
        Detector.load(exported, "cuda:99")
    if has_cuda_provider():
        assert Detector.load(exported, "cuda").predict(MARKED).names == ["red"]


def test_other_files_are_refused():
    Path("text.onnx").write_text("no graph")
    with pytest.raises(DecalError, match="as ONNX"):
        Detector.load("text.onnx")
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "other", [], [])), "other.onnx")
    with pytest.raises(DecalError, match="not written by"):
        Detector.load("other.onnx")
