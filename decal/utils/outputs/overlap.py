"""Where a command may write: apart from its inputs, and from other commands' output."""

import os
from collections.abc import Iterable
from pathlib import Path

from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from decal.utils.manifest import finished_record, owner_of


def identity(path: Path) -> object:
    """Equal for two paths to one file, through links or in another letter case."""
    try:
        stat = path.stat()
    except OSError:
        return path.resolve()
    return (stat.st_dev, stat.st_ino) if stat.st_ino else os.path.normcase(path.resolve())


def holds(folder: Path, path: Path) -> bool:
    """Whether `path` is `folder` or lies below it, either as it is spelled or where it leads."""
    target = identity(folder)
    entries = {path.resolve(), path.parent.resolve() / path.name if path.is_symlink() else None}
    lineage = {one for entry in entries if entry for one in (entry, *entry.parents)}
    return any(identity(one) == target for one in lineage)


def refuse_overlap(out: Path, inputs: Iterable[PathLike], *, either_way: bool = False) -> None:
    """Raise if `out` is one of the inputs, or holds one.

    Args:
        out: The file or folder to write.
        inputs: The files and folders that the user named.
        either_way: Also refuse an `out` inside an input, where the next run would read it.
    """
    for path in (Path(one).expanduser() for one in inputs):
        if (out.exists() and holds(out, path)) or (either_way and holds(path, out)):
            raise DecalError(f"--out '{out}' overlaps the input '{path}'. Give a separate one.")


def refuse_other_owner(root: Path, command: str) -> None:
    """Raise if `root` is a file, another command's folder, or a subfolder that one has filled."""
    if os.path.lexists(root) and not root.is_dir():
        raise DecalError(f"--out '{root}' is a file. Give a folder.")
    if (owner := owner_of(root)) not in (None, command):
        raise DecalError(f"--out '{root}' holds the output of '{owner}'. Give another folder.")
    real = root.resolve()
    for parent in real.parents if root.exists() else []:
        record, prefix = finished_record(parent), f"{real.relative_to(parent).as_posix()}/"
        if any(name.startswith(prefix) for name in record.digests):
            raise DecalError(
                f"--out '{root}' is part of the output of '{record.command}' in '{parent}'. "
                "Give another folder."
            )
