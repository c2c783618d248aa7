"""`make_glyph_templates`: templates from font files."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw

from decal.imaging.images import encode_png, open_image
from decal.utils.console import plural, say, warn
from decal.utils.errors import DecalError
from decal.utils.files import PathLike, Stems, as_paths, existing, find_files
from decal.utils.manifest import finished_record
from decal.utils.outputs import output_folder
from synth.assets.fonts import bundled_fonts, load_font

_EM = 192
_FONT_SUFFIXES = {".ttf", ".otf", ".ttc", ".woff"}


def make_glyph_templates(
    text: str, out: PathLike, fonts: PathLike | Sequence[PathLike] | None = None
) -> Path:
    """Write `out/CHARACTER/FONT.png` for each character of `text` and each font that has it.

    All of a font's files have one height and one baseline, by which the `text` recipe sets rows.
    Templates that are in `out` already stay, so a second call adds characters or fonts.

    Args:
        text: The characters. Spaces and repeats are ignored.
        out: The folder to write, which is returned.
        fonts: Font files or folders of them. None means the bundled fonts.

    Example:
        `generate_dataset(make_glyph_templates("0123456789", "digits"), recipe="text")`
    """
    characters = [c for c in dict.fromkeys(unicodedata.normalize("NFC", text)) if not c.isspace()]
    if not characters:
        raise DecalError("TEXT holds no characters.")
    root, stems = Path(out).expanduser(), Stems()
    files: dict[str, bytes] = {}
    missing = set(characters)
    font_files = _find_fonts(fonts)
    for font in font_files:
        glyphs, stem = _render_glyphs(font, characters), stems.claim(font.stem)
        missing -= set(glyphs)
        if lacking := [c for c in characters if c not in glyphs and fonts is not None]:
            warn(f"'{font}' lacks {' '.join(lacking)}.")
        for character, rgba in glyphs.items():
            files[f"{_folder_name(character, characters)}/{stem}.png"] = encode_png(rgba)
    if missing:
        raise DecalError(f"No font has {' '.join(sorted(missing))}. Give one that does as --fonts.")
    new = {name: png for name, png in files.items() if not _shows(root / name, png)}
    staying = set(finished_record(root).digests) - set(new)
    named = [] if fonts is None else as_paths(fonts)
    with output_folder(root, "glyphs", named, names=new, spare=staying) as output:
        for name, png in new.items():
            output.write(name, png)
    counts = f"{plural(len(files), 'template')} of {plural(len(characters), 'character')}"
    say(f"{counts} in '{out}'. Use --recipe text.")
    return root


def _shows(path: Path, png: bytes) -> bool:
    """Whether the file has these pixels already. Encoders differ in their bytes."""
    try:
        return path.is_file() and encode_png(open_image(path, alpha=True)) == png
    except DecalError:
        return False


def _find_fonts(fonts: PathLike | Sequence[PathLike] | None) -> list[Path]:
    if fonts is None:
        return bundled_fonts()
    given = as_paths(fonts)
    found = [file for path in given for file in find_files(existing(path, "Font"), _FONT_SUFFIXES)]
    if not found:
        raise DecalError(f"No font files in {', '.join(map(str, given))}.")
    return found


def _folder_name(character: str, characters: list[str]) -> str:
    """Percent-encode what some file system forbids, or can't tell from its capital."""
    shares_case = character.islower() and character.upper() in characters
    if shares_case or character in '<>:"/\\|?*.':
        return "".join(f"%{byte:02X}" for byte in character.encode())
    return character


def _render_glyphs(path: Path, characters: list[str]) -> dict[str, np.ndarray]:
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    try:
        with TTFont(path, fontNumber=0, lazy=True) as tables:
            covered = tables.getBestCmap() or {}
        font = load_font(path, _EM)
    except (TTLibError, OSError, KeyError) as error:
        raise DecalError(f"Cannot read '{path}' as a font: {error}.") from None
    glyphs = {}
    for character in (c for c in characters if ord(c) in covered):
        left, _, right, _ = font.getbbox(character, anchor="ls")
        rgba = Image.new("RGBA", (int(right - left) + 8, 2 * _EM))
        ImageDraw.Draw(rgba).text((4 - left, 1.4 * _EM), character, "black", font, anchor="ls")
        if rgba.getbbox():
            glyphs[character] = np.asarray(rgba)
    return glyphs
