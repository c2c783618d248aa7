"""Tells a file that was searched from another of the same name."""

import hashlib
from pathlib import Path

_PART_BYTES = 2**16


def fingerprint(path: Path) -> str:
    """A digest of a file's size, start and end. It is as quick for a long video as for a photo."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_PART_BYTES)
        file.seek(max(0, size - _PART_BYTES))
        return hashlib.sha256(b"%d:%b%b" % (size, start, file.read())).hexdigest()[:16]
