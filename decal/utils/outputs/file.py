"""The guard on an output that is a single file."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from decal.utils.errors import DecalError
from decal.utils.files import PathLike
from decal.utils.manifest import (
    MANIFEST,
    UNFINISHED,
    Record,
    digest_of,
)
from decal.utils.outputs.overlap import refuse_overlap
from decal.utils.outputs.staging import not_ours


@contextmanager
def output_file(
    out: PathLike,
    command: str,
    inputs: Iterable[PathLike] = (),
    *,
    adopt: Callable[[Path], bool] | None = None,
) -> Iterator[Path]:
    """Yield a scratch path. When the block ends well, that file becomes `out`.

    Its digest is kept beside it, in the hidden file `.NAME.written`.

    Args:
        out: The file to write.
        command: The subcommand's name, such as "export".
        inputs: The files and folders that are read. `out` may be none of them.
        adopt: Tells whether a file with no record is one that the first release wrote.
    """
    path = Path(out).expanduser()
    if path.is_dir():
        raise DecalError(f"--out '{out}' is a folder. Give a file's name.")
    refuse_overlap(path, inputs)
    manifest = path.with_name(f".{path.name}{MANIFEST}")
    record = Record(path.parent).read(manifest)

    def refuse_others() -> None:
        if not os.path.lexists(path) or record.is_unchanged(path.name):
            return
        if record.digests or path.is_symlink() or not (adopt and adopt(path)):
            raise not_ours(path, edited=bool(record.digests))

    refuse_others()
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.stem}{UNFINISHED}-"
    for leftover in path.parent.glob(f"{glob.escape(prefix)}*"):  # Of a run that was killed.
        leftover.unlink(missing_ok=True)
    scratch = path.with_name(f"{prefix}{uuid4().hex[:8]}{path.suffix}")
    try:
        yield scratch
        refuse_others()
        # Both digests are on record while the file changes, so a kill leaves it ours either way.
        digests = [digest_of(one) for one in (path, scratch) if one.exists()]
        Record(path.parent, command, None, {path.name: digests}).save(manifest)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
