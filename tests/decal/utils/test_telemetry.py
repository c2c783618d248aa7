"""Nothing reports usage. No test here lets ONNX Runtime start with its telemetry on."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


def python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in SWITCHES}
    line = [sys.executable, "-c", code]
    return subprocess.check_output(line, env=environment | variables, text=True).split()


@pytest.mark.parametrize("package", ["decal", "synth", "train"])
def test_importing_a_package_sets_the_switches_that_the_user_has_not(package):
    code = f"import os, {package}; print(*map(os.environ.get, {SWITCHES}))"
    assert python(code) == ["1", "1"]
    assert python(code, ORT_DISABLE_TELEMETRY="0") == ["0", "1"]


def test_onnx_runtime_leaves_no_device_id(tmp_path):
    code = """
import os, decal
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
import onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
"""
    python(code, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert not list(Path(tmp_path).rglob("*"))


def test_a_hub_client_that_was_imported_first_is_told_too():
    code = "import huggingface_hub.constants as c, decal; print(c.HF_HUB_DISABLE_TELEMETRY)"
    assert python(code) == ["True"]
