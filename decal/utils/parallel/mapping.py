"""An ordered map that runs only a few calls ahead of its reader, so that memory stays flat."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

Result = TypeVar("Result")
Mapper = Callable[..., Generator[Any, None, None]]
"""Takes a function and tuples of arguments, and yields the results in order."""


def submit_ahead(
    submit: Callable[..., Any], calls: Iterable[tuple[Any, ...]], ahead: int
) -> Generator[Any, None, None]:
    """Yield each call's future in order.

    Args:
        submit: Starts one call, given its arguments, and returns its future.
        calls: The arguments of each call.
        ahead: How many later calls have been started when a future is yielded.
    """
    running: deque[Any] = deque()
    for arguments in calls:
        running.append(submit(*arguments))
        if len(running) > ahead:
            yield running.popleft()
    while running:
        yield running.popleft()


def map_in_threads(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], threads: int
) -> Generator[Result, None, None]:
    """Yield the results in order. This is a `Mapper` for work that releases the GIL.

    Args:
        function: What to call.
        calls: The arguments of each call.
        threads: How many to use. One means the caller's own.
    """
    if threads == 1:
        yield from (function(*arguments) for arguments in calls)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        for future in submit_ahead(partial(pool.submit, function), calls, 6 * threads):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
