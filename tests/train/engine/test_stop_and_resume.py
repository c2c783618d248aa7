"""Signals, kills, and what `--resume` does with each option."""

import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from runs import prepared_trainer, start_finetune, train_briefly
from safetensors.torch import save_file
from support import TINY, TINY_OPTIONS, signal_and_wait, visible_files, wait_for

from train import DecalError, Detector, finetune_detector
from train.config.detectron import read_config
from train.engine import finish, launch
from train.engine.checkpoint import read_checkpoint

pytestmark = pytest.mark.slow


def test_ctrl_c_leaves_a_model_and_a_killed_run_resumes(small_data):
    log = Path("runs/001/log.jsonl")
    process = start_finetune("--data", small_data, "--iterations", 90, *TINY_OPTIONS)
    wait_for(lambda: log.exists() and log.stat().st_size, process)
    errors = signal_and_wait(process, lambda: os.killpg(process.pid, signal.SIGINT))
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert len(Detector.load().names) == 4
    tensors, stopped = read_checkpoint(Path("runs/001"))
    assert 20 <= stopped.schedule.step < 90
    assert {int(t) for name, t in tensors.items() if name.endswith("/steps")} == {
        stopped.schedule.step
    }

    logged = log.stat().st_size
    process = start_finetune("--resume")
    wait_for(lambda: log.stat().st_size > logged, process)
    signal_and_wait(process, process.kill)
    tensors, killed = read_checkpoint(Path("runs/001"))
    assert {int(t) for name, t in tensors.items() if name.endswith("/steps")} == {
        killed.schedule.step
    }
    assert killed.schedule.step >= stopped.schedule.step

    assert finetune_detector(resume=True, workers=1).folder == Path("runs/001")
    assert max(json.loads(line)["iteration"] for line in log.read_text().splitlines()) == 89
    with pytest.raises(DecalError, match="No unfinished run"):
        finetune_detector(resume=True)


def test_sigterm_to_every_process_saves_a_model_beside_a_users_train_py(small_data, tmp_path):
    """With loader workers, and a temporary folder whose name needs quoting in an address."""
    Path("train.py").write_text("raise SystemExit('the user's own train.py has run')")
    Path("my temp #1").mkdir()
    options = ["--iterations", 900, "--set", "DATALOADER.NUM_WORKERS", 1, *TINY_OPTIONS]
    environment = os.environ | {"TMPDIR": str(tmp_path / "my temp #1")}
    process = start_finetune("--data", small_data, *options, env=environment)
    log = Path("runs/001/log.jsonl")
    wait_for(lambda: log.exists() and log.stat().st_size, process)
    assert len(psutil.Process(process.pid).children(recursive=True)) >= 3
    errors = signal_and_wait(process, lambda: os.killpg(process.pid, signal.SIGTERM))
    assert process.returncode == 130, errors
    assert "Traceback" not in errors
    assert Detector.load().info.steps == read_checkpoint(log.parent)[1].schedule.step >= 20


@pytest.mark.parametrize(
    ("owner", "name", "resume"),
    [
        (launch, "save_checkpoint", False),
        (launch, "write_file", True),
        (finish, "store_graphs", True),
    ],
)
def test_a_stop_before_or_after_training_leaves_a_folder_that_goes_on(
    small_data, monkeypatch, owner, name, resume
):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(owner, name, interrupt)
        train_briefly(small_data, out="model")
    monkeypatch.setattr(finish, "store_graphs", lambda _: None)
    assert train_briefly(small_data, out="model", resume=resume).info.steps == 2
    assert not Path("model/checkpoint.safetensors").exists()


FIRST = {"seed": 3, "arch": "faster_rcnn", "anchors": "20x20 60x60", "settings": TINY}


@pytest.fixture(scope="module")
def first_checkpoint(small_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unfinished")
    prepared_trainer(small_data, out=folder, iterations=2, **FIRST)
    return folder


@pytest.fixture
def unfinished(first_checkpoint):
    return shutil.copytree(first_checkpoint, Path("runs/001"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": 0}, "can't change --seed"),
        ({"arch": "mask_rcnn"}, "can't change --arch"),
        ({"arch": "ssd"}, "--arch or --resume"),
        ({"zoo": "faster_rcnn_R_50_FPN_1x"}, "--zoo or --resume"),
        ({"backbone": "resnet18"}, "--backbone or --resume"),
        ({"weights": "."}, "can't change --weights"),
        ({"anchors": "30x30 60x60"}, "can't change --anchors"),
        ({"classes": "halo"}, "other classes"),
        ({"settings": {"DECAL.CROP": 256}}, "can't change --set DECAL.CROP"),
    ],
)
def test_resume_refuses_to_change_the_model(unfinished, options, message):
    before = visible_files(unfinished)
    with pytest.raises(DecalError, match=message):
        finetune_detector(resume=True, workers=1, **options)
    assert visible_files(unfinished) == before


def test_resume_takes_the_first_options_again_and_keeps_new_rates(unfinished, small_data):
    changes = {"patience": 2, "minutes": 3, "settings": TINY | {"SOLVER.BASE_LR": 0.0005}}
    prepared_trainer(small_data, resume=True, **FIRST | changes)
    trainer = prepared_trainer(resume=True)
    assert (trainer.state.patience, trainer.state.schedule.seconds) == (2, 180)
    assert (trainer.cfg.SOLVER.BASE_LR, trainer.cfg.SOLVER.IMS_PER_BATCH) == (0.0005, 2)


def test_a_format_1_run_from_a_gpu_resumes_with_the_cpus_settings(unfinished, small_data):
    tensors, _ = read_checkpoint(unfinished)
    stored = {
        "names": ["halo", "kelvo", "sprig", "tern"],
        "sources": {"val": None, "data": [str(small_data)], "split": None, "classes": None},
        "traits": {"size": [42.0, 176.0], "brightness": [59.3, 209.2], "contrast": [22.9, 78.2]},
        "budget": {"seconds": None, "iterations": 8, "step": 6, "spent": 85.2, "progress": 0.75},
        "patience": None,
        "best_score": -1,
        "checks_without_gain": 0,
        "caution": 0.5,
    }
    momentum = "roi_heads.box_predictor.cls_score.weight/momentum"
    tensors[momentum] += 7
    save_file(tensors, unfinished / "checkpoint.safetensors", {"state": json.dumps(stored)})
    cfg = read_config(unfinished / "config.yaml")
    cfg.SOLVER.IMS_PER_BATCH, cfg.DECAL.FREEZE_STRIDE = 16, 8  # The GPU's, and the user's.
    del cfg.DECAL["UNSEEN_CLASSES"]
    (unfinished / "config.yaml").write_text(cfg.dump())

    trainer = prepared_trainer(resume=True)
    assert (trainer.cfg.SOLVER.IMS_PER_BATCH, trainer.cfg.DECAL.FREEZE_STRIDE) == (4, 8)
    assert (trainer.state.schedule.step, trainer.state.lr_backoff) == (6, 0.5)
    assert (trainer.tensors()[momentum] == 7).all()
    # Layers that were frozen until now start with an optimiser state of their own.
    thawed = {"DECAL.FREEZE_DEPTHWISE": False}
    assert finetune_detector(resume=True, workers=1, settings=thawed).info.steps == 8
