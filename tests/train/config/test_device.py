"""Choosing a device, with a driver's program and CUDA's answers imitated."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from support import REPOSITORY

from train import DecalError
from train.config import device
from train.config.detectron import light_config
from train.engine.distributed import start_processes
from train.engine.precision import training_dtype


@pytest.fixture
def card(tmp_path, monkeypatch):
    """An `nvidia-smi` that lists one card."""
    program = tmp_path / "bin/nvidia-smi"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho 'GPU 0: Tesla T4'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return program


@pytest.mark.parametrize(("cuda", "remedy"), [(None, "make setup"), ("12.9", "NVIDIA driver")])
def test_a_card_that_torch_cannot_use_is_named_with_the_remedy(
    card, monkeypatch, capsys, cuda, remedy
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    assert device.pick_device("cpu") == "cpu"
    assert not capsys.readouterr().err
    assert device.pick_device("auto") == "cpu"
    assert remedy in capsys.readouterr().err
    with pytest.raises(DecalError, match=remedy):
        device.pick_device("cuda")


def test_make_setup_takes_the_cuda_builds_where_there_is_a_card(card):
    def planned():
        line = ["make", "--dry-run", "-f", REPOSITORY / "Makefile", "setup", "MANAGER=conda"]
        return subprocess.run(line, capture_output=True, text=True, check=True).stdout

    for name in ("environment.yml", "environment-cuda.yml", "pyproject.toml"):
        Path(name).touch()
    assert "environment-cuda.yml" in planned()
    card.write_text("#!/bin/sh\necho 'No devices were found'; exit 6\n")
    assert "environment-cuda.yml" not in planned()


def test_the_chosen_card_is_asked_about_bfloat16(monkeypatch):
    current = ["cuda:0"]

    @contextmanager
    def selected(name):
        current.append(name)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", selected)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: current[-1] == "cuda:0")
    cfg = light_config("cuda")
    for name, dtype in (("cuda:0", torch.bfloat16), ("cuda:1", torch.float16)):
        cfg.MODEL.DEVICE = name
        assert training_dtype(cfg) == dtype


def test_under_torchrun_each_process_needs_a_card_of_its_own(monkeypatch):
    def place(name, cards):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        with start_processes(name, cores=8, most=8) as process:
            return process.device, process.threads, process.rank, process.world

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    variables = {"RANK": 3, "WORLD_SIZE": 4, "LOCAL_RANK": 1, "LOCAL_WORLD_SIZE": 2}
    for name, value in (variables | {"TORCHELASTIC_RUN_ID": 1}).items():
        monkeypatch.setenv(name, str(value))
    assert place("cuda", cards=2) == ("cuda:1", 4, 3, 4)
    with pytest.raises(DecalError, match=r"2 processes for 1 GPU\. Lower --nproc-per-node"):
        place("cuda", cards=1)
    with pytest.raises(DecalError, match="--device cuda:0 can't apply"):
        place("cuda:0", cards=2)
