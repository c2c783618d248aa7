"""SVG artwork to pixels, without opening anything that it links to."""

import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import resvg_py
from PIL import Image

from synth.errors import DecalError
from synth.fonts import bundled_fonts
from synth.images import open_image

_SIDE = 2048
_EMBEDDED = ("data:image/png", "data:image/jp", "data:image/gif", "data:image/webp")


def render_svg(path: Path) -> np.ndarray:
    """Straight RGBA, with a long side of 2,048 px."""
    try:
        # Illustrator's files need internal entities. Expat bounds those, and loads no others.
        root = ElementTree.parse(path).getroot()
        for element in root.iter():
            for key, target in list(element.items()):
                if key.rpartition("}")[2] != "href":
                    continue
                is_picture = element.tag.lower().endswith("image")
                if not target.startswith(_EMBEDDED if is_picture else "#"):
                    del element.attrib[key]
        png = resvg_py.svg_to_bytes(
            svg_string=ElementTree.tostring(root, encoding="unicode"),
            width=_SIDE,
            height=_SIDE,
            dpi=96,
            skip_system_fonts=root.find(".//{*}text") is None,
            font_files=[str(font) for font in bundled_fonts()],
            font_family="DejaVu Sans",
            serif_family="DejaVu Serif",
            sans_serif_family="DejaVu Sans",
            monospace_family="DejaVu Sans Mono",
        )
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise DecalError(f"Cannot read '{path}' as SVG: {error}.") from None
    return open_image(Image.open(io.BytesIO(png)), alpha=True)
