"""Looking at what a model and a recipe do."""

from pathlib import Path

import numpy as np
from support import draw_mark, scene_with

from decal.imaging.boxes import box_iou
from decal.imaging.images import open_image
from synth import generate_dataset, load_dataset, preview_recipe
from train import browse


def test_the_browser_searches_each_photo_once(project, detector, monkeypatch):
    calls, predict = [], detector.predict
    monkeypatch.setattr(detector, "predict", lambda *a: calls.append(a) or predict(*a))
    steps, filters, caption, picture, _ = browse(detector, project / "fresh/images").children
    (back, forward, _), (threshold, chosen) = steps.children, filters.children
    first = bytes(picture.value)
    assert caption.value.endswith("000000.jpg: 1 shown")
    chosen.value = (load_dataset(project / "fresh").samples[0].annotations[0].class_index + 1) % 3
    assert caption.value.endswith("0 shown")
    chosen.value, threshold.value = -1, 1
    assert bytes(picture.value) != first
    forward.click()
    assert "000001.jpg" in caption.value
    back.click()
    assert len(calls) == 2


def test_proposals_cover_the_mark(detector):
    scene, box = scene_with(draw_mark(), (320, 240), 120, (50, 60))
    proposals = detector.proposals(scene, count=5)
    assert set(proposals.names) == {"proposal"}
    assert box_iou(box, proposals.boxes_xyxy).max() > 0.6


def test_a_preview_shows_the_images_to_come_and_writes_nothing():
    sheet = np.asarray(preview_recipe("plain", count=1, size=160, labels=False), int)
    assert not list(Path().iterdir())
    (sample,) = generate_dataset(limit=1, size=160, recipe="plain").samples

    assert np.abs(sheet[2:-2, 2:-2] - open_image(sample.path)).mean() < 10


def test_training_leaves_a_picture_of_its_curves(project):
    assert (project / "runs/001/curves.png").stat().st_size > 10_000
