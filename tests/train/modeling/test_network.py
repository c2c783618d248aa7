"""Prediction in torch, which is the GPU's path: batches, and a lack of memory."""

import re
import shutil

import numpy as np
import pytest
import torch
from support import REPOSITORY, draw_mark, scene_with

from decal import DecalError
from decal.imaging.boxes import box_iou
from decal.inference.search import Search
from train.modeling.backend import open_network

SCENES = [
    scene_with(draw_mark(colour), size, 90, (50, 60))[0]
    for colour, size in [((220, 30, 30), (250, 190)), ((30, 60, 220), (251, 190))]
]
IMAGES = [np.asarray(scene) for scene in SCENES]


@pytest.fixture
def network(detector):
    network = open_network(detector.folder, "cpu")
    network.batch_pixels = 8_000_000
    return network


def limit_batches(network, most):
    """Make a larger batch run out of memory. Returns a list that gets the sizes of the others."""
    sizes = []

    def check(_, inputs):
        if len(inputs[0]) > most:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        sizes.append(len(inputs[0]))

    network.model.backbone.register_forward_pre_hook(check)
    return sizes


@pytest.mark.parametrize("room", [1, 2])
def test_batches_of_what_fits_give_the_detections_of_onnx_runtime(detector, network, room):
    sizes = limit_batches(network, room)
    searches = Search.many(network, detector.info, IMAGES, 0.3)
    assert max(sizes) == room
    for search, image, name in zip(searches, IMAGES, ["red", "blue"], strict=True):
        found, expected = search.detections(0.3), detector.predict(image, 0.3)
        assert found.names == expected.names
        assert found.names[0] == name
        np.testing.assert_allclose(found.extents_xyxy, expected.extents_xyxy, atol=0.1)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-3)
        assert (found.masks != expected.masks).sum() <= 0.01 * expected.masks.sum()


def test_no_room_for_one_tile_is_explained(detector, network):
    limit_batches(network, 0)
    with pytest.raises(DecalError, match=r"out of memory.*--device cpu"):
        Search(network, detector.info, IMAGES[0], None)


def test_no_room_for_the_model_is_not_called_damage(detector, monkeypatch):
    move = torch.nn.Module.to

    def move_to_full_device(module, *device, **options):
        if device == ("cpu",):
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return move(module, *device, **options)

    monkeypatch.setattr(torch.nn.Module, "to", move_to_full_device)
    with pytest.raises(DecalError, match="is out of memory"):
        open_network(detector.folder, "cpu")


def test_the_manuals_model_in_plain_detectron2(project):
    shutil.copytree(project / "runs/001", "runs/001")
    SCENES[0].save("street.jpg")
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/models.md").read_text(), re.S)
    (code,) = (block for block in blocks if "build_model" in block)
    exec(code, variables := {})
    boxes = variables["instances"].pred_boxes.tensor.numpy()
    assert box_iou(np.array([50, 60, 140, 123]), boxes).max() > 0.7
