"""Speed as ratios to other tools, each measured in this one run. Keep the machine quiet."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from benchmarks.search import against_peer, start_up_seconds
from decal.imaging.images import encode_jpeg, open_image, resize, scaled_size_wh
from decal.inference.model_folder import find_model
from decal.utils.command import Command
from decal.utils.console import say, say_table, warn
from decal.utils.errors import check_choice
from decal.utils.files import existing
from decal.utils.parallel import usable_cores
from synth import generate_dataset
from train import Detector, finetune_detector

Row = tuple[str, float, str, float]
"""Our work and its rate, and the baseline and its rate, in images a second."""
_BASELINE_IMAGES = 300
_ROUNDS = 3
_STEPS = 100
_TUTORIAL, _PEER = "plain_recipe.py", "cap-augmentation"
_FLOOR = "JPEG decoding and encoding on all cores"


def _rate(count: int, work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return count / (time.perf_counter() - began)


def _command_rate(count: int, *arguments: object) -> float:
    line = [sys.executable, *map(str, arguments), "--limit", str(count)]
    return _rate(count, lambda: subprocess.run(line, check=True, capture_output=True))


def _generation_rates(shared: Path, scratch: Path) -> dict[str, float]:
    inputs = templates, photos = shared / "data/logos/templates", shared / "data/backgrounds"
    ours = ["-m", "synth.generate", "--templates", templates, "--backgrounds", photos, "--out"]
    tutorial = [shared / "tools/plain_recipe.py", *inputs, scratch / "tutorial", "--format=jpg"]
    rates = {"plain": _command_rate(3000, *ours, scratch / "plain", "--recipe", "plain")}
    if find_spec("cap_augmentation"):
        rates[_PEER] = _command_rate(1000, "-m", "benchmarks.cap_peer", *inputs, scratch / "cap")
    rates[_TUTORIAL] = _command_rate(_BASELINE_IMAGES, *tutorial)
    rates["default"] = _command_rate(2000, *ours, scratch / "default")
    files = sorted((scratch / "plain/images").iterdir())[:_BASELINE_IMAGES]
    one_core = _rate(len(files), lambda: [encode_jpeg(open_image(file)) for file in files])
    return rates | {_FLOOR: one_core * usable_cores()}


def generation(shared: Path, scratch: Path, model: str | None) -> Iterator[Row]:
    """Medians, of commands that take turns: a machine's speed drifts."""
    rounds = [_generation_rates(shared, scratch / str(number)) for number in range(_ROUNDS)]
    rates = {name: median(one[name] for one in rounds) for name in rounds[0]}
    pairs = ("plain", _TUTORIAL), ("plain", _PEER), ("default", _TUTORIAL), ("plain", _FLOOR)
    for recipe, other in pairs:
        if other in rates:
            yield f"generate, {recipe}", rates[recipe], other, rates[other]
        else:
            warn(f"{other} is not installed, so its row is left out.")


def training(shared: Path, scratch: Path, model: str | None) -> Iterator[Row]:
    """From a trained model's weights, as nearly all of a run's steps have good proposals."""
    from benchmarks import stock

    data = shared / "data"
    dataset = generate_dataset(
        data / "logos/templates", data / "backgrounds", scratch / "data", limit=200
    )
    detector = finetune_detector(
        dataset,
        out=scratch / "model",
        iterations=_STEPS + 1,
        weights=find_model(model),
        settings={"DECAL.CHECKS": 1},
    )
    cfg = detector.network.cfg  # type: ignore[attr-defined]
    first, *_, last, _ = (
        EventAccumulator(str(detector.folder / "tensorboard")).Reload().Scalars("lr")
    )
    ours = (last.step - first.step) * cfg.SOLVER.IMS_PER_BATCH / (last.wall_time - first.wall_time)
    for few_masks, what in (
        (False, "stock trainer, loader and layers"),
        (True, "the same, with 3 masks an image"),
    ):
        theirs = stock.training_rate(
            detector.folder, dataset.path, cfg.MODEL.DEVICE, _STEPS // 5, few_masks
        )
        yield f"train, {cfg.MODEL.DEVICE}", ours, what, theirs


def prediction(shared: Path, scratch: Path, model: str | None) -> Iterator[Row]:
    from benchmarks import stock

    def at_800(image: np.ndarray) -> np.ndarray:
        return resize(image, scaled_size_wh(image, 800 / max(image.shape[:2])))

    photos = [
        at_800(open_image(path)) for path in sorted((shared / "data/logos/images").iterdir())[::8]
    ]
    rates = []
    for predict, count in (
        (Detector.load(model, "cpu").predict, len(photos)),
        (stock.tutorial_predictor(), 4),
    ):
        predict(photos[0])
        rates.append(_rate(count, lambda: list(map(predict, photos[:count]))))  # noqa: B023
    yield "Detector.predict", rates[0], "DefaultPredictor, mask_rcnn_R_50_FPN_3x", rates[1]


def search(shared: Path, scratch: Path, model: str | None, peer: str | None) -> Iterator[Row]:
    """Run it on one core: its rates are by CPU time, and idle threads would count."""
    detector, photos = Detector.load(model, "cpu"), shared / "data/logos/images"
    detector.network.prepare()  # A folder of the first release gets its graphs here.
    seconds = start_up_seconds(detector.folder, min(photos.iterdir()), scratch)
    say(f"decal predict takes {seconds:.2f} s on one photo, start-up included.")
    if peer:
        yield from against_peer(detector, photos, existing(peer, "Peer"))
    else:
        warn("No --peer is given, so its rows are left out.")


PARTS = ("generation", "prediction", "search", "training")


def measure(
    shared: str, parts: list[str] | None = None, model: str | None = None, peer: str | None = None
) -> None:
    runs: dict[str, Callable[..., Iterator[Row]]] = {
        "generation": generation,
        "prediction": prediction,
        "search": partial(search, peer=peer),
        "training": training,
    }
    root, rows = existing(shared, "Folder"), []
    for name in parts or []:
        check_choice("part", name, PARTS)
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            for work, ours, baseline, theirs in runs[name](root, Path(scratch), model):
                rows.append(
                    (work, f"{ours:.3g}", baseline, f"{theirs:.3g}", f"{ours / theirs:.3g}")
                )
    say_table(("work", "images/s", "against", "images/s", "ratio"), rows)


def main() -> None:
    command = Command("benchmarks.speed", __doc__)
    add = command.add_argument
    add("shared", metavar="DIR", help="a folder with data/logos, data/backgrounds and tools/")
    add("--parts", metavar="PART", nargs="+", help=f"some of: {', '.join(PARTS)} (default: all)")
    add("--model", metavar="DIR", help="a logos model (default: the newest in runs/)")
    add("--peer", metavar="FILE.onnx", help="YOLO26n-seg, for search: see benchmarks/search.py")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
