"""A model that a release has stored must go on giving the detections that it gave then."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from support import REPOSITORY, read_json

from decal import Detector
from decal.data.kept_artwork import KeptArtwork
from decal.imaging.boxes import box_iou
from decal.imaging.images import open_image
from decal.inference.networks.rcnn import RcnnNetwork
from decal.inference.search import Search
from synth import load_recipe
from synth.assets.keeping import restore_artwork

STORED = REPOSITORY / "tests/stored/format-1/trained"
EXPECTED = read_json(STORED / "detections.json")
THRESHOLD = 0.4


@pytest.fixture(
    scope="module", params=[pytest.param("model", marks=pytest.mark.slow), "model.onnx"]
)
def stored(request, tmp_path_factory):
    copy = shutil.copytree(STORED, tmp_path_factory.mktemp("stored") / "trained")
    return Detector.load(copy / request.param, "cpu")


@pytest.mark.parametrize("name", EXPECTED)
def test_it_gives_its_stored_detections(stored, name):
    found, expected = stored.predict(STORED / name, THRESHOLD - 0.08), EXPECTED[name]
    assert (found.scores > THRESHOLD + 0.08).sum() <= len(expected["names"]) <= len(found)
    overlaps = box_iou(np.array(expected["extents_xyxy"])[:, None], found.extents_xyxy)
    assert overlaps.max(1).min() > 0.9
    found = found[overlaps.argmax(1)]
    assert found.names == expected["names"]
    assert found.scores == pytest.approx(expected["scores"], abs=0.08)


@pytest.mark.parametrize("name", EXPECTED)
def test_an_exhaustive_search_gives_them_to_the_pixel(stored, name):
    image, expected = open_image(STORED / name), EXPECTED[name]
    search = Search(stored.network, stored.info, image, THRESHOLD, exhaustive=True)
    found = search.detections(THRESHOLD)
    assert found.names == expected["names"]
    np.testing.assert_allclose(found.extents_xyxy, expected["extents_xyxy"], atol=1)
    np.testing.assert_allclose(found.scores, expected["scores"], atol=0.02)
    np.testing.assert_allclose(found.masks.sum((1, 2)), expected["mask_areas"], rtol=0.03)


def test_its_exported_file_is_run_in_stages():
    assert isinstance(Detector.load(STORED / "model.onnx", "cpu").network, RcnnNetwork)


@pytest.mark.slow
def test_a_model_of_format_2_gives_its_stored_detections_and_its_artwork():
    stored = REPOSITORY / "tests/stored/format-2"
    detector = Detector.load(shutil.copytree(stored / "model", Path("model")), "cpu")
    found = detector.detect(open_image(STORED / "large.jpg"), detector.threshold, exhaustive=True)
    expected = read_json(stored / "detections.json")
    assert found.names == expected["names"] != []
    np.testing.assert_allclose(found.extents_xyxy, expected["extents_xyxy"], atol=1)
    np.testing.assert_allclose(found.scores, expected["scores"], atol=0.02)
    kept = KeptArtwork.read(detector.folder)
    assert list(restore_artwork(kept)) == detector.names
    assert load_recipe(kept.recipe).objects.count == (5, 10)
