"""What one round of mining, and three real photos a brand, do for a model of the logos."""

from collections import Counter
from pathlib import Path

import numpy as np

from decal.data.dataset import Sample
from decal.utils.command import Command
from decal.utils.console import say_table
from decal.utils.errors import check_choice
from decal.utils.files import existing
from decal.utils.rng import Rng
from synth import Dataset, generate_dataset, load_dataset
from train import Detector, evaluate_detector, finetune_detector, mine_false_alarms

_PHOTOS_A_BRAND = 3
_IMAGES = 1000
STEPS = ("before", "control", "mining", "real-photos")


def _split(logos: Dataset) -> tuple[Dataset, Dataset]:
    """Three photos of each brand, at random, to train on; and the rest, to score every step on."""
    taken: Counter[int] = Counter()
    train: list[Sample] = []
    scored: list[Sample] = []
    for sample in Rng("improve").sample(logos.samples, len(logos)):
        brands = {annotation.class_index for annotation in sample.annotations}
        wanted = bool(brands) and all(taken[brand] < _PHOTOS_A_BRAND for brand in brands)
        (train if wanted else scored).append(sample)
        taken.update(brands if wanted else ())
    return Dataset(logos.path, logos.names, train), Dataset(logos.path, logos.names, scored)


def measure(
    data: str,
    model: str,
    steps: list[str] | None = None,
    work: str = "runs/improve",
    iterations: int = 500,
) -> None:
    """`control` trains on for as long as the others, on new composites alone."""
    root, rows = existing(data, "Data folder"), []
    real, scored = _split(load_dataset(root / "logos"))
    for step in steps or STEPS:
        check_choice("step", step, STEPS)
        folder, detector = Path(work, step), Detector.load(model)
        more: list[Dataset | Path] = [real] if step == "real-photos" else []
        backgrounds, decoys = [root / "backgrounds"], None
        if step == "mining":
            mined = mine_false_alarms(root / "voc/JPEGImages", detector, folder / "mined")
            more, decoys = [mined], mined / "decoys"
            backgrounds.append(mined / "backgrounds")
        if step != "before":
            composites = generate_dataset(
                root / "logos/templates",
                backgrounds,
                folder / "generated",
                limit=_IMAGES,
                seed=1,
                decoys=decoys,
            )
            detector = finetune_detector(
                [composites, *more], out=folder / "model", weights=model, iterations=iterations
            )
        result = evaluate_detector(scored, detector, folder / "scores")
        hits = np.array([claim.is_hit for claim in result.analysis.detections])
        recall = hits.cumsum() / len(result.analysis.targets)
        alarms = [np.count_nonzero(~hits[recall < level]) for level in (0.6, 0.7, 0.8)]
        rows.append((step, f"{result.boxes.ap50:.1f}", *alarms))
    say_table(("step", "AP50", "false alarms at recall 0.6", "0.7", "0.8"), rows)


def main() -> None:
    command = Command("benchmarks.improve", __doc__)
    add = command.add_argument
    add("data", metavar="DATA", help="a folder with logos/, voc/ and backgrounds/")
    add("--model", metavar="DIR", required=True, help="a model of the logos, from composites alone")
    add("--steps", metavar="STEP", nargs="+", help=f"some of: {', '.join(STEPS)} (default: all)")
    add("--work", metavar="DIR", help="a new folder for data and models (default: runs/improve)")
    add("--iterations", metavar="N", type=int, help="further steps of training (default: 500)")
    command.run(lambda: measure)


if __name__ == "__main__":
    main()
