"""Turning false alarms into training material, and never a real mark."""

import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scoring import square
from scripted import ScriptedDetector
from support import draw_mark, scene_with

from decal.data.formats import check_images, load_dataset
from decal.imaging.images import open_image
from decal.inference.detector import Detector
from decal.utils.errors import DecalError
from synth import generate_dataset
from train.evaluation.mining import mine_false_alarms
from train.mine import main


def save_photo(name="photos/a.png"):
    """Grey, with a red and white chequer at x = 100, right beside a plain square at x = 142."""
    pixels = np.full((120, 300, 3), 128, np.uint8)
    pixels[10:40, 100:130] = 255
    pixels[10:25, 100:115] = pixels[25:40, 115:130] = (255, 0, 0)
    pixels[10:70, 142:202] = 30
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name)


def shows_red(path):
    pixels = open_image(path).astype(int)
    return bool((pixels[..., 0] - pixels[..., 1] > 200).any())


def detector_of(*found):
    return ScriptedDetector(["a", "b"], found)


def test_a_photo_with_a_high_score_gives_no_negative(capsys):
    save_photo()
    found = [square(100, 0, 0.99), square(142, 0, 0.2, 60)]
    mined = mine_false_alarms("photos", detector_of(found))
    assert [path.name for path in mined.glob("[!.]*")] == ["held_back"]
    said = capsys.readouterr().out
    assert "Held back 1 photo with" in said
    assert "No false alarms" not in said

    mine_false_alarms("photos", detector_of(found), max_score=1)
    assert len(load_dataset(mined)) == 2
    assert not list(mined.glob("held_back/*"))


def test_deleting_a_cutting_leaves_nothing_of_it_to_train_on():
    save_photo()
    found = [square(100, 0, 0.45), square(101, 1, 0.4), square(142, 0, 0.2, 60)]
    mined = mine_false_alarms("photos", detector_of(found))
    (real,) = filter(shows_red, mined.glob("decoys/*"))
    assert sum(shows_red(sample.path) for sample in load_dataset(mined).samples) == 1
    real.unlink()

    for source in (mined, mined / "annotations.json"):
        check_images(dataset := load_dataset(source))
        (negative,) = dataset.samples
    left = [negative.path, *mined.glob("decoys/*"), *mined.glob("backgrounds/*")]
    assert len(left) == 3
    assert not any(map(shows_red, left))


def test_unreadable_photos_are_counted_and_set_the_exit_code(capsys, monkeypatch):
    save_photo()
    Path("photos/b.jpg").write_bytes(b"not a photo")
    monkeypatch.setattr(Detector, "load", lambda *_: detector_of([]))
    monkeypatch.setattr(sys, "argv", ["mine", "photos"])
    with pytest.raises(SystemExit, match="3"):
        main()
    assert capsys.readouterr().out == "Saved nothing from 1 photo. 1 file could not be read.\n"


def test_a_run_that_reads_no_photo_fails_and_keeps_the_earlier_output():
    save_photo()
    mined = mine_false_alarms("photos", detector_of([square(100, 0, 0.3)]))
    Path("broken.jpg").write_bytes(b"not a photo")
    with pytest.raises(DecalError, match="No photo could be read"):
        mine_false_alarms("broken.jpg", detector_of())
    assert len(load_dataset(mined)) == 1


def test_it_neither_replaces_labels_nor_mines_its_own_output():
    save_photo()
    Path("labelled").mkdir()
    Path("labelled/annotations.json").write_text("mine")
    for out, reason in (("labelled", r"annotations\.json"), ("photos", "overlaps")):
        with pytest.raises(DecalError, match=reason):
            mine_false_alarms("photos", detector_of([square(100, 0, 0.3)]), out)
    assert Path("labelled/annotations.json").read_text() == "mine"
    for _ in range(2):
        mined = mine_false_alarms("photos", detector_of([square(100, 0, 0.3)]), "photos/mined")
    assert len(load_dataset(mined)) == 1


def test_mined_alarms_serve_as_decoys_backgrounds_and_negatives(detector):
    scene_with(draw_mark(), (320, 240), 120, (50, 60))[0].save("lookalike.png")
    assert not (mine_false_alarms("lookalike.png", detector) / "decoys").exists()
    mined = mine_false_alarms("lookalike.png", detector, threshold=0.5, max_score=1)
    (negative,) = load_dataset(mined).samples
    assert negative.path.exists()
    assert not negative.annotations
    dataset = generate_dataset(backgrounds=mined / "backgrounds", decoys=mined / "decoys", limit=2)
    assert len(dataset) == 2
