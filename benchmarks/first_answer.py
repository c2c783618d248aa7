"""The accuracy benchmark's rows for `decal find` and `decal add`."""

import shutil
import subprocess
import sys
import time
from contextlib import chdir

import cv2
import numpy as np

from benchmarks.rows import RECIPES, Bench, Figures, Trained, figures_of
from decal import Detector, add_artwork, load_dataset
from decal.imaging.images import encode_png, open_image
from decal.utils.rng import Rng
from synth.assets.invented import invent_mark


def _brands(bench: Bench) -> list[str]:
    return sorted(path.name for path in bench.templates("logos").iterdir())


def find(test: str, bench: Bench) -> Figures:
    """The model that `decal find` makes of a set's artwork, with the bundled backgrounds."""
    with chdir(bench.folder):
        detector = Detector.from_artwork(bench.templates(test), recipe=RECIPES[test])
        return figures_of(bench.evaluate(test, detector))


def seconds_to_first_photo(bench: Bench) -> Figures:
    """The whole command, for five marks and one photo: at first, and with the model it has kept."""
    artwork = bench.templates("logos", _brands(bench)[:5])
    photo = min((bench.data / "logos/images").iterdir())
    line = [sys.executable, "-m", "decal", "find", str(artwork), str(photo)]
    shutil.rmtree(bench.folder / "runs", ignore_errors=True)
    figures = {}
    for name in ("first", "again"):
        began = time.perf_counter()
        subprocess.run(line, cwd=bench.folder, check=True)
        figures[f"seconds, {name}"] = time.perf_counter() - began
    return figures


def among_a_thousand(bench: Bench) -> Figures:
    """The logos' brands, among invented marks that the base has not seen."""
    artwork = bench.templates("logos", _brands(bench))
    photos = [open_image(one.path) for one in load_dataset(bench.data / "logos").samples[::5]]
    invented = bench.folder / "invented"
    invented.mkdir(exist_ok=True)
    for number in range(1000 - len(_brands(bench))):
        pixels = invent_mark(Rng("benchmark", bench.seed, number)).pixels
        png = encode_png(cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA))
        (invented / f"invented-{number}.png").write_bytes(png)
    with chdir(bench.folder):
        shutil.rmtree("runs", ignore_errors=True)
        few, began = Detector.from_artwork(artwork), time.perf_counter()
        many = Detector.from_artwork([artwork, invented])
        fitting = time.perf_counter() - began
        seconds = np.zeros(2)
        for photo in photos:
            for turn, detector in enumerate((few, many)):
                began = time.perf_counter()
                detector.predict(photo)
                seconds[turn] += time.perf_counter() - began
        return {
            "AP25": bench.evaluate("logos", many).boxes.ap25,
            "seconds to fit": fitting,
            "search time over that of the brands alone": seconds[1] / seconds[0],
        }


def add(bench: Bench) -> Figures:
    """Every second brand of the logos is added to a 3-minute model of the others."""
    old, new = _brands(bench)[::2], _brands(bench)[1::2]
    before = Trained(brands=tuple(old), minutes=3).detector(bench)
    with chdir(bench.folder):
        after = add_artwork(bench.templates("logos", new), before)
        first = bench.evaluate("logos", before, "scores-before").boxes.per_class_ap25
        second = bench.evaluate("logos", after).boxes.per_class_ap25
    return {
        "AP25 of the old brands, before": float(np.mean([first[name] for name in old])),
        "after": float(np.mean([second[name] for name in old])),
        "AP25 of the new brands": float(np.mean([second[name] for name in new])),
    }
