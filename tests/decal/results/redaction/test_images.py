import base64
import io
import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from blobs import BOX, RED, blob_detector, scene
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin
from redacting import assert_only_the_mark_changed, frames_of, redacted

from decal import DecalError, redact_files

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def photo(mode="RGB"):
    image = Image.fromarray(scene((RED, BOX)))
    return image.quantize(200) if mode == "P" else image.convert(mode)


def jpeg_of(image):
    file = io.BytesIO()
    image.save(file, "JPEG")
    return file.getvalue()


def exif_with_thumbnail(thumbnail):
    first = struct.pack("<HHHII", 1, 274, 3, 1, 1) + struct.pack("<I", 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, len(thumbnail), 0)
    return b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a.jpg", "RGB", {"quality": 70}, 0.02),
        ("a.JPEG", "RGB", {"subsampling": 0, "progressive": True}, 0.02),
        ("a.jpg", "RGB", {"keep_rgb": True}, 0.02),
        ("a.jpg", "CMYK", {}, 0.02),
        ("a.png", "RGBA", {}, 0),
        ("a.png", "P", {}, 0),
        ("a.webp", "RGB", {}, 0),
        ("a.avif", "RGB", {}, 1),
        ("a.gif", "P", {}, 0),
        ("a.tif", "CMYK", {"compression": "tiff_lzw"}, 0),
        ("a.tif", "RGB", {"compression": "jpeg"}, 0.5),
        ("a.tif", "P", {}, 0),
        *[(f"a.{suffix}", "RGB", {}, 0) for suffix in ("bmp", "ppm", "jp2", "tga", "pcx")],
        ("misnamed.jpg", "RGB", {"format": "PNG"}, 0),
    ],
)
def test_an_image_keeps_its_format_and_its_other_pixels(name, mode, options, tolerance):
    photo(mode).save(name, **options)
    copy = redacted(name)
    before, after = Image.open(name), Image.open(copy)
    assert (after.format, after.mode) == (before.format, before.mode)
    assert_only_the_mark_changed(name, copy, tolerance)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.avif"])
def test_a_turned_photo_keeps_its_orientation_and_profile(name):
    exif = Image.Exif()
    exif[274], exif[33432] = 6, "Copyright"
    photo().save(name, exif=exif, icc_profile=PROFILE)
    copy = redacted(name)
    assert Image.open(copy).info["icc_profile"] == PROFILE
    assert Image.open(copy).getexif()[33432] == "Copyright"
    assert_only_the_mark_changed(name, copy, 1)


@pytest.mark.parametrize(
    ("name", "write", "read"),
    [
        ("a.png", imagecodecs.imwrite, imagecodecs.imread),
        ("a.tif", tifffile.imwrite, tifffile.imread),
    ],
)
def test_sixteen_bits_stay(name, write, read):
    deep = np.asarray(photo("RGBA")).astype(np.uint16) * 256 + 77
    write(name, deep)
    after = read(redacted(name))
    np.testing.assert_array_equal(after[90:], deep[90:])
    assert after[48, 64].tolist() == [0, 0, 0, 65535]


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tif"])
def test_every_frame_is_covered_and_keeps_its_time(name):
    scenes = [scene(), scene((RED, BOX)), scene((RED, (90, 60, 130, 100)))]
    first, *others = map(Image.fromarray, scenes)
    first.save(name, save_all=True, append_images=others, duration=[100, 200, 50], loop=3)
    copy = redacted(name)
    assert_only_the_mark_changed(name, copy)

    def timing(path):
        frames = ImageSequence.Iterator(Image.open(path))
        return [(one.copy().info.get("duration"), one.info.get("loop")) for one in frames]

    assert timing(copy) == timing(name)


def test_a_frame_in_which_the_mark_was_missed_is_covered_too():
    first, *others = (Image.fromarray(scene((one, BOX))) for one in (RED, (240, 60, 60), RED))
    first.save("a.webp", save_all=True, append_images=others, lossless=True)
    assert all(frame[48, 64].max() == 0 for frame in frames_of(redacted("a.webp")))


def test_a_mark_in_the_alpha_channel_alone_is_covered():
    pixels = np.full((120, 160, 4), (*RED, 0), np.uint8)
    pixels[30:66, 40:88, 3] = 255
    pixels[40:56, 56:72, 3] = 0
    Image.fromarray(pixels).save("a.png")
    alpha = np.asarray(Image.open(redacted("a.png", style="blur")))[30:66, 40:88, 3]
    assert np.abs(np.diff(alpha.astype(int))).max() < 20


@pytest.mark.parametrize("has_mark", [True, False])
@pytest.mark.parametrize("name", ["a.jpg", "a.mpo", "a.png", "a.webp"])
def test_no_preview_is_left_even_where_the_photo_is_clean(name, has_mark):
    preview = jpeg_of(photo())
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/" by="me" image="%s"/>' % base64.b64encode(preview)
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp)
    options = {"save_all": True, "append_images": [photo()]} if name == "a.mpo" else {}
    image = photo() if has_mark else Image.fromarray(scene())
    image.save(name, exif=exif_with_thumbnail(preview), xmp=xmp, pnginfo=text, **options)
    with Path(name).open("ab") as file:
        file.write(preview)
    copy = redacted(name)
    data = copy.read_bytes()
    assert b"\xff\xd8\xff" not in data[1:] and base64.b64encode(preview)[:60] not in data
    assert b'by="me"' in data
    if not has_mark:
        np.testing.assert_array_equal(frames_of(copy), frames_of(name))


def test_a_tiff_loses_its_reduced_copies():
    with tifffile.TiffWriter("a.tif") as tiff:
        tiff.write(scene((RED, BOX)), subifds=1)
        tiff.write(scene((RED, BOX))[::2, ::2], subfiletype=1)
        tiff.write(scene((RED, BOX))[::4, ::4], subfiletype=1)
    with tifffile.TiffFile(redacted("a.tif")) as tiff:
        assert len(tiff.pages) == 1 and not tiff.pages.first.subifds


def test_every_page_of_a_cmyk_tiff_with_alpha_is_covered():
    page = np.dstack([np.asarray(photo("CMYK")), np.full((120, 160), 255, np.uint8)])
    with tifffile.TiffWriter("a.tif") as tiff:
        for _ in range(2):
            tiff.write(page, photometric="separated", extrasamples=[2], planarconfig="contig")
    detector = blob_detector()
    assert [len(found) for found in detector.predict("a.tif")] == [1, 1]
    redact_files("a.tif", detector, "clean", style="fill")
    assert [len(found) for found in detector.predict("clean/a.tif")] == [0, 0]


def test_a_jpeg_with_no_end_marker_is_written_whole():
    Path("a.jpg").write_bytes(jpeg_of(photo())[:-2])
    assert_only_the_mark_changed("a.jpg", redacted("a.jpg"), 0.02)


def test_a_format_that_is_only_read_is_refused_by_name():
    photo().save("a.ico")
    with pytest.raises(DecalError, match=r"a\.ico.*ICO is read but not written"):
        redact_files("a.ico", blob_detector(), "clean")
    assert not Path("clean").exists()
