"""An SVG file as a tree of elements, within limits of size."""

import gzip
import io
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

MAX_BYTES = 64 * 2**20
MAX_DEPTH = 500
MAX_ELEMENTS = 50_000
SVG = "{http://www.w3.org/2000/svg}"
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"


def parse_svg(content: bytes) -> Element:
    """The root of an SVG or SVGZ file's `content`. Every link is then a plain `href`.

    Raises:
        ValueError: It isn't SVG, or is past a limit.
    """
    if content.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES // 2**20} MB")
    # Illustrator's files need internal entities. Expat bounds those, and loads no others.
    root = ElementTree.fromstring(content.lstrip())
    if tag_of(root) != "svg":
        raise ValueError(f"it holds <{tag_of(root)}>, not <svg>")
    for element in root.iter():
        if not element.tag.startswith("{"):  # Copied from a web page, where no xmlns is needed.
            element.tag = SVG + element.tag
        linked = element.attrib.pop(_XLINK_HREF, "")
        if target := element.attrib.pop("href", linked).strip():
            element.set("href", target)
    _check_extent(root)
    return root


def tag_of(element: Element) -> str:
    """The name of `element` without its namespace."""
    return element.tag.rpartition("}")[2]


def link_targets(root: Element) -> dict[str, Element]:
    """The elements under `root` that have an id, by the `href` that refers to them."""
    return {f"#{element.get('id')}": element for element in root.iter() if element.get("id")}


def _check_extent(root: Element) -> None:
    """Count as a renderer would, with a copy of its target under each `use`."""
    targets = link_targets(root)
    ancestors: set[Element] = set()
    count = 0

    def visit(element: Element) -> None:
        nonlocal count
        count += 1
        if element in ancestors:
            raise ValueError("a <use> element refers to itself or to a group that holds it")
        if count > MAX_ELEMENTS:
            raise ValueError(f"it is over the limit of {MAX_ELEMENTS:,} elements, with its copies")
        if len(ancestors) > MAX_DEPTH:
            raise ValueError(f"its groups are nested over the limit of {MAX_DEPTH} deep")
        ancestors.add(element)
        for child in element:
            visit(child)
        if tag_of(element) == "use" and element.get("href") in targets:
            visit(targets[element.attrib["href"]])
        ancestors.remove(element)

    visit(root)
