import io
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from blobs import BOX, RED, blob_detector, scene, write_clip
from PIL import Image
from redacting import assert_only_the_mark_changed, frames_of, red_count, redacted

from decal import redact_files
from decal.imaging.media import open_media

MARKED = [scene((RED, BOX))] * 6


def described(path):
    with av.open(str(path)) as container:
        picture = container.streams.video[0]
        codecs = [one.codec_context.codec.canonical_name for one in container.streams]
        shape = picture.codec_context.pix_fmt, picture.codec_context.width
        return container.format.name, codecs, shape, picture.sample_aspect_ratio or 1


def stored(path, kind):
    with av.open(str(path)) as container:
        found = [one for one in container.demux() if one.size and one.stream.type == kind]
        return sorted((one.stream.index, number, bytes(one)) for number, one in enumerate(found))


def payloads(path, kind):
    return [(index, data) for index, _, data in stored(path, kind)]


def times(path):
    return [(frame.time, frame.duration) for frame in open_media(Path(path)).frames()]


@pytest.mark.parametrize(
    ("name", "codec", "sound"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mkv", "libx264", "flac"),
        ("a.webm", "libvpx-vp9", "libopus"),
        ("a.avi", "mpeg4", "pcm_s16le"),
        ("a.avi", "libx264", "pcm_s16le"),
        ("a.MTS", "libx264", "ac3"),
        ("a.mpg", "mpeg2video", "mp2"),
        pytest.param("a.mov", "libx265", "aac", marks=pytest.mark.slow),
        pytest.param("a.mp4", "libsvtav1", None, marks=pytest.mark.slow),
    ],
)
def test_a_video_keeps_its_container_codec_sound_and_timing(name, codec, sound):
    write_clip(name, MARKED, 25, codec=codec, sound=sound)
    copy = redacted(name)
    assert described(copy) == described(name)
    assert payloads(copy, "audio") == payloads(name, "audio")
    np.testing.assert_allclose(times(copy), times(name), atol=0.002)
    assert_only_the_mark_changed(name, copy, 2)


def ten_bits(stream):
    stream.codec_context.pix_fmt = "yuv422p10le"


def rotated(stream):
    stream.set_display_rotation(90)


def anamorphic(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(4, 3)


def packed(stream):
    stream.codec_context.pix_fmt = "rgb24"


@pytest.mark.parametrize(
    ("prepare", "codec"),
    [
        *[(one, "libx264") for one in (ten_bits, rotated, anamorphic)],
        (ten_bits, "prores_ks"),
        (packed, "png"),
    ],
)
def test_the_cover_fits_the_picture_as_it_is_stored(prepare, codec):
    write_clip("a.mov", MARKED[:3], times=[0, 0.1, 2.5], codec=codec, prepare=prepare)
    copy = redacted("a.mov")
    assert described(copy) == described("a.mov")
    np.testing.assert_allclose(times(copy), times("a.mov"), atol=0.002)
    assert_only_the_mark_changed("a.mov", copy, 2)


def test_every_frame_of_a_track_is_covered_and_a_little_more():
    boxes = [(40 + step, 30, 88 + step, 66) for step in range(7)]
    frames = [scene()] * 12 + [scene((RED, box)) for box in boxes] + [scene()] * 12
    write_clip("a.mp4", frames)
    copy = redacted("a.mp4", fps=2)
    assert not any(map(red_count, frames_of(copy)))
    covered = [number for number, one in enumerate(frames_of(copy)) if one[48, 66].max() < 20]
    assert 6 <= covered[0] < 12 and 18 < covered[-1] <= 24
    assert covered == list(range(covered[0], covered[-1] + 1))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_with_no_mark_is_not_encoded_again(name):
    def reordered(stream):
        stream.codec_context.options["bf"] = "2"

    write_clip(name, [scene(shift=step) for step in range(8)], sound="aac", prepare=reordered)
    copy = redacted(name)
    assert payloads(copy, "video") == payloads(name, "video")
    np.testing.assert_allclose(times(copy), times(name), atol=0.002)


def test_all_sound_tracks_stay_and_other_pictures_go():
    write_clip("one.mkv", MARKED, sound="flac")
    art = io.BytesIO()
    Image.fromarray(MARKED[0]).save(art, "JPEG")
    with av.open("one.mkv") as source, av.open("a.mkv", "w") as output:
        pairs = [[output.add_stream_from_template(one) for _ in "ab"] for one in source.streams]
        pairs[1][1].metadata["language"] = "deu"
        output.add_attachment("cover.jpg", "image/jpeg", art.getvalue())
        for turn in (0, 1):
            with av.open("one.mkv") as again:
                for packet in filter(lambda one: one.size, again.demux()):
                    packet.stream = pairs[packet.stream.index][turn]
                    output.mux(packet)
    result = redact_files("a.mkv", blob_detector(), "clean")
    with av.open("clean/a.mkv") as copy:
        assert [one.type for one in copy.streams] == ["video", "audio", "audio"]
        assert copy.streams[2].metadata["language"] == "deu"
    assert "2 other streams" in result.files[0].notes[0]
