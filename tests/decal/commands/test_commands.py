"""The product as it is installed and typed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from commands import decal
from nbclient import NotebookClient
from support import REPOSITORY, WITHOUT_TORCH, assert_refused, run

from decal.commands.main import COMMANDS

MODULES = [module for module, _ in COMMANDS.values() if not module.startswith("decal.")]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("module", MODULES)
def test_help_loads_nothing_heavy(module):
    result = run(module, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert f"python -m {module}" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.parametrize("name", ["find", "add", "pretrain"])
def test_a_subcommands_help_loads_nothing_heavy(name):
    result = run("decal", name, "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert f"usage: decal {name}" in result.stdout
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["generate", "--limt", "3"], "Did you mean '--limit'"),
        (["generate", "--limit", "0"], "from 1 to"),
        (["generate", "--size", "big"], "WIDTHxHEIGHT"),
        (["generate", "--templates", "logo_templates"], "does not exist"),
        (["generate", "--backgrounds", "nowhere"], "'nowhere' does not exist"),
        (["generate", "--recipe", "logo"], "Did you mean 'logos'"),
        (["finetune", "--minutes", "-1"], "--minutes"),
        (["predict", "nowhere.jpg"], "does not exist"),
        (["evaluate", "."], "no COCO"),
    ],
)
def test_bad_input_gets_one_line(arguments, words):
    status, text = decal(*arguments)
    (line,) = text.splitlines()
    assert status != 0 and words in line
    assert not list(Path().iterdir())


@pytest.mark.slow
def test_without_torch_synth_works_and_train_says_what_is_missing():
    assert python(WITHOUT_TORCH + "import synth; synth.generate_dataset(limit=2)").returncode == 0
    assert_refused(
        python(WITHOUT_TORCH + "from train.finetune import main; main()"),
        "Detectron2",
        "conda-forge",
    )


def test_make_says_how_to_get_conda():
    for name in ("Makefile", "environment.yml", "pyproject.toml"):
        shutil.copy(REPOSITORY / name, name)
    Path("bin").mkdir()
    Path("bin/grep").symlink_to(shutil.which("grep"))
    result = subprocess.run(
        [shutil.which("make"), "setup"],
        env={"PATH": "bin"},
        capture_output=True,
        text=True,
    )
    assert_refused(result, "Install micromamba")


def test_the_notebook_runs_with_every_cell_twice(project):
    shutil.copytree(project / "runs", "runs")
    shutil.copytree(project / "fresh", "generated")
    Path("notebooks").mkdir()
    notebook = nbformat.read(REPOSITORY / "notebooks/inspect_predictions.ipynb", 4)
    sources = [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [nbformat.v4.new_code_cell(source) for source in sources for _ in range(2)]
    NotebookClient(notebook, resources={"metadata": {"path": "notebooks"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.outputs]
    assert sum("image/jpeg" in output.get("data", {}) for output in outputs) == 16
    assert any(
        "application/vnd.jupyter.widget-view+json" in output.get("data", {}) for output in outputs
    )
