import os
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from support import draw_mark, draw_photo

from synth import generate_dataset
from train import finetune_detector

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs the trained model is slow, whether it says so or not."""
    for item in items:
        if "project" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def ordinary_priority():
    """As root, the SVT-AV1 encoder makes its caller real-time, which starves the other worker."""
    yield
    if hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def inputs(tmp_path):
    """One template and one photo, in `templates` and `photos`."""
    for folder in ("templates", "photos"):
        (tmp_path / folder).mkdir()
    draw_mark().save("templates/mark.png")
    draw_photo().save("photos/wall.png")
    return {"templates": "templates", "backgrounds": "photos", "size": 160, "workers": 1}


def train_project(root):
    (root / "marks").mkdir(parents=True, exist_ok=True)
    draw_mark((220, 30, 30)).save(root / "marks/red.png")
    draw_mark((30, 60, 220)).save(root / "marks/blue.png")
    draw_mark((20, 20, 20), wedge=True).save(root / "marks/wedge.png")
    recipe = {"geometry": {"any_angle": 0, "mirror": 0}}
    dataset = generate_dataset(root / "marks", out=root / "generated", limit=300, recipe=recipe)
    generate_dataset(root / "marks", out=root / "fresh", limit=24, seed=1, recipe="plain")
    finetune_detector(dataset, out=root / "runs/001", iterations=220)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder in which a model has really learnt a mark's red and blue twins, and a wedge.

    The first worker to ask trains it, and all share it: copy what you want to change.
    Set DECAL_TEST_PROJECT to a new folder to keep it between runs.
    """
    temporary = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        temporary = temporary.parent  # The folder of the whole run, which holds each worker's.
    root = Path(os.environ.get("DECAL_TEST_PROJECT") or temporary / "project")
    with FileLock(f"{root}.lock"):
        if not (root / "runs/001/curves.png").exists():
            train_project(root)
    return root


@pytest.fixture(scope="session")
def detector(project):
    from train import Detector

    return Detector.load(project / "runs/001")


@pytest.fixture(scope="session")
def small_data(tmp_path_factory):
    """The bundled marks, on enough images to hold some out."""
    return generate_dataset(
        out=tmp_path_factory.mktemp("small"), limit=30, size=256, workers=1
    ).path
