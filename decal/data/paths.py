"""Paths as label files state them: from any system, and in any letter case."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from decal.imaging.images import IMAGE_SUFFIXES

IMAGE_FOLDERS = ("images", "jpegimages", "image", "imgs", "img")
LABEL_FOLDERS = ("annotations", "annotation", "labels", "label", "ann", "json", "xml", "xmls")
_UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}-")  # Label Studio puts it before an uploaded file's name.

Steps = tuple[str, ...]
"""A path's folders and name."""


def folded(name: str) -> str:
    """A file's name as a disk that ignores case and Unicode form compares it."""
    return unicodedata.normalize("NFC", name).casefold()


def steps_of(written: str) -> Steps:
    """Split a path as any system writes it. Raises ValueError for what can't be a path."""
    steps = PurePosixPath(written.strip().replace("\\", "/")).parts
    if "\0" in written or len(steps) > 64 or any(len(os.fsencode(step)) > 255 for step in steps):
        raise ValueError(f"{written[:40]!r} is no file's path")
    return steps


def above(folder: Path) -> Path:
    """A folder's parent, also for `.` and `..`."""
    return folder.parent if folder.name not in ("", "..") else folder / ".."


def root_of(labels: Path) -> Path:
    """The top of the data set that a label file is in: the folder above `annotations/`, if any."""
    parent = labels.parent
    for folder in (parent, above(parent)):
        if folded(Path(os.path.normpath(folder.absolute())).name) in LABEL_FOLDERS:
            return above(folder)
    return parent


def image_stem(name: str) -> str:
    """A folded name without its suffix, if that is an image's."""
    stem, dot, suffix = name.rpartition(".")
    return folded(stem if f"{dot}{suffix}".lower() in IMAGE_SUFFIXES else name)


def spellings(name: str) -> Iterator[str]:
    """The stems under which an image that a label file calls `name` may be stored."""
    yield image_stem(name)
    yield image_stem(unquote(name))
    yield image_stem(_UPLOAD_PREFIX.sub("", unquote(name)))


class Folder:
    """What one folder holds, listed once."""

    def __init__(self, path: Path) -> None:
        self.names: set[str] = set()
        with suppress(OSError):
            self.names = set(os.listdir(path))  # noqa: PTH208  No Path is built for each name.

    @cached_property
    def by_folded_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            found[folded(name)].append(name)
        return found

    @cached_property
    def images_by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self.names:
            if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES:
                found[image_stem(name)].append(name)
        return found

    def entry(self, name: str) -> str | None:
        """`name` as the folder spells it, in any letter case. None if it has none, or several."""
        if name in self.names or name == "..":
            return name
        matches = self.by_folded_name.get(folded(name), [])
        return matches[0] if len(matches) == 1 else None

    def image(self, name: str) -> str | None:
        """The file of that name, or the only image that differs in case, quoting or format."""
        if found := self.entry(name):
            return found
        matches = next(filter(None, map(self.images_by_stem.get, spellings(name))), [])
        return matches[0] if len(matches) == 1 else None


class Disk:
    """Follows paths whatever their letter case, as Windows and macOS do."""

    def __init__(self) -> None:
        self._folders: dict[Path, Folder] = {}

    def folder(self, path: Path) -> Folder:
        """The listing of the folder `path`, which is read only once."""
        if path not in self._folders:
            self._folders[path] = Folder(path)
        return self._folders[path]

    def follow(self, start: Path, steps: Sequence[str]) -> Path | None:
        """The file or folder that `steps` lead to from `start`, or None."""
        if steps and (Path(steps[0]).anchor or steps[0].endswith(":")):
            path = Path("/".join(steps).replace("//", "/", 1))
            return path if os.path.exists(path) else None  # noqa: PTH110  It never raises.
        for step in steps:
            if (name := self.folder(start).entry(step)) is None:
                return None
            start = start / name
        return start
