"""Worker processes that stay within the machine's limits and end with their parent."""

import ctypes
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

import cv2
import loky

from synth.errors import DecalError

Result = TypeVar("Result")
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


def map_in_workers(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], workers: int
) -> Generator[Result, None, None]:
    """Yield each call's result in order, with only a few calls in flight."""
    if workers == 1:
        keep_freed_memory()
        yield from (function(*arguments) for arguments in calls)
        return
    # Unlike multiprocessing, loky needs no `if __name__ == "__main__"` in the user's script.
    pool = loky.ProcessPoolExecutor(
        workers, initializer=become_worker, initargs=(os.getpid(),), env=ONE_THREAD
    )
    running: deque[Future[Result]] = deque()
    try:
        for arguments in calls:
            running.append(pool.submit(function, *arguments))
            if len(running) > 3 * workers:
                yield running.popleft().result()
        while running:
            yield running[0].result()
            running.popleft()
    except loky.BrokenProcessPool:
        raise DecalError("A worker was killed, perhaps for memory. Try fewer --workers.") from None
    finally:
        pool.shutdown(kill_workers=bool(running))
