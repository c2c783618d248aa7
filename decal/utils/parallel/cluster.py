"""A `Mapper` on a Dask cluster."""

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

from decal.utils.console import warn
from decal.utils.errors import DecalError, brief
from decal.utils.parallel.mapping import Result, submit_ahead

PATIENCE_SECONDS = 300
"""How long a scheduler may be without workers. A cluster that scales on demand needs minutes."""


def map_on_cluster(
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], address: str
) -> Generator[Result, None, None]:
    """Yield the results in order. Dask runs a lost worker's calls again elsewhere.

    Args:
        function: What the workers run. They must be able to import it.
        calls: The arguments of each call.
        address: The scheduler's, such as "tcp://scheduler:8786".
    """
    if not find_spec("distributed"):
        raise DecalError("--cluster needs Dask: run 'pip install distributed'.")
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise DecalError(f"Cannot reach a Dask scheduler at '{address}': {brief(error)}.") from None
    with client:
        submit = partial(client.submit, function, pure=False)
        ahead = max(64, 3 * sum(client.nthreads().values()))
        try:
            for future in submit_ahead(submit, calls, ahead):
                yield _wait_for(future, client, address)
        except KilledWorker:
            raise DecalError("Dask workers keep dying, perhaps for memory.") from None


def _wait_for(future: Any, client: Any, address: str) -> Any:
    """The future's result. Says so when no worker is there to compute it, and later gives up."""
    from distributed import wait

    no_workers = f"The Dask scheduler at '{address}' has no workers."
    deadline = None
    while not future.done():
        if client.nthreads():
            deadline = None
        elif deadline is None:
            warn(f"{no_workers} Waiting up to {PATIENCE_SECONDS} s for one.")
            deadline = time.monotonic() + PATIENCE_SECONDS
        elif time.monotonic() > deadline:
            raise DecalError(f"{no_workers} Start some with 'dask worker {address}'.")
        with suppress(TimeoutError), client.as_current():
            wait(future, timeout=1)
    return future.result()
