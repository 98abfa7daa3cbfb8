"""Compiled kernels, and the thread pool that spreads them over the cores.

numba's own `parallel=True` aborts when two threads call it, so kernels release the GIL instead.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
T = TypeVar("T")

_pool = ThreadPoolExecutor(os.cpu_count(), "kernel")


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile with numba. Keep callees in the caller's file: the cache misses edits elsewhere."""
    return cast("Callable[P, T]", numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def map_chunks(work: Callable[[int, int], T], count: int, chunk: int) -> list[T]:
    """`work(start, stop)` over fixed chunks, in order, so results ignore the number of cores."""
    if count <= chunk:
        return [work(0, count)]
    return list(_pool.map(lambda at: work(at, min(at + chunk, count)), range(0, count, chunk)))
