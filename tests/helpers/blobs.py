"""A detector that needs no training, and the videos and tables that its tests share."""

import csv
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from decal import Detector
from decal.inference.model_folder import ModelInfo
from decal.inference.networks.candidates import Candidates

RED, BLUE = (240, 0, 0), (0, 0, 240)
BOX = (40, 30, 88, 66)


class BlobNetwork:
    """Finds patches of pure red and blue. A patch scores its brightness, so (128, 0, 0) is 0.5."""

    def prepare(self):
        return 1

    def __call__(self, rgb):
        found = []
        for index, (channel, low, high) in enumerate(
            [(0, (70, 0, 0), (255, 45, 45)), (2, (0, 0, 70), (45, 45, 255))]
        ):
            contours, _ = cv2.findContours(
                cv2.inRange(rgb, low, high), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            for x, y, w, h in map(cv2.boundingRect, contours):
                if min(w, h) >= 6:
                    score = rgb[y + h // 2, x + w // 2, channel] / 255
                    found.append((x, y, x + w, y + h, score, index))
        found = np.array(found, np.float32).reshape(-1, 6)
        return Candidates(found[:, :4], found[:, 4], found[:, 5].astype(np.int64), _solid_masks)


def _solid_masks(rows):
    return np.ones((len(rows), 8, 8), np.float32)


def blob_detector(names=("red", "blue")):
    Path("model").mkdir(exist_ok=True)
    info = ModelInfo(names=list(names), threshold=0.65, size_band=(18, 110))
    return Detector(BlobNetwork(), info, Path("model"))


def scene(*blobs, size=(160, 120), seed=0, shift=0):
    """Grey clouds, moved left by `shift`, with a block for each (colour, box)."""
    coarse = np.random.default_rng(seed).integers(90, 250, (12, 48), np.uint8)
    clouds = cv2.resize(coarse, (3 * size[0], size[1]), interpolation=cv2.INTER_CUBIC)
    pixels = np.dstack([clouds[:, shift : shift + size[0]]] * 3)
    for colour, (left, top, right, bottom) in blobs:
        pixels[top:bottom, max(0, left) : max(0, right)] = colour
    return pixels


def write_clip(path, frames, fps=10, *, times=None, codec="libx264", sound=None, prepare=None):
    """Encode RGB arrays. `sound` names an audio codec, and `prepare` adjusts the video stream."""
    frames = list(frames)
    times = times or [number / fps for number in range(len(frames))]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as output:
        options = {"preset": "ultrafast", "crf": "12"} if codec == "libx264" else {}
        rate = Fraction(fps).limit_denominator(1001)
        tick = (
            1 / rate if str(path).endswith(".avi") or codec == "mpeg2video" else Fraction(1, 30_000)
        )
        stream = output.add_stream(codec, rate, options, time_base=tick)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = "yuv420p"
        if prepare:
            prepare(stream)
        audio = output.add_stream(sound, 48_000, layout="mono") if sound else None
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(time / tick), tick
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
        if audio:  # Silence, and then a tone for the second half.
            count = round(48_000 * len(frames) / fps)
            wave = np.sin(np.arange(count) / 10) * (np.arange(count) > count / 2) / 2
            piece = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), "fltp", "mono")
            piece.sample_rate, piece.pts = 48_000, 0
            output.mux([*audio.encode(piece), *audio.encode(None)])
    return Path(path)


def table(folder, name="detections"):
    with Path(folder, f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def seconds_on_screen(folder):
    return {row["class"]: float(row["seconds"]) for row in table(folder, "exposure")}
