"""From artwork to results on the shipped base, as a new user goes."""

import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import decal
from support import TINY, WITHOUT_TORCH, draw_mark, draw_photo, scene_with, visible_files

from decal import DecalError, Detector, add_artwork
from decal.data.kept_artwork import KeptArtwork
from decal.imaging.boxes import box_iou
from decal.inference.fitting import BASE
from decal.inference.networks.graphs import read_graphs
from train import export_detector, finetune_detector

RING = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 200 140" fill="#c81e1e">
<circle cx="70" cy="70" r="53" fill="none" stroke="#c81e1e" stroke-width="34"/>
<rect x="160" y="55" width="40" height="85"/><circle cx="180" cy="20" r="20"/></svg>"""
WEDGE = draw_mark((20, 20, 20), wedge=True)
RING_SCENE, BOX = scene_with(draw_mark(), (320, 240), 120, (50, 60))
WEDGE_SCENE = scene_with(WEDGE, (320, 240), 120, (50, 60))[0]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """A folder in which `decal find` has run, with no torch and beside the user's own train.py."""
    root = tmp_path_factory.mktemp("find")
    (root / "ring.svg").write_text(RING)
    (root / "train.py").write_text("raise SystemExit('the wrong train')")
    (root / "photos").mkdir()
    for name, photo in (("ring", RING_SCENE), ("wedge", WEDGE_SCENE), ("wall", draw_photo())):
        photo.save(root / f"photos/{name}.png")
    code = WITHOUT_TORCH + "from decal.commands.main import main; main()"
    line = [sys.executable, "-c", code, "find", "ring.svg", "photos", "--out", "results"]
    subprocess.run(line, cwd=root, check=True)
    return root


def test_the_base_is_whole_and_small():
    assert read_graphs(BASE) is not None
    assert sum(path.stat().st_size for path in BASE.rglob("*") if path.is_file()) < 25_000_000


@pytest.mark.slow
def test_one_svg_gives_results_and_another_mark_is_no_alarm(found):
    with (found / "results/detections.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (Path(row["source"]).name, row["class"]) == ("ring.png", "ring")
    assert (found / "results/index.html").exists()


@pytest.mark.slow
def test_the_model_is_reused_until_the_artwork_changes(found):
    shutil.copytree(found / "runs", "runs")
    Path("ring.svg").write_text(RING)
    assert Detector.from_artwork("ring.svg").folder == Path("runs/001")
    Path("ring.svg").write_text(RING.replace('r="20"', 'r="9"'))
    assert Detector.from_artwork("ring.svg").folder == Path("runs/002")


@pytest.mark.slow
def test_the_fitted_model_exports_and_trains_on(found, small_data):
    fitted = Detector.load(found / "runs/001")
    for detector in (fitted, Detector.load(export_detector(fitted, out="model.onnx"))):
        assert box_iou(BOX, detector.predict(RING_SCENE).boxes_xyxy).max() > 0.7
    trained = finetune_detector(
        small_data, weights=fitted, classes="halo", iterations=1, workers=1, settings=TINY
    )
    assert trained.info.origin is None
    assert list(KeptArtwork.read(trained.folder).classes) == ["halo"]


@pytest.mark.slow
def test_find_takes_the_model_that_was_trained_on_from_its_own(found):
    shutil.copytree(found / "runs", "runs")
    Path("ring.svg").write_text(RING)
    finetune_detector(weights="runs/001", unlabelled=found / "photos", iterations=1, settings=TINY)
    assert Detector.from_artwork("ring.svg").folder == Path("runs/002")


@pytest.mark.slow
@pytest.mark.parametrize("minutes", [0, 0.25])
def test_add_needs_none_of_the_old_artwork_and_leaves_the_old_model(found, minutes):
    shutil.copytree(found / "runs", "runs")
    before = visible_files("runs/001")
    Path("more").mkdir()
    WEDGE.save("more/awedge.png")
    draw_mark((30, 60, 220)).save("more/RING.png")
    detector = add_artwork("more", minutes=minutes)
    assert (detector.folder, detector.names) == (Path("runs/002"), ["ring", "awedge"])
    assert [detector.predict(scene).names for scene in (RING_SCENE, WEDGE_SCENE)] == [
        ["ring"],
        ["awedge"],
    ]
    assert len(KeptArtwork.read(detector.folder).classes["ring"]) == 2
    assert detector.info.origin is None
    assert visible_files("runs/001") == before
    assert sorted(path.name for path in Path("runs").iterdir()) == ["001", "002"]


def test_add_names_the_artwork_that_a_model_did_not_keep():
    shutil.copytree(BASE, "model")
    WEDGE.save("wedge.png")
    with pytest.raises(DecalError, match="doesn't keep the artwork of mark"):
        add_artwork("wedge.png", "model")
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["wedge.png", "nowhere"], "'nowhere' does not exist"),
        (["wedge.png", "empty"], "empty"),
        (["nothing.svg", "wedge.png"], "'nothing.svg' does not exist"),
        (["wedge.png", "wedge.png", "--threshold", "7"], "from 0 to 1"),
        (["wedge.png", "wedge.png", "--minutes", "-1"], "--minutes"),
        (["wedge.png", "wedge.png", "--fps", "0"], "--fps"),
        (["wedge.png", "wedge.png", "--classes", "wodge"], "wodge"),
        (["wedge.png", "wedge.png", "--out", "."], "overlaps"),
    ],
)
def test_bad_input_is_refused_before_any_fitting(arguments, words):
    Path("empty").mkdir()
    WEDGE.save("wedge.png")
    status, text = decal("find", *arguments)
    assert status == 1
    assert words in text
    assert not Path("runs").exists()


def test_composites_are_removed_when_a_run_leaves_nothing_to_resume(monkeypatch):
    def stop(job, folder, limit):
        (folder / "half.jpg").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr("decal.commands.artwork_models.write_dataset", stop)
    WEDGE.save("wedge.png")
    with pytest.raises(KeyboardInterrupt):
        Detector.from_artwork("wedge.png", minutes=1)
    assert not list(Path("runs").iterdir())
