"""A process for native renderers, so that a file can't crash, hang or exhaust its caller."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")
MAX_BYTES = 2 * 2**30
_STACK_BYTES = 2**27
_STALLED_SECONDS = 10 if sys.platform == "win32" else 120
"""A limit on wall time as well. It is the only one on Windows, which has no CPU timer."""


class OverLimitError(Exception):
    """The call ran out of time or memory, or crashed its process."""


class Sandbox:
    """Runs one call at a time in a child process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(*arguments)` or raise what it raises.

        Args:
            seconds: The CPU time after which `OverLimitError` is raised. Unlike wall time, it
                doesn't depend on what else the machine is doing.
            function: A function at the top level of a module.
            arguments: Its arguments, which must pickle.
        """
        process = self._process = self._process or _start()
        assert process.stdin and process.stdout
        watchdog = threading.Timer(_STALLED_SECONDS, process.kill)
        watchdog.start()
        try:
            pickle.dump((seconds, function, arguments), process.stdin)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            raise OverLimitError from None
        finally:
            watchdog.cancel()
        if isinstance(error, MemoryError | RecursionError):
            raise OverLimitError
        if error:
            raise error
        return result

    def close(self) -> None:
        """End the process. A later call starts another."""
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


def _start() -> "subprocess.Popen[bytes]":
    settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "MALLOC_ARENA_MAX": "1"}
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        settings[name] = "1"  # Each thread would take address space.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | settings,
    )


def _limit_cpu_time(seconds: float) -> None:
    """The timer's signal ends the process, even inside native code. Zero turns it off."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _serve() -> None:
    """Answer calls until the parent closes the pipe or dies."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not get into the replies.
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        reply: tuple[Any, BaseException | None]
        try:
            seconds, function, arguments = pickle.load(requests)
            _limit_cpu_time(seconds)
            reply = function(*arguments), None
        except Exception as error:
            reply = None, error
        _limit_cpu_time(0)
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.setrecursionlimit(10_000)
    threading.stack_size(_STACK_BYTES)  # Renderers recurse into each nested group.
    server = threading.Thread(target=_serve)
    server.start()
    server.join()


if __name__ == "__main__":
    _main()
