"""`Detector` and `Detections` from Python, with a network that needs no training."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene, write_clip
from PIL import Image

from decal import DecalError

BOTH = scene((RED, BOX), ((0, 0, 200), (100, 70, 148, 106)))


def test_every_form_of_an_image_gives_the_same():
    detector, path = blob_detector(), Path("a.png")
    Image.fromarray(BOTH).save(path)
    with path.open("rb") as file:
        sources = [path, "a.png", path.read_bytes(), file, Image.open(path), BOTH]
        results = [detector.predict(source) for source in sources]
    assert all(np.array_equal(found.boxes_xyxy, results[0].boxes_xyxy) for found in results)
    assert [found.source for found in results[:3]] == [path, path, None]
    assert detector.predict(BOTH, classes="BLUE").names == ["blue"]
    for wrong, message in ((b"no image", "not an image"), (5, "not int"), ("no.jpg", "not exist")):
        with pytest.raises(DecalError, match=message):
            detector.predict(wrong)


def test_a_generator_is_read_as_it_is_needed():
    frames = (scene((colour, BOX)) for colour in (RED, BLUE, RED))
    assert next(blob_detector().predict_each(frames)).names == ["red"]
    assert [found.names for found in blob_detector().predict(frames)] == [["blue"], ["red"]]


def test_a_folder_gives_pages_and_frames_as_the_command_does(capsys):
    write_clip("in/clip.mp4", [scene((RED, BOX))] * 10)
    page = Image.fromarray(BOTH)
    page.save("in/report.pdf", save_all=True, append_images=[page], resolution=120)
    Path("in/notes.txt").write_text("mine")
    results = blob_detector().predict("in", fps=2)
    places = [(found.source.name, found.page, found.time) for found in results]
    assert places == [
        ("clip.mp4", None, 0),
        ("clip.mp4", None, 0.5),
        ("report.pdf", 1, None),
        ("report.pdf", 2, None),
    ]
    assert results[1].to_supervision().tracker_id.tolist() == [1]
    assert results[1].image.shape == (120, 160, 3)
    assert "1 file of other kinds" in capsys.readouterr().err


def test_four_threads_share_a_detector_on_pdfs():
    page, detector = Image.fromarray(BOTH), blob_detector()
    page.save("a.pdf", save_all=True, append_images=[page] * 2, resolution=120)
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(detector.predict, ["a.pdf"] * 4))
    assert [[found.names for found in pages] for pages in results] == [[["red", "blue"]] * 3] * 4


def test_filtering_by_class_keeps_every_field_aligned():
    found = replace(blob_detector().predict(BOTH), data={"angle": np.array([10, 20])})
    for chosen in (found.names == "blue", found.names != "red", "Blue", ["blue"], [1], slice(1, 2)):
        assert (found[chosen].names, found[chosen].data["angle"].tolist()) == (["blue"], [20])
    assert len(found[(found.names == "red") & (found.scores > 0.99)]) == len(found[[]]) == 0
    for wrong, message in (("green", "green"), (False, "one boolean for each")):
        with pytest.raises(DecalError, match=message):
            found[wrong]


def test_conversions():
    found = blob_detector().predict(BOTH)
    rows = json.loads(found.to_json())
    assert rows == found.to_rows()
    edges = [rows[0][edge] for edge in ("left", "top", "right", "bottom")]
    assert (rows[0]["class"], edges) == ("red", pytest.approx(BOX, abs=2))
    theirs = found.to_supervision()
    assert theirs.data["class_name"].tolist() == ["red", "blue"]
    assert np.array_equal(theirs.mask, found.masks)
    assert len(found[[]].to_supervision()) == 0
