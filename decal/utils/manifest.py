"""A record of what a command wrote in a folder, so that a later one replaces only that."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from decal.utils.errors import DecalError
from decal.utils.files import atomic, locked

MANIFEST = ".written"


class Manifest:
    """Each file's digest is noted before the file takes its name, so a kill loses no entry."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._path = root / MANIFEST
        self._digests: dict[str, set[str]] = {}
        for line in self._path.read_bytes().splitlines() if self._path.exists() else []:
            with suppress(ValueError):  # A kill or a full disk can cut a line short.
                name, digest = json.loads(line)
                if (root / name).resolve().is_relative_to(root.resolve()):
                    self._digests.setdefault(name, set()).add(digest)

    def refuse_others(self, names: Iterable[str]) -> None:
        """Raise if any of these files exists and is not as this program left it."""
        for name in names:
            if (path := self.root / name).exists():
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                if digest not in self._digests.get(name, ()):
                    why = "has been edited" if name in self._digests else "was not written by Decal"
                    raise DecalError(f"'{path}' {why}. Move it away, or give another --out.")

    def write(self, name: str, content: bytes | Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic(self.root / name) as file:
            for piece in [content] if isinstance(content, bytes) else content:
                digest.update(piece)
                file.write(piece)
            with self._path.open("a") as manifest:
                manifest.write(f"\n{json.dumps([name, digest.hexdigest()])}")
        self._digests.setdefault(name, set()).add(digest.hexdigest())

    def clear(self) -> None:
        """Remove all that is listed, or raise and remove nothing."""
        self.refuse_others(self._digests)
        for name in self._digests:
            (self.root / name).unlink(missing_ok=True)
        self._path.unlink(missing_ok=True)
        self._digests.clear()


@contextmanager
def replacing(root: Path, names: Iterable[str]) -> Iterator[Manifest]:
    """Hold a folder, cleared of earlier output, unless one of `names` in it is somebody else's."""
    with locked(root):
        manifest = Manifest(root)
        manifest.refuse_others(names)
        manifest.clear()
        yield manifest
