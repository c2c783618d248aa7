"""Finds the images that an annotation file names."""

import unicodedata
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from decal.imaging.images import IMAGE_SUFFIXES
from decal.utils.console import warn
from decal.utils.files import find_files


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", PurePosixPath(name).stem).casefold()


class ImageFinder:
    """Looks in each of `folders` and its `images/`, also for a path from another machine."""

    def __init__(self, *folders: Path) -> None:
        self._folders = [place for folder in folders for place in (folder, folder / "images")]

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for folder in filter(Path.is_dir, self._folders[::2]):
            for path in find_files(folder, IMAGE_SUFFIXES):
                if "masks" not in path.relative_to(folder).parts:
                    found.setdefault(_key(path.name), []).append(path)
        return found

    def find(self, file_name: str) -> Path:
        """The image's path. If it is missing, the path at which it was expected."""
        parts = PurePosixPath(file_name.replace("\\", "/")).parts
        for first in range(len(parts)):
            for folder in self._folders:
                if (path := folder.joinpath(*parts[first:])).is_file():
                    return path
        # Its letter case or format may have changed. Only a single match is safe to take.
        for name in (parts[-1], unquote(parts[-1])) if parts else ():
            if len(matches := self._by_stem.get(_key(name), [])) == 1:
                return matches[0]
        return self._folders[0].joinpath(*parts)


def photos_beside(labels: Path) -> dict[str, Path]:
    """The images in a label file's folder and in its `images/`, by stem."""
    files = (file for pattern in ("[!.]*", "images/[!.]*") for file in labels.parent.glob(pattern))
    return {file.stem: file for file in sorted(files) if file.suffix.lower() in IMAGE_SUFFIXES}


def warn_of_absent(labels: Path, absent: set[str]) -> None:
    """A benchmark's one label file covers all its photos, of which people often keep some."""
    if absent:
        warn(
            f"'{labels}' names {len(absent)} absent photos, such as {min(absent)}. "
            "They are left out."
        )
