"""Time and memory at the usual size of each input, and at about ten times that. Linux only."""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from decal.imaging.images import encode_jpeg, encode_png, open_image, resize
from decal.utils.command import Command
from decal.utils.console import say_table
from decal.utils.errors import DecalError, check_choice
from decal.utils.files import existing
from decal.utils.rng import Rng
from synth.planning.decoys import Decoys

Run = tuple[str, list[object]]
"""What is large or small in a run, and its module and arguments."""


def _measure(arguments: list[object]) -> tuple[float, float]:
    """The seconds that a command takes, and the peak resident megabytes of its largest process."""
    began, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", *map(str, arguments)]
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as command:
        while command.poll() is None:
            with suppress(psutil.Error, OSError, IndexError):  # A process has just ended.
                for process in (command, *command.children(recursive=True)):
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak = max(peak, int(status.split("VmHWM:")[1].split()[0]))
            time.sleep(0.1)
    if command.returncode:
        raise DecalError(f"This failed: {' '.join(line)}")
    return time.perf_counter() - began, peak / 1024


def _generate(data: Path, scratch: Path, *options: object) -> list[object]:
    shutil.rmtree(scratch / "generated", ignore_errors=True)
    usual = {"--templates": data / "logos/templates", "--backgrounds": data / "backgrounds"}
    inputs = [word for pair in usual.items() if pair[0] not in options for word in pair]
    return ["synth.generate", "--out", scratch / "generated", *inputs, *options]


def _linked(folder: Path, sources: list[Path], count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.jpg").symlink_to(sources[number % len(sources)].absolute())
    return folder


def _enlarged(source: Path, size_wh: tuple[int, int], out: Path) -> Path:
    out.write_bytes(encode_jpeg(resize(open_image(source), size_wh)))
    return out


def images(data: Path, scratch: Path, model: str) -> Iterator[Run]:
    for limit in (10_000, 100_000):
        options = "--recipe=plain", "--size=160", f"--limit={limit}"
        yield f"generate {limit} plain images of 160 px", _generate(data, scratch, *options)


def backgrounds(data: Path, scratch: Path, model: str) -> Iterator[Run]:
    photos = sorted((data / "backgrounds").glob("*.jpg"))
    large = [_enlarged(p, (6000, 4000), scratch / p.name) for p in photos[:4]]
    for what, folder in (
        (f"{len(photos)} photos", data / "backgrounds"),
        ("20,000 photos", _linked(scratch / "many", photos, 20_000)),
        ("400 photos of 24 megapixels", _linked(scratch / "large", large, 400)),
    ):
        options = "--limit=300", "--backgrounds", folder
        yield f"generate 300 images on {what}", _generate(data, scratch, *options)


def classes(data: Path, scratch: Path, model: str) -> Iterator[Run]:
    marks = Decoys(1, [], [])
    for count in (50, 500):
        (folder := scratch / f"marks-{count}").mkdir()
        for number in range(count):
            artwork = marks.pick(Rng(number)).pixels
            large = resize(artwork, (4 * artwork.shape[1], 4 * len(artwork)))
            (folder / f"{number}.png").write_bytes(encode_png(large))
        options = "--limit=300", "--templates", folder
        yield f"generate 300 images of {count} classes", _generate(data, scratch, *options)
        paths = "--data", scratch / "generated", "--out", scratch / f"model-{count}"
        yield f"train 40 steps on {count} classes", ["train.finetune", *paths, "--iterations=40"]


def photo(data: Path, scratch: Path, model: str) -> Iterator[Run]:
    source = min((data / "logos/images").iterdir())
    for width, height in ((2740, 1826), (8660, 5774)):
        path = _enlarged(source, (width, height), scratch / "photo.jpg")
        line = ["train.predict", path, "--model", model, "--out", scratch / "found"]
        yield f"predict {width * height / 1e6:.0f} megapixels", line


def folder(data: Path, scratch: Path, model: str) -> Iterator[Run]:
    photos = sorted((data / "digits/images").iterdir())
    for count in (500, 5000):
        inputs = _linked(scratch / f"photos-{count}", photos, count)
        line = ["train.predict", inputs, "--model", model, "--out", scratch / f"found-{count}"]
        yield f"predict {count} small photos", line


PARTS: dict[str, Callable[[Path, Path, str], Iterator[Run]]] = {
    part.__name__: part for part in (images, backgrounds, classes, photo, folder)
}


def measure(data: str, model: str, parts: list[str] | None = None) -> None:
    root, rows = existing(data, "Data folder"), []
    for name in parts or []:
        check_choice("part", name, PARTS)
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for work, arguments in PARTS[name](root, Path(scratch), model):
                rows.append((work, *(f"{figure:.0f}" for figure in _measure(arguments))))
    say_table(("work", "seconds", "peak MB"), rows)


def main() -> None:
    command = Command("benchmarks.scale", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", help="a folder with logos/, digits/ and backgrounds/")
    add("--model", metavar="DIR", required=True, help="the model to predict with")
    add("--parts", metavar="PART", nargs="+", help=f"some of: {', '.join(PARTS)} (default: all)")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
