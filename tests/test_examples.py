"""The examples in the README and the manual."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY, draw_mark, read_json, scene_with

from train import Detector

MARKED = scene_with(draw_mark((220, 30, 30)), (320, 240), 120, (50, 60))[0]


def run_example(page, containing):
    """Run the page's Python block that holds some text, and return its variables."""
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    (code,) = (block for block in blocks if containing in block)
    variables = {}
    exec(code.replace("minutes=5", "iterations=2").replace("limit=300", "limit=8"), variables)
    return variables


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
