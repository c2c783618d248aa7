"""The program of a helper process, which process 0 starts to share a CPU run's batches."""

import signal
import sys
from pathlib import Path

from decal.utils.errors import DecalError
from decal.utils.parallel import become_worker
from train.engine.distributed import READY, Process


def main(store: Path, rank: int, world: int, threads: int, parent: int) -> None:
    """Train as one `Process`, until the process whose id is `parent` stops the run or ends."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Process 0 stops it, once the model is saved.
    become_worker(parent)
    from train.engine.launch import follow

    print(READY, flush=True)
    try:
        follow(Process("cpu", threads, rank, world, store))
    except DecalError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
