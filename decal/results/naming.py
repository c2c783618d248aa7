"""Names each input's pictures, so that the results mirror the input's folders."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

from decal.imaging.media import READERS
from decal.imaging.media.video import Video
from decal.inference.inputs import input_files
from decal.results.folder import COPIES, CROPS
from decal.results.records import FileRecord
from decal.utils.files import Stems, absolute_parts

_PAGE = re.compile(r"-page-\d{3,}$")


def mirrored_files(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Each file to search, once, and its path relative to the results folder.

    A folder's files are relative to it, or to what several folders have in common. Files that are
    named one by one are relative to the folder that they have in common.
    """
    folders = [path for path in inputs if path.is_dir()]
    parents = [path.parent for path in inputs if not path.is_dir()]
    depths = {True: _shared_depth(folders), False: _shared_depth(parents)}
    files: dict[tuple[str, ...], tuple[Path, Path]] = {}
    for source in inputs:
        depth = depths[source.is_dir()]
        for path in input_files(source):
            parts = absolute_parts(path)
            files.setdefault(parts, (path, Path(*map(safe_name, parts[depth:]))))
    return dict(files.values())


def _shared_depth(folders: Iterable[Path]) -> int:
    return len(os.path.commonprefix([absolute_parts(folder) for folder in folders]))  # noqa: RUF071


def safe_name(name: str) -> str:
    """A file's or a folder's name that every system allows."""
    return Stems().claim(name)


def assign_stems(records: Sequence[FileRecord], mirrored: dict[Path, Path]) -> None:
    """Give each record that has no `stem` one that no other has, in any letter case.

    That is the file's stem or, where another has it, its whole name: `a.png.jpg` beside `a.jpg`.

    Args:
        records: The search's files, which are changed.
        mirrored: From `mirrored_files`.
    """
    taken = {_slot(record.stem, record.source) for record in records if record.stem}
    known = {suffix for reader in READERS for suffix in reader.suffixes}

    def precedence(record: FileRecord) -> tuple[bool, bool]:
        suffix = record.source.suffix.lower()
        return suffix not in known, suffix not in (".jpg", ".mp4")

    stems = {path.with_suffix("").as_posix().casefold() for path in mirrored.values()}
    for record in sorted((one for one in records if not one.stem), key=precedence):
        path = mirrored[record.source]
        if len(path.parts) > 1 and path.parts[0].casefold() in (CROPS, COPIES):
            path = Path(f"{path.parts[0]}_", *path.parts[1:])
        whole, stem = path.as_posix(), path.with_suffix("").as_posix()
        is_like_a_page = _PAGE.search(stem) and _PAGE.sub("", stem).casefold() in stems
        numbered = (f"{whole}-{number}" for number in count(2))
        choices = chain([] if is_like_a_page else [stem], [whole], numbered)
        record.stem = next(one for one in choices if _slot(one, record.source) not in taken)
        taken.add(_slot(record.stem, record.source))


def _slot(stem: str, source: Path) -> tuple[str, bool]:
    """A video and a photo may share a stem, as their pictures' suffixes differ."""
    return stem.casefold(), source.suffix.lower() in Video.suffixes
