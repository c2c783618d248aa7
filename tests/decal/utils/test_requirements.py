from importlib import metadata

import pytest

from decal import DecalError
from decal.utils.requirements import require_detectron2


def test_torch_must_be_recent(monkeypatch):
    versions = ["2.4.1+cu121", "2.5.0", "2.10.0a0+git"]
    monkeypatch.setattr(metadata, "version", lambda name: versions.pop())
    require_detectron2()
    require_detectron2()
    with pytest.raises(DecalError, match=r"torch 2\.5 or later, and 2\.4\.1"):
        require_detectron2()
