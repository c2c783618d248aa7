"""The speed of one search against the bare network of a peer, and the start-up of `predict`.

The peer is YOLO26n-seg as an ONNX file of any input size. Its weights make no difference. Write the
file in an environment of its own, as Ultralytics is under the AGPL:

    yolo export model=yolo26n-seg.yaml format=onnx dynamic=True simplify=False
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from decal import Detector
from decal.imaging.images import open_image, resize, scaled_size_wh
from decal.inference.networks.session import Sessions

_PHOTO_STEP = 8


def _cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _as_photo(image: np.ndarray) -> np.ndarray:
    return resize(image, scaled_size_wh(image, 800 / max(image.shape[:2])))


def _as_frame(image: np.ndarray) -> np.ndarray:
    """The middle of the image, enlarged to fill 1920x1080."""
    height, width = image.shape[:2]
    scale = max(1920 / width, 1080 / height)
    top, left = round((height - 1080 / scale) / 2), round((width - 1920 / scale) / 2)
    return resize(image[top : height - top, left : width - left], (1920, 1080))


def against_peer(
    detector: Detector, photos: Path, peer: Path
) -> Iterator[tuple[str, float, str, float]]:
    """Our work and its images a core-second, and the peer's. The two take turns on each photo.

    Args:
        detector: A model on the CPU.
        photos: A folder of images, of which every eighth is used.
        peer: The peer's ONNX file.
    """
    images = [open_image(path) for path in sorted(photos.iterdir())[::_PHOTO_STEP]]
    sessions, rng = Sessions({"peer": peer.read_bytes()}), np.random.default_rng(0)
    for work, shape, inputs in (
        ("800 px photo", (640, 640), [_as_photo(image) for image in images]),
        ("1080p frame", (1088, 1920), [_as_frame(image) for image in images[::2]]),
    ):
        bare = partial(sessions.run, "peer", {"images": rng.random((1, 3, *shape), np.float32)})
        bare()
        detector.predict(inputs[0])
        turns = [
            (_cpu_seconds(partial(detector.predict, rgb)), _cpu_seconds(bare)) for rgb in inputs
        ]
        ours, theirs = map(mean, zip(*turns, strict=True))
        yield f"search, {work}", 1 / ours, f"{peer.stem} at {shape[1]}x{shape[0]}", 1 / theirs


def start_up_seconds(model: Path, photo: Path, scratch: Path) -> float:
    """The median wall time of the whole command `decal predict` on one photo."""
    seconds = []
    for number in range(3):
        line = ["predict", photo, "--model", model, "--out", scratch / f"start-{number}"]
        began = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "decal", *map(str, line)], check=True, capture_output=True
        )
        seconds.append(time.perf_counter() - began)
    return median(seconds)
