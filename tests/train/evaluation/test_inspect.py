"""Seeing where a model fails, and feeding that back."""

import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
from support import draw_mark, read_json, scene_with

from decal.data.dataset import Annotation, Sample
from decal.imaging.boxes import box_iou
from decal.imaging.images import open_image
from synth import generate_dataset, load_dataset, preview_recipe
from train import Detector, browse, evaluate_detector
from train.evaluation.advice import advise
from train.evaluation.analysis import Analysis


def square(left, class_index=0, score=None, side=30):
    return Annotation(class_index, (left, 10, left + side, 10 + side), score=score)


def test_advice_names_what_the_misses_share_and_nothing_else():
    labels = [square(10 + 50 * number) for number in range(12)]
    found = [square(10 + 50 * number, score=0.9) for number in range(4, 12)]
    traits = {id(a): {"size": 30, "brightness": 20 if n < 4 else 120} for n, a in enumerate(labels)}
    analysis = Analysis([Sample(Path(), (900, 200), labels)], [found], threshold=0.5)
    (line,) = advise(analysis, ["a"], traits, {"size": (40, 200), "brightness": (50, 200)})
    assert "4 of 4 misses are darker" in line
    assert "camera.exposure" in line


def test_the_report_stands_alone_and_keeps_names_as_text(project):
    name = "<script>alert(1)</script>"
    shutil.copytree(project / "runs/001", "model")
    shutil.copytree(project / "fresh", "data")
    for path in (Path("model/model.json"), Path("data/annotations.json")):
        path.write_text(path.read_text().replace('"red"', json.dumps(name)))
    detector = Detector.load("model")
    detector.threshold = 0.999
    result = evaluate_detector("data", detector, "scores")
    assert read_json("scores/metrics.json")["boxes"]["ap50"] == result.boxes.ap50

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(Path("scores/report.html").read_text())
    assert name in texts
    assert {"img", "polyline", "table"} <= {tag for tag, _ in tags}
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert all(attributes["src"].startswith("data:") for tag, attributes in tags if tag == "img")
    assert Path("model/curves.png").stat().st_size > 10_000


def test_the_browser_searches_each_photo_once(project, detector, monkeypatch):
    calls, predict = [], detector.predict
    monkeypatch.setattr(detector, "predict", lambda *a: calls.append(a) or predict(*a))
    steps, filters, caption, picture = browse(detector, project / "fresh/images").children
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
