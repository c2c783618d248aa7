"""JPEG. It is encoded again with its own tables, so other blocks round back to what they were."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin

from decal.results.redaction.covers import Covers, upright_view
from decal.results.redaction.metadata import clean_exif, clean_xmp

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_START, _END = b"\xff\xd8", b"\xff\xd9"
_APP0, _APP1, _APP2, _APP13, _ADOBE, _COMMENT, _SCAN = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE, 0xDA
_IPTC = 0x0404
_BLACK = {"YCbCr": (0, 128, 128), "CMYK": (0, 0, 0, 255)}
_HALVED_CHROMA = 2  # Pillow's number for 4:2:0.


def redacted(data: bytes, covers: Covers) -> bytes:
    """The file's first picture alone: no thumbnail, no MPF preview, no motion photo's clip."""
    image: Any = Image.open(io.BytesIO(data))
    metadata = b"".join(_metadata(image))
    coded = _encoded(data + _END, covers) if covers.boxes else data
    return _START + metadata + b"".join(_coding_segments(coded)) + _END


def _segment(marker: int, content: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def _metadata(image: Any) -> Iterator[bytes]:
    """Only the segments that are known to hold no picture."""
    for name, content in image.applist:
        if name == "APP0" and content.startswith(b"JFIF\0"):
            yield _segment(_APP0, content[:12] + b"\0\0")
    if 0 < len(exif := clean_exif(image)) < 65_534:
        yield _segment(_APP1, exif)
    for name, content in image.applist:
        if name == "APP1" and content.startswith(b"http://ns.adobe.com/xap/1.0/\0"):
            yield _segment(_APP1, clean_xmp(content))
        elif name == "APP2" and content.startswith(b"ICC_PROFILE\0"):
            yield _segment(_APP2, content)
        elif name == "COM" and _START not in content:
            yield _segment(_COMMENT, clean_xmp(content))
    if captions := image.info.get("photoshop", {}).get(_IPTC):
        header = b"Photoshop 3.0\08BIM" + _IPTC.to_bytes(2) + b"\0\0" + len(captions).to_bytes(4)
        yield _segment(_APP13, header + captions + b"\0" * (len(captions) % 2))


def _coding_segments(data: bytes) -> Iterator[bytes]:
    """The tables and the scans, up to the end marker."""
    position = len(_START)
    while (found := _MARKER.search(data, position)) and found[0] != _END:
        marker, start = found[0][1], found.start()
        position = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        if marker == _SCAN:
            following = _MARKER.search(data, position)
            position = following.start() if following else len(data)
        if marker < _APP0 or marker == _ADOBE:
            yield data[start:position]


def _encoded(data: bytes, covers: Covers) -> bytes:
    image: Any = Image.open(io.BytesIO(data))
    sampling = max(0, JpegImagePlugin.get_sampling(image))
    is_rgb = image.info.get("adobe_transform") == 0 or image.layer[0][0] == ord("R")
    if image.mode == "RGB" and not is_rgb:
        image.draft("YCbCr", None)
    pixels = np.array(image)
    if image.mode == "YCbCr" and sampling == _HALVED_CHROMA:
        _restore_chroma(pixels, data)
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    covers.apply(0, upright_view(pixels, orientation), _BLACK.get(image.mode, 0))
    file = io.BytesIO()
    Image.frombytes(image.mode, image.size, pixels.tobytes()).save(
        file,
        "JPEG",
        qtables=[image.quantization[table] for *_, table in image.layer],
        subsampling=0 if image.mode == "RGB" else sampling,
        keep_rgb=image.mode == "RGB",
        progressive="progressive" in image.info,
    )
    return file.getvalue()


def _restore_chroma(pixels: np.ndarray, data: bytes) -> None:
    """Undo the decoder's smoothing of 4:2:0 colour. At half size it gives the stored samples."""
    height, width = pixels.shape[:2]
    half = Image.open(io.BytesIO(data))
    half.draft("YCbCr", (max(1, width // 2), max(1, height // 2)))
    if half.size == ((width + 1) // 2, (height + 1) // 2):
        pixels[..., 1:] = np.asarray(half)[..., 1:].repeat(2, 0).repeat(2, 1)[:height, :width]
