"""The formats that Pillow writes, animated ones included."""

import io
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageSequence

from decal.results.redaction.covers import Covers, upright_view
from decal.results.redaction.metadata import clean_exif, clean_xmp

FORMATS = ("WEBP", "AVIF", "GIF", "BMP", "PPM", "JPEG2000", "QOI", "PCX", "SGI", "TGA")
_OPTIONS: dict[str, dict[str, Any]] = {
    "WEBP": {"lossless": True, "exact": True, "quality": 25},
    "AVIF": {"quality": 95, "subsampling": "4:4:4"},
    "GIF": {"optimize": False},
}
_BLACK = {"RGBA": (0, 0, 0, 255), "LA": (0, 255), "CMYK": (0, 0, 0, 255)}
_LONGEST_GAP = 5
"""Frames of an animation in which a mark may be missed and is still covered."""
_CLEAR_EACH_FRAME = 2  # A GIF's disposal method.


def loses_depth(image: Any, data: bytes) -> bool:
    """Whether the file has more bits to a channel than Pillow reads, and would write back."""
    if image.mode[0] in "IF":
        return False
    if image.format == "AVIF":
        return (at := data.find(b"pixi")) >= 0 and data[at + 9] > 8
    if image.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(data).itemsize > 1
    if image.format == "PNG":  # A still of 16 bits is written by another library.
        return getattr(image, "is_animated", False) and data[24] > 8
    if image.format == "PPM":
        arguments = image.tile[0][3]
        return isinstance(arguments, tuple) and arguments[-1] > 255
    return image.format == "SGI" and data[3] > 1


def redacted(data: bytes, covers: Covers) -> bytes:
    """Every frame covered, with the file's profile, orientation and timing."""
    image: Any = Image.open(io.BytesIO(data))
    name, info = image.format, dict(image.info)
    may_hold_preview = name == "TGA" or any(tag in data for tag in (b"thmb", b"xmpmeta"))
    if not (covers.boxes or may_hold_preview or info.get("exif")):
        return data
    options = {key: info[key] for key in ("icc_profile", "dpi", "loop") if key in info}
    options |= {"exif": clean_exif(image), **_OPTIONS.get(name, {})}
    if isinstance(info.get("xmp"), bytes):
        options["xmp"] = clean_xmp(info["xmp"])
    if name == "JPEG2000":
        options["no_jp2"] = image.codec == "j2k"

    orientation = image.getexif().get(ExifTags.Base.Orientation)
    is_animated = getattr(image, "is_animated", False)
    covers = covers.bridged(_LONGEST_GAP)
    frames, durations = [], []
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        frame.load()
        durations.append(frame.info.get("duration", 0))
        if name == "GIF" and is_animated:
            frame = _with_palette(frame.convert("RGBA"))
        elif is_animated and frame.mode == "P":
            frame = frame.convert("RGBA")
        frames.append(_covered(frame, index, covers, orientation))
    if is_animated:
        if info.get("default_image"):  # An APNG's still for other viewers has no duration.
            options["default_image"], durations = True, durations[1:]
        options |= {"save_all": True, "append_images": frames[1:], "duration": durations}
        if name == "GIF" and any(frame.has_transparency_data for frame in frames):
            options["disposal"] = _CLEAR_EACH_FRAME
    file = io.BytesIO()
    frames[0].save(file, name, **options)
    return file.getvalue()


def _covered(frame: Image.Image, index: int, covers: Covers, orientation: object) -> Image.Image:
    pixels = np.array(frame)
    if frame.mode == "P":
        swatches = frame.resize((len(frame.getpalette() or []) // 3, 1))
        swatches.frombytes(bytes(range(swatches.width)))
        palette = np.asarray(swatches.convert("RGBA"))[0]
        covers.apply_to_indices(index, upright_view(pixels, orientation), palette)
    else:
        covers.apply(index, upright_view(pixels, orientation), _BLACK.get(frame.mode, 0))
    covered = frame.copy()
    covered.frombytes((np.packbits(pixels, axis=1) if frame.mode == "1" else pixels).tobytes())
    covered.info = {key: frame.info[key] for key in ("transparency",) if key in frame.info}
    return covered


def _with_palette(rgba: Image.Image) -> Image.Image:
    """A GIF's frame as it is shown. Pillow's own quantising shifts colours even when all fit."""
    pixels = np.array(rgba)
    pixels[pixels[..., 3] == 0] = 0
    packed, indices = np.unique(pixels.view(np.uint32), return_inverse=True)
    colours = packed.view(np.uint8).reshape(-1, 4)
    if len(colours) > 256:  # It shows parts of earlier frames, which had other palettes.
        frame = rgba.convert("RGB").quantize(255)
        if colours[0, 3] == 0:
            frame.putpalette([*(frame.getpalette() or []), *[0] * 768][:768])
            frame.paste(255, mask=Image.fromarray(pixels[..., 3] == 0))
            frame.info["transparency"] = 255
        return frame
    frame = Image.frombytes("P", rgba.size, indices.astype(np.uint8).tobytes())
    frame.putpalette(colours[:, :3].tobytes())
    if colours[0, 3] == 0:
        frame.info["transparency"] = 0
    return frame
