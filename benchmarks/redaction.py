"""How many labelled marks `redact` hides at its defaults, and how many other pixels it changes.

A mark is hidden if covers lie over at least 80% of its labelled box. The other pixels are those
outside every labelled box. A mark is found again if, in the copy, the model reports its class at
its usual threshold with an IoU of 0.25.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from decal import Detector, load_dataset, redact_files
from decal.data.dataset import Sample
from decal.imaging.boxes import box_iou
from decal.imaging.images import open_image
from decal.results.redaction.covers import STYLES, region
from decal.results.redaction.sheet import RedactedFile
from decal.utils.console import say

HIDDEN_SHARE = 0.8
VISIBLE_CHANGE = 8
"""Levels out of 255, in any channel."""


def labelled_boxes(sample: Sample) -> np.ndarray:
    return np.reshape([one.box_xyxy for one in sample.annotations], (-1, 4))


def measure(sample: Sample, file: RedactedFile, copy: Path) -> tuple[list[float], np.ndarray]:
    """The covered share of each mark, and the counts of other pixels: all, covered and changed."""
    before, after = open_image(sample.path), open_image(copy)
    covered, other = np.zeros(before.shape[:2], bool), np.ones(before.shape[:2], bool)
    for hidden in file.hidden.values():
        region(covered, hidden.cover)[:] = True
    shares = []
    for box in (labelled_boxes(sample) / np.tile(sample.size_wh, 2)).clip(0, 1):
        shares.append(float(region(covered, box).mean()))
        region(other, box)[:] = False
    changed = np.abs(after.astype(int) - before).max(-1) > VISIBLE_CHANGE
    return shares, np.array([other.sum(), (other & covered).sum(), (other & changed).sum()])


def found_again(detector: Detector, names: list[str], sample: Sample, copy: Path) -> list[bool]:
    found = detector.predict(copy)
    overlaps = box_iou(labelled_boxes(sample)[:, None], found.boxes_xyxy) >= 0.25
    return [
        bool((overlap & (found.names == names[one.class_index])).any())
        for one, overlap in zip(sample.annotations, overlaps, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled photos, such as a COCO folder")
    parser.add_argument("--model", required=True, help="a model of their classes")
    parser.add_argument("--style", choices=STYLES, default=STYLES[0])
    parser.add_argument("--every", type=int, default=1, help="take only every Nth photo")
    parser.add_argument("--out", type=Path, help="keeps the copies")
    options = parser.parse_args()

    data, detector = load_dataset(options.data), Detector.load(options.model)
    samples = list(data.samples)[:: options.every]
    shares: list[float] = []
    again: list[bool] = []
    pixels = np.zeros(3, int)
    with tempfile.TemporaryDirectory() as scratch:
        out = options.out or Path(scratch, "clean")
        result = redact_files([one.path for one in samples], detector, out, style=options.style)
        for sample, file in zip(samples, result.files, strict=True):
            covered, counts = measure(sample, file, out / file.name)
            shares, pixels = shares + covered, pixels + counts
            again += found_again(detector, data.names, sample, out / file.name) if covered else []

    hidden = np.array(shares) >= HIDDEN_SHARE
    say(f"Threshold {result.threshold}, {options.style}, {len(samples)} photos.")
    say(f"Hidden: {hidden.sum()} of {len(hidden)} marks, {hidden.mean():.1%}.")
    say(f"Found again in the copies: {sum(again)}, {(hidden & again).sum()} of them hidden.")
    under, changed = pixels[1:] / pixels[0]
    say(f"Other pixels: {under:.1%} under a cover, {changed:.1%} visibly changed.")


if __name__ == "__main__":
    main()
