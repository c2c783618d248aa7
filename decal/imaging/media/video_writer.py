"""Writes a video with the sound and the timing of another."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from decal.imaging.media.video import Clock, Video, packets
from decal.imaging.media.video_frame import COLOUR_TAGS

_TICK = Fraction(1, 90_000)
_BROWSER_SOUND = ("aac", "mp3")
_QUICK = {"preset": "ultrafast", "crf": "24", "coder": "cabac", "g": "60"}


@contextmanager
def video_writer(
    path: Path, source: Video, options: Mapping[str, str] = _QUICK
) -> Iterator[Callable[[Any, float, float], None]]:
    """Encode an MP4 that browsers play: H.264, with the sound of `source` as AAC or MP3.

    Args:
        path: The file to write, whatever its suffix.
        source: The video that the pictures come from.
        options: For the x264 encoder.

    Yields:
        A function that takes a PyAV frame, with its time and its duration in seconds.

    Example:
        with video_writer(Path("copy.mp4"), video) as write:
            for frame in video.frames():
                write(frame.canvas(), frame.time, frame.duration)
    """
    muxing = {"movflags": "+faststart", "video_track_timescale": str(_TICK.denominator)}
    with (
        source.opened() as original,
        av.open(str(path.absolute()), "w", "mp4", container_options=muxing) as output,
    ):
        rate = Fraction(source.fps).limit_denominator(1001)
        stream: Any = output.add_stream("libx264", rate, dict(options), time_base=_TICK)
        sound = _Sound(original, output)
        durations: dict[int, int] = {}
        last = -1

        def encode(picture: Any) -> None:
            for packet in stream.encode(picture):
                packet.duration = durations.pop(packet.pts)
                output.mux(packet)

        def write(picture: Any, time: float, duration: float) -> None:
            nonlocal last
            if last < 0:
                _match(stream.codec_context, picture)
            last = max(last + 1, round(time / _TICK))
            picture.pts, picture.time_base = last, _TICK
            durations[last] = max(1, round(duration / _TICK))
            encode(picture)
            sound.write_until(time)

        yield write
        if last >= 0:
            encode(None)
            sound.write_until(float("inf"))


def _match(encoder: Any, picture: Any) -> None:
    encoder.pix_fmt, encoder.thread_type = picture.format.name, "FRAME"
    for name in ("width", "height", *COLOUR_TAGS):
        setattr(encoder, name, getattr(picture, name))


class _Sound:
    """Copies the main sound track, a stretch at a time, or re-encodes what browsers don't play."""

    def __init__(self, original: Any, output: Any) -> None:
        self._output, self._clock = output, Clock(original)
        self._packets: Iterator[Any] = iter(())
        self._reached = float("-inf")
        track = original.streams.best("audio")
        if track is None or not track.codec_context or not track.codec_context.sample_rate:
            return
        if track.codec_context.codec.canonical_name in _BROWSER_SOUND:
            stream = output.add_stream_from_template(track)
            self._packets = self._copied(packets(original, track), stream)
        else:
            layout = "mono" if track.codec_context.channels == 1 else "stereo"
            stream = output.add_stream("aac", 48_000, layout=layout)
            self._packets = self._encoded(packets(original, track), track, stream)

    def write_until(self, seconds: float) -> None:
        while self._reached < seconds and (packet := next(self._packets, None)) is not None:
            self._reached = float(packet.pts * packet.time_base)
            self._output.mux(packet)

    def _copied(self, stored: Iterator[Any], stream: Any) -> Iterator[Any]:
        step, last = 0.02, None
        for packet in stored:
            if packet is None or packet.is_corrupt:
                continue
            stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
            ticks = round(self._clock.seconds(stamp, step) / packet.time_base)
            last = ticks if last is None else max(ticks, last + 1)
            step = float((packet.duration or 0) * packet.time_base) or step
            packet.pts, packet.dts, packet.stream = last, last, stream
            yield packet

    def _encoded(self, stored: Iterator[Any], track: Any, stream: Any) -> Iterator[Any]:
        encoder, step = stream.codec_context, 0.0
        resampler, resampled_from = None, None
        for packet in stored:
            try:
                pieces = track.codec_context.decode(packet)
            except av.FFmpegError:
                continue
            for piece in pieces:
                stamp = None if piece.pts is None else float(piece.pts * track.time_base)
                piece.pts = round(self._clock.seconds(stamp, step) * piece.sample_rate)
                piece.time_base = Fraction(1, piece.sample_rate)
                step = piece.samples / piece.sample_rate
                # A broadcast changes between stereo and surround as it goes.
                kind = piece.format.name, piece.layout.name, piece.sample_rate
                if resampler is None or kind != resampled_from:
                    resampler = av.AudioResampler("fltp", encoder.layout, encoder.sample_rate)
                    resampled_from = kind
                for resampled in resampler.resample(piece):
                    yield from stream.encode(resampled)
        yield from stream.encode(None)
