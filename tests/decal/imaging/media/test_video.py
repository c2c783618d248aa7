from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from blobs import BOX, RED, scene, write_clip
from PIL import Image

from decal import DecalError
from decal.imaging.media import open_media
from decal.imaging.media.frames import NotMediaError
from decal.imaging.media.video_writer import video_writer

MARKED = scene((RED, BOX))


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def copied(path):
    video = open_media(path)
    with video_writer(Path("copy.mp4"), video) as write:
        for frame in video.frames():
            write(frame.canvas(), frame.time, frame.duration)
    return open_media(Path("copy.mp4"))


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libsvtav1"),
        ("a.m2ts", "libx264"),
        ("a.ts", "mpeg2video"),
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "mpeg4"),
        ("a.flv", "flv"),
        ("a.wmv", "wmv2"),
        ("a.h264", "libx264"),
    ],
)
def test_containers_and_codecs_start_at_zero(name, codec):
    path = write_clip(name, [MARKED] * 5, 25, codec=codec)
    for video in (open_media(path), open_media(path.read_bytes()), copied(path)):
        frames = list(video.frames())
        assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25, abs=0.002)
        assert difference(frames[-1].pixels, MARKED) < 5
        assert video.damage is None


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_phone_video_is_turned_as_a_player_turns_it(degrees, mirrored):
    path = write_clip(
        "a.mov", [MARKED] * 2, prepare=lambda stream: stream.set_display_rotation(degrees, mirrored)
    )
    shown = np.rot90(MARKED, degrees // 90)[:, :: -1 if mirrored else 1]
    for video in (open_media(path), copied(path)):
        frame = next(video.frames())
        assert difference(frame.pixels, shown) < 3
        assert np.corrcoef(frame.grey(frame.size_wh).ravel(), shown[..., 1].ravel())[0, 1] > 0.9


def test_wide_pixels_are_made_square():
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_clip("a.mp4", [np.ascontiguousarray(MARKED[:, ::2])] * 2, prepare=widen)
    for video in (open_media(path), copied(path)):
        assert difference(next(video.frames()).pixels, MARKED) < 5


@pytest.mark.parametrize("layout", ["yuv444p", "yuvj420p", "yuv420p10le", "gray", "rgb24"])
def test_every_pixel_format_and_odd_sides_keep_their_colours(layout):
    def choose(stream):
        stream.codec_context.pix_fmt = layout

    shown = scene(size=(161, 121)) if layout == "gray" else scene((RED, BOX), size=(161, 121))
    codec = {"yuvj420p": "mjpeg", "rgb24": "png"}.get(layout, "ffv1")
    path = write_clip("a.avi", [shown] * 2, codec=codec, prepare=choose)
    assert difference(next(open_media(path).frames()).pixels, shown) < 4
    copy = next(copied(path).frames()).pixels
    assert copy.shape == (122, 162, 3)
    assert difference(copy[40:60, 50:80], shown[40:60, 50:80]) < 6


def test_joined_recordings_follow_each_other():
    Path("joined.ts").write_bytes(write_clip("a.ts", [MARKED] * 10, sound="aac").read_bytes() * 2)
    for video in (open_media(Path("joined.ts")), copied(Path("joined.ts"))):
        times = [frame.time for frame in video.frames()]
        assert np.diff(times) == pytest.approx([0.1] * 19, abs=0.01)


@pytest.mark.parametrize(
    ("name", "sound", "fps"),
    [
        ("a.mp4", "aac", 66.667),
        ("a.mts", "ac3", 25),
        ("a.mov", "pcm_s16le", 240),
        ("a.mkv", "libopus", 2),
    ],
)
def test_a_copy_plays_in_a_browser_with_its_sound_and_timing(name, sound, fps):
    path = write_clip(name, [MARKED[:32, :32].copy()] * round(fps), fps, sound=sound)
    times = [[frame.time for frame in video.frames()] for video in (open_media(path), copied(path))]
    assert times[1] == pytest.approx(times[0], abs=0.002)
    with av.open("copy.mp4") as copy:
        picture, audio = (stream.codec_context for stream in copy.streams)
        assert (picture.name, picture.pix_fmt, audio.name) == ("h264", "yuv420p", "aac")
        loud = [piece.time for piece in copy.decode(audio=0) if piece.to_ndarray().max() > 0.2]
    assert (loud[0], loud[-1]) == pytest.approx((0.5, 1), abs=0.05)
    content = Path("copy.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_a_video_that_breaks_off_is_read_as_far_as_it_goes():
    content = write_clip("a.mkv", [scene(seed=seed) for seed in range(30)]).read_bytes()
    video = open_media(content[: len(content) // 2])
    assert 10 < len(list(video.frames())) < 20
    assert video.damage.incomplete
    assert "of 3.0 s" in video.damage.message


def test_content_decides_the_kind():
    Image.fromarray(MARKED).save("photo.mp4", "PNG")
    Image.fromarray(MARKED).save("scan", "PDF")
    write_clip("a.mp4", [MARKED]).rename("clip.jpg")
    kinds = [open_media(Path(name)).kind for name in ("photo.mp4", "scan", "clip.jpg")]
    assert kinds == ["image", "pdf", "video"]
    Path("notes.ts").write_text("let count = 1;\n" * 100)
    with pytest.raises(NotMediaError):
        open_media(Path("notes.ts"))


def test_a_playlist_is_not_followed_and_a_raw_photo_is_not_taken_for_its_thumbnail():
    write_clip("a.mp4", [MARKED])
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    Image.fromarray(MARKED).save("photo.nef", "TIFF")
    for name in ("list.mp4", "photo.nef"):
        with pytest.raises(DecalError, match=name):
            open_media(Path(name))
