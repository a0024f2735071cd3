"""The threads that every tile runs on, one for each core."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache


def core_count() -> int:
    """ACUTANCE_THREADS, or else the cores that this process may use."""
    if setting := os.environ.get("ACUTANCE_THREADS", "").strip():
        return max(1, int(setting))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def tile_workers() -> ThreadPoolExecutor:
    """Shared by all callers, so that many pictures at once do not oversubscribe the cores."""
    return ThreadPoolExecutor(core_count(), "acutance-tile")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=tile_workers.cache_clear)  # threads do not survive a fork
