"""From a folder of artwork to classes and their variants."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import unquote

import cv2
import numpy as np

from decal.imaging.images import IMAGE_SUFFIXES, open_image, shrink_to
from decal.utils.console import say
from decal.utils.errors import DecalError
from decal.utils.files import find_files
from synth.assets.artwork import Artwork
from synth.assets.svg import render_svg

CUTOUTS = ("auto", "white", "none")
_SUFFIXES = IMAGE_SUFFIXES | {".svg"}
_MAX_SIDE = 4096


def bundled_templates() -> Path:
    """A wheel holds the folder inside the package, and a checkout beside it."""
    package = Path(__file__).parents[1]
    inside = package / "logo_templates"
    return inside if inside.is_dir() else package.parent / "logo_templates"


def _find_templates(root: Path) -> dict[str, list[Path]]:
    """Each class's files, by name. A file is a class, and so is a subfolder."""
    classes: dict[str, list[Path]] = {}
    for path in find_files(root, _SUFFIXES):
        parts = path.relative_to(root).parts
        name = parts[0] if len(parts) > 1 else path.stem
        if re.fullmatch(r"(%[0-9A-F]{2})+", name):  # A character that can't name a folder.
            name = unquote(name)
        name = unicodedata.normalize("NFC", name.encode(errors="replace").decode().strip())
        classes.setdefault(name, []).append(path)
    if not classes:
        raise DecalError(f"'{root}' holds no artwork. Expected PNG, SVG or other image files.")
    return dict(sorted(classes.items()))


def load_templates(root: Path, long_side: int, cutout: str = "auto") -> dict[str, list[Artwork]]:
    """Each class's artwork. One line says what was done with the opaque files."""
    classes: dict[str, list[Artwork]] = {}
    opaque: dict[str, list[str]] = {}
    for name, paths in _find_templates(root).items():
        for path in paths:
            is_svg = path.suffix.lower() == ".svg"
            rgba = render_svg(path) if is_svg else open_image(path, alpha=True, enough=_MAX_SIDE)
            if rgba[..., 3].min() == 255:
                rgba, decision = (
                    shrink_to(rgba, _MAX_SIDE),
                    "kept whole (--cutout white cuts it out)",
                )
                if cutout == "white" or (cutout == "auto" and _lies_on_white(rgba)):
                    rgba = _cut_out(rgba, everywhere=cutout == "white")
                    decision = "cut out from its white background (--cutout none keeps it)"
                opaque.setdefault(decision, []).append(f"'{path}'")
            if rgba[..., 3].max() < 128:
                faint = (
                    "under half opaque everywhere" if rgba[..., 3].any() else "fully transparent"
                )
                raise DecalError(f"Template '{path}' is {faint}.")
            classes.setdefault(name, []).append(Artwork(rgba, long_side, path.stem))
    for decision, files in opaque.items():
        more = f" and {len(files) - 5} more" if len(files) > 5 else ""
        say(f"Artwork with no transparency, {decision}: {', '.join(files[:5])}{more}.")
    return classes


def _ink_depth(rgba: np.ndarray) -> np.ndarray:
    """How far each pixel is from white, 0-255."""
    return 255 - np.minimum(np.minimum(rgba[..., 0], rgba[..., 1]), rgba[..., 2])


def _lies_on_white(rgba: np.ndarray) -> bool:
    """True of a margin of white, and of the corners that a tightly cropped mark leaves white."""
    white = _ink_depth(rgba) < 24
    border = np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]])
    corners = white[[0, 0, -1, -1], [0, -1, 0, -1]]
    return bool(border.mean() > 0.6 or (corners.sum() >= 3 and border.mean() > 0.3))


def _cut_out(rgba: np.ndarray, everywhere: bool) -> np.ndarray:
    """Make white transparent, and take it out of the edge pixels' colours too.

    Unless `everywhere`, ink that frames a rectangle is a sign, and the white inside stays.
    """
    depth = _ink_depth(rgba)
    solid = cv2.dilate(depth, np.ones((5, 5), np.uint8)).astype(np.float32)
    near_ink = cv2.dilate((depth > 32).view(np.uint8), np.ones((3, 3), np.uint8))
    alpha = depth / np.maximum(solid, 1) * near_ink
    alpha[cv2.erode((depth > 32).view(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 1
    alpha = ((alpha - 0.1) / 0.8).clip(0, 1)  # Clears JPEG's ringing.
    ink = (alpha >= 0.5).view(np.uint8)
    if not everywhere and ink.any():
        outlines = cv2.findContours(ink, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        frame = max(outlines, key=cv2.contourArea)
        _, _, width, height = cv2.boundingRect(ink)
        if cv2.contourArea(frame) > 0.95 * width * height:
            cv2.drawContours(alpha, [frame], 0, 1, cv2.FILLED)
    colour = 255 - (255 - rgba[..., :3]) / np.maximum(alpha, 0.05)[..., None]
    return np.dstack([colour.clip(0, 255), alpha * 255]).round().astype(np.uint8)
