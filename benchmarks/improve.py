"""What a model gains from the user's own photos. Finished rows are kept, and not run again.

Each set's photos are split in half at random: one half is learnt from, and the other is scored.
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from decal.data.dataset import Dataset
from decal.imaging.boxes import FOUND_IOU, box_iou, boxes_of
from decal.inference.model_folder import CHECKPOINT, is_model
from decal.results.folder import PREDICTIONS
from decal.utils.command import Command
from decal.utils.console import say_table
from decal.utils.errors import DecalError, check_choice
from decal.utils.files import existing, write_file
from decal.utils.rng import Rng
from synth import generate_dataset, load_dataset
from train import evaluate_detector, finetune_detector, predict_files

SETS = ("carelabels", "logos", "cards", "carbadges")
ROWS = ("before", "control", "unlabelled", "judged", "no-marks")
_JUDGEMENTS = 100
_LOWEST_REVIEWED = 0.1


@dataclass
class Bench:
    """One set of photos, with its starting model.

    Attributes:
        data: The folder of all the sets.
        name: The set.
        folder: Holds `generated` and `model`, which are made if absent, and a folder for each row.
        seed: Fixes the halves, and the further training.
        options: For `finetune_detector`: the length of the further training, and the cores.
    """

    data: Path
    name: str
    folder: Path
    seed: int
    options: dict[str, Any]

    @cached_property
    def halves(self) -> tuple[Dataset, Dataset]:
        """The photos to learn from, and those to score on."""
        whole = load_dataset(self.data / self.name)
        samples = Rng("improve", self.seed).sample(whole.samples, len(whole))
        return whole.with_samples(samples[::2]), whole.with_samples(samples[1::2])

    def starting_model(self) -> Path:
        generated, model = self.folder / "generated", self.folder / "model"
        if not (generated / "annotations.json").exists():
            templates = self.data / self.name / "templates"
            generate_dataset(templates, self.data / "backgrounds", generated)
        if (model / CHECKPOINT).exists() or not is_model(model):
            shutil.rmtree(model, ignore_errors=True)
            finetune_detector(generated, out=model)
        return model

    def figures(self, row: str) -> dict[str, float]:
        length = next(f"{self.options[k]:g}-{k}" for k in self.options if k != "workers")
        folder = self.folder / f"{row}-{self.seed}{'' if row == 'before' else '-' + length}"
        if not (saved := folder / "figures.json").exists():
            shutil.rmtree(folder, ignore_errors=True)
            model = self.starting_model() if row == "before" else self._train(row, folder)
            result = evaluate_detector(self.halves[1], model, folder / "scores")
            figures = {
                "AP25": result.boxes.ap25,
                "AP50": result.boxes.ap50,
                "precision": result.analysis.precision,
                "recall": result.analysis.recall,
            }
            write_file(saved, json.dumps(figures))
        return json.loads(saved.read_bytes())

    def _train(self, row: str, folder: Path) -> Path:
        model, learnt = self.starting_model(), self.halves[0]
        photos = [sample.path for sample in learnt.samples]
        data, unlabelled = [self.folder / "generated"], []
        if row == "unlabelled":
            unlabelled = photos
        elif row == "no-marks":  # Not the backgrounds, which the model has seen.
            unlabelled = [self.data / "voc/JPEGImages"]
        elif row == "judged":
            predict_files(photos, model, folder / "results", threshold=_LOWEST_REVIEWED)
            data.append(write_review(folder / "results" / PREDICTIONS, learnt))
        options: dict[str, Any] = self.options | {"unlabelled": unlabelled}
        options |= {"out": folder / "model", "weights": model, "seed": self.seed}
        return finetune_detector(data, **options).folder


def write_review(predictions: Path, truth: Dataset) -> Path:
    """Judge detections that are spread evenly over the scores, by `truth`. Return the review."""
    coco = json.loads(predictions.read_bytes())
    by_name = {sample.path.name: sample.annotations for sample in truth.samples}
    labels_of = {image["id"]: by_name[Path(image["file_name"]).name] for image in coco["images"]}
    id_of = {category["name"]: category["id"] for category in coco["categories"]}
    unjudged = list(coco["annotations"])
    for score in np.linspace(_LOWEST_REVIEWED, 1, min(_JUDGEMENTS, len(unjudged))):
        found = unjudged.pop(int(np.abs([one["score"] - score for one in unjudged]).argmin()))
        left, top, width, height = found["bbox"]
        labels = labels_of[found["image_id"]]
        ious = box_iou(np.array([left, top, left + width, top + height]), boxes_of(labels))
        found["review"] = "rejected"
        if ious.max(initial=0) >= FOUND_IOU:
            found["review"] = "accepted"
            found["category_id"] = id_of[truth.names[labels[ious.argmax()].class_index]]
    write_file(review := predictions.with_name("review.json"), json.dumps(coco))
    return review


def measure(
    data: str,
    sets: Sequence[str] = SETS,
    rows: Sequence[str] = ROWS,
    work: str = "runs/improve",
    seeds: Sequence[int] = (0,),
    minutes: float | None = None,
    iterations: int | None = None,
    workers: int | None = None,
) -> None:
    """Print each row's scores, as means over `seeds`, and the share of the error that goes."""
    root = existing(data, "Data folder")
    for row in rows:
        check_choice("row", row, ROWS)
    if minutes and iterations:
        raise DecalError("Give --minutes or --iterations, not both.")
    length = {"iterations": iterations} if iterations else {"minutes": minutes or 5}
    options, table = length | {"workers": workers}, []
    for name in sets:
        benches = [Bench(root, name, Path(work, name), seed, options) for seed in seeds]
        error = 100 - np.mean([bench.figures("before")["AP25"] for bench in benches])
        for row in rows:
            ap25, ap50, precision, recall = np.mean(
                [list(bench.figures(row).values()) for bench in benches], axis=0
            )
            gone = f"{1 - (100 - ap25) / error:.0%}"
            scores = f"{ap25:.1f}", gone, f"{ap50:.1f}", f"{precision:.2f}", f"{recall:.2f}"
            table.append((name, row, *scores))
    say_table(("set", "row", "AP25", "error gone", "AP50", "precision", "recall"), table)


def main() -> None:
    command = Command("benchmarks.improve", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", help="a folder with the sets, voc/ and backgrounds/")
    add("--sets", metavar="SET", nargs="+", help=f"(default: {' '.join(SETS)})")
    add("--rows", metavar="ROW", nargs="+", help=f"some of: {', '.join(ROWS)} (default: all)")
    add(
        "--work",
        metavar="DIR",
        help="where data and models go; SET/generated and SET/model in it are used if they are "
        "there (default: runs/improve)",
    )
    add("--seeds", metavar="N", nargs="+", type=int, help="each splits anew (default: 0)")
    add("--minutes", metavar="M", type=float, help="of further training (default: 5)")
    add("--iterations", metavar="N", type=int, help="a number of steps, in place of --minutes")
    add("--workers", metavar="N", type=int, help="CPU cores to train on (default: all)")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
