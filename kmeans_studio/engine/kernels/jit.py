"""Compiles kernels with numba, keeps them on disk, and spreads them over the cores.

All use of numba's internals is here. Where one has gone in a newer numba, kernels are compiled
again in each process, or with plainer options.

numba's own `parallel=True` aborts when two threads call it, so kernels release the GIL instead.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from kmeans_studio.progress import report

P = ParamSpec("P")
T = TypeVar("T")

_KEPT = 64
"""Files for one kernel: enough for each array type of a few versions."""


def kernel(function: Callable[P, T]) -> Callable[P, T]:
    """Compile a function that Python calls, once for each set of argument types."""
    compiled = _compile(function, nogil=True)
    with suppress(AttributeError):
        compiled._cache = _Cache(function, compiled._cache)
    return cast("Callable[P, T]", compiled)


def subroutine(function: Callable[..., T], reorder: bool = False) -> Callable[..., T]:
    """Compile a function that only kernels call and that allocates nothing.

    It counts no references, which would cost more than a short body. `reorder` lets its sums
    be taken in any order, so that they vectorise.
    """
    hints = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}
    fastmath = {"reassoc", "contract"} if reorder else False
    return cast("Callable[..., T]", _compile(function, fastmath=fastmath, **_known(hints)))


def instruction(result: Any = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make `emit(builder, *values)`, which writes LLVM, callable from kernels.

    Arrays arrive as data pointers, and `builder.features` lists the processor's, such as "+avx2".
    With no `result` type, it returns that of its first argument.
    """

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            builder.features, values = _features(context), []
            for place, kind in enumerate(signature.args[0]):
                value = builder.extract_value(packed[0], place)
                if isinstance(kind, numba.types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                values.append(value)
            return emit(builder, *values) or context.get_dummy_value()

        def declare(typing: Any, *kinds: Any) -> Any:
            return (result or kinds[0])(numba.types.StarArgTuple.from_types(kinds)), generate

        declare.__name__, declare.__doc__ = emit.__name__, emit.__doc__
        _note_source(emit)
        defined = intrinsic(declare)
        defined.py_func = emit
        return cast("Callable[..., Any]", defined)

    return define


def _features(context: Any) -> list[str]:
    try:
        return list(context.codegen().magic_tuple()[2].split(","))
    except (AttributeError, IndexError):
        return []


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    _note_source(function)
    options |= _known({"no_cfunc_wrapper": True})
    return numba.njit(error_model="numpy", **options)(function)


def _note_source(function: Callable[..., Any]) -> None:
    """Read its file now: by the time that it is compiled, the file may have been edited."""
    with suppress(OSError):
        _digest(function.__code__.co_filename)


def _known(hints: dict[str, bool]) -> dict[str, bool]:
    """Those of some undocumented options that this numba has. They only save time."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in hints.items() if hasattr(CPUTargetOptions, name)}


class _Cache:
    """Stands in for numba's cache, which misses edits to a callee and is slow to load.

    Each file is named by a digest of all that went into it, so processes and checkouts can
    share a folder. Whatever goes wrong here only means compiling again.
    """

    def __init__(self, function: Any, idle: Any) -> None:
        self._function, self._idle = function, idle

    def __getattr__(self, name: str) -> Any:
        return getattr(self._idle, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        for folder in _folders():
            with suppress(Exception):
                from numba.core.compiler import CompileResult
                from numba.core.runtime import rtsys

                name = self._name(signature, context.codegen())
                content = (folder / name).read_bytes()
                # numba would import its whole compiler and SciPy first, doubling the start-up.
                rtsys.initialize(context)
                loaded = CompileResult._rebuild(context, *pickle.loads(content))
                if folder != _folders()[0]:
                    _write(_folders()[0] / name, content)
                return loaded
        report("Compiling for this computer, once")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            from numba.core.serialize import dumps

            if not compiled.library.has_dynamic_globals:
                name, content = self._name(signature, compiled.codegen), dumps(compiled._reduce())
                for folder in _folders():
                    _write(folder / name, content)

    def _name(self, signature: Any, codegen: Any) -> str:
        function = self._function
        sources = sorted({_digest(__file__), *_sources(function, set())})
        tools = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK
        key = function.__module__, function.__qualname__, signature, codegen.magic_tuple()
        digest = hashlib.sha256(repr((key, tools, sources)).encode()).hexdigest()
        return f"{function.__name__}-{digest[:32]}.kernel"


def _sources(value: Any, seen: set[int]) -> Iterator[str]:
    """Digests of the files that compiling `value` draws on, and the constants that it reads."""
    if isinstance(value, int | float | str | tuple | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield hashlib.sha256(value.tobytes()).hexdigest()
    value = getattr(value, "py_func", value)
    home = sys.modules.get(getattr(value, "__module__", ""))
    ours = home and home.__name__.startswith("kmeans_studio.")
    if (seen and not ours) or id(value) in seen:  # The first, the kernel itself, may be anyone's.
        return
    seen.add(id(value))
    if not hasattr(value, "__code__"):
        yield _digest(getattr(home, "__file__", __file__))
        return
    yield _digest(value.__code__.co_filename)
    names = sorted(set(_names(value.__code__)))
    used = {name: value.__globals__[name] for name in names if name in value.__globals__}
    for module in [module for module in used.values() if isinstance(module, ModuleType)]:
        if module.__name__.startswith("kmeans_studio."):
            used |= {f"{module.__name__}.{name}": vars(module).get(name) for name in names}
    used |= {f"cell {at}": cell.cell_contents for at, cell in enumerate(value.__closure__ or ())}
    for name, other in (*used.items(), *value.__annotations__.items()):
        yield from (f"{name} {source}" for source in _sources(other, seen))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def _folders() -> list[Path]:
    """The one that NUMBA_CACHE_DIR names, or else this package's and the user's."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR)]
    folders = [Path(__file__).parent / "__pycache__"]
    with suppress(ImportError):
        from numba.misc.appdirs import user_cache_dir

        folders.append(Path(user_cache_dir("kmeans-studio", False)) / "kernels")
    return folders


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all. The kernel's oldest files make room."""
    stem = path.name.partition("-")[0]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{stem}-{uuid.uuid4().hex}.kernel")
        partial.write_bytes(content)
        partial.replace(path)
        for old in sorted(path.parent.glob(f"{stem}-*.kernel"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process: int) -> Executor:
    """One for each process id, as a forked child inherits a pool but not its threads."""
    from concurrent.futures import ThreadPoolExecutor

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

    helpers: list[Future[None]] = []
    with suppress(RuntimeError):  # Once the main thread has ended, there can be no pool.
        for _ in range(min(cores(), len(starts)) - 1):
            helpers.append(_pool(os.getpid()).submit(drain))
    try:
        drain()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[start] for start in starts]
