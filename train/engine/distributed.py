"""The processes of a run: this one alone, helpers that it starts on a CPU, or torchrun's.

On a CPU, one-thread processes keep the cores busier than threads do. The helpers import torch
while process 0 does, so this module imports it only inside functions.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil

from decal.utils.console import plural
from decal.utils.errors import DecalError
from decal.utils.parallel import ONE_THREAD
from decal.utils.stages import child_search_path
from train.config.device import count_gpus

READY = "ready"
"""The line that a helper prints once it has imported all that it needs."""
_HELPER_MODULE = "train.engine.helper"
_INTERFACE = "GLOO_SOCKET_IFNAME"
_TIMEOUT = timedelta(minutes=60)
"""The longest that a process waits for a live one, as while process 0 loads the data."""


@dataclass
class Process:
    """One process's place in a run.

    Attributes:
        device: "cpu" or a CUDA device.
        threads: The CPU cores that it may use.
        rank: Its number. Process 0 reads the data, keeps the time and writes the files.
        world: The number of processes.
        store: The file through which helpers meet. Under torchrun, the environment says where.
        wait_for_helpers: Returns once the helpers can be met, and raises if one has ended.
    """

    device: str
    threads: int
    rank: int = 0
    world: int = 1
    store: Path | None = None
    wait_for_helpers: Callable[[], None] = lambda: None

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Be in the run's process group within the block. A process that is alone has none."""
        if self.world == 1:
            yield
            return
        from torch import distributed

        self.wait_for_helpers()
        with ExitStack() as stack:
            stack.enter_context(_muted_stdout())  # Gloo announces each connection, from C++.
            store = None
            if self.store is not None:  # Not as a file:// address, whose %20 torch doesn't decode.
                store = distributed.FileStore(str(self.store), self.world)
                store.set_timeout(_TIMEOUT)
                stack.enter_context(_gloo_on_loopback())
            distributed.init_process_group(
                "gloo" if self.device == "cpu" else "nccl",
                timeout=_TIMEOUT,
                world_size=self.world,
                rank=self.rank,
                store=store,
            )
        try:
            yield
        finally:
            distributed.destroy_process_group()

    def broadcast(self, value: Any = None) -> Any:
        """Return process 0's `value` in every process. Tensors in it must be on the CPU."""
        box = [value]
        if self.world > 1:
            from torch import distributed

            distributed.broadcast_object_list(box)
        return box[0]


@contextmanager
def start_processes(device: str, cores: int, most: int) -> Iterator[Process]:
    """Yield this process's place in the run. Helpers that it starts end with the block.

    Args:
        device: "cpu" or a CUDA device.
        cores: The CPU cores that the run may use on this machine.
        most: The most processes that are of use, as each needs an image of the batch.
    """
    if "TORCHELASTIC_RUN_ID" in os.environ:
        yield _under_torchrun(device, cores)
        return
    world = max(n for n in (1, 2, 4) if n <= min(cores, most)) if device == "cpu" else 1
    if world == 1:
        yield Process(device, cores)
    else:
        with _with_helpers(world, cores // world) as process:
            yield process


def _under_torchrun(device: str, cores: int) -> Process:
    local_rank, local_world = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    if device != "cpu" and local_world > 1:
        if device != "cuda":
            raise DecalError(
                f"--device {device} can't apply: each of torchrun's processes takes its own GPU. "
                "Choose them with CUDA_VISIBLE_DEVICES."
            )
        if local_world > (gpus := count_gpus()):
            raise DecalError(
                f"torchrun has started {local_world} processes for {plural(gpus, 'GPU')}. "
                "Lower --nproc-per-node, or give --device cpu."
            )
    if device == "cuda":
        device = f"cuda:{local_rank}"
    threads = max(1, cores // local_world)
    return Process(device, threads, int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))


@contextmanager
def _with_helpers(world: int, threads: int) -> Iterator[Process]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        store, log = scratch / "store", scratch / "errors"
        environment = os.environ | dict.fromkeys(ONE_THREAD, str(threads))
        environment["PYTHONPATH"] = child_search_path()
        errors = stack.enter_context(log.open("ab"))
        helpers = []
        for rank in range(1, world):
            arguments = map(str, (store, rank, world, threads, os.getpid()))
            helper = subprocess.Popen(
                [sys.executable, "-Pm", _HELPER_MODULE, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=environment,
            )
            helpers.append(stack.enter_context(helper))
            stack.callback(helper.kill)

        def wait_for_helpers() -> None:
            for helper in helpers:
                assert helper.stdout is not None
                is_ready = any(line.strip() == READY.encode() for line in helper.stdout)
                if not is_ready or helper.poll() is not None:
                    raise RuntimeError("A training process has ended.")

        try:
            yield Process("cpu", threads, 0, world, store, wait_for_helpers)
        except RuntimeError:  # Gloo's way of saying that the other end has gone.
            with suppress(subprocess.TimeoutExpired):
                helpers[0].wait(2)
            if not any(helper.poll() for helper in helpers):
                raise
            lines = log.read_text(errors="replace").splitlines()
            reason = lines[-1] if lines else "It was killed, perhaps for memory."
            raise DecalError(f"A training process failed. {reason} --resume goes on.") from None


def loopback_interface() -> str | None:
    """The name of the interface at 127.0.0.1, which each operating system calls otherwise."""
    for name, addresses in psutil.net_if_addrs().items():
        if any(address.address == "127.0.0.1" for address in addresses):
            return name
    return None


@contextmanager
def _gloo_on_loopback() -> Iterator[None]:
    """Gloo would otherwise listen on the address of the machine's name."""
    if _INTERFACE in os.environ or not (name := loopback_interface()):
        yield
        return
    os.environ[_INTERFACE] = name
    try:
        yield
    finally:
        del os.environ[_INTERFACE]


@contextmanager
def _muted_stdout() -> Iterator[None]:
    sys.stdout.flush()
    stdout = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)
