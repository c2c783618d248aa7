"""TIFF, with every page in its own depth and colour model. Other pixels stay exactly the same."""

import io
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from decal.imaging.srgb import whole_pages
from decal.results.redaction.covers import Covers, upright_view
from decal.utils.errors import DecalError

_KEPT_COMPRESSIONS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.PACKBITS, COMPRESSION.ZSTD)
"""Any other becomes Deflate, which loses nothing and which all readers know."""
_ORIENTATION = 274
_TEXT_TAGS = (269, 271, 272, 285, 306, 315, 33432)  # Names, camera, date, artist and copyright.


def redacted(data: bytes, covers: Covers) -> bytes:
    """The pages alone: no reduced copies, and none of Photoshop's layers or thumbnails."""
    file = io.BytesIO()
    with (
        tifffile.TiffFile(io.BytesIO(data)) as source,
        tifffile.TiffWriter(file, bigtiff=source.is_bigtiff) as writer,
    ):
        for index, number in enumerate(whole_pages(source)):
            page = source.pages[number]
            writer.write(_covered(page, index, covers), **_settings(page))
    return file.getvalue()


def page_count(data: bytes) -> int:
    """How many pages `redacted` writes."""
    with tifffile.TiffFile(io.BytesIO(data)) as source:
        return len(whole_pages(source))


def _photometric(page: Any) -> int:
    """That of the decoded pixels."""
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    is_converted = is_jpeg and page.photometric == PHOTOMETRIC.YCBCR
    return PHOTOMETRIC.RGB if is_converted else page.photometric


def _covered(page: Any, index: int, covers: Covers) -> np.ndarray:
    if page.axes not in ("YX", "YXS", "SYX"):
        raise DecalError("a TIFF with depth slices is not written")
    stored = page.asarray()
    pixels = np.moveaxis(stored, 0, -1) if page.axes == "SYX" else stored
    pixels = upright_view(pixels, page.tags.valueof(_ORIENTATION))
    if page.photometric == PHOTOMETRIC.PALETTE and pixels.ndim == 2:
        covers.apply_to_indices(index, pixels, page.colormap.T / 257)
    else:
        covers.apply(index, pixels, _black(page))
    return stored


def _black(page: Any) -> np.ndarray:
    full = 1 if page.dtype.kind == "f" else 2 ** (page.bitspersample - (page.dtype.kind == "i")) - 1
    colours = page.samplesperpixel - len(page.extrasamples)
    black = np.zeros(page.samplesperpixel)
    if page.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED):
        black[colours - 1] = full
    elif _photometric(page) == PHOTOMETRIC.YCBCR:
        black[1:colours] = (full + 1) / 2
    black[colours:] = [0 if one == EXTRASAMPLE.UNSPECIFIED else full for one in page.extrasamples]
    return black


def _settings(page: Any) -> dict[str, Any]:
    texts = ((code, page.tags.valueof(code)) for code in _TEXT_TAGS)
    tags = [(code, "s", 0, text.encode(), False) for code, text in texts if isinstance(text, str)]
    orientation = int(page.tags.valueof(_ORIENTATION, 1))
    is_kept = page.compression in _KEPT_COMPRESSIONS
    settings = {
        "photometric": _photometric(page),
        "planarconfig": page.planarconfig if page.samplesperpixel > 1 else None,
        "extrasamples": page.extrasamples or None,
        "colormap": page.colormap,
        "iccprofile": page.iccprofile,
        "compression": page.compression if is_kept else COMPRESSION.ADOBE_DEFLATE,
        "resolution": page.resolution,
        "resolutionunit": page.resolutionunit,
        "extratags": [*tags, (_ORIENTATION, "H", 1, orientation, False)],
        "metadata": None,
        "software": False,
    }
    if page.bitspersample not in (1, 8, 16, 32, 64):  # Packed samples aren't written compressed.
        settings |= {"bitspersample": page.bitspersample, "compression": None}
    return settings
