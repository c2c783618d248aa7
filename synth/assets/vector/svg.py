"""SVG artwork to pixels, without opening anything that it links to."""

import base64
import io
import re
import zlib
from pathlib import Path
from urllib.parse import unquote_to_bytes
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from PIL import Image

from decal.utils.errors import DecalError, brief
from synth.assets.vector.conic import conic_gradient
from synth.assets.vector.css import Styled
from synth.assets.vector.drawing import Drawing, Window, zoom_if_small
from synth.assets.vector.resvg import rasterise
from synth.assets.vector.svg_parts import unsupported_part
from synth.assets.vector.svg_tree import MAX_BYTES, SVG, parse_svg, tag_of

_PIXELS_PER_UNIT = {
    "": 1,
    "px": 1,
    "pt": 4 / 3,
    "pc": 16,
    "in": 96,
    "cm": 96 / 2.54,
    "mm": 96 / 25.4,
}
_DAMAGE = (
    ParseError,
    ValueError,
    LookupError,
    ArithmeticError,
    OSError,
    EOFError,
    zlib.error,
    Image.DecompressionBombError,
)
_MORPHOLOGY_SIDE = 640
"""`feMorphology` takes time in proportion to the cube of the picture's side."""


def draw_svg(path: Path, side: int) -> Drawing:
    """Draw the SVG or SVGZ file at `path`, with a long side of at most `side` pixels."""
    document = _Document(path, side)
    try:
        with path.open("rb") as file:
            root = document.prepare(file.read(MAX_BYTES + 1))
        if _separate_morphology(root):
            side = min(side, _MORPHOLOGY_SIDE)
        page = rasterise(root, side)
        rgba = zoom_if_small(page, lambda window: _redraw(root, page, window))
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or brief(error)
        raise DecalError(f"Cannot read '{path}' as SVG: {reason}.") from None
    return Drawing(rgba, warnings=tuple(dict.fromkeys(document.warnings)))


class _Document:
    """Rewrites a file, and the SVG files embedded in it, as what resvg draws correctly."""

    def __init__(self, path: Path, side: int) -> None:
        self._path, self._side = path, side
        self.warnings: list[str] = []

    def prepare(self, content: bytes) -> Element:
        styled = Styled(parse_svg(content))
        if styled.undefined:
            self.warnings.append(
                f"takes colours from {', '.join(sorted(styled.undefined))}, which it doesn't "
                "define. Those parts have the default colour, as in a browser."
            )
        for element in list(styled.root.iter()):
            self._settle_link(element)
            if tag_of(element) == "foreignObject":
                _replace_conic_gradient(element)
        if problem := unsupported_part(styled.root):
            raise DecalError(f"'{self._path}' {problem}")
        return styled.root

    def _settle_link(self, element: Element) -> None:
        """Keep links within the file, put embedded pictures in a standard form, drop the rest."""
        tag, target = tag_of(element), element.get("href")
        if target is None or (target.startswith("#") and tag != "image"):
            return
        del element.attrib["href"]
        if tag in ("image", "feImage") and target[:5].lower() == "data:":
            if content := _data_of(target):
                element.set("href", self._standard_picture(content))
        elif tag in ("image", "feImage", "use"):
            self.warnings.append(
                "links to other files, which are left out. Embed them as PNG or JPEG."
            )

    def _standard_picture(self, content: bytes) -> str:
        """Go by the content, as editors write `img/png`, the wrong type or none."""
        if content.startswith(b"\x89PNG"):
            return _data_uri("png", content)
        if content.startswith(b"\xff\xd8") and Image.open(io.BytesIO(content)).mode == "RGB":
            return _data_uri("jpeg", content)
        if content.startswith(b"\x1f\x8b") or b"<svg" in content[:4096]:
            return _png_uri(np.asarray(rasterise(self.prepare(content), self._side)))
        from decal.imaging.images import open_image  # Slow to import, and few files need it.

        try:
            return _png_uri(open_image(content, alpha=True))
        except DecalError:
            raise ValueError("a picture that it embeds is damaged or of an unknown kind") from None


def _data_of(uri: str) -> bytes:
    header, _, payload = uri.partition(",")
    content = unquote_to_bytes(payload)
    if "base64" in header.lower():  # It may be unpadded, or in the alphabet for URLs.
        return base64.urlsafe_b64decode(content + b"==")
    return content


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _png_uri(rgba: np.ndarray) -> str:
    file = io.BytesIO()
    Image.fromarray(rgba).save(file, "PNG", compress_level=0)
    return _data_uri("png", file.getvalue())


def _replace_conic_gradient(foreign: Element) -> None:
    if (rgba := conic_gradient(foreign)) is not None:
        foreign.tag, foreign[:] = f"{SVG}image", []
        foreign.attrib.update(href=_png_uri(rgba), preserveAspectRatio="none")


def _separate_morphology(root: Element) -> bool:
    """Split each `feMorphology` into a pass across and one down. Return whether there was any.

    The result is the same, at a cost that grows with the radius and not with its square.
    """
    found = False
    for parent in list(root.iter(f"{SVG}filter")):
        for across in parent.findall(f"{SVG}feMorphology"):
            found = True
            radii = [float(n) for n in re.findall(r"-?\d*\.?\d+", across.get("radius", ""))]
            if not radii or min(radii) <= 0:
                continue
            down = Element(across.tag, across.attrib)
            down.attrib.pop("in", None)
            across.attrib.pop("result", None)
            # A radius of zero would turn the filter off.
            across.set("radius", f"{radii[0]} {radii[0] / 1000}")
            down.set("radius", f"{radii[-1] / 1000} {radii[-1]}")
            parent.insert(list(parent).index(across) + 1, down)
    return found


def _redraw(root: Element, page: Image.Image, window: Window) -> Image.Image:
    """Draw a window of `page` as large as the page, by nesting the tree in a new viewport."""
    if not root.get("viewBox"):
        size = [_length(root.get(name, "")) for name in ("width", "height")]
        if None in size:
            return page
        root.set("viewBox", f"0 0 {size[0]} {size[1]}")
    root.attrib.update(x="0", y="0", width=str(page.width), height=str(page.height))
    left, top, right, bottom = window
    viewport = Element(f"{SVG}svg", viewBox=f"{left} {top} {right - left} {bottom - top}")
    viewport.append(root)
    return rasterise(viewport, max(page.size))


def _length(text: str) -> float | None:
    """An absolute length in CSS pixels."""
    match = re.fullmatch(r"\s*(\d*\.?\d+)([a-z]*)\s*", text)
    if match and match[2] in _PIXELS_PER_UNIT:
        return float(match[1]) * _PIXELS_PER_UNIT[match[2]]
    return None
