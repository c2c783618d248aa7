"""Tells whether a file is the one that was searched, wherever it has moved to."""

import hashlib
from pathlib import Path

_END_BYTES = 2**22


def fingerprint(path: Path) -> str:
    """A short digest of a file's size and of its first and last 4 MB, so all of most photos."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        digest.update(file.read(_END_BYTES))
        file.seek(max(_END_BYTES, size - _END_BYTES))
        digest.update(file.read())
    return digest.hexdigest()[:16]
