"""Finding input files, and writing output without putting anybody's work at risk."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO

from decal.utils.errors import DecalError

PathLike = str | os.PathLike[str]
_LITTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_DEVICE = re.compile(r"(?i)^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[0-9¹²³])(?= *(?:\.|$))")


def existing(path: PathLike, what: str) -> Path:
    """`path` with `~` expanded. If it is missing, the error calls it `what`, such as "Font"."""
    found = Path(path).expanduser()
    if not found.exists():
        raise DecalError(f"{what} '{path}' does not exist.")
    return found


def as_paths(given: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """One path or several as a list, with none twice."""
    return [given] if isinstance(given, str | os.PathLike) else list(dict.fromkeys(given))


def absolute_parts(path: Path) -> tuple[str, ...]:
    """The steps of `path` from the root, with each `..` worked out and no link followed."""
    return Path(os.path.normpath(path.absolute())).parts


def folder_of(path: Path) -> Path:
    """`path` if it is a folder, and otherwise the folder that holds it."""
    return path if path.is_dir() else path.parent


def package_folder(name: str) -> Path:
    """Where an installed package lies, without the cost of importing it."""
    spec = find_spec(name)
    if spec is None or not spec.submodule_search_locations:
        raise ModuleNotFoundError(f"No module named '{name}'", name=name)
    return Path(spec.submodule_search_locations[0])


def find_files(root: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """The files below `root` in a fixed order, less hidden ones and operating systems' litter.

    Args:
        root: A folder, or a file, which is then the only one found.
        suffixes: Those to find, in lower case with their dots. None finds every file, and also
            each folder that can't be read, so that the caller can account for all.
    """
    if not root.is_dir():
        return [root]
    found: list[Path] = []
    seen: set[str] = set()

    def unreadable(error: OSError) -> None:
        if suffixes is None:
            found.append(Path(error.filename))

    for folder, subfolders, names in os.walk(root, onerror=unreadable, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(n for n in subfolders if n[0] != "." and n not in _LITTER)
        paths = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        found += (path for path in paths if suffixes is None or path.suffix.lower() in suffixes)
    return found


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes its name only once it is whole."""
    partial = path.with_name(f".{path.name}.part")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except BaseException as error:
        partial.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno and not error.filename:
            error.filename = str(path)
        raise


def write_file(path: Path, content: bytes | str) -> None:
    """Write `content`, bytes or text as UTF-8, to `path` through `atomic`."""
    with atomic(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create `folder`, and keep other runs out of it until the block or the process ends."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise DecalError(f"Another run is writing to '{folder}'.") from None
    try:
        yield
    finally:
        lock.release()


def next_folder(parent: Path, prefix: str = "") -> Path:
    """Create the next numbered folder in `parent`, named by `prefix` and three digits.

    Two runs that start together get different ones.
    """
    parent.mkdir(parents=True, exist_ok=True)
    taken = (re.fullmatch(rf"{prefix}([0-9]+)", path.name) for path in parent.iterdir())
    number = max((int(match[1]) for match in taken if match), default=0)
    while True:
        number += 1
        folder = parent / f"{prefix}{number:03d}"
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        return folder


class Stems:
    """Hands out file stems that are safe on every system and distinct in any letter case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def claim(self, wanted: str) -> str:
        """`wanted` made safe, and numbered ("photo-2") if that has been handed out already."""
        safe = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.', "_", wanted) or "_"
        safe = safe.encode(errors="replace")[:200].decode(errors="ignore")
        # Windows drops a trailing dot or space, and takes CON or con.txt for a device.
        safe = re.sub(r"[. ]$", "_", _DEVICE.sub(r"\1_", safe))
        stem, number = safe, 1
        while stem.casefold() in self._taken:
            number += 1
            stem = f"{safe}-{number}"
        self._taken.add(stem.casefold())
        return stem
