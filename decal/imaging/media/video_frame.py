"""One frame of a video. It stays in the decoder's own format until its RGB pixels are asked for."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from decal.imaging.drawing import Stroke, blend
from decal.imaging.images import resize
from decal.imaging.media.frames import Frame

COLOUR_TAGS = ("colorspace", "color_range", "color_trc", "color_primaries")
"""The attributes of a PyAV frame or encoder that say what its values mean."""
_PLAIN_FORMATS = ("yuv420p", "yuvj420p")
_HDR_CURVES = (16, 18)  # PQ and HLG, as H.273 numbers them.
_BT709 = 1


class _Converter(threading.local):
    """One for each thread, and not for each frame: its tables for HDR take seconds to build."""

    def __init__(self) -> None:
        self.to_rgb = VideoReformatter()


_converter = _Converter()


@dataclass(frozen=True)
class Geometry:
    """How a player turns a video's stored pictures upright, and makes their pixels square."""

    stretched_wh: tuple[int, int]
    """The size with square pixels, before turning."""
    transposed: bool
    flip_xy: tuple[bool, bool]

    @classmethod
    def of(cls, picture: Any, pixel_aspect: Any) -> "Geometry":
        """Read a video's geometry.

        Args:
            picture: Its first PyAV frame.
            pixel_aspect: The stream's pixel width over pixel height, or None if it states none.
        """
        aspect = float(pixel_aspect or 1)
        aspect = aspect if 0.1 <= aspect <= 10 else 1
        size_wh = max(1, round(picture.width * aspect)), picture.height
        stored = picture.side_data.get("DISPLAYMATRIX")
        matrix = np.eye(3) if stored is None else np.frombuffer(stored, np.int32).reshape(3, 3)
        (a, b), (c, d) = matrix[:2, :2].tolist()
        if abs(b) > abs(a):
            return cls(size_wh, True, (c < 0, b < 0))
        return cls(size_wh, False, (a < 0, d < 0))

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.swapped(self.stretched_wh)

    def swapped(self, size_wh: tuple[int, int]) -> tuple[int, int]:
        """A stored size as it is shown, or a shown size as it is stored."""
        return (size_wh[1], size_wh[0]) if self.transposed else size_wh

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        """Stored `pixels`, (height, width) or with channels, turned as a player shows them."""
        if self.transposed:
            pixels = cv2.transpose(pixels)
        flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(self.flip_xy)
        return pixels if flip is None else cv2.flip(pixels, flip)


class VideoFrame(Frame):
    """A `Frame` of a video, with cheaper views than RGB for following motion and for drawing.

    Attributes:
        picture: PyAV's frame, as stored. The decoder may still read it, so don't write to it.
    """

    time: float
    duration: float

    def __init__(
        self, picture: Any, geometry: Geometry, source: Path | None, time: float, duration: float
    ) -> None:
        self.picture, self.geometry, self.size_wh = picture, geometry, geometry.size_wh
        self.source, self.time, self.duration = source, time, duration

    @cached_property
    def pixels(self) -> np.ndarray:
        """RGB uint8 (height, width, 3), upright and with square pixels."""
        hdr = self.picture.color_trc in _HDR_CURVES
        tones = {"dst_color_trc": _BT709, "dst_color_primaries": _BT709} if hdr else {}
        converted = _converter.to_rgb.reformat(self.picture, format="rgb24", threads=1, **tones)
        rgb = converted.to_ndarray()
        if self.picture.interlaced_frame:  # Blend the two fields, or moving edges are combed.
            rgb = cv2.GaussianBlur(rgb, (1, 3), 0)
        return np.ascontiguousarray(self.geometry.upright(resize(rgb, self.geometry.stretched_wh)))

    def grey(self, size_wh: tuple[int, int]) -> np.ndarray:
        """Brightness as uint8 (height, width), upright and reduced to `size_wh`."""
        picture = self.picture
        if picture.format.name not in _PLAIN_FORMATS:
            picture = picture.reformat(format="gray", threads=1)
        small = resize(plane_pixels(picture.planes[0]), self.geometry.swapped(size_wh))
        return np.array(self.geometry.upright(small))

    def canvas(self) -> Any:
        """A PyAV frame of its own to draw on: upright 8-bit 4:2:0, with even sides."""
        width, height = (side + side % 2 for side in self.geometry.stretched_wh)
        picture = self.picture
        is_rgb = picture.format.is_rgb or picture.format.has_palette
        picture = picture.reformat(
            width,
            height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709 if is_rgb else None,
            dst_color_range=ColorRange.MPEG if picture.format.name != "yuv420p" else None,
            threads=1,
        )
        canvas = av.VideoFrame(*self.geometry.swapped((width, height)), "yuv420p")
        for name in COLOUR_TAGS:
            setattr(canvas, name, getattr(picture, name))
        for stored, shown in zip(picture.planes, canvas.planes, strict=True):
            plane_pixels(shown)[:] = self.geometry.upright(plane_pixels(stored))
        return canvas


def plane_pixels(plane: Any) -> np.ndarray:
    """A view of one 8-bit plane of a PyAV frame, as (height, width)."""
    rows = np.frombuffer(plane, np.uint8)[: plane.height * abs(plane.line_size)]
    return rows.reshape(plane.height, -1)[:, : plane.width]


def paint(canvas: Any, strokes: Iterable[Stroke]) -> None:
    """Paint on a frame from `VideoFrame.canvas`, in place, without converting it to RGB."""
    luma, *chroma = map(plane_pixels, canvas.planes)
    for (left, top), opacity, colour in strokes:
        brightness, *hues = _as_yuv(colour, canvas.colorspace, canvas.color_range)
        blend(luma, (left, top), opacity, brightness)
        for plane, hue in zip(chroma, hues, strict=True):
            blend(plane, (left // 2, top // 2), opacity[::2, ::2], hue)


@lru_cache(1024)
def _as_yuv(rgb: tuple[int, int, int], colorspace: int, color_range: int) -> list[int]:
    swatch = av.VideoFrame.from_ndarray(np.full((2, 2, 3), rgb, np.uint8), "rgb24").reformat(
        format="yuv420p",
        dst_colorspace=Colorspace.ITU709 if colorspace == _BT709 else Colorspace.ITU601,
        dst_color_range=color_range or ColorRange.MPEG,
    )
    return [int(plane_pixels(plane)[0, 0]) for plane in swatch.planes]
