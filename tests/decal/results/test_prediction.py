"""The results folder: its tables and names, and going on from an earlier run."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from blobs import BLUE, BOX, RED, blob_detector, scene, table
from PIL import Image
from support import REPOSITORY, visible_files

from decal import DecalError, load_dataset, predict_files

TABLES = {"detections.csv", "files.csv", "predictions.json"}


def photo(path, *colours):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    boxes = [BOX, (100, 70, 148, 106)]
    Image.fromarray(scene(*zip(colours, boxes, strict=False))).save(path)


def document(path, pages):
    page = Image.fromarray(scene((RED, BOX)))
    page.save(path, save_all=True, append_images=[page] * (pages - 1), resolution=120)


def counting(stop_at=None):
    """A detector that lists its searches in `searches`, and is interrupted at one of them."""
    detector = blob_detector()
    detector.searches, detect = [], detector.detect

    def counted(image, *options):
        if len(detector.searches) == stop_at:
            raise KeyboardInterrupt
        detector.searches.append(image.shape)
        return detect(image, *options)

    detector.detect = counted
    return detector


def test_every_file_is_accounted_for(capsys):
    photo("in/a/same.png", RED)
    photo("in/b/same.png", BLUE)
    photo("in/blank.png")
    Path("in/broken.pdf").write_text("no document")
    Path("in/notes.txt").write_text("mine")
    Path("in/gone.jpg").symlink_to("nowhere.jpg")
    predictions = predict_files("in", blob_detector(), "out")
    assert [
        (r["source"], r["status"], r["classes"], r["picture"]) for r in table("out", "files")
    ] == [
        ("in/blank.png", "searched", "", "blank.jpg"),
        ("in/broken.pdf", "unreadable", "", ""),
        ("in/gone.jpg", "unreadable", "", ""),
        ("in/notes.txt", "skipped", "", ""),
        ("in/a/same.png", "searched", "red", "a/same.jpg"),
        ("in/b/same.png", "searched", "blue", "b/same.jpg"),
    ]
    assert (predictions.exit_code, len(predictions.unread), len(predictions)) == (3, 2, 3)
    printed = capsys.readouterr()
    assert printed.err.count("broken.pdf") == 1
    assert printed.out.splitlines()[-1] == (
        "2 detections. 2 of 3 files had a hit. 2 files could not be read. "
        "Skipped 1 file: no image, PDF or video."
    )
    assert list(table("out")[0])[:9] == "source page time class score left top right bottom".split()  # noqa: SIM905
    assert all(s.annotations[0].polygons for s in load_dataset(predictions).samples[1:])


def test_classes_crops_and_copies():
    photo("in/2024/both.png", RED, BLUE)
    photo("in/crops/red.png", RED)
    detector = blob_detector(["AC/DC", "blue"])
    predict_files("in", detector, "out", classes="ac/dc", crops=True, copies=True)
    files = visible_files("out")
    assert {name for name in files if name.startswith(("crops/", "copies/"))} == {
        "crops/AC_DC/2024/both-1.jpg",
        "crops/AC_DC/crops_/red-1.jpg",
        "copies/AC_DC/2024/both.png",
        "copies/AC_DC/crops_/red.png",
    }
    assert files["copies/AC_DC/2024/both.png"] == Path("in/2024/both.png").read_bytes()
    assert [row["class"] for row in table("out")] == ["AC/DC"] * 2
    crop = np.asarray(Image.open(Path("out", table("out")[0]["crop"])))
    assert crop[len(crop) // 2, crop.shape[1] // 2].tolist() == pytest.approx(RED, abs=10)
    with pytest.raises(DecalError, match="Did you mean 'blue'"):
        predict_files("in", detector, "out", classes="bleu")


def test_a_further_field_reaches_the_table():
    photo("a.png", RED)
    detector = blob_detector()
    detect = detector.detect
    detector.detect = lambda *given: replace(detect(*given), data={"angle": np.array([30])})
    predict_files("a.png", detector, "out")
    assert list(table("out")[0].items())[-2:] == [("angle", "30"), ("track_id", "")]


def test_only_new_and_changed_photos_are_searched_and_no_name_shifts():
    for name in ("a.png", "b.png", "c.png", "scan-page-001.png"):
        photo(f"in/{name}", RED)
    document("in/scan.pdf", 1)
    predict_files("in", blob_detector())
    photo("in/a.jpg", BLUE)
    photo("in/b.png", BLUE)
    Path("in/c.png").unlink()
    predict_files("in", detector := counting())
    assert len(detector.searches) == 2
    assert [(row["picture"], row["class"]) for row in table("model/predict-001")] == [
        ("a.jpg.jpg", "blue"),
        ("a.jpg", "red"),
        ("b.jpg", "blue"),
        ("scan-page-001.png.jpg", "red"),
        ("scan-page-001.jpg", "red"),
    ]
    assert not Path("model/predict-001/c.jpg").exists()
    predict_files("in", detector, threshold=0.5)
    assert len(table("model/predict-002")) == 5


def test_a_stopped_run_goes_on_within_a_document():
    photo("in/a.png", RED)
    document("in/b.pdf", 4)
    predict_files("in", blob_detector(), "whole", crops=True, copies=True)
    with pytest.raises(KeyboardInterrupt):
        predict_files("in", counting(stop_at=3), "out", crops=True, copies=True)
    assert table("out") == table("whole")[:3]
    assert not Path("out/predictions.json").exists()
    predict_files("in", detector := counting(), "out", crops=True, copies=True)
    assert len(detector.searches) == 2
    assert visible_files("out") == visible_files("whole")


@pytest.mark.slow
def test_a_killed_run_with_no_out_goes_on():
    for number in range(4):
        photo(f"in/{number}.png", RED)
    code = (
        "import os, blobs, decal; d = blobs.blob_detector(); detect = d.detect; left = [1, 1]\n"
        "d.detect = lambda *a: left.pop() and detect(*a) if left else os.kill(os.getpid(), 9)\n"
        "decal.predict_files('in', d)"
    )
    paths = os.pathsep.join(map(str, [REPOSITORY, REPOSITORY / "tests/helpers"]))
    killed = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": paths})
    assert (killed.returncode, len(table("model/predict-001"))) == (-9, 2)
    predict_files("in", detector := counting())
    assert len(detector.searches) == 2
    predict_files("in", blob_detector(), "model/whole")
    assert visible_files("model/predict-001") == visible_files("model/whole")


def test_a_failed_rerun_keeps_the_earlier_results():
    photo("in/a.png", RED)
    photo("in/b.png", BLUE)
    Path("broken.jpg").write_text("no picture")
    predict_files("in", blob_detector(), "out")
    earlier = visible_files("out")
    with pytest.raises(KeyboardInterrupt):
        predict_files("in", counting(stop_at=1), "out", threshold=0.99)
    with pytest.raises(DecalError, match=r"broken\.jpg"):
        predict_files("broken.jpg", blob_detector(), "out")
    assert visible_files("out") == earlier


def test_results_inside_the_photos_hide_only_our_own_files():
    detector = blob_detector()
    photo("photos/first.jpg", RED)
    predict_files("photos", detector, "photos/results", copies=True)
    Path("photos/results/notes.txt").write_text("mine")
    photo("photos/results/mine.png", BLUE)
    Path("photos/first.jpg").rename("photos/second.jpg")
    assert len(predict_files("photos", detector, "photos/results")) == 2
    files = {name for name in visible_files("photos/results") if not name.startswith("index")}
    assert files == {"second.jpg", "results/mine.jpg", "mine.png", "notes.txt", *TABLES}
    Path("photos/results/predictions.json").write_text("corrected")
    for out, message in (("photos/results", "has been edited"), ("photos", "overlaps the input")):
        with pytest.raises(DecalError, match=message):
            predict_files("photos", detector, out)


def test_an_edited_default_folder_is_left_alone():
    photo("a.png", RED)
    predict_files("a.png", blob_detector())
    Path("model/predict-001/detections.csv").write_text("mine")
    predict_files("a.png", blob_detector())
    assert Path("model/predict-001/detections.csv").read_text() == "mine"
    assert len(table("model/predict-002")) == 1
