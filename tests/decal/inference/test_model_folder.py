"""A model's folder that can't be trusted."""

import shutil
from pathlib import Path

import pytest

from train import DecalError, Detector


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.yaml", "MODEL: !!python/object/apply:os.mkdir [ran]"),
        (
            "config.yaml",
            "MODEL: {BACKBONE: {NAME: build_timm_fpn_backbone}}\nDECAL: {BACKBONE: 'local-dir:.'}",
        ),
        ("model.safetensors", "cut short"),
        ("model.json", '{"format_version": 3}'),
        ("model.json", "{"),
    ],
)
def test_a_damaged_or_hostile_model_is_refused(detector, name, content):
    shutil.copytree(detector.folder, "model")
    Path("model", name).write_text(content)
    with pytest.raises(DecalError):
        Detector.load("model")
    assert not Path("ran").exists()
