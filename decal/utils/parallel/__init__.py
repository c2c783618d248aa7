"""Work shared among threads, local processes, or a Dask cluster."""

from decal.utils.parallel.cluster import map_on_cluster
from decal.utils.parallel.mapping import Mapper, map_in_threads
from decal.utils.parallel.processes import become_worker, local_workers
from decal.utils.parallel.resources import ONE_THREAD, keep_freed_memory, usable_cores
from decal.utils.parallel.sharing import shared

__all__ = [
    "ONE_THREAD",
    "Mapper",
    "become_worker",
    "keep_freed_memory",
    "local_workers",
    "map_in_threads",
    "map_on_cluster",
    "shared",
    "usable_cores",
]
