"""Local worker processes, which end with their parent."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

import cv2
import loky
import psutil

from decal.utils.errors import DecalError
from decal.utils.parallel.mapping import Mapper, map_in_threads, submit_ahead
from decal.utils.parallel.resources import ONE_THREAD, keep_freed_memory


def become_worker(parent: int) -> None:
    """Leave Ctrl-C to the process whose id is `parent`, and exit if that is killed."""

    def watch() -> None:
        # Not os.getppid(): on Windows it never changes, and in a venv it is a launcher's id.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
    cv2.setNumThreads(1)
    keep_freed_memory()


@contextmanager
def local_workers(count: int, module: str) -> Iterator[Mapper]:
    """Start processes, and yield a `Mapper` on them that is good for one use.

    Args:
        count: How many. With one, the work is done in this process.
        module: What they import while they wait for work.
    """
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
            for future in submit_ahead(partial(pool.submit, function), calls, 3 * count):
                yield future.result()
        finally:
            pool.shutdown(kill_workers=True)  # None may go on writing once the caller has stopped.

    try:
        pool.submit(int)  # The first task is what starts the processes.
        yield mapper
    except loky.BrokenProcessPool:
        raise DecalError("A worker was killed, perhaps for memory. Try fewer --workers.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _prepare_worker(parent: int, module: str) -> None:
    become_worker(parent)
    import_module(module)
