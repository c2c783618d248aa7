"""One stream of frames from images, PDFs and videos. A new kind of input is a new `Media`."""

import os
from pathlib import Path

from decal.imaging.media.frames import Media, NotMediaError
from decal.imaging.media.stills import Document, Photo
from decal.imaging.media.video import Video
from decal.utils.errors import DecalError

READERS: tuple[type[Media], ...] = (Photo, Document, Video)
_UNREAD_SUFFIXES = frozenset(
    ".arw .cr2 .cr3 .crw .dng .nef .nrw .orf .pef .raf .rw2 .srw .jxl".split()  # noqa: SIM905
)
"""Photos that nothing here decodes. Many pass for a TIFF, which would give only a thumbnail."""


def open_media(source: Path | bytes) -> Media:
    """Open an image, a PDF or a video. Its content decides which, whatever its name says.

    Args:
        source: The file, or its bytes.

    Raises:
        NotMediaError: It is none of these, by name or by content.
        DecalError: It is named as one of these, and can't be read.

    Example:
        `[frame.pixels for frame in open_media(Path("scan.tif")).frames()]`
    """
    suffix = source.suffix.lower() if isinstance(source, Path) else ""
    name = f"'{source}'" if isinstance(source, Path) else "the given data"
    if isinstance(source, Path) and not (os.path.isfile(source) and os.access(source, os.R_OK)):  # noqa: PTH113
        is_lost = not os.path.exists(source)  # noqa: PTH110
        reason = "it leads nowhere" if is_lost else "it is no file, or permission is denied"
        raise DecalError(f"Cannot read {name}: {reason}.")
    if suffix in _UNREAD_SUFFIXES:
        raise DecalError(f"Cannot read {name}: save a {suffix} photo as JPEG or TIFF first.")
    errors: list[DecalError] = []
    for reader in sorted(READERS, key=lambda reader: suffix not in reader.suffixes):
        try:
            return reader(source)
        except DecalError as error:
            errors.append(error)
    if any(suffix in reader.suffixes for reader in READERS):
        raise errors[0]
    raise NotMediaError(f"Cannot read {name}: it is not an image, a PDF or a video.")
