"""The pixels of a data set's samples, which may be photos, pages or frames of video."""

from collections.abc import Iterable, Iterator

import numpy as np

from decal.data.dataset import Sample
from decal.imaging.images import open_image, resize
from decal.imaging.media import open_media
from decal.imaging.media.frames import Frame
from decal.utils.errors import DecalError

_TIME_ROUNDING = 0.001


def sample_pixels(samples: Iterable[Sample]) -> Iterator[np.ndarray]:
    """Each sample as RGB uint8 (height, width, 3). A page is drawn at the sample's size.

    A document or a video is read only once for samples that follow each other in it.

    Raises:
        DecalError: A file can't be read, or lacks that page or moment.
    """
    frames: Iterator[Frame] = iter(())
    last: Sample | None = None
    for sample in samples:
        if sample.page is None and sample.time is None:
            yield open_image(sample.path)
            continue
        if last is None or last.path != sample.path or _position(last) >= _position(sample):
            frames = open_media(sample.path).frames(after=(sample.page or 1) - 1)
        last = sample
        frame = next(
            (f for f in frames if _position(f) >= _position(sample) - _TIME_ROUNDING), None
        )
        if frame is None or frame.page not in (None, sample.page):
            place = f"page {sample.page}" if sample.page else f"frame at {sample.time} s"
            raise DecalError(f"'{sample.path}' has no readable {place}.")
        yield resize(frame.pixels, sample.size_wh)


def _position(one: Sample | Frame) -> float:
    return one.time if one.time is not None else one.page or 1
