"""EXIF and XMP without the pictures that they can hold."""

import re
import struct

from PIL import ExifTags, Image

_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/=]{40,}+(?:&#\w+;|\s)*+)++[A-Za-z0-9+/=]*")
_SMALLEST_PICTURE = 200
"""Bytes."""
_TAGS = ExifTags.Base
_PICTURE_TAGS = (
    *(_TAGS.MakerNote, _TAGS.SubIFDs, _TAGS.JpegIFOffset, _TAGS.JpegIFByteCount),
    *(_TAGS.StripOffsets, _TAGS.StripByteCounts),
)


def clean_xmp(xmp: bytes) -> bytes:
    """An XMP packet less its Base64 data: thumbnails, depth maps and copies of the original."""
    return _BASE64.sub(lambda run: b"" if len(run[0]) > _SMALLEST_PICTURE else run[0], xmp)


def clean_exif(image: Image.Image) -> bytes:
    """An image's EXIF block less its thumbnail and the maker's notes, or b"" if it has none."""
    exif = image.getexif()
    if not exif:
        return b""
    try:
        has_details = ExifTags.IFD.Exif in exif
        for tags in (exif, exif.get_ifd(ExifTags.IFD.Exif) if has_details else {}):
            for tag, value in list(tags.items()):
                is_bulky = isinstance(value, bytes) and len(value) > _SMALLEST_PICTURE
                if is_bulky or tag in _PICTURE_TAGS:
                    del tags[tag]
        return exif.tobytes()  # Pillow never writes the thumbnail's directory.
    except (ValueError, TypeError, LookupError, AttributeError, struct.error):
        # A tag of the wrong type can't be written. Only the orientation changes what is shown.
        bare = Image.Exif()
        orientation = exif.get(_TAGS.Orientation)
        bare[_TAGS.Orientation] = int(orientation or 1) if orientation in range(1, 9) else 1
        return bare.tobytes()
