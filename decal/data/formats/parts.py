"""What the format modules share: a data set's parts, and reading lines of text."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from decal.data.dataset import Dataset
from decal.utils.errors import DecalError, brief

SPLIT_NAMES = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass(frozen=True)
class Part:
    """One split, or a whole data set that has none. It is read only if it is wanted."""

    split: str | None
    origin: Path
    read: Callable[[], Dataset]


def split_named_in(relative: Path) -> str | None:
    words = re.findall("[a-z]+", str(relative).lower())
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Turn a failure to parse into a message that names the place."""
    try:
        yield
    except (ValueError, TypeError, LookupError, SyntaxError) as error:
        raise DecalError(f"{where} is malformed: {brief(error)}.") from None


def numbered_lines(path: Path) -> list[tuple[str, str]]:
    """Each line that isn't blank, after the words that name it in a message."""
    with blaming(f"'{path}'"):
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [
        (f"'{path}', line {n}", line.strip()) for n, line in enumerate(lines, 1) if line.strip()
    ]
