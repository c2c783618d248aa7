"""Accuracy on real photos from templates alone. Finished rows are kept, and not run again."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import classical, first_answer
from benchmarks.baselines import Finder
from benchmarks.owl_vit import owl_vit
from benchmarks.pages import render_pages
from benchmarks.rows import RECIPES, Bench, Figures, Trained
from decal.imaging.images import open_image
from decal.utils.command import Command
from decal.utils.console import progress, say_table
from decal.utils.errors import check_choice
from decal.utils.files import existing, write_file
from synth import generate_dataset, load_dataset, load_recipe
from synth.assets.templates import bundled_templates
from train import evaluate_detector
from train.config.settings import ARCHITECTURES
from train.evaluation.analysis import Analysis
from train.evaluation.metrics import average_precision

_EFFECTS = ("geometry", "redraw", "materials", "colour", "surface", "decoys", "camera")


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


def _rival_alarms(bench: Bench) -> Figures:
    """How often a model of the logos' other brands sees one of them in the sportswear adverts."""
    shown = set(load_dataset(bench.data / "sportads").names)
    brands = [path.name for path in (bench.data / "logos/templates").iterdir()]
    detector = Trained(brands=tuple(sorted(set(brands) - shown))).detector(bench)
    alarms = [len(found) > 0 for found in detector.predict_each(bench.data / "sportads/images")]
    return {"share of pictures with a false alarm": float(np.mean(alarms))}


def _baseline(make: Callable[[Path], Finder], bench: Bench) -> Figures:
    dataset, templates = load_dataset(bench.data / "logos"), bench.data / "logos/templates"
    find, names = make(templates), sorted(path.name for path in templates.iterdir())
    found = [
        [
            replace(a, class_index=dataset.names.index(names[a.class_index]))
            for a in find(open_image(s.path))
        ]
        for s in progress(dataset.samples)
    ]
    scores = average_precision(dataset.samples, found, dataset.names)
    return {"AP25": scores.ap25, "AP50": scores.ap50}


def _without(section: str) -> Trained:
    """The default recipe, with one section as it is in `plain`."""
    recipe = {section: load_recipe("plain").model_dump()[section]}
    return Trained(generate={"recipe": recipe}, minutes=2)


ROWS: dict[str, Callable[[Bench], Figures]] = {
    **{test: Trained(test) for test in RECIPES},
    "rival-alarms": _rival_alarms,
    **{f"find-{test}": partial(first_answer.find, test) for test in RECIPES},
    "find-seconds": first_answer.seconds_to_first_photo,
    "find-among-1000": first_answer.among_a_thousand,
    "add": first_answer.add,
    "logos-1-minute": Trained(generate={"limit": 600}, minutes=1),
    "logos-300": Trained(generate={"limit": 300}),
    "logos-no-photos": Trained(generate={"backgrounds": []}),
    "logos-plain": Trained(generate={"recipe": "plain"}),
    "template-matching": partial(_baseline, classical.template_matcher),
    "sift": partial(_baseline, classical.sift_matcher),
    "owl-vit": partial(_baseline, owl_vit),
    "adidas-alone": Trained(brands=("adidas",)),
    "lacoste-alone": Trained(brands=("lacoste",)),
    "bundled": _bundled,
    "logos-2-minutes": Trained(minutes=2),
    "logos-30-minutes": Trained(minutes=30),
    **{f"without-{section}": _without(section) for section in _EFFECTS},
    **{f"logos-{arch}": Trained(arch=arch) for arch in ARCHITECTURES[1:]},
    **{f"one-mark-{arch}": partial(_one_mark, arch) for arch in ARCHITECTURES},
    "signs-rpn": Trained("signs", arch="rpn"),
    "digits-ssd": Trained("digits", arch="ssd"),
    **{f"voc-{arch}": Trained("voc", arch=arch) for arch in ("yolov3", "faster_rcnn")},
}


def measure(
    data: str,
    rows: list[str] | None = None,
    work: str = "runs/accuracy",
    seeds: tuple[int, ...] = (0,),
    minutes: float = 10,
    iterations: int | None = None,
) -> None:
    root, table = existing(data, "Data folder").absolute(), []
    for name in rows or []:
        check_choice("row", name, ROWS)
    for name, seed in ((name, seed) for name in rows or ROWS for seed in seeds):
        length = f"{iterations}-steps" if iterations else f"{minutes:g}-minutes"
        folder = Path(work, f"{name}-{seed}-{length}").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        if not (saved := folder / "figures.json").exists():
            write_file(
                saved, json.dumps(ROWS[name](Bench(root, folder, seed, minutes, iterations)))
            )
        figures = json.loads(saved.read_bytes())
        table.append(
            (name, seed, ", ".join(f"{key} {value:.3g}" for key, value in figures.items()))
        )
    say_table(("row", "seed", "figures"), table)


def main() -> None:
    command = Command("benchmarks.accuracy", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", help="a folder with the test sets and backgrounds/")
    add("--rows", metavar="ROW", nargs="+", help=f"some of: {', '.join(ROWS)} (default: all)")
    add("--work", metavar="DIR", help="where data and models go (default: runs/accuracy)")
    add("--seeds", metavar="N", nargs="+", type=int, help="(default: 0)")
    add("--minutes", metavar="M", type=float, help="for rows that set none (default: 10)")
    add("--iterations", metavar="N", type=int, help="a number of steps, in place of all minutes")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
