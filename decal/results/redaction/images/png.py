"""PNG and APNG, at any depth. Pixels away from the covers stay exactly as they were."""

import io
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from decal.results.redaction.covers import Covers, upright_view
from decal.results.redaction.images import pillow
from decal.results.redaction.metadata import clean_exif, clean_xmp

_SIGNATURE_BYTES, _DEPTH_AT = 8, 24
_PICTURE = (b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"fdAT")
_DISPLAY = (b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI", b"pHYs")


def redacted(data: bytes, covers: Covers) -> bytes:
    """The picture, with only those chunks of metadata that are known to hold no other."""
    image = Image.open(io.BytesIO(data))
    metadata = list(_metadata(image, data))
    if not covers.boxes:
        coded = data
    elif data[_DEPTH_AT] == 16 and not getattr(image, "is_animated", False):
        coded = _encoded_deep(image, data, covers)
    else:
        coded = pillow.redacted(data, covers)
    header, *chunks = _chunks(coded)
    picture = [chunk for chunk in chunks if chunk[0] in _PICTURE]
    kept = [header, *metadata, *picture, (b"IEND", b"")]
    return data[:_SIGNATURE_BYTES] + b"".join(
        len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)
        for name, content in kept
    )


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = _SIGNATURE_BYTES
    while (name := data[position + 4 : position + 8]) not in (b"", b"IEND"):
        end = position + 8 + int.from_bytes(data[position : position + 4])
        yield name, data[position + 8 : end]
        position = end + 4


def _metadata(image: Image.Image, data: bytes) -> Iterator[tuple[bytes, bytes]]:
    for name, content in _chunks(data):
        keyword, _, text = content.partition(b"\0")
        is_plain_text = name == b"tEXt" or (name == b"iTXt" and text.startswith(b"\0"))
        if name in _DISPLAY:
            yield name, content
        elif is_plain_text and not keyword.startswith(b"Raw profile"):
            yield name, clean_xmp(content)
    if exif := clean_exif(image):
        yield b"eXIf", exif.removeprefix(b"Exif\0\0")


def _encoded_deep(image: Image.Image, data: bytes, covers: Covers) -> bytes:
    """Pillow would cut 16-bit colour down to 8."""
    pixels = np.atleast_3d(imagecodecs.png_decode(data))
    black = {2: (0, 65535), 4: (0, 0, 0, 65535)}.get(pixels.shape[2], 0)
    covers.apply(0, upright_view(pixels, image.getexif().get(ExifTags.Base.Orientation)), black)
    return bytes(imagecodecs.png_encode(pixels))
