"""Compiled kernels, and the thread pool that spreads them over the cores.

numba's own `parallel=True` aborts when two threads call it, so kernels release the GIL instead.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from kmeans_studio.progress import report

P = ParamSpec("P")
T = TypeVar("T")


class _QuickCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import its whole compiler and SciPy, which doubles the start-up."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            if loaded := self._load_overload(sig, target_context):
                return loaded
        report("Compiling for this computer, once")
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk only means compiling again next time.
            super().save_overload(sig, data)


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile with numba. Keep callees in the caller's file: the cache misses edits elsewhere."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _QuickCache(function)
    return cast("Callable[P, T]", compiled)


def subroutine(function: Callable[..., T], reorder: bool = False) -> Callable[..., T]:
    """Compile a function that only kernels call and that allocates nothing.

    It counts no references, which would cost more than a short body. `reorder` lets its sums
    be taken in any order, so that they vectorise.
    """
    compiled = numba.njit(
        error_model="numpy",
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        forceinline=True,
        _nrt=False,
        fastmath={"reassoc", "contract"} if reorder else False,
    )(function)
    return cast("Callable[..., T]", compiled)


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process id, as a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(os.cpu_count(), "kernel")


def map_chunks(work: Callable[[int, int], T], count: int, chunk: int) -> list[T]:
    """`work(start, stop)` over fixed chunks, in order, so results ignore the number of cores.

    The caller takes chunks too, and can be cancelled between them.
    """
    if count <= chunk:
        return [work(0, count)]
    starts = range(0, count, chunk)
    waiting = deque(starts)
    results: dict[int, T] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    start = waiting.popleft()
                except IndexError:
                    return
                results[start] = work(start, min(start + chunk, count))
                report()
        finally:
            waiting.clear()

    pool = _pool(os.getpid())
    helpers = [pool.submit(drain) for _ in range(min(cores(), len(starts)) - 1)]
    try:
        drain()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[start] for start in starts]
