"""The `decal` command, and the package beside a user's own `train` and `synth`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from commands import decal
from support import REPOSITORY, assert_refused, draw_mark, read_json, run

from decal.commands.main import COMMANDS

OWN = "WHOSE = 'mine'\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_each_subcommand_is_listed_and_has_its_help(name):
    assert f"\n  {name} " in decal("--help")[1]
    status, text = decal(name, "--help")
    assert status == 0 and text.startswith(f"usage: decal {name} ")


def test_a_mistyped_subcommand_or_option_gets_a_hint():
    assert decal("genrate") == (2, "error: Unknown command 'genrate'. Did you mean 'generate'?\n")
    assert "Did you mean '--limit'" in decal("generate", "--limt", 3)[1]


def test_help_shows_the_functions_defaults():
    assert "how many images (default: 2000)" in decal("generate", "--help")[1]


def test_repeated_options_merge_or_are_refused(inputs):
    draw_mark(wedge=True).save("wedge.png")
    line = ["generate", "--backgrounds", "photos", "--size", 96, "--limit", 2]
    assert decal(*line, "--templates", "templates", "--templates", "wedge.png")[0] == 0
    categories = read_json("generated/annotations.json")["categories"]
    assert [category["name"] for category in categories] == ["mark", "wedge"]

    convert = ["convert", "generated", "--to", "coco", "--out", "both"]
    assert decal(*convert, "--classes", "mark", "--classes", "wedge")[0] == 0
    assert len(read_json("both/annotations.json")["categories"]) == 2

    status, text = decal(*line, "--limit", 3)
    assert status == 2 and "--limit takes one value" in text


def test_the_command_loads_nothing_heavy_to_answer():
    result = run("decal", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "generate" in result.stdout and "numpy" not in result.stderr
    assert_refused(run("decal", "trian"), "Unknown command")


@pytest.mark.slow
def test_the_command_and_its_workers_run_beside_the_users_modules():
    for name in ("train.py", "synth.py"):
        Path(name).write_text("raise SystemExit('not Decal')")
    result = run("decal", "generate", "--limit", 21, "--size", 64, "--workers", 2)
    assert result.returncode == 0, result.stderr
    assert "--minutes" in run("decal", "finetune", "--help").stdout


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("layout", [["train.py"], ["train/__init__.py", "train/config.py"]])
def test_a_stage_loads_beside_the_users_module_or_package(layout, when):
    for name in map(Path, layout):
        name.parent.mkdir(exist_ok=True)
        name.write_text(OWN)
    theirs = "train.config" if len(layout) > 1 else "train"
    script = f"""
{f"import {theirs}" if when == "before" else ""}
from decal.utils.stages import import_stage
ours = import_stage("train.config")
import {theirs}
assert {theirs}.WHOSE == "mine" and import_stage("train.config") is ours
print(ours.__file__)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.startswith(str(REPOSITORY / "train/config")), result.stderr


def test_a_detector_loads_and_predicts_from_the_users_own_train_py(project):
    """The copy has no stored graphs, so that the PyTorch back end has to load."""
    shutil.copytree(project / "runs/001", "model", ignore=shutil.ignore_patterns("graphs"))
    Path("train.py").write_text(f"""{OWN}
if __name__ == "__main__":
    import train
    from decal import Detector
    found = Detector.load("model").predict({str(project / "fresh/images/000000.jpg")!r})
    import train as again
    print(again is train, train.WHOSE, len(found) > 0)
""")
    result = subprocess.run([sys.executable, "train.py"], capture_output=True, text=True)
    assert result.stdout.endswith("True mine True\n"), result.stderr
