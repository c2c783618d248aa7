"""Gives every worker a large object once, by file, and not with each of its tasks."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

_Made = TypeVar("_Made")


@contextmanager
def shared(
    path: Path, make: Callable[..., _Made], *arguments: Any
) -> Iterator[Callable[[], _Made]]:
    """Yield a small function that gives `make(*arguments)`, which each process works out once.

    Args:
        path: A new file that all the workers can read. It is removed when the block ends.
        make: A function at the top level of a module, or a method.
        arguments: They are pickled.
    """
    try:
        with path.open("wb") as file:
            pickle.dump(partial(make, *arguments), file)
        yield partial(_load, path)
    finally:
        path.unlink(missing_ok=True)
        _load.cache_clear()


@lru_cache(1)
def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)()
