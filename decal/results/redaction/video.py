"""Covers a video in its own container, codec and pixel format, and copies its sound."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange

from decal.imaging.media.frames import Media
from decal.imaging.media.video import Clock, Video, packets
from decal.imaging.media.video_frame import COLOUR_TAGS, VideoFrame
from decal.results.redaction.covers import Covers
from decal.utils.console import plural, progress
from decal.utils.errors import DecalError

_FINE = {"flags": "+qscale", "global_quality": "236", "qmin": "2", "qmax": "2"}
_X265 = "log-level=none:bframes=0"
_ENCODERS: dict[str, tuple[str, dict[str, str]]] = {
    "h264": ("libx264", {"crf": "16", "preset": "veryfast", "bf": "0"}),
    "hevc": ("libx265", {"crf": "17", "preset": "veryfast", "x265-params": _X265}),
    "vp8": ("libvpx", {"crf": "6", "b": "100M", "cpu-used": "4", "auto-alt-ref": "0"}),
    "vp9": ("libvpx-vp9", {"crf": "18", "b": "0", "cpu-used": "5", "row-mt": "1"}),
    "av1": ("libsvtav1", {"crf": "18", "preset": "10"}),
    "prores": ("prores_ks", {}),
    "wmv3": ("wmv2", _FINE),
    "vc1": ("wmv2", _FINE),
}
"""By the source's codec. Any other is written by FFmpeg's encoder of that name, if there is one.

Frames are not reordered, as an MP4 then gives the last ones of a variable rate wrong durations.
"""
_CONSTANT_RATE = ("mpeg1video", "mpeg2video", "dvvideo", "dnxhd", "h263")
_FINE_TICK = Fraction(1, 90_000)
_MUXERS = {
    "mov": {".mov": "mov", ".qt": "mov", ".3gp": "3gp", ".3g2": "3g2", "": "mp4"},
    "matroska": {".webm": "webm", "": "matroska"},
    "mpeg": {".vob": "vob", "": "mpeg"},
    "mpegvideo": {"": "mpeg2video"},
}
"""Where one demuxer reads several containers, by the file's suffix."""
_TEXT_SUBTITLES = ("mov_text", "subrip", "ass", "webvtt")
_LONGEST_TAG = 1000
"""Characters. A longer tag may be cover art in Base64."""


def check(media: Media) -> None:
    """Raise `DecalError` if the video's codec is one that is read but not written."""
    assert isinstance(media, Video)
    with media.opened() as container:
        _encoder(media.picture_stream(container))


def write(media: Media, covers: Covers, path: Path) -> list[str]:
    """Write the covered video to `path`, and return what the user should know about it."""
    assert isinstance(media, Video)
    with ExitStack() as stack:
        source = stack.enter_context(media.opened())
        picture = media.picture_stream(source)
        output = stack.enter_context(_created(path, source, picture))
        if covers.boxes or media.damage or _has_unshown_frames(media, picture):
            tracks = [_encoded(media, covers, picture, output)]
        else:
            tracks = [_copied(source, picture, output)]
        for track in source.streams:
            if track.type == "audio" and not track.codec_context:
                raise DecalError("one of its sound tracks is of an unknown kind")
            if track.type == "audio" or (track.type == "subtitle" and _is_text(track)):
                reader = stack.enter_context(media.opened())
                tracks.append(_copied(reader, reader.streams[track.index], output))
        for packet in heapq.merge(*tracks, key=lambda one: (one.dts or 0) * one.time_base):
            output.mux(packet)
        others = len(source.streams) - len(tracks) - len(source.streams.data)
    note = f"{plural(others, 'other stream')} can't be searched, and had to be left out"
    return [note] if others else []


def _has_unshown_frames(video: Video, picture: Any) -> bool:
    """A trimmed MP4 can keep frames that no player shows, and that were therefore not searched."""
    with video.opened() as source:
        stored = packets(source, source.streams[picture.index])
        return any(packet is not None and packet.is_discard for packet in stored)


def _is_text(subtitles: Any) -> bool:
    codec = subtitles.codec_context and subtitles.codec_context.codec.canonical_name
    return codec in _TEXT_SUBTITLES


def _encoder(picture: Any) -> tuple[str, dict[str, str]]:
    codec = picture.codec_context.codec.canonical_name
    if any(key.lower() == "alpha_mode" and on == "1" for key, on in picture.metadata.items()):
        raise DecalError(f"transparent {codec} is read but not written. Save it as ProRes first")
    name, options = _ENCODERS.get(codec, (codec, _FINE))
    if codec == "h264" and picture.codec_context.pix_fmt == "gbrp":
        name = "libx264rgb"
    if codec in ("prores", "dnxhd"):
        options = {"profile": _editing_profile(picture.codec_context)}
    try:
        av.Codec(name, "w")
    except ValueError:
        raise DecalError(f"{codec} is read but not written. Save it as H.264 first") from None
    return name, dict(options)


def _editing_profile(decoder: Any) -> str:
    """The finest profile of ProRes or DNxHR that takes the pixel format."""
    is_full = "422" not in decoder.pix_fmt
    if decoder.name == "prores":
        return "4444" if is_full else "hq"
    return "dnxhr_444" if is_full else "dnxhr_hqx" if "10" in decoder.pix_fmt else "dnxhr_hq"


def _created(path: Path, source: Any, picture: Any) -> Any:
    demuxer = source.format.name.split(",")[0]
    muxers = _MUXERS.get(demuxer, {"": demuxer})
    options = {}
    if demuxer == "mov":
        timescale = str(picture.time_base.denominator)
        options = {"movflags": "+faststart", "video_track_timescale": timescale}
    if demuxer == "mpegts" and _is_camcorder_stream(Path(source.name)):
        options = {"mpegts_m2ts_mode": "1"}
    muxer = muxers.get(path.suffix.lower(), muxers[""])
    output = av.open(str(path.absolute()), "w", muxer, container_options=options)
    output.metadata.update(_tags(source))
    output.set_chapters(source.chapters())
    return output


def _is_camcorder_stream(path: Path) -> bool:
    """AVCHD and Blu-ray put 4 bytes before each packet of 188, which starts with a "G"."""
    with path.open("rb") as file:
        return file.read(3 * 192)[4::192] == b"GGG"


def _tags(owner: Any) -> dict[str, str]:
    return {key: text for key, text in owner.metadata.items() if len(text) <= _LONGEST_TAG}


def _label(stream: Any, original: Any) -> None:
    stream.metadata.update(_tags(original))
    stream.disposition = original.disposition


def _copied(source: Any, track: Any, output: Any) -> Iterator[Any]:
    """Add a stream like `track`, and give its packets, on the clock that the frames are on."""
    stream = output.add_stream_from_template(track, opaque=True)
    _label(stream, track)

    def retimed() -> Iterator[Any]:
        clock, step, last = Clock(source), 0.02, None
        for packet in packets(source, track):
            if packet is None:
                break
            lead = 0 if None in (packet.pts, packet.dts) else packet.pts - packet.dts
            stamp = None if packet.dts is None else float(packet.dts * track.time_base)
            if stamp is None and packet.pts is not None:
                # Matroska stores no decoding times, so the muxer is left to work them out.
                packet.pts -= round((source.start_time or 0) / av.time_base / track.time_base)
            else:
                ticks = round(clock.seconds(stamp, step) / track.time_base)
                last = ticks if last is None else max(ticks, last + 1)
                packet.dts, packet.pts = last, last + lead
            step = float((packet.duration or 0) * track.time_base) or step
            packet.stream = stream
            yield packet

    return retimed()


def _encoded(video: Video, covers: Covers, original: Any, output: Any) -> Iterator[Any]:
    """Add a stream like `original`, and give the packets of the covered frames."""
    name, options = _encoder(original)
    rate = Fraction(video.fps).limit_denominator(1001)
    tick = Fraction(original.time_base.numerator, original.time_base.denominator)
    if name in _CONSTANT_RATE:
        tick = 1 / rate
    elif name == "mpeg4" and tick.denominator > 65_535:
        tick = Fraction(1, 60_000)
    stream = output.add_stream(name, rate, options, time_base=tick)
    _label(stream, original)

    def coded() -> Iterator[Any]:
        durations, last, start, delay = {}, -1, 0.0, 0.0
        frames = progress(video.frames(), total=video.count, unit="frame", leave=False)
        for index, frame in enumerate(frames):
            if index == 0:
                _match(stream, original, frame.picture)
                # AVI stores no times. The delay that FFmpeg guesses would be added a second time.
                is_avi = output.format.name == "avi"
                start = frame.time if is_avi or name in _CONSTANT_RATE else 0
                delay = 0 if is_avi else start
            picture = _covered(frame, index, covers) if index in covers.boxes else frame.picture
            last = max(last + 1, round((frame.time - start) / tick))
            picture.pts, picture.time_base, picture.pict_type = last, tick, 0
            durations[last] = max(1, round(frame.duration / tick))
            yield from _timed(stream.encode(picture), durations, delay)
        yield from _timed(stream.encode(None), durations, delay)

    return coded()


def _timed(coded: list[Any], durations: dict[int, int], start: float) -> Iterator[Any]:
    """Give packets durations, and a delay of `start` seconds, which may be under a tick."""
    for packet in coded:
        packet.duration = durations.pop(packet.pts, packet.duration)
        if start:
            scale, delay = float(packet.time_base / _FINE_TICK), round(start / _FINE_TICK)
            packet.pts, packet.dts = (
                round(one * scale) + delay for one in (packet.pts, packet.dts)
            )
            packet.duration, packet.time_base = round(packet.duration * scale), _FINE_TICK
        yield packet


def _match(stream: Any, original: Any, picture: Any) -> None:
    """Set the encoder up for the first picture's size, colours, shape of pixel and rotation."""
    encoder = stream.codec_context
    encoder.thread_type = "AUTO"
    for name in ("width", "height", *COLOUR_TAGS):
        setattr(encoder, name, getattr(picture, name))
    offered = [one.name for one in encoder.codec.video_formats or [picture.format]]
    nearest, _ = av.codec.codec.find_best_pix_fmt_of_list(offered, picture.format.name)
    encoder.pix_fmt = (nearest or picture.format).name
    if original.sample_aspect_ratio:
        encoder.sample_aspect_ratio = original.sample_aspect_ratio
    if picture.interlaced_frame and encoder.name in ("libx264", "mpeg2video"):
        encoder.options["flags"] = encoder.options.get("flags", "") + "+ildct+ilme"
    if original.codec_context.codec_tag == "hvc1":  # Apple's players refuse the other tag.
        encoder.codec_tag = "hvc1"
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is not None:
        stream.set_display_matrix(np.frombuffer(matrix, np.int32).tolist())


def _covered(frame: VideoFrame, index: int, covers: Covers) -> Any:
    """Cover each plane as it is stored, so that no other pixel goes through a conversion."""
    picture = frame.picture
    layout = picture.format
    is_planar = len(picture.planes) == len(layout.components) and not layout.has_palette
    if not is_planar or layout.is_big_endian or layout.components[0].bits < 8:
        is_deep = layout.components[0].bits > 8
        planar = "gbrap" if layout.is_rgb or layout.has_palette else "yuv444p"
        picture = picture.reformat(format=planar + ("16le" if is_deep else ""))
    picture.make_writable()  # The decoder predicts later frames from this one.
    layout, geometry = picture.format, frame.geometry
    bits = layout.components[0].bits
    is_full_range = layout.is_rgb or picture.color_range == ColorRange.JPEG
    dark = 0 if is_full_range else 16 << (bits - 8)
    neutral = 0 if layout.is_rgb else 1 << (bits - 1)
    for plane, black in zip(picture.planes, (dark, neutral, neutral, 2**bits - 1), strict=False):
        samples = np.frombuffer(plane, np.uint8 if bits == 8 else np.uint16)
        rows = samples[: plane.height * plane.line_size // samples.itemsize]
        view = rows.reshape(plane.height, -1)[:, : plane.width]
        view = view.T if geometry.transposed else view
        across, down = (-1 if is_flipped else 1 for is_flipped in geometry.flip_xy)
        covers.apply(index, view[::down, ::across], black)
    return picture
