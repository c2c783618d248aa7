"""From folders of artwork to classes and their variants."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from decal.imaging.images import IMAGE_SUFFIXES, frame_count, open_image
from decal.utils.console import say, warn
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, existing, find_files
from decal.utils.parallel import map_in_threads, usable_cores
from synth.assets.artwork import Artwork
from synth.assets.cutouts import MAX_SIDE, cut_out
from synth.assets.vector.drawing import UnsupportedFormatError
from synth.assets.vector.reader import VECTOR_SUFFIXES, VectorReader

_OTHER_ARTWORK = (
    ".eps .epsf .ps .ait .cdr .cmx .wmf .emf .wmz .emz .cgm .dxf .dwg .odg .vsd .vsdx .fig .sketch "
    ".xd .indd .idml .af .afdesign .afphoto .xcf .kra .ora .psb .pxd .procreate .pict .pct .swf "
    ".jxl .jxr .exr .hdr .xpm .xbm .cur .dng .cr2 .cr3 .nef .arw .raw .doc .docx .ppt .pptx .key "
    ".zip .rar .7z"
)
_UNREAD_SUFFIXES = frozenset(_OTHER_ARTWORK.split())
"""Files that may well hold artwork, and can't be read."""
_EXPORT = "Export artwork as SVG, PDF or PNG."
_FILES_PER_THREAD = 16
"""Fewer don't repay starting a renderer's process."""
_MOST_THREADS = 4


@dataclass
class _Loaded:
    """A file's artwork, and what the user should be told about it."""

    artworks: list[Artwork] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    unread_because: str | None = None


def bundled_templates() -> Path:
    """The folder of sample marks: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    inside = package / "logo_templates"
    return inside if inside.is_dir() else package.parent / "logo_templates"


def load_templates(
    root: PathLike | Sequence[PathLike], long_side: int, cutout: str = "auto"
) -> dict[str, list[Artwork]]:
    """Read artwork, and say which files were cut out, kept whole or left out.

    Args:
        root: A file or a folder, or several. A file is a class, and so is a subfolder. Classes
            of one name are merged, and a file that is given twice counts once.
        long_side: The most pixels to keep along each artwork's long side.
        cutout: One of `CUTOUTS`. See `synth.assets.cutouts.cut_out`.

    Returns:
        Each class's variants, in the order of the classes' names.
    """
    given = [root] if isinstance(root, str | os.PathLike) else root
    found = {Path(path): _find_templates(existing(path, "Template folder")) for path in given}
    files: dict[tuple[str, str], Path] = {}
    for named in found.values():
        for name, path in named:
            files.setdefault((name, _identity(path)), path)
    threads = max(1, min(usable_cores(), _MOST_THREADS, len(files) // _FILES_PER_THREAD))
    with VectorReader() as vectors:
        calls = ((path, long_side, cutout, vectors) for path in files.values())
        with closing(map_in_threads(_load, calls, threads)) as results:
            loaded = dict(zip(files, results, strict=True))

    for folder, named in found.items():
        outcomes = {path: loaded[name, _identity(path)] for name, path in named}
        if not any(outcome.artworks for outcome in outcomes.values()):
            reasons = [f"'{path}' is {each.unread_because}" for path, each in outcomes.items()]
            detail = f" that can be read: {_some(reasons)}" if reasons else ""
            raise DecalError(f"'{folder}' holds no artwork{detail}. {_EXPORT}")
    classes: dict[str, list[Artwork]] = {}
    notes: dict[str, list[str]] = {}
    for (name, identity), outcome in loaded.items():
        path = files[name, identity]
        if outcome.unread_because:
            warn(f"'{path}' is left out, as it is {outcome.unread_because}. {_EXPORT}")
            continue
        classes.setdefault(name, []).extend(outcome.artworks)
        for note in dict.fromkeys(outcome.notes):
            notes.setdefault(note, []).append(f"'{path}'")
    for note, paths in notes.items():
        say(f"{note}: {_some(paths)}.")
    return dict(sorted(classes.items()))


def _identity(path: Path) -> str:
    """The same for every way to a file's folder. Links to one file remain separate files."""
    return str(path.parent.resolve() / path.name)


def _some(items: list[str]) -> str:
    more = f" and {len(items) - 5} more" if len(items) > 5 else ""
    return ", ".join(items[:5]) + more


def _find_templates(root: Path) -> list[tuple[str, Path]]:
    """Each file under `root`, with the name of its class."""
    named = []
    for path in find_files(root, IMAGE_SUFFIXES | VECTOR_SUFFIXES | _UNREAD_SUFFIXES):
        parts = path.relative_to(root).parts
        name = parts[0] if len(parts) > 1 else path.stem
        if re.fullmatch(r"(%[0-9A-F]{2})+", name):  # A character that can't name a folder.
            name = unquote(name)
        name = unicodedata.normalize("NFC", name.encode(errors="replace").decode().strip())
        named.append((name, path))
    return named


def _load(path: Path, long_side: int, cutout: str, vectors: VectorReader) -> _Loaded:
    suffix, loaded = path.suffix.lower(), _Loaded()
    if suffix in _UNREAD_SUFFIXES:
        return _Loaded(unread_because=f"in the {suffix[1:].upper()} format")
    if suffix in VECTOR_SUFFIXES:
        try:
            pages = vectors.read(path)
        except UnsupportedFormatError as error:
            return _Loaded(unread_because=str(error))
        if len(pages) > 1:
            loaded.notes.append("Artwork with several pages, each taken as a variant")
    else:
        pages = [open_image(path, alpha=True, enough=MAX_SIDE)]
        if frame_count(path) > 1:
            loaded.notes.append("Artwork with several frames, of which the first is used")
    for number, page in enumerate(pages, 1):
        rgba, decision = cut_out(page, cutout)
        if decision:
            loaded.notes.append(f"Artwork with no transparency, {decision}")
        if (strongest := rgba[..., 3].max()) < 128:
            faint = "under half opaque everywhere" if strongest else "fully transparent"
            raise DecalError(f"Template '{path}' is {faint}.")
        variant = path.stem if number == 1 else f"{path.stem}-{number}"
        loaded.artworks.append(Artwork(rgba, long_side, variant))
    return loaded
