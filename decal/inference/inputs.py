"""From what a user names to the files to search."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from decal.imaging.images import IMAGE_SUFFIXES
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing, find_files
from decal.utils.outputs import written_by

_DRAWING_COMMANDS = ("predict", "evaluate")


def input_files(source: PathLike, suffixes: Collection[str] | None = None) -> list[Path]:
    """A file itself, or the files below a folder, less the unchanged results of earlier searches.

    Args:
        source: The file or folder.
        suffixes: Which of a folder's files to take, in lower case. None takes all.
    """
    root = existing(source, "Input")
    if not root.is_dir():
        return [root]
    files = find_files(root, suffixes)
    files = [path for path in files if written_by(path) not in _DRAWING_COMMANDS]
    if not files:
        raise DecalError(f"'{source}' holds no images.")
    return files


def list_inputs(sources: Any) -> list[Any]:
    """One source or a list of them as a list, with each folder replaced by its image files."""
    inputs: list[Any] = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        inputs += input_files(source, IMAGE_SUFFIXES) if is_path(source) else [source]
    return inputs


def is_path(source: object) -> bool:
    """Whether `source` names a file or a folder."""
    return isinstance(source, str | os.PathLike)


def is_collection(source: object) -> bool:
    """Whether `source` is a list or a generator of sources, and not one source."""
    is_one = isinstance(source, str | bytes | bytearray | memoryview)
    is_one = is_one or hasattr(source, "read") or hasattr(source, "__array_interface__")
    return isinstance(source, Iterable) and not is_one
