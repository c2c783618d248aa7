"""Worker processes that stay within the machine's limits and end with their parent."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import cv2
import loky

from decal.utils.errors import DecalError, brief

Result = TypeVar("Result")
Mapper = Callable[..., Generator[Any, None, None]]
"""Takes a function and tuples of arguments. Yields the results in order, a few calls ahead."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def usable_cores() -> int:
    """The cores that CPU affinity and a container's quota leave to this process."""
    return int(loky.cpu_count())


def keep_freed_memory() -> None:
    """Stop glibc handing each large array back to the kernel, which then has to zero it again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 2**29)
        mallopt(mmap_threshold, 2**26)


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    cv2.setNumThreads(1)
    keep_freed_memory()


def map_on_cluster(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], address: str
) -> Generator[Result, None, None]:
    """A `Mapper` on a Dask cluster, which runs a lost worker's calls again elsewhere."""
    if not find_spec("distributed"):
        raise DecalError("--cluster needs Dask: run 'pip install distributed'.")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise DecalError(f"Cannot reach a Dask scheduler at '{address}': {brief(error)}.") from None
    with client:
        try:
            submit = partial(client.submit, function, pure=False)
            yield from _in_order(submit, calls, max(64, 3 * sum(client.nthreads().values())))
        except KilledWorker:
            raise DecalError("Dask workers keep dying, perhaps for memory.") from None


def _in_order(
    submit: Callable[..., Any], calls: Iterable[tuple[Any, ...]], ahead: int
) -> Generator[Any, None, None]:
    running: deque[Any] = deque()
    for arguments in calls:
        running.append(submit(*arguments))
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def map_in_threads(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], threads: int
) -> Generator[Result, None, None]:
    """A `Mapper` for work that releases the GIL."""
    if threads == 1:
        yield from (function(*arguments) for arguments in calls)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from _in_order(partial(pool.submit, function), calls, 6 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def local_workers(count: int, module: str) -> Iterator[Mapper]:
    """Start processes, which import `module` meanwhile. Yield a `Mapper`, good for one use."""
    if count == 1:
        keep_freed_memory()
        yield partial(map_in_threads, threads=1)
        return
    # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the user's script.
    pool = loky.ProcessPoolExecutor(
        count, initializer=_prepare_worker, initargs=(os.getpid(), module), env=ONE_THREAD
    )

    def mapper(function: Callable[..., Any], calls: Iterable[Any]) -> Generator[Any, None, None]:
        try:
            yield from _in_order(partial(pool.submit, function), calls, 3 * count)
        finally:
            pool.shutdown(kill_workers=True)  # None may go on writing once the caller has stopped.

    try:
        pool.submit(int)
        yield mapper
    except loky.BrokenProcessPool:
        raise DecalError("A worker was killed, perhaps for memory. Try fewer --workers.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _prepare_worker(parent: int, module: str) -> None:
    become_worker(parent)
    import_module(module)
