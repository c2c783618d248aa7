"""`decal predict` with a trained model."""

import shutil
from pathlib import Path

from support import draw_mark, run, scene_with, visible_files

from synth import load_dataset

RED, BLUE = draw_mark((220, 30, 30)), draw_mark((30, 60, 220))


def test_the_command_survives_bad_and_same_named_files(project):
    for folder, mark in (("a", RED), ("b", BLUE)):
        Path("photos", folder).mkdir(parents=True)
        scene_with(mark, (320, 240), 120, (50, 60))[0].save(f"photos/{folder}/same.png")
    Path("photos/broken.jpg").write_text("no picture")
    shutil.copytree(project / "runs/001", "runs/001")
    Path("runs/002").mkdir()
    result = run("train.predict", "photos")
    assert result.returncode == 3
    assert "runs/001" in result.stdout
    assert result.stderr.count("broken.jpg") == 1
    assert "1 file could not be read" in result.stdout.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert {n for n in visible_files("runs/001/predict-001") if not n.startswith("index")} == {
        "a/same.jpg",
        "b/same.jpg",
        "files.csv",
        "predictions.json",
        "detections.csv",
    }
    labels = load_dataset("runs/001/predict-001/predictions.json")
    found = [
        (s.path.parent.name, labels.names[a.class_index])
        for s in labels.samples
        for a in s.annotations
    ]
    assert found == [("a", "red"), ("b", "blue")]
    assert all(a.score > 0.5 and a.polygons for s in labels.samples for a in s.annotations)
