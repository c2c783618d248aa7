"""Reads video with PyAV: by timestamps, as a player shows it, and past any damage."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av

from decal.imaging.images import MAX_PIXELS
from decal.imaging.media.frames import Damage, Media
from decal.imaging.media.video_frame import Geometry, VideoFrame
from decal.utils.errors import DecalError

_STATE_THEIR_LENGTH = ("mov", "matroska", "avi", "asf", "flv")
_CONTAINERS = (
    *_STATE_THEIR_LENGTH,
    *("mpegts", "mpeg", "mpegvideo", "ogg", "mxf", "dv", "rm", "wtv", "nut", "ivf"),
    *("h264", "hevc", "m4v", "obu", "yuv4mpegpipe"),
)
"""Those that hold their own pictures. A playlist would lead FFmpeg to other files and hosts."""
_SUFFIXES = (
    ".mp4 .m4v .mov .qt .3gp .3g2 .avi .divx .mkv .webm .mpg .mpeg .m2v .vob .mts .m2ts .m2t "
    ".wmv .asf .flv .f4v .ogv .mxf .dv .y4m .h264 .h265 .hevc"
)
_LONGEST_JUMP = 10.0
"""Seconds. In a broadcast stream, a longer jump is a new clock and not a held frame."""


class Clock:
    """Turns one stream's timestamps into rising seconds, even across joined recordings."""

    def __init__(self, container: Any) -> None:
        self._shift = -(container.start_time or 0) / av.time_base
        self._may_jump = bool(container.format.flags & av.format.Flags.ts_discont.value)
        self._last: float | None = None

    def seconds(self, stamp: float | None, step: float) -> float:
        """The time of what is stamped `stamp`. Where that is of no use, `step` after the last."""
        if self._last is None:
            self._last = 0.0 if stamp is None else stamp + self._shift
            return self._last
        if stamp is not None:
            gap = stamp + self._shift - self._last
            if gap < -0.5 or (self._may_jump and gap > _LONGEST_JUMP):
                self._shift += step - gap
            else:
                step = max(gap, 1e-4)
        self._last += step
        return self._last


class Video(Media):
    """A video file. Each call of `frames` decodes it anew, so several may run at once.

    Attributes:
        fps: Its usual frames a second. Single frames may stay much longer.
        seconds: Its length by its header, if that has one.
    """

    kind, suffixes = "video", frozenset(_SUFFIXES.split())

    def __init__(self, source: Path | bytes) -> None:
        super().__init__(source)
        with self.opened() as container:
            stream = self.picture_stream(container)
            rate = float(stream.guessed_rate or stream.average_rate or 0)
            self.fps = rate if 0 < rate <= 1000 else 25.0
            self.seconds = container.duration / av.time_base if container.duration else None
            self.count = stream.frames or (round(self.seconds * self.fps) if self.seconds else None)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The file as a PyAV container."""
        options = {"format_whitelist": ",".join(_CONTAINERS), "protocol_whitelist": "file"}
        source = self.source
        file = str(source.absolute()) if isinstance(source, Path) else io.BytesIO(source)
        try:
            container = av.open(file, "r", container_options=options)
        except (av.FFmpegError, OSError) as error:
            reason = getattr(error, "strerror", None) or error
            raise DecalError(f"Cannot read {self.name} as a video: {reason}.") from None
        with container:
            yield container

    def picture_stream(self, container: Any) -> Any:
        """The largest video stream of a `container` from `opened`, but for cover pictures."""
        cover = av.stream.Disposition.attached_pic
        streams = [one for one in container.streams.video if not one.disposition & cover]
        streams = [one for one in streams if one.codec_context]
        if not streams:
            raise DecalError(f"Cannot read {self.name} as a video: it has no pictures to decode.")
        return max(streams, key=lambda one: one.codec_context.width * one.codec_context.height)

    def frames(self, after: int = 0) -> Iterator[VideoFrame]:
        """A frame lasts until the next, so one before a damaged stretch stays on screen."""
        return islice(self._timed_frames(), after, None)

    def _timed_frames(self) -> Iterator[VideoFrame]:
        with self.opened() as container:
            stream = self.picture_stream(container)
            clock, held, geometry = Clock(container), None, None
            for picture in self._decoded(container, stream):
                stamp = picture.best_effort_timestamp
                stamp = None if stamp is None else float(stamp * stream.time_base)
                time = clock.seconds(stamp, held.duration if held else 0)
                if held:
                    held.duration = time - held.time
                    yield held
                geometry = geometry or Geometry.of(picture, stream.sample_aspect_ratio)
                if geometry.size_wh[0] * geometry.size_wh[1] > MAX_PIXELS:
                    raise DecalError(f"{self.name} is over {MAX_PIXELS // 10**6} megapixels.")
                duration = float(picture.duration * stream.time_base) or 1 / self.fps
                held = VideoFrame(picture, geometry, self.path, time, duration)
            if held is None:
                raise DecalError(f"Cannot read {self.name} as a video: no frame can be decoded.")
            yield held

    def _decoded(self, container: Any, stream: Any) -> Iterator[Any]:
        """Every picture that decodes. Sets `damage` at the end."""
        stream.codec_context.thread_type = "AUTO"
        start = (container.start_time or 0) / av.time_base
        faults: list[float] = []
        reached = shown = 0.0
        for packet in packets(container):
            if packet is not None and packet.pts is not None:
                end = (packet.pts + (packet.duration or 0)) * packet.time_base
                reached = max(reached, float(end))
            if packet is not None and packet.stream.index != stream.index:
                continue
            try:
                pictures = stream.codec_context.decode(packet)
            except av.FFmpegError:
                faults.append(shown + 1 / self.fps)
                continue
            for picture in pictures:
                if picture.pts is not None:
                    shown = float(picture.pts * stream.time_base) - start
                if picture.is_corrupt or picture.decode_error_flags:
                    faults.append(shown)
                yield picture

        stated = self.seconds if container.format.name.startswith(_STATE_THEIR_LENGTH) else None
        if stated and reached and reached < stated - 0.5:
            message = f"{self.name} is damaged: it stops at {reached:.1f} s of {stated:.1f} s."
            self.damage = Damage(message, incomplete=True)
        elif faults:
            frames = "1 frame" if len(faults) == 1 else f"{len(faults)} frames"
            message = f"{self.name} is damaged: {frames} from {max(0, faults[0]):.1f} s on."
            self.damage = Damage(message, incomplete=len(faults) > self.fps)


def packets(container: Any, *streams: Any) -> Iterator[Any]:
    """The packets up to the end or to where the file breaks off, and then None to flush with."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(*streams) if packet.size)
    yield None
