"""Reads the text, JSON and XML files that hold labels, and names the place of each fault."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lxml import etree

from decal.utils.errors import DecalError, brief

MAX_JSON_BYTES = 2048 * 2**20
MAX_XML_BYTES = 256 * 2**20
MAX_XML_NODES = 8_000_000
MAX_TEXT_BYTES = 64 * 2**20

Element = Any
"""An element of lxml's, which has no type stubs."""


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Turn a failure to parse into a DecalError that starts with `where`, such as a file's name."""
    try:
        yield
    except UnicodeDecodeError:
        raise DecalError(f"{where} is not UTF-8 text. Save it as UTF-8.") from None
    except KeyError as error:
        raise DecalError(f"{where} is malformed: it has no {brief(error)}.") from None
    except (RecursionError, MemoryError):
        raise DecalError(f"{where} is too large or too deeply nested to read.") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise DecalError(f"{where} is malformed: {brief(error)}.") from None


def _bytes_of(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise DecalError(f"'{path}' is over {limit // 2**20:,} MB, the limit for such a file.")
    return path.read_bytes()


def head_of(path: Path, size: int = 2**16) -> bytes:
    """The first `size` bytes of `path`, less UTF-16's zeros, to tell its format by ASCII words."""
    size = min(size, path.stat().st_size)  # Reading allocates all that it is asked for.
    with path.open("rb") as file:
        return file.read(size).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")


def numbered_lines(path: Path) -> list[tuple[str, str]]:
    """Each line of a UTF-8 file that isn't blank, after the words that name it in a message."""
    with blaming(f"'{path}'"):
        text = _bytes_of(path, MAX_TEXT_BYTES).decode("utf-8-sig")
        if "\0" in text:
            raise DecalError(f"'{path}' is not UTF-8 text. Save it as UTF-8.")
        lines = enumerate(map(str.strip, text.splitlines()), 1)
        return [(f"'{path}', line {number}", line) for number, line in lines if line]


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    """A JSON file's value. `object_hook` is that of `json.loads`."""
    with blaming(f"'{path}'"):
        return json.loads(_bytes_of(path, MAX_JSON_BYTES), object_hook=object_hook)


def read_xml(path: Path) -> Element:
    """An XML file's root, without namespaces or comments. Entities are refused, never fetched."""
    content = _bytes_of(path, MAX_XML_BYTES)
    if content.count(b"<") + content.count(b"=") > MAX_XML_NODES:
        raise DecalError(f"'{path}' holds over {MAX_XML_NODES:,} tags and attributes.")
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_INVALID_ENCODING:
            raise DecalError(f"'{path}' is not UTF-8 text. Save it as UTF-8.") from None
        raise DecalError(f"'{path}' is malformed: {brief(ValueError(error.msg))}.") from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise DecalError(f"'{path}' declares XML entities, which label files don't use.")
    for element in root.iter(etree.Element) if root.nsmap else ():
        element.tag = element.tag.rpartition("}")[2]
    return root
