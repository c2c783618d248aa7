"""What the rows of the accuracy benchmark share: training a model, and scoring it."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from decal.inference.model_folder import CHECKPOINT, is_model
from synth import generate_dataset, make_glyph_templates
from train import Detector, Evaluation, evaluate_detector

Figures = dict[str, float]
RECIPES = dict.fromkeys(("logos", "sportads", "cards", "carelabels", "carbadges"), "logos")
RECIPES |= {"signs": "signs", "digits": "text"}
"""The test sets, each with its recipe."""


@dataclass(frozen=True)
class Bench:
    """Where one row reads and writes, and how long it trains."""

    data: Path
    folder: Path
    seed: int
    minutes: float
    iterations: int | None

    def templates(self, test: str, brands: Sequence[str] = ()) -> Path:
        """The artwork of a test set, or of some of its classes."""
        if test == "digits":
            return make_glyph_templates("0123456789", self.folder / "glyphs")
        whole, some = self.data / test / "templates", self.folder / "-".join(["artwork", *brands])
        for brand in brands:
            shutil.copytree(whole / brand, some / brand, dirs_exist_ok=True)
        return some if brands else whole

    def evaluate(self, test: str, detector: Detector, name: str = "scores") -> Evaluation:
        return evaluate_detector(self.data / test, detector, self.folder / name)


def figures_of(result: Evaluation) -> Figures:
    """Average precision, and how the model's own threshold does beside the best one."""
    analysis = result.analysis
    own = analysis.at(analysis.threshold)
    return {
        "AP25": result.boxes.ap25,
        "AP50": result.boxes.ap50,
        **{name: own[name] for name in ("threshold", "precision", "recall")},
        "F1": own["f1"],
        "best F1": analysis.best_f1()["f1"],
    }


@dataclass(frozen=True)
class Trained:
    """A row that generates, trains and evaluates, with defaults but for these."""

    test: str = "logos"
    generate: dict[str, Any] = field(default_factory=dict)
    minutes: float | None = None
    brands: tuple[str, ...] = ()
    arch: str = "mask_rcnn"

    def _data_options(self, bench: Bench) -> list[str]:
        if self.test == "voc":  # Real photos, with a train split of their own.
            return [f"--data={bench.data / 'voc'}", "--classes=person"]
        options: dict[str, Any] = {
            "templates": bench.templates(self.test, self.brands),
            "backgrounds": bench.data / "backgrounds",
            "recipe": RECIPES[self.test],
        } | self.generate
        dataset = generate_dataset(**options, out=bench.folder / "generated", seed=bench.seed)
        return [f"--data={dataset.path}"]

    def detector(self, bench: Bench) -> Detector:
        """The row's model, which is trained unless it is there and finished."""
        model = bench.folder / "model"
        if not is_model(model) or (model / CHECKPOINT).exists():
            shutil.rmtree(model, ignore_errors=True)
            length = f"--minutes={self.minutes or bench.minutes}"
            if bench.iterations:
                length = f"--iterations={bench.iterations}"
            line = [sys.executable, "-m", "train.finetune", *self._data_options(bench), length]
            line += [f"--out={model}", f"--arch={self.arch}", f"--seed={bench.seed}"]
            subprocess.run(line, check=True)
        return Detector.load(model)

    def __call__(self, bench: Bench) -> Figures:
        detector = self.detector(bench)
        result = bench.evaluate(self.test, detector)
        figures = figures_of(result) | {"steps": detector.info.steps}
        if self.arch == "rpn":
            figures |= {f"recall at {n}": share for n, share in result.proposal_recall.items()}
        if len(self.brands) == 1:  # The question is which photos show the brand.
            wanted = {sample.path for sample in result.truth if sample.annotations}
            reported = (
                one for one in result.analysis.detections if one.score >= detector.threshold
            )
            flagged = {one.sample.path for one in reported}
            figures["precision by photo"] = len(wanted & flagged) / max(1, len(flagged))
            figures["recall by photo"] = len(wanted & flagged) / len(wanted)
        return figures
