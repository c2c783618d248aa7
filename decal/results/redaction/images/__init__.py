"""Covers an image in its own format, depth and colour model. The search saw only 8-bit sRGB."""

import io
from collections.abc import Callable
from pathlib import Path

from PIL import Image, TiffImagePlugin

from decal.imaging.media.frames import Media
from decal.results.redaction.covers import Covers
from decal.results.redaction.images import jpeg, pillow, png, tiff
from decal.utils.errors import DecalError

_WRITERS: dict[str, Callable[[bytes, Covers], bytes]] = {
    "JPEG": jpeg.redacted,
    "MPO": jpeg.redacted,
    "PNG": png.redacted,
    "TIFF": tiff.redacted,
    **dict.fromkeys(pillow.FORMATS, pillow.redacted),
}


def check(media: Media) -> None:
    """Raise `DecalError` if the image's format is one that is read but not written."""
    data = _content(media)
    if _writer(data) is tiff.redacted and tiff.page_count(data) != media.count:
        raise DecalError("not all of its pages can be searched. Save each as a file of its own")


def write(media: Media, covers: Covers, path: Path) -> list[str]:
    """Write the covered image to `path`, and return what the user should know about it."""
    data = _content(media)
    path.write_bytes(_writer(data)(data, covers))
    return []


def _content(media: Media) -> bytes:
    return media.source.read_bytes() if isinstance(media.source, Path) else media.source


def _writer(data: bytes) -> Callable[[bytes, Covers], bytes]:
    if data[:4] in TiffImagePlugin.PREFIXES:  # Pillow doesn't open every kind.
        return tiff.redacted
    image = Image.open(io.BytesIO(data))
    name = str(image.format)
    if name not in _WRITERS:
        raise DecalError(f"{name} is read but not written. Save it as JPEG, PNG or TIFF first")
    if pillow.loses_depth(image, data):
        raise DecalError(f"{name} of over 8 bits is not written. Save it as TIFF first")
    return _WRITERS[name]
