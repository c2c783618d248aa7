"""Runs an iterator ahead of its reader, so that the stages of a pipeline work at once."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
_END: Any = object()


def prefetched(items: Iterable[Item], ahead: int) -> Generator[Item, None, None]:
    """Yield `items`, which a thread computes up to `ahead` early. Its errors are raised in turn."""
    iterator = iter(items)
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, iterator, _END) for _ in range(ahead))
        while (item := coming.popleft().result()) is not _END:
            coming.append(thread.submit(next, iterator, _END))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
        if isinstance(iterator, Generator):
            iterator.close()
