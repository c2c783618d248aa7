"""Every command's --out on every other's output and on its own input, and a kill midway."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from commands import decal
from support import TINY_OPTIONS, visible_files

from decal import DecalError, load_dataset
from decal.commands.main import COMMANDS
from decal.utils.outputs import is_unfinished
from synth import generate_dataset
from synth.assets.fonts import bundled_fonts

LINES = {
    "find": "in/marks/wedge.png in/photos",
    "add": "in/marks/wedge.png --model in/model --minutes 0",
    "generate": "--templates in/marks --backgrounds in/photos --limit 3 --size 96 --workers 1",
    "glyphs": "123 --fonts in/fonts",
    "convert": "in/data --to voc",
    "finetune": f"--data in/data --iterations 2 {' '.join(TINY_OPTIONS)}",
    "predict": "in/photos --model in/model",
    "redact": "in/photos --model in/model",
    "evaluate": "in/data --model in/model",
    "mine": "in/photos --model in/model --max-score 1",
    "export": "--model in/model",
}
"""Each command's arguments, less --out. All that it reads lies in `in/`."""
OUT = {name: f"out/{name}" for name in LINES} | {"export": "out/export/model.onnx"}
NEVER_REPLACE = {"add", "finetune", "glyphs"}
"""Run again, these refuse or have nothing to write."""

KILL_AT_THE_SECOND_FILE = """
import os, signal, sys
from decal.commands.main import main
placed = []
def watch(event, arguments):
    if event == "os.rename" and os.path.abspath(arguments[1]).startswith(os.path.abspath("out")):
        if not str(arguments[1]).endswith("state.json"):
            placed.append(arguments[1])
        if len(placed) == 2 or str(arguments[1]) == sys.argv[-1]:  # Or at the only one.
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(watch)
main()
"""


def line(name, out=None):
    return [name, *LINES[name].split(), "--out", str(out or OUT[name])]


def all_files():
    """Each file of the user's or of a command, less the hidden records and the model's graphs."""
    files = {Path(name): content for name, content in visible_files(".").items()}
    return {
        path: content
        for path, content in files.items()
        if not any(part.startswith(".") or part == "graphs" for part in path.parts)
    }


def names_in(folder):
    """Its files' names, less the digest of a photo's place and time that a thumbnail's has."""
    return sorted(re.sub("[0-9a-f]{24}", "", name) for name in visible_files(folder))


def assert_kept(before, when):
    after = all_files()
    assert not [path for path in before if after.get(path) != before[path]], when


@pytest.fixture(scope="module")
def finished(project, tmp_path_factory):
    """A folder with the inputs, and with every command's output."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := tmp_path_factory.mktemp("finished"))
        shutil.copytree(project / "marks", "in/marks")
        shutil.copytree(project / "runs/001", "in/model")
        Path("in/fonts").mkdir()
        shutil.copy(bundled_fonts()[0], "in/fonts")
        generate_dataset("in/marks", out="in/data", limit=3, size=320, recipe="plain")
        shutil.copytree("in/data/images", "in/photos")
        shutil.copytree("in/model", "out/finetune")
        for name in sorted(LINES.keys() - {"finetune"}):
            status, text = decal(*line(name))
            assert status == 0, text
    return root


@pytest.fixture
def workspace(finished):
    shutil.copytree(finished, ".", dirs_exist_ok=True)


def test_every_command_is_in_the_table():
    assert set(LINES) == set(COMMANDS) - {"pretrain"}  # It has no input, and a test of its own.


@pytest.mark.parametrize("name", LINES)
def test_out_on_another_commands_output_or_on_an_input_loses_nothing(workspace, name):
    inputs = [Path(word) for word in LINES[name].split() if word.startswith("in/")]
    Path("link").symlink_to(inputs[0].absolute())
    same_output = {"find", "predict"} if name in ("find", "predict") else {name}
    others = [Path("out", other) for other in LINES if other not in same_output]
    files = [folder / max(visible_files(folder)) for folder in others + inputs if folder.is_dir()]
    before = all_files()
    for out in [*others, *inputs, *files, "link", "in"]:
        status, text = decal(*line(name, out))
        assert_kept(before, out)
        if out != Path("out/export"):  # Export owns a file, and not the folder around it.
            assert status != 0 and "error: " in text, out


@pytest.mark.parametrize("name", LINES)
def test_a_kill_loses_nothing_and_the_same_command_then_succeeds(workspace, name):
    def kill():
        before = all_files()
        result = subprocess.run(
            [sys.executable, "-c", KILL_AT_THE_SECOND_FILE, *line(name)], capture_output=True
        )
        assert result.returncode == -signal.SIGKILL, result.stderr
        assert_kept(before, "after the kill")

    folder = Path("out", name)
    whole = names_in(folder)
    if name not in NEVER_REPLACE:
        kill()
        assert not is_unfinished(folder)
        assert decal(*line(name))[0] == 0
        assert names_in(folder) == whole

    shutil.rmtree(folder)
    kill()
    with pytest.raises(DecalError):
        load_dataset(folder)
    status, text = decal(*line(name))
    if name == "finetune" and status != 0:
        status, text = decal("finetune", "--resume", "--out", folder)
    assert status == 0, text
    assert not is_unfinished(folder)
    if name != "finetune":
        assert names_in(folder) == whole
