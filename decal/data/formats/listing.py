"""The files of a folder that may hold labels, and the format of each JSON and XML file."""

import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from decal.data.reading.label_files import head_of, read_json, read_xml
from decal.utils.files import find_files

_SUFFIXES = {".json", ".xml", ".txt", ".yaml", ".yml", ".data", ".names", ".labels", ".mat"}
_JSON_HEAD = 2**29  # COCO's keys can come in any order, and its own files are nearly this large.


class Listing:
    """What a user gave as a data set: one file, or a folder that is walked once.

    Attributes:
        root: The folder, or the file's folder.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_folder = path.is_dir()
        self.root = path if self.is_folder else path.parent
        self._by_suffix: dict[str, list[Path]] = defaultdict(list)
        for file in filter(Path.is_file, find_files(path, _SUFFIXES)):
            self._by_suffix[file.suffix.lower()].append(file)

    def files(self, *suffixes: str) -> list[Path]:
        """The files with these suffixes, the shallowest first."""
        return sorted((f for s in suffixes for f in self._by_suffix[s]), key=self.depth)

    def depth(self, path: Path) -> int:
        """How many folders lie between the root and a file."""
        return len(path.parts) - len(self.root.parts) - 1

    def relative(self, path: Path) -> Path:
        """A file's path within the folder. A file that was given by itself has none."""
        return path.relative_to(self.path)

    def of_format(self, name: str) -> list[Path]:
        """The JSON or XML files of one format, such as "coco"."""
        return [file for file, kind in self._formats.items() if kind == name]

    def refuse_damaged(self, *suffixes: str) -> None:
        """Raise for a JSON or XML file that can't be parsed, as it may have held labels."""
        for file, kind in self._formats.items():
            if kind is None and file.suffix.lower() in suffixes:
                (read_json if file.suffix.lower() == ".json" else read_xml)(file)

    @cached_property
    def _formats(self) -> dict[Path, str | None]:
        formats = {file: _json_format(file) for file in self.files(".json")}
        return formats | {file: _xml_format(file) for file in self.files(".xml")}


def _json_format(path: Path) -> str | None:
    """Tell "labelme", "label_studio" and "coco" apart by their keys, without parsing."""
    head = head_of(path)
    if head.startswith(b"["):
        is_export = re.search(rb'"(original_width|result|annotation_id)"\s*:', head_of(path, 2**24))
        return "label_studio" if is_export else None
    if re.search(rb'"(shapes|imageData)"\s*:', head) and b'"images"' not in head:
        return "labelme"
    return "coco" if _has_coco_keys(head) or _has_coco_keys(head_of(path, _JSON_HEAD)) else None


def _has_coco_keys(content: bytes) -> bool:
    return b'"images"' in content and (b'"categories"' in content or b'"category_id"' in content)


def _xml_format(path: Path) -> str | None:
    head = re.sub(rb"(?s)<!--.*?(-->|$)", b"", head_of(path))
    root = re.search(rb"<(?:\w+:)?(\w+)", head)
    return {b"annotation": "voc", b"annotations": "cvat"}.get(root[1]) if root else None
