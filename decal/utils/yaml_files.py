"""Reads YAML files that come from other people, in bounded time and memory."""

from pathlib import Path
from typing import Any

import yaml

from decal.utils.errors import DecalError, brief

MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 200_000
MAX_VALUE_LENGTH = 20_000


def read_yaml(path: Path, *, as_text: bool = False) -> dict[Any, Any]:
    """Read a YAML mapping as plain data. Python tags are never acted on.

    Args:
        path: The file, of at most 1 MB, 32 levels, and 200,000 values with aliases expanded.
        as_text: Keep each value as the text that was typed, so that `no` and `007` stay names.

    Raises:
        DecalError: The file is malformed, past a limit, or not a mapping. The message names it.
    """
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError("it is over 1 MB")
        _check_expanded_size(content)
        tree = yaml.load(content, yaml.CBaseLoader if as_text else yaml.CSafeLoader)
    except yaml.reader.ReaderError:
        raise DecalError(f"'{path}' is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DecalError(f"'{path}'{line} is not valid YAML: {error.problem}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        # PyYAML raises all of these for a value that doesn't fit its tag, such as `!!bool 7`.
        raise DecalError(f"Cannot read '{path}' as YAML: {brief(error)}.") from None
    if not isinstance(tree, dict):
        raise DecalError(f"'{path}' holds no settings: expected lines of 'key: value'.")
    return tree


def _check_expanded_size(content: bytes) -> None:
    """Count values and levels from the parser's events, before anything is built from them."""
    anchors: dict[str | None, tuple[int, int]] = {}  # The values and levels that each stands for.
    unclosed: list[tuple[str | None, int]] = []  # Each one's anchor, and the count at its start.
    deepest = [0]  # The deepest level so far in the document, and in each unclosed collection.
    values = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values))
            deepest.append(len(unclosed))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, start), level = unclosed.pop(), deepest.pop()
            anchors[anchor] = values - start, level - len(unclosed)
            deepest[-1] = max(deepest[-1], level)
        elif isinstance(event, yaml.ScalarEvent):
            if len(event.value) > MAX_VALUE_LENGTH:
                raise ValueError(f"a value is over {MAX_VALUE_LENGTH:,} characters long")
            weight = 1 + len(event.value) // 100
            anchors[event.anchor] = weight, 0
            values += weight
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"the alias *{event.anchor} has no finished anchor before it")
            count, levels = anchors[event.anchor]
            values += count
            deepest[-1] = max(deepest[-1], len(unclosed) + levels)
        if deepest[-1] > MAX_DEPTH:
            raise ValueError(f"it is nested over {MAX_DEPTH} levels deep")
        if values > MAX_VALUES:
            raise ValueError(f"it holds over {MAX_VALUES:,} values, with its aliases expanded")
