"""How right the seconds on screen are, and how long a second of 1080p video takes.

The clip pans, zooms and cuts over labelled photos: some whose marks score near the threshold, some
taken at random, and some with no mark. A mark is on screen while half of its box is in the frame.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from decal import Dataset, Detector, load_dataset
from decal.data.dataset import Sample
from decal.imaging.boxes import share_inside
from decal.imaging.images import open_image
from decal.utils.console import say, say_table

SIZE_WH, FPS = (1920, 1080), 30
_NEAR = 0.2
"""How far from the threshold a photo's best score may be to count as near it."""


def choose_photos(
    data: Dataset, detector: Detector, shots: int, rng: np.random.Generator
) -> list[Sample]:
    """Two fifths near the threshold, one fifth with no mark, and the rest at random."""
    samples = [data.samples[index] for index in rng.permutation(len(data))]
    bare = [sample for sample in samples if not sample.annotations][: shots // 5]
    marked = [sample for sample in samples if sample.annotations]
    count = shots - len(bare) - 2 * shots // 5
    chosen = bare + marked[:count]
    for sample in marked[count:]:
        if len(chosen) == shots:
            break
        brands = [data.names[label.class_index] for label in sample.annotations]
        found = detector.predict(sample.path, max(0, detector.threshold - _NEAR), classes=brands)
        if len(found) and found.scores[0] < detector.threshold + _NEAR:
            chosen.append(sample)
    return [chosen[index] for index in rng.permutation(len(chosen))]


def camera_path(size_wh: tuple[int, int], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """For each frame of a shot of 1.5 to 3 s, the part of the photo that it shows, as a box."""
    size, shape = np.array(size_wh), np.array(SIZE_WH)
    whole, filling = (size / shape).max(), (size / shape).min()
    ends = []
    for _ in range(2):
        sides = shape * rng.uniform(0.75 * filling, whole)
        corner = (size - sides) * rng.random(2)
        ends.append(np.concatenate([corner, corner + sides]))
    yield from np.linspace(ends[0], ends[1], round(FPS * rng.uniform(1.5, 3)))


def build_clip(
    path: Path, data: Dataset, photos: list[Sample], rng: np.random.Generator
) -> list[list[str]]:
    """Write the clip, and return the brands that each of its frames shows."""
    shown = []
    with av.open(str(path), "w") as output:
        stream = output.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = SIZE_WH
        for sample in photos:
            photo = open_image(sample.path)
            for view in camera_path(sample.size_wh, rng):
                zoom = SIZE_WH[0] / (view[2] - view[0])
                matrix = np.column_stack([np.eye(2), -view[:2]]) * zoom
                pixels = cv2.warpAffine(photo, matrix, SIZE_WH, borderValue=(40, 40, 40))
                output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
                brands = {
                    data.names[label.class_index]
                    for label in sample.annotations
                    if share_inside(np.array(label.box_xyxy), view) >= 0.5
                }
                shown.append(sorted(brands))
        output.mux(stream.encode(None))
    return shown


def seconds_error(truth: dict[str, float], found: dict[str, float]) -> float:
    """The sum of each brand's absolute error, over the true total."""
    errors = (abs(truth.get(name, 0) - found.get(name, 0)) for name in {*truth, *found})
    return sum(errors) / sum(truth.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="labelled photos, such as a COCO folder")
    parser.add_argument("--model", required=True, help="a model of their classes")
    parser.add_argument("--out", type=Path, required=True, help="keeps the clip and its truth")
    parser.add_argument("--shots", type=int, default=25)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    clip = options.out / f"clip-{options.shots}-{options.seed}.mp4"
    if not (truth_file := clip.with_suffix(".json")).exists():
        options.out.mkdir(parents=True, exist_ok=True)
        data, rng = load_dataset(options.data), np.random.default_rng(options.seed)
        photos = choose_photos(data, Detector.load(options.model), options.shots, rng)
        truth_file.write_text(json.dumps(build_clip(clip, data, photos, rng)))
    shown = json.loads(truth_file.read_text())
    frames = Counter(name for names in shown for name in names)
    truth = {name: count / FPS for name, count in frames.items()}

    results = Path(tempfile.mkdtemp(prefix="results-", dir=options.out))
    command = ["-m", "decal", "predict", clip, "--model", options.model, "--out", results]
    started, before = time.perf_counter(), os.times()
    subprocess.run([sys.executable, *command], check=True)
    wall, after = time.perf_counter() - started, os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    with (results / "exposure.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {row["class"]: float(row["seconds"]) for row in csv.DictReader(file)}

    rows = [
        (name, f"{truth.get(name, 0):.1f}", f"{found.get(name, 0):.1f}")
        for name in sorted({*truth, *found})
    ]
    say_table(["brand", "true seconds", "reported"], rows)
    length = len(shown) / FPS
    say(f"The seconds are off by {seconds_error(truth, found):.1%}, in a clip of {length:.0f} s.")
    say(f"A second of video takes {wall / length:.2f} s, and {cpu / length:.2f} core-seconds.")


if __name__ == "__main__":
    main()
