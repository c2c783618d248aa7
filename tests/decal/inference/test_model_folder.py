"""A model's folder that can't be trusted."""

import shutil
from pathlib import Path

import pytest
import yaml

from decal import DecalError, Detector


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.yaml", "MODEL: !!python/object/apply:os.mkdir [ran]", "not valid YAML"),
        ("config.yaml", "MODEL: {BACKBONE: {NAME: build_timm_fpn_backbone}}", "it lacks"),
        ("model.safetensors", "cut short", "'model' is damaged"),
        ("model.json", '{"format_version": 3}', "has format 3"),
        ("model.json", "{", r"model\.json' is damaged"),
    ],
)
def test_a_damaged_or_hostile_model_is_refused(detector, name, content, message):
    shutil.copytree(detector.folder, "model")
    Path("model", name).write_text(content)
    with pytest.raises(DecalError, match=message):
        Detector.load("model")
    assert not Path("ran").exists()


def test_a_backbone_that_names_a_place_is_refused(detector):
    shutil.copytree(detector.folder, "model")
    path = Path("model/config.yaml")
    config = yaml.safe_load(path.read_text())
    config["DECAL"]["BACKBONE"] = "local-dir:."
    path.write_text(yaml.safe_dump(config))
    with pytest.raises(DecalError, match="local-dir"):
        Detector.load("model")
