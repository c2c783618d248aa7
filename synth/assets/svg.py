"""SVG artwork to pixels, without opening anything that it links to."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

from decal.imaging.images import open_image
from decal.utils.console import warn
from decal.utils.errors import DecalError, brief
from synth.assets.fonts import bundled_fonts

_SIDE = 1536
_EMBEDDED = ("data:image/png", "data:image/jp", "data:image/gif", "data:image/webp")


def render_svg(path: Path) -> np.ndarray:
    """Straight RGBA, large enough to be sharp even where the drawing is small on its page."""
    try:
        # Illustrator's files need internal entities. Expat bounds those, and loads no others.
        root = ElementTree.parse(path).getroot()
        if _remove_links(root):
            warn(f"'{path}' links to other files, which are left out. Embed them as PNG or JPEG.")
        picture = _render(root, _SIDE)
        left, top, right, bottom = picture.getbbox() or (0, 0, _SIDE, _SIDE)
        if max(right - left, bottom - top) < _SIDE / 3:
            picture = _render(root, 4 * _SIDE)
            picture = picture.crop(picture.getbbox())
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise DecalError(f"Cannot read '{path}' as SVG: {brief(error)}.") from None
    return open_image(picture, alpha=True)


def _remove_links(root: ElementTree.Element) -> bool:
    """Return whether any of them would have drawn something."""
    drew = False
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        allowed = _EMBEDDED if tag in ("image", "feImage") else ("#",)
        for key, target in list(element.items()):
            if key.rpartition("}")[2] == "href" and not target.startswith(allowed):
                del element.attrib[key]
                drew |= tag != "a"
    return drew


def _render(root: ElementTree.Element, side: int) -> Image.Image:
    png = resvg_py.svg_to_bytes(
        svg_string=ElementTree.tostring(root, encoding="unicode"),
        width=side,
        height=side,
        dpi=96,
        skip_system_fonts=root.find(".//{*}text") is None,
        font_files=[str(font) for font in bundled_fonts()],
        font_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        sans_serif_family="DejaVu Sans",
        monospace_family="DejaVu Sans Mono",
    )
    return Image.open(io.BytesIO(png))
