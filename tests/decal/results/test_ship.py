"""Putting a model to work: documents, video, spreadsheets, ONNX, and the manual's examples."""

import csv
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import REPOSITORY, WITHOUT_TORCH, draw_mark, draw_photo, read_json, scene_with

from decal.imaging.boxes import box_iou
from decal.imaging.video import Video, write_video
from train import DecalError, Detector, export_detector, predict_files

MARKED = scene_with(draw_mark((220, 30, 30)), (320, 240), 120, (50, 60))[0]
BLANK = Image.new("RGB", (320, 240), "white")


def table(folder):
    with Path(folder, "detections.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_document_gives_results_by_page(detector, capsys):
    BLANK.save("=report.pdf", save_all=True, append_images=[MARKED, BLANK], resolution=120)
    Path("broken.pdf").write_text("no document")
    BLANK.save("blank.png")
    predict_files(["=report.pdf", "broken.pdf", "blank.png"], detector, "out")
    (row,) = table("out")
    assert (row["source"], row["page"], row["class"]) == ("'=report.pdf", "2", "red")
    assert Path("out/=report-page-002.jpg").exists()
    assert [image.get("page") for image in read_json("out/predictions.json")["images"]] == [
        1,
        2,
        3,
        None,
    ]
    printed = capsys.readouterr()
    assert "1 of 2 files had a hit" in printed.out
    assert "broken.pdf" in printed.err


def test_a_video_is_drawn_and_timed(detector, capsys):
    write_video(
        Path("clip.mp4"), map(np.asarray, [BLANK] * 10 + [MARKED] * 20 + [BLANK] * 10), fps=10
    )
    predict_files("clip.mp4", detector, "out", fps=2)
    assert "red 2.0 s" in capsys.readouterr().out
    assert [float(row["time"]) for row in table("out")] == [1, 1.5, 2, 2.5]
    frames = [frame for _, frame in Video(Path("out/clip.mp4"))]
    assert len(frames) == 40
    assert np.abs(frames[17].astype(int) - MARKED).max() > 80


@pytest.fixture(scope="module")
def exported(detector, tmp_path_factory):
    return export_detector(detector, out=tmp_path_factory.mktemp("onnx") / "model.onnx")


@pytest.mark.parametrize("image", [MARKED, MARKED.resize((517, 301)), BLANK, draw_photo((7, 5))])
def test_onnxruntime_matches_pytorch(detector, exported, image):
    ours, theirs = (
        model.predict(image, threshold=0.2) for model in (detector, Detector.load(exported))
    )
    assert theirs.names == ours.names
    np.testing.assert_allclose(theirs.extents_xyxy, ours.extents_xyxy, atol=0.1)
    np.testing.assert_allclose(theirs.scores, ours.scores, atol=1e-3)
    assert (theirs.masks != ours.masks).sum() <= 0.005 * ours.masks.sum()


def test_onnx_predicts_without_torch_and_is_not_overwritten(detector, exported):
    MARKED.save("photo.png")
    code = WITHOUT_TORCH + "from train.predict import main; main()"
    subprocess.run(
        [sys.executable, "-c", code, "photo.png", "--model", exported, "--out", "out"], check=True
    )
    assert [row["class"] for row in table("out")] == ["red"]
    with pytest.raises(DecalError, match="already exists"):
        export_detector(detector, out=exported)


def run_example(page, containing):
    """Run the page's Python block that holds some text, and return its variables."""
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    (code,) = (block for block in blocks if containing in block)
    variables = {}
    exec(code.replace("minutes=5", "iterations=2").replace("limit=300", "limit=8"), variables)
    return variables


def test_the_manuals_model_in_plain_detectron2(project):
    shutil.copytree(project / "runs", "runs")
    MARKED.resize((240, 180)).save("street.jpg")
    instances = run_example("docs/prediction.md", "build_model")["instances"]
    assert box_iou(np.array([37, 45, 127, 108]), instances.pred_boxes.tensor.numpy()).max() > 0.7


def test_the_manuals_data_set_in_supervision(small_data):
    shutil.copytree(small_data, "generated")
    dataset = run_example("docs/formats.md", "supervision")["dataset"]
    assert sum(len(labels) for _, _, labels in dataset) == len(
        read_json("generated/annotations.json")["annotations"]
    )


def test_the_readmes_python():
    shutil.copytree(REPOSITORY / "logo_templates", "my_logos")
    MARKED.save("street.jpg")
    assert run_example("README.md", "finetune_detector")["found"].image.shape == (240, 320, 3)


def test_the_readmes_commands():
    for folder in ("my_logos", "my_photos"):
        Path(folder).mkdir()
    Path("my_logos/acme.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M0 0 9 2 2 9Z"/></svg>'
    )
    MARKED.save("my_photos/street.jpg")
    briefly = {
        "synth.generate": ["--limit", "8"],
        "train.finetune": ["--iterations", "2", "--workers", "1"],
    }
    lines = re.findall(
        r"^python -m (\S+) *([^#\n]*)", (REPOSITORY / "README.md").read_text(), re.MULTILINE
    )
    assert len(lines) >= 4
    for module, arguments in lines:
        subprocess.run(
            [sys.executable, "-m", module, *arguments.split(), *briefly.get(module, [])], check=True
        )
    assert Path("runs/001/predict-001/street.jpg").exists()
    assert Detector.load("model.onnx").names == ["acme"]
