"""What the wheel holds, and what it depends on."""

import ast
import os
import runpy
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from email import message_from_bytes
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support import REPOSITORY, read_json, run

PACKAGES = ("decal", "synth", "train")
PYPROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
opencv_requirements = runpy.run_path(REPOSITORY / "hatch_build.py")["opencv_requirements"]


@pytest.fixture
def site_packages(tmp_path, monkeypatch):
    """That of an empty environment to install into, hidden as pip hides it from a build."""
    venv.create(tmp_path / "target", symlinks=True)
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "target"})
    monkeypatch.setattr(sys, "executable", f"{paths['scripts']}/python")
    hiding = tmp_path / "isolation/sitecustomize.py"
    hiding.parent.mkdir()
    hiding.write_text(f"import sys; sys.path.remove({paths['purelib']!r})")
    monkeypatch.setenv("PYTHONPATH", str(hiding.parent))
    monkeypatch.delenv("DECAL_OPENCV", raising=False)
    return Path(paths["purelib"])


def add_record(site_packages, name, version):
    folder = site_packages / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


@pytest.mark.parametrize(
    ("installed", "required"),
    [
        ([], "opencv-python-headless"),
        (["opencv-python"], "opencv-python"),
        (["opencv-contrib-python"], "opencv-contrib-python"),
        (["opencv-contrib-python-headless"], "opencv-contrib-python-headless"),
        (["opencv-python-headless", "opencv-python"], "opencv-python"),
    ],
)
def test_the_users_opencv_is_the_one_required(site_packages, installed, required):
    for name in installed:
        add_record(site_packages, name, "4.12.0.88")
    assert opencv_requirements("4.12.0.88") == [f"{required}>=4.12.0.88"]


def test_an_opencv_compiled_by_hand_is_left_alone(site_packages):
    (site_packages / "cv2.py").write_text("__version__ = '4.12.0-dev'")
    assert opencv_requirements("4.12.0.88") == []


def test_an_old_opencv_is_refused_with_the_remedy(site_packages):
    add_record(site_packages, "opencv-python", "4.9.0.80")
    with pytest.raises(
        SystemExit, match=r"4\.9\.0\.80\. Run 'pip install --upgrade opencv-python'"
    ):
        opencv_requirements("4.12")


def test_the_opencv_can_be_chosen(site_packages, monkeypatch):
    monkeypatch.setenv("DECAL_OPENCV", "opencv-contrib-python")
    assert opencv_requirements("4.12") == ["opencv-contrib-python>=4.12"]
    monkeypatch.setenv("DECAL_OPENCV", "contrib")
    with pytest.raises(SystemExit, match="must be one of"):
        opencv_requirements("4.12")


def imported_packages():
    for path in (path for package in PACKAGES for path in (REPOSITORY / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


@pytest.mark.slow
def test_every_import_is_declared_with_a_minimum():
    lists = [
        PYPROJECT["tool"]["hatch"]["metadata"]["hooks"]["custom"]["dependencies"],
        *PYPROJECT["project"]["optional-dependencies"].values(),
    ]
    requirements = [Requirement(line) for lines in lists for line in lines]
    assert [one.name for one in requirements if not one.specifier] == ["decal"]
    declared = {canonicalize_name(one.name) for one in requirements}
    provided = {
        package
        for package, names in packages_distributions().items()
        if declared.intersection(map(canonicalize_name, names))
    }
    undeclared = set(imported_packages()) - {*sys.stdlib_module_names, *PACKAGES, *provided}
    assert undeclared == {"cv2", "detectron2", "torch", "torchvision"}


@pytest.mark.slow
def test_a_wheel_brings_every_file_of_the_packages_and_an_opencv():
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        wheel.extractall("site")
    sources = [
        path.relative_to(REPOSITORY)
        for package in PACKAGES
        for path in (REPOSITORY / package).rglob("[!.]*")
        if "__pycache__" not in path.parts and path.is_file()
    ]
    assert {".safetensors", ".onnx", ".yaml", ".js", ".pyi"} <= {path.suffix for path in sources}
    assert [path for path in sources if not ("site" / path).exists()] == []
    metadata = message_from_bytes(next(Path("site").glob("*.dist-info/METADATA")).read_bytes())
    assert sum(line.startswith("opencv-") for line in metadata.get_all("Requires-Dist")) == 1

    result = run("synth.generate", "--limit", 2, env=os.environ | {"PYTHONPATH": "site"})
    assert "bundled templates" in result.stdout
    assert len(read_json("generated/annotations.json")["categories"]) == 4
