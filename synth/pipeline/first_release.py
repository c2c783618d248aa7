"""Recognises the generator's files in a folder of the first release, which only counted them."""

import json
from pathlib import Path

import numpy as np

from decal.imaging.images import encode_jpeg
from decal.utils.manifest import MANIFEST
from synth.pipeline.store import PRIVATE, image_name, mask_name

_JPEG_TABLES = 158
"""The bytes of a composite before its size: the JFIF marker and the quantisation tables."""


def unrecorded_files(root: Path) -> list[str]:
    """The composites, masks and private files in `root`, less any that the user has replaced.

    With no digests to go by, a file is taken for the user's if another encoder wrote it, or if it
    arrived after the data set was finished.
    """
    try:
        _, count = json.loads((root / PRIVATE / "state.json").read_bytes())
        finished = _arrival(root / MANIFEST)
        indices = range(count)
    except (OSError, ValueError, TypeError):
        return []
    header = encode_jpeg(np.zeros((8, 8, 3), np.uint8), quality=90)[:_JPEG_TABLES]
    own = [f"{PRIVATE}/{path.name}" for path in (root / PRIVATE).iterdir() if path.is_file()]
    for name_of, start in ((image_name, header), (mask_name, b"\x89PNG")):
        names = [name for name in map(name_of, indices) if _starts_with(root / name, start)]
        in_time = [name for name in names if _arrival(root / name) <= finished]
        # Where most are late, the job was unfinished or the folder is a copy: times say nothing.
        own += in_time if 2 * len(in_time) >= len(names) else names
    return own


def _arrival(path: Path) -> int:
    """When the file was written or moved here, in nanoseconds."""
    stat = path.stat()
    return max(stat.st_mtime_ns, stat.st_ctime_ns)


def _starts_with(path: Path, start: bytes) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(start)) == start
