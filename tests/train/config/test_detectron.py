"""Reading a stored config, and deriving a run's."""

import sys
from pathlib import Path

import pytest
import yaml
from support import REPOSITORY

from train import DecalError
from train.config.derive import configure_run
from train.config.detectron import light_config, read_config, zoo_config, zoo_configs

STORED = REPOSITORY / "tests/stored/format-1/model/config.yaml"


@pytest.mark.parametrize(
    "key", ["MODEL.PIXEL_STD", "MODEL.ANCHOR_GENERATOR.SIZES", "INPUT.FORMAT", "DECAL"]
)
def test_a_config_that_lacks_a_key_is_refused(key):
    section = tree = yaml.safe_load(STORED.read_text())
    *parents, name = key.split(".")
    for parent in parents:
        section = section[parent]
    del section[name]
    Path("config.yaml").write_text(yaml.safe_dump(tree))
    with pytest.raises(DecalError, match=f"config.yaml.*lacks {key}"):
        read_config(Path("config.yaml"))


def test_another_detectron2s_keys_are_skipped_and_nested_aliases_refused():
    path = Path("config.yaml")
    path.write_text(STORED.read_text().replace("VIS_PERIOD", "FLOAT32_PRECISION"))
    assert read_config(path) == read_config(STORED)
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    path.write_text("\n".join([STORED.read_text(), "a0: &a0 [1]", *levels]))
    with pytest.raises(DecalError, match=r"config\.yaml.*aliases"):
        read_config(path)


def test_every_zoo_model_that_is_offered_has_its_config():
    assert all(path.is_file() for path in zoo_configs().values())


@pytest.mark.parametrize(("zoo", "cpu_batch"), [(None, 4), ("mask_rcnn_R_50_FPN_1x", 2)])
def test_the_devices_settings_belong_to_the_run(zoo, cpu_batch, monkeypatch):
    def settings():
        return cfg.SOLVER.IMS_PER_BATCH, cfg.DATALOADER.NUM_WORKERS, cfg.DECAL.FREEZE_DEPTHWISE

    monkeypatch.setattr(sys, "platform", "linux")
    cfg = zoo_config(zoo) if zoo else light_config("cpu")
    configure_run(cfg, "cuda:1", 4, {})
    assert settings() == (16, 3, False)
    configure_run(cfg, "cpu", 4, {})
    assert settings() == (cpu_batch, 0, True)
    configure_run(cfg, "cuda", 4, {"DATALOADER.NUM_WORKERS": "0", "SOLVER.IMS_PER_BATCH": "6"})
    assert settings() == (6, 0, False)


@pytest.mark.parametrize("is_native", [False, True])
def test_a_cpu_trains_in_bfloat16_only_where_that_is_native(is_native, monkeypatch):
    monkeypatch.setattr("train.config.derive.cpu_has_bfloat16", lambda: is_native)
    cfg = light_config("cuda")
    configure_run(cfg, "cpu", 2, {})
    assert is_native == cfg.SOLVER.AMP.ENABLED
    configure_run(cfg, "cpu", 2, {"SOLVER.AMP.ENABLED": "false"})
    assert not cfg.SOLVER.AMP.ENABLED
