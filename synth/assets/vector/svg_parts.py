"""Finding the parts of an SVG that resvg would leave out or draw in another font."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

from synth.assets.vector.css import style_of
from synth.assets.vector.resvg import has_font, rasterise
from synth.assets.vector.svg_tree import SVG, link_targets, tag_of

_GENERIC_FONTS = {"serif", "sans-serif", "monospace", "cursive", "fantasy", "system-ui"}
_PAINT_SERVERS = {"meshgradient", "meshGradient", "mesh", "hatch", "solidcolor", "solidColor"}
_HTML_PICTURES = {"img", "svg", "canvas", "video", "iframe", "object", "embed"}
_STAND_IN = "fill:#f0f;fill-opacity:1"
_PROBE_SIDE = 256


def unsupported_part(root: Element) -> str | None:
    """Say what would be drawn wrongly, and what to do about it. None if nothing would.

    Each such part of `root`, a `Styled` tree, is replaced by a plain shape. It counts only if
    hiding it changes the picture: editors leave much on hidden layers and beside the page.
    """
    suspects: dict[str, list[Element]] = {}
    for element, family in _text_in_missing_fonts(root, ""):
        problem = (
            f"has text in the font '{family}', which isn't installed. "
            "Outline the text (convert it to paths), or export a PNG."
        )
        suspects.setdefault(problem, []).append(element)
    for element, part in list(_replace_undrawable(root)):
        problem = f"has {part}, which can't be drawn. Flatten that part, or export a PNG."
        suspects.setdefault(problem, []).append(element)
    whole = rasterise(root, _PROBE_SIDE).tobytes() if suspects else b""
    for problem, elements in suspects.items():
        for element in elements:
            _add_style(element, "display:none")
        if rasterise(root, _PROBE_SIDE).tobytes() != whole:
            return problem
    return None


def _add_style(element: Element, declarations: str) -> None:
    element.set("style", f"{element.get('style', '')};{declarations}".lstrip(";"))


def _text_in_missing_fonts(element: Element, inherited: str) -> Iterator[tuple[Element, str]]:
    families = element.get("font-family", inherited)
    if "font" in element.get("style", ""):
        for name, value in style_of(element).items():
            if name == "font-family":
                families = value
            elif name == "font":  # The families follow the size and line height.
                families = re.sub(r"^[^'\",]*\d(px|pt|r?em|%)(\s*/\s*\S+)?\s*", "", value)
    if families == "inherit":
        families = inherited
    if tag_of(element) in ("text", "tspan", "textPath"):
        own_text = (element.text or "") + "".join(child.tail or "" for child in element)
        if own_text.strip() and (missing := _missing_font(families)):
            yield element, missing
    for child in element:
        yield from _text_in_missing_fonts(child, families)


def _missing_font(families: str) -> str | None:
    """The first of a `font-family` list, unless it is installed under some name in the list."""
    names = [name.strip("'\" ") for name in families.split(",")]
    wanted = names[0]
    if not wanted or wanted.lower() in _GENERIC_FONTS:
        return None
    # Illustrator writes the face and then its family: "OpenSans-Bold, 'Open Sans'".
    same = [name for name in names if name and _letters(wanted).startswith(_letters(name))]
    return None if any(map(has_font, same)) else wanted


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def _replace_undrawable(root: Element) -> Iterator[tuple[Element, str]]:
    """Yield the stand-in for each part that resvg doesn't know, and the part's name."""
    servers = {
        f"url({link})": tag_of(element)
        for link, element in link_targets(root).items()
        if tag_of(element) in _PAINT_SERVERS
    }
    with_fallback = {child for switch in root.iter(f"{SVG}switch") for child in switch[:-1]}
    for element in list(root.iter()):
        tag = tag_of(element)
        if tag == "foreignObject" and element not in with_fallback and _has_content(element):
            element.tag, element[:] = f"{SVG}rect", []
            _add_style(element, _STAND_IN)
            yield element, "HTML in a <foreignObject>, such as a gradient or text"
        elif tag == "flowRoot" and "".join(element.itertext()).strip():
            shapes = element.findall(f"{SVG}flowRegion/*")
            element.tag, element[:] = f"{SVG}g", []
            SubElement(element, f"{SVG}g", style=_STAND_IN).extend(shapes)
            yield element, "flowed text in a <flowRoot>"
        elif servers:
            for name, value in style_of(element).items():
                if server := servers.get(value.partition(" ")[0]):
                    _add_style(element, f"{name}:#f0f")
                    yield element, f"a <{server}> as its {name}"


def _has_content(foreign: Element) -> bool:
    """False of the empty boxes that Figma uses to blur what lies behind them."""
    if "".join(foreign.itertext()).strip():
        return True
    return any(
        tag_of(child) in _HTML_PICTURES
        or any(name.startswith(("background", "border")) for name in style_of(child))
        for child in foreign.iterfind(".//*")
    )
