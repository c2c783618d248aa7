"""Image files as people really have them."""

import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageOps
from support import REPOSITORY, draw_photo

from decal.imaging.images import frame_count, image_frames, image_size_wh, open_image
from decal.utils.errors import DecalError

PHOTO = draw_photo((60, 40))


def three_frames(kind):
    first, *others = (Image.new("RGB", (32, 24), colour) for colour in ("red", "lime", "blue"))
    return encoded(first, kind, save_all=True, append_images=others)


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.copy().save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    "suffix", ["png", "JPG", "webp", "tif", "bmp", "gif", "ppm", "avif", "jp2", "tga"]
)
def test_formats(suffix):
    PHOTO.save(f"photo.{suffix}")
    assert np.abs(open_image(f"photo.{suffix}") - np.asarray(PHOTO, int)).mean() < 5


@pytest.mark.parametrize("mode", ["CMYK", "P", "RGBA", "LAB"])
def test_colour_modes(mode):
    image = PHOTO.quantize() if mode == "P" else PHOTO.convert(mode)
    image.save("photo.tif")
    assert np.abs(open_image("photo.tif") - np.asarray(PHOTO, int)).mean() < 5


@pytest.mark.parametrize(("dtype", "top"), [(np.uint16, 65535), (np.float32, 1), (np.int32, 255)])
def test_bit_depths(dtype, top):
    grey = np.asarray(PHOTO.convert("L"))
    deep = (grey * (top / 255)).astype(dtype)
    Image.fromarray(deep).save("deep.tif")
    for source in ("deep.tif", deep):
        assert np.array_equal(open_image(source), np.dstack([grey] * 3))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_one_orientation_everywhere(suffix, orientation):
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = orientation
    path = f"photo.{suffix}"
    stored.save(path, exif=stored.getexif().tobytes())
    upright = np.asarray(ImageOps.exif_transpose(stored), int)
    assert image_size_wh(path) == upright.shape[1::-1]
    with Image.open(path) as opened:
        for source in (path, opened):
            assert np.abs(open_image(source) - upright).mean() < 5


def test_heic():
    """Red on the left and blue on the right, as a phone's HEVC."""
    pixels = open_image(REPOSITORY / "tests/stored/flag.heic")
    assert pixels.shape == (48, 64, 3)
    assert (pixels[24, 10].argmax(), pixels[24, 54].argmax()) == (0, 2)


def test_a_colour_profile_is_applied():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.new("RGB", (8, 8), "red").save("photo.png", icc_profile=swapped)
    assert open_image("photo.png")[0, 0].argmax() == 2


@pytest.mark.parametrize(
    "array", [np.zeros((3, 40, 60)), np.zeros((0, 4, 3), np.uint8), -np.ones((4, 4))]
)
def test_unclear_arrays_are_refused(array):
    with pytest.raises(DecalError, match=r"Expected an array|Pixel values must"):
        open_image(array)


def test_an_image_past_the_limit_is_refused_from_its_header():
    Image.new("RGB", (8, 8)).save("huge.png")
    content = bytearray(Path("huge.png").read_bytes())
    content[16:24] = struct.pack(">II", 20_000, 15_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("huge.png").write_bytes(content)
    with pytest.raises(DecalError, match=r"huge\.png' is over 250 megapixels"):
        open_image("huge.png")


def test_bytes_and_open_files_are_read_and_left_open():
    content = encoded(PHOTO, "PNG")
    file = io.BytesIO(content)
    for source in (content, bytearray(content), file, file):
        assert np.array_equal(open_image(source), PHOTO)
    for wrong in (b"text", io.StringIO("text"), 7):
        with pytest.raises(DecalError, match=r"not an image|Expected a path"):
            open_image(wrong)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "WEBP", "AVIF"])
def test_every_frame_is_read_also_in_threads(kind):
    content = three_frames(kind)
    assert frame_count(content) == 3
    with ThreadPoolExecutor(4) as pool:
        for frames in pool.map(lambda source: list(image_frames(source)), [content] * 4):
            assert [frame[9, 9].argmax() for frame in frames] == [0, 1, 2]


def test_previews_thumbnails_and_icon_sizes_are_not_frames():
    with tifffile.TiffWriter("scan.tif") as tiff:
        tiff.write(np.asarray(PHOTO))
        tiff.write(np.asarray(PHOTO)[::4, ::4], subfiletype=1)
    photo = encoded(PHOTO, "MPO", save_all=True, append_images=[PHOTO.copy()])
    for source in ("scan.tif", photo, encoded(PHOTO, "ICO")):
        assert frame_count(source) == len(list(image_frames(source))) == 1


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_data(mode, options):
    whole = encoded(draw_photo((200, 120)).convert(mode), "JPEG", quality=95, **options)
    for missing in (1, 2):
        assert np.array_equal(open_image(whole[:-missing]), open_image(whole))
    for missing in (12, len(whole) // 3):
        with pytest.raises(DecalError, match="runcated"):
            open_image(whole[:-missing])


@pytest.mark.parametrize("extra", ["unassalpha", "assocalpha"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_cmyk_tiff_keeps_its_alpha(extra, dtype):
    samples = np.zeros((8, 12, 5))
    samples[:, 6:] = (0, 1, 1, 0, 0.6) if extra == "unassalpha" else (0, 0.6, 0.6, 0, 0.6)
    samples = (samples * np.iinfo(dtype).max).astype(dtype)
    tifffile.imwrite("print.tif", samples, photometric="separated", extrasamples=[extra])
    rgba = open_image("print.tif", alpha=True)
    assert (rgba[0, 0, 3], rgba[0, 9].tolist()) == (0, [255, 0, 0, 153])
    assert (frame_count("print.tif"), image_size_wh("print.tif")) == (1, (12, 8))


def test_every_page_of_a_cmyk_tiff_with_alpha_is_read():
    with tifffile.TiffWriter("print.tif") as tiff:
        for ink, kind in (((0, 255, 255), 0), ((0, 0, 0), 1), ((255, 255, 0), 0)):
            page = np.full((8, 12, 5), (*ink, 0, 255), np.uint8)
            tiff.write(page, photometric="separated", extrasamples=[2], subfiletype=kind)
    assert frame_count("print.tif") == 2
    assert [one[0, 0].tolist() for one in image_frames("print.tif")] == [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG", "MPO"])
@given(where=st.floats(0, 0.99), patch=st.binary(max_size=3), cut=st.booleans())
def test_a_damaged_image_is_read_or_refused(kind, where, patch, cut):
    content = three_frames(kind)
    at = int(where * len(content))
    with suppress(DecalError):
        for frame in image_frames(
            content[:at] + patch + (b"" if cut else content[at + len(patch) :])
        ):
            assert (frame.dtype, frame.shape[2]) == (np.uint8, 3)
