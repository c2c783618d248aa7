"""Accuracy on real photos from templates alone. Finished rows are kept, and not run again."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import classical
from benchmarks.pages import render_pages
from decal.imaging.images import open_image
from decal.utils.command import Command
from decal.utils.console import progress, say_table
from decal.utils.errors import check_choice
from decal.utils.files import existing, write_file
from synth import generate_dataset, load_dataset, load_recipe, make_glyph_templates
from synth.assets.templates import bundled_templates
from train import Detector, evaluate_detector
from train.config.settings import ARCHITECTURES
from train.evaluation.analysis import Analysis
from train.evaluation.metrics import average_precision

Figures = dict[str, float]
_EFFECTS = ("geometry", "colour", "surface", "decoys", "camera")


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    seed: int
    minutes: float


@dataclass(frozen=True)
class Trained:
    """A row that generates, trains and evaluates, with defaults but for these."""

    test: str = "logos"
    generate: dict[str, Any] = field(default_factory=dict)
    minutes: float | None = None
    brand: str = ""
    arch: str = "mask_rcnn"

    def data_options(self, bench: Bench) -> list[str]:
        if self.test == "voc":  # Real photos, with a train split of their own.
            return [f"--data={bench.data / 'voc'}", "--classes=person"]
        templates = bench.data / self.test / "templates"
        if self.test == "digits":
            templates = make_glyph_templates("0123456789", bench.folder / "glyphs")
        if self.brand:
            shutil.copytree(
                templates / self.brand, bench.folder / "one" / self.brand, dirs_exist_ok=True
            )
            templates = bench.folder / "one"
        options: dict[str, Any] = {
            "templates": templates,
            "backgrounds": bench.data / "backgrounds",
        } | self.generate
        dataset = generate_dataset(**options, out=bench.folder / "generated", seed=bench.seed)
        return [f"--data={dataset.path}"]

    def detector(self, bench: Bench) -> Detector:
        model = bench.folder / "model"
        if not (model / "model.json").exists() or (model / "checkpoint.safetensors").exists():
            shutil.rmtree(model, ignore_errors=True)
            line = [sys.executable, "-m", "train.finetune", *self.data_options(bench)]
            line += [f"--out={model}", f"--arch={self.arch}", f"--seed={bench.seed}"]
            subprocess.run([*line, f"--minutes={self.minutes or bench.minutes}"], check=True)
        return Detector.load(model)

    def __call__(self, bench: Bench) -> Figures:
        detector = self.detector(bench)
        result = evaluate_detector(bench.data / self.test, detector)
        precision, recall = result.analysis.precision, result.analysis.recall
        if self.brand:  # The question is which photos show the brand.
            wanted = {sample.path for sample in result.truth if sample.annotations}
            flagged = {
                c.sample.path for c in result.analysis.detections if c.score >= detector.threshold
            }
            precision, recall = (len(wanted & flagged) / max(1, len(s)) for s in (flagged, wanted))
        photos, began = [sample.path for sample in result.truth[::10]], time.perf_counter()
        detector.predict(photos)
        return {
            "AP50": result.boxes.ap50,
            "precision": precision,
            "recall": recall,
            **{f"recall at {count}": share for count, share in result.proposal_recall.items()},
            "ms a photo": 1000 * (time.perf_counter() - began) / len(photos),
        }


def _one_mark(arch: str, bench: Bench) -> Figures:
    """Whether an architecture learns at all: one bundled mark, on composites with another seed."""
    options: dict[str, Any] = {"templates": min(bundled_templates().glob("*.png")), "limit": 300}
    detector = Trained(generate=options, minutes=3, arch=arch).detector(bench)
    options |= {"limit": 40, "seed": bench.seed + 1, "backgrounds": bench.data / "backgrounds"}
    fresh = generate_dataset(**options, out=bench.folder / "fresh")
    return {"synthetic AP50": evaluate_detector(fresh, detector).boxes.ap50}


def _bundled(bench: Bench) -> Figures:
    """The bundled marks and backgrounds: false alarms on photos, and small marks on pages."""
    # The pages come first, so that a missing Chromium is reported before any training.
    pages = render_pages(sorted(bundled_templates().glob("*.png")), bench.folder / "pages")
    row = Trained(generate={"templates": bundled_templates(), "backgrounds": []})
    detector = row.detector(bench)
    alarms = [len(found) > 0 for found in detector.predict_each(bench.data / "backgrounds")]
    found = [detector.predict(page.path).to_annotations() for page in pages]
    analysis = Analysis(pages, found, detector.threshold)
    return {
        "share of photos with a false alarm": float(np.mean(alarms)),
        "page recall": analysis.recall,
        "false alarms a page": len(analysis.false_alarms) / len(pages),
    }


def _classical(make: Callable[[Path], classical.Finder], bench: Bench) -> Figures:
    dataset, templates = load_dataset(bench.data / "logos"), bench.data / "logos/templates"
    find, names = make(templates), sorted(path.name for path in templates.iterdir())
    found = [
        [
            replace(a, class_index=dataset.names.index(names[a.class_index]))
            for a in find(open_image(s.path))
        ]
        for s in progress(dataset.samples)
    ]
    return {"AP50": average_precision(dataset.samples, found, dataset.names).ap50}


def _without(section: str) -> Trained:
    """The default recipe, with one section as it is in `plain`."""
    recipe = {section: load_recipe("plain").model_dump()[section]}
    return Trained(generate={"recipe": recipe}, minutes=2)


ROWS: dict[str, Callable[[Bench], Figures]] = {
    "logos": Trained(),
    "logos-300": Trained(generate={"limit": 300}),
    "logos-no-photos": Trained(generate={"backgrounds": []}),
    "signs": Trained("signs", {"recipe": "signs"}),
    "digits": Trained("digits", {"recipe": "text"}),
    "logos-plain": Trained(generate={"recipe": "plain"}),
    "template-matching": partial(_classical, classical.template_matcher),
    "sift": partial(_classical, classical.sift_matcher),
    "adidas-alone": Trained(brand="adidas"),
    "lacoste-alone": Trained(brand="lacoste"),
    "bundled": _bundled,
    "logos-2-minutes": Trained(minutes=2),
    "logos-30-minutes": Trained(minutes=30),
    **{f"without-{section}": _without(section) for section in _EFFECTS},
    **{f"logos-{arch}": Trained(arch=arch) for arch in ARCHITECTURES[1:]},
    **{f"one-mark-{arch}": partial(_one_mark, arch) for arch in ARCHITECTURES},
    "signs-rpn": Trained("signs", {"recipe": "signs"}, arch="rpn"),
    "digits-ssd": Trained("digits", {"recipe": "text"}, arch="ssd"),
    **{f"voc-{arch}": Trained("voc", arch=arch) for arch in ("yolov3", "faster_rcnn")},
}


def measure(
    data: str,
    rows: list[str] | None = None,
    work: str = "runs/accuracy",
    seeds: tuple[int, ...] = (0,),
    minutes: float = 10,
) -> None:
    root, table = existing(data, "Data folder"), []
    for name in rows or []:
        check_choice("row", name, ROWS)
    for name, seed in ((name, seed) for name in rows or ROWS for seed in seeds):
        folder = Path(work, f"{name}-{seed}" + f"-{minutes:g}-minutes" * (minutes != 10))
        folder.mkdir(parents=True, exist_ok=True)
        if not (saved := folder / "figures.json").exists():
            write_file(saved, json.dumps(ROWS[name](Bench(root, folder, seed, minutes))))
        figures = json.loads(saved.read_bytes())
        table.append(
            (name, seed, ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))
        )
    say_table(("row", "seed", "figures"), table)


def main() -> None:
    command = Command("benchmarks.accuracy", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", help="a folder with logos/, signs/, digits/, voc/ and backgrounds/")
    add("--rows", metavar="ROW", nargs="+", help=f"some of: {', '.join(ROWS)} (default: all)")
    add("--work", metavar="DIR", help="where data and models go (default: runs/accuracy)")
    add("--seeds", metavar="N", nargs="+", type=int, help="(default: 0)")
    add("--minutes", metavar="M", type=float, help="for rows that set none (default: 10)")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
