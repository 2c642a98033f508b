"""Threads for kernels that release the GIL.

Numba's own pools will not do: one aborts when two threads call into it, and the others spin
between frames.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numba

PARTS_PER_THREAD = 2  # so that a thread whose core is busy leaves its work to the others


def thread_count(wanted: int = 0) -> int:
    """The cores that this process may use, or `wanted` if that is fewer and not 0."""
    cores = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(wanted, cores) or cores


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="uie")


def share_out(work: Callable[[int, int], None], size: int, threads: int) -> None:
    """Call `work(first, last)` on ranges that together cover `size` items."""
    if threads == 1:
        work(0, size)
        return
    parts = PARTS_PER_THREAD * threads
    ranges = iter(list(pairwise(size * part // parts for part in range(parts + 1))))

    def drain() -> None:
        for first, last in ranges:
            work(first, last)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(threads - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
