"""The cores and the memory that one process uses."""

import ctypes
import sys

import loky

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
"""The environment that keeps a child process's numerical libraries to one thread."""


def usable_cores() -> int:
    """The cores that CPU affinity and a container's quota leave to this process."""
    return int(loky.cpu_count())


def keep_freed_memory() -> None:
    """Stop glibc handing each large array back to the kernel, which then has to zero it again."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 2**29)
        mallopt(mmap_threshold, 2**26)
