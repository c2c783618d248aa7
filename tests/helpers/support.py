"""Pictures that the tests draw, and ways to run and watch real commands."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared/data"
needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="no ../shared/data beside the checkout"
)
WITHOUT_TORCH = "import sys; sys.modules.update(torch=None, detectron2=None); "
TINY = {"DECAL.CROP": 128, "DECAL.TILES": 2, "SOLVER.IMS_PER_BATCH": 2}
TINY_OPTIONS = [str(word) for pair in TINY.items() for word in ("--set", *pair)]


def draw_mark(colour=(200, 30, 30), wedge=False):
    """A ring, a bar and a dot: three parts, one with a hole."""
    mark = Image.new("RGBA", (200, 140))
    pen = ImageDraw.Draw(mark)
    if wedge:
        pen.polygon([(0, 139), (60, 0), (90, 90), (199, 40), (150, 139)], fill=colour)
    else:
        pen.ellipse((0, 0, 139, 139), outline=colour, width=34)
        pen.rectangle((160, 55, 199, 139), fill=colour)
        pen.ellipse((160, 0, 199, 39), fill=colour)
    return mark


def draw_photo(size=(240, 180), seed=0):
    coarse = np.random.default_rng(seed).integers(90, 230, (4, 5, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def scene_with(mark, size, width, at):
    """A photo with `mark` pasted on it, and the mark's box."""
    scene = draw_photo(size)
    mark = mark.resize((width, round(width * mark.height / mark.width)), Image.Resampling.LANCZOS)
    scene.paste(mark, at, mark)
    return scene, np.array([*at, at[0] + mark.width, at[1] + mark.height])


def command(module, *arguments):
    return [sys.executable, "-m", module, *map(str, arguments)]


def run(module, *arguments, **options):
    return subprocess.run(command(module, *arguments), capture_output=True, text=True, **options)


def assert_refused(result, *words):
    assert result.returncode != 0
    (line,) = result.stderr.splitlines()
    assert all(word in line for word in words), line


def visible_files(root):
    """Each file's bytes, less the hidden bookkeeping."""
    paths = (path.relative_to(root) for path in Path(root).rglob("*") if path.is_file())
    return {str(p): Path(root, p).read_bytes() for p in paths if not p.parts[0].startswith(".")}


def read_json(path):
    return json.loads(Path(path).read_bytes())


def wait_for(condition, process=None):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.02)


def signal_and_wait(process, send):
    """Call `send`, and wait until the process and all its workers have gone."""
    workers = psutil.Process(process.pid).children(recursive=True)
    assert workers
    send()
    errors = process.communicate(timeout=120)[1]

    def alive(worker):
        try:
            return worker.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    wait_for(lambda: not any(map(alive, workers)))
    return errors
