"""The record of what a command wrote in a folder, so that a later run replaces only that.

A manifest is JSON lines: one with the command and the job, then a name and a digest for each file.
While a run is unfinished, each of its processes appends such lines to a journal of its own.
"""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from decal.utils.files import write_file

MANIFEST = ".written"
UNFINISHED = ".decal-unfinished"
"""The folder in which a run keeps its state, its journals and the files that wait for the swap."""
STATE = f"{UNFINISHED}/state.json"
_MODEL_FILES = ("model.json", "checkpoint.safetensors")
_LEGACY_SIGNS = {
    "metrics.json": "evaluate",
    "detections.csv": "predict",
    "recipe.toml": "generate",
    "preview.jpg": "generate",
    "decoys": "mine",
}
"""The first release didn't record the command, so it is told by what it wrote."""


def digest_of(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def entry(name: str, digest: str) -> str:
    """A manifest's line for the file `name` and its `digest`.

    It starts with a newline, as a kill may have cut the last line short.
    """
    return f"\n{json.dumps([name, digest])}"


@dataclass
class Record:
    """The files that one command wrote in a folder.

    Attributes:
        root: The folder that the names are relative to.
        command: Who wrote them, such as "predict".
        job: Identifies the settings that they were made with, if they can be reused.
        digests: For each name, the digest of every content that the command gave it.
    """

    root: Path
    command: str | None = None
    job: str | None = None
    digests: dict[str, list[str]] = field(default_factory=dict)

    def read(self, *files: Path) -> "Record":
        """Add the lines of manifests or journals, less the names that lead out of the folder."""
        root = self.root.resolve()
        is_inside = cache(lambda folder: (root / folder).resolve().is_relative_to(root))
        for line in (line for file in files for line in _lines(file)):
            with suppress(ValueError):  # A kill or a full disk can cut a line short.
                match json.loads(line):
                    case {"command": str(command), "job": job}:
                        self.command, self.job = command, job
                    case [str(name), str(digest)] if is_inside(os.path.split(name)[0]):
                        self.digests.setdefault(name, []).append(digest)
        return self

    def save(self, file: Path) -> None:
        """Replace the manifest `file`, in one step."""
        lines = (entry(name, one) for name, digests in self.digests.items() for one in digests)
        write_file(file, json.dumps({"command": self.command, "job": self.job}) + "".join(lines))

    def is_unchanged(self, name: str) -> bool:
        """Whether this file exists, and is as the command left it."""
        path = self.root / name
        if name not in self.digests or path.is_symlink() or not path.is_file():
            return False
        return digest_of(path) in self.digests[name]

    def present(self) -> list[str]:
        """The recorded names that still exist, edited or not."""
        return [name for name in self.digests if os.path.lexists(self.root / name)]


def _lines(file: Path) -> list[bytes]:
    return file.read_bytes().splitlines() if file.is_file() else []


def finished_record(root: Path) -> Record:
    """What the last finished run wrote in `root`."""
    record = Record(root).read(root / MANIFEST)
    if record.command is None and record.digests:
        tops = {name.split("/")[0] for name in record.digests}
        usual = "predict" if (root / ".results").exists() else "convert"
        record.command = next((by for sign, by in _LEGACY_SIGNS.items() if sign in tops), usual)
    return record


def journals(root: Path, run: str = "") -> list[Path]:
    """The lists of files that unfinished runs wrote, one for each process. `run` picks one run."""
    return sorted((root / UNFINISHED).glob(f"{run}*.journal"))


def read_state(root: Path) -> dict[str, Any]:
    """The state of the run that is going on in `root`, or was stopped. Empty if there is none."""
    with suppress(OSError, ValueError):
        if isinstance(state := json.loads((root / STATE).read_bytes()), dict):
            return state
    return {}


def owner_of(root: Path) -> str | None:
    """The command whose output, finished or not, is in the folder `root`."""
    record, state = finished_record(root), read_state(root)
    if any(os.path.lexists(root / name) for name in record.digests if name[:1] != "."):
        return record.command
    if any((root / name).exists() for name in _MODEL_FILES):
        return "finetune"
    return state.get("command") if state.get("in_place") or "swap" in state else None


def written_by(path: Path) -> str | None:
    """The command that wrote this file, or None if it is the user's or has been edited.

    Example:
        `[photo for photo in photos if written_by(photo) not in ("predict", "evaluate")]`
    """
    path = path.resolve()
    for root in path.parents:
        sources = [root / MANIFEST, root / STATE]
        if found := [source for source in sources if os.path.isfile(source)]:  # noqa: PTH113
            stats = [source.stat() for source in found + journals(root)]
            record = _visible_record(root, tuple((s.st_mtime_ns, s.st_size) for s in stats))
            if record.is_unchanged(path.relative_to(root).as_posix()):
                return record.command
    return None


@lru_cache(64)
def _visible_record(root: Path, version: object) -> Record:
    """`version` changes with the manifest and the journals, and so renews the cache."""
    record = finished_record(root).read(*journals(root))
    record.command = record.command or read_state(root).get("command")
    return record
