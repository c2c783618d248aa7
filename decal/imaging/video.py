"""Documents and videos, a page or a frame at a time."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from decal.utils.errors import DecalError, brief

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv"}
)
_DPI = 120
_MOST_PAGE_PIXELS = 30_000_000


def pdf_pages(path: Path) -> Iterator[np.ndarray]:
    """Each page as RGB, at 120 dpi, or less for a poster."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(path)) as document:
            for page in document:
                with closing(page):
                    scale = min(
                        _DPI / 72, math.sqrt(_MOST_PAGE_PIXELS / math.prod(page.get_size()))
                    )
                    yield np.array(page.render(scale=scale).to_pil().convert("RGB"))
    except pypdfium2.PdfiumError as error:
        raise DecalError(f"Cannot read '{path}': {brief(error)}.") from None


class Video:
    """Iterating gives each RGB frame with its time in seconds."""

    def __init__(self, path: Path) -> None:
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if not self._capture.grab():
            raise DecalError(f"Cannot read '{path}' as a video.")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = rate if 0 < rate <= 1000 else 25

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        seconds = -1.0
        try:
            while (frame := self._capture.retrieve()[1]) is not None:
                stamp = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                seconds = stamp if stamp > seconds else seconds + 1 / self.fps
                yield seconds, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
                if not self._capture.grab():
                    return
        finally:
            self._capture.release()


def write_video(path: Path, frames: Iterator[np.ndarray], fps: float) -> None:
    """Encode RGB frames as MPEG-4."""
    writer = None
    try:
        for frame in frames:
            writer = writer or cv2.VideoWriter(
                str(path), cv2.VideoWriter.fourcc(*"mp4v"), fps, frame.shape[1::-1]
            )
            if not writer.isOpened():
                raise OSError(f"Cannot write the video '{path}'.")
            writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    finally:
        if writer:
            writer.release()
