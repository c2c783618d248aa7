"""Data-parallel training on a CPU. One-thread processes keep the cores busier than threads do.

The calling process is number 0, and starts the others as `python -m train.engine.distributed`.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from decal.utils.errors import DecalError
from decal.utils.parallel import ONE_THREAD, become_worker

_JOB = "job.pickle"


def _join(scratch: Path, rank: int, world: int) -> None:
    from torch import distributed

    # Gloo would otherwise listen on the address of the machine's name.
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    sys.stdout.flush()
    stdout = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)  # Gloo announces each connection, from C++.
        meeting = (scratch / "meeting").as_uri()
        distributed.init_process_group("gloo", meeting, timedelta(minutes=10), world, rank)
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


@contextmanager
def helpers(world: int, threads: int) -> Iterator[Callable[[Any], None]]:
    """Start the other processes, which import torch meanwhile. Yield a function to brief them."""
    with tempfile.TemporaryDirectory() as scratch:
        search_path = os.pathsep.join([str(Path(__file__).parents[2]), *sys.path[1:]])
        environment = (
            os.environ | dict.fromkeys(ONE_THREAD, str(threads)) | {"PYTHONPATH": search_path}
        )
        log = Path(scratch, "errors")
        with log.open("wb") as errors:
            processes = [
                subprocess.Popen(
                    [
                        sys.executable,
                        "-Pm",
                        __name__,
                        scratch,
                        *map(str, (rank, world, os.getpid())),
                    ],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=errors,
                    env=environment,
                )
                for rank in range(1, world)
            ]

        def brief(job: Any) -> None:
            if processes:
                Path(scratch, _JOB).write_bytes(pickle.dumps(job))
                for process in processes:
                    assert process.stdin is not None
                    process.stdin.close()
                if any(process.poll() for process in processes):
                    raise RuntimeError("A training process has ended.")
                _join(Path(scratch), 0, world)

        try:
            yield brief
        except RuntimeError:  # Gloo's way of saying that the other end has gone.
            with suppress(subprocess.TimeoutExpired):
                processes and processes[0].wait(2)
            if not any(process.poll() for process in processes):
                raise
            reason = (log.read_text().splitlines() or ["It was killed, perhaps for memory."])[-1]
            raise DecalError(f"A training process failed. {reason} --resume goes on.") from None
        finally:
            for process in processes:
                process.kill()
                process.__exit__(None, None, None)
            if (
                processes
                and (torch := sys.modules.get("torch"))
                and torch.distributed.is_initialized()
            ):
                torch.distributed.destroy_process_group()


def _help(scratch: Path, rank: int, world: int, parent: int) -> None:
    become_worker(parent)
    from train.engine.launch import follow

    sys.stdin.read()
    job = pickle.loads((scratch / _JOB).read_bytes())
    try:
        _join(scratch, rank, world)
        follow(job, int(os.environ["OMP_NUM_THREADS"]))
    except DecalError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _help(Path(sys.argv[1]), *map(int, sys.argv[2:]))
