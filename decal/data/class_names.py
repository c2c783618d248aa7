"""When two class names mean the same class: in data sets, in `--classes` and in a model.

Names match whatever their letter case or Unicode form, so `DHL` is `dhl`. Case does count where
one list holds both spellings, and in names of one character, as the glyphs `a` and `A` differ.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from decal.utils.errors import DecalError, hint


def tidy_name(name: str) -> str:
    """A name in Unicode's composed form (NFC), without the spaces around it."""
    return unicodedata.normalize("NFC", name.strip() or name)


def _folded(name: str) -> str:
    name = tidy_name(name)
    return name if len(name) == 1 else unicodedata.normalize("NFKC", name).casefold()


def _spelt_twice(names: Iterable[str]) -> set[str]:
    """The folded names that stand for several classes of this one list."""
    counts = Counter(map(_folded, set(map(tidy_name, names))))
    return {folded for folded, count in counts.items() if count > 1}


def _key(name: str, exact: set[str]) -> str:
    folded = _folded(name)
    return tidy_name(name) if folded in exact else folded


def match_names(names: Sequence[str], known: Sequence[str]) -> list[int | None]:
    """For each of `names`, the index of the same class in `known`, or None.

    Args:
        names: All the classes of one source, such as a data set.
        known: All the classes of another, such as a model.

    Example:
        `match_names(["DHL", "ups"], ["fedex", "dhl"])` is `[1, None]`.
    """
    exact = _spelt_twice(names) | _spelt_twice(known)
    index_of: dict[str, int] = {}
    for index, name in enumerate(known):
        index_of.setdefault(_key(name, exact), index)
    return [index_of.get(_key(name, exact)) for name in names]


def merge_names(*sources: Sequence[str]) -> list[str]:
    """Each class of several sources once, in order and in its first spelling.

    Args:
        sources: One list of names for each data set or model.

    Example:
        `merge_names(["dhl", "ups"], ["DHL", "gls"])` is `["dhl", "ups", "gls"]`.
    """
    exact = {folded for names in sources for folded in _spelt_twice(names)}
    merged: dict[str, str] = {}
    for names in sources:
        for name in names:
            merged.setdefault(_key(name, exact), tidy_name(name))
    return list(merged.values())


def select_names(names: Sequence[str], classes: str | Sequence[str] | None) -> list[str]:
    """The classes that `--classes` chooses, each once and spelt as in `names`.

    Args:
        names: The classes to choose from.
        classes: Names in a list, or in one text with commas between. None chooses all.

    Raises:
        DecalError: One of `classes` is not among `names`.

    Example:
        `select_names(["dhl", "ups"], "DHL")` is `["dhl"]`.
    """
    if isinstance(classes, str):
        is_one_name = match_names([classes], names) != [None]  # A name may hold a comma.
        typed = [part for part in classes.split(",") if part.strip()]
        classes = [classes] if is_one_name or not typed else typed
    chosen = []
    for name in classes or []:
        (index,) = match_names([name], names)
        if index is None:
            raise DecalError(f"Unknown class '{name.strip()}'. {hint(name.strip(), names)}")
        chosen.append(names[index])
    return list(dict.fromkeys(chosen or names))
