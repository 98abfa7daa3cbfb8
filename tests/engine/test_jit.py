import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

import kmeans_studio as ks
from kmeans_studio.engine import distinct
from kmeans_studio.engine.kernels import jit
from kmeans_studio.progress import Cancelled, listening
from tests.engine import reference

FLOATS = reference.blobs(120_000, 6, 12, spread=1.5, dtype=np.float32)
WIDE = reference.blobs(9000, 200, 12, spread=0.2, dtype=np.float32)
PIXELS = np.random.default_rng(0).integers(0, 90, (300_000, 3), np.uint8)


def bits(points):
    k, start = (90, "random") if points is WIDE else (12, "best")
    result = ks.fit(points, k, start, max_iter=20, seed=3)
    return result.centers.tobytes(), result.labels.tobytes(), result.inertia


@pytest.mark.parametrize("points", [FLOATS, WIDE, PIXELS], ids=["floats", "wide", "pixels"])
def test_the_same_bits_on_any_number_of_cores_and_threads(points, monkeypatch):
    expected = bits(points)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(bits, [points, points])) == [expected, expected]
    for count in (1, 7):
        for module in (jit, distinct):
            monkeypatch.setattr(module, "cores", lambda count=count: count)
        assert bits(points) == expected


def test_a_listener_can_cancel_a_fit():
    calls = []

    def cancel_soon(doing, fraction):
        calls.append(doing)
        if len(calls) == 30:
            raise Cancelled

    with listening(cancel_soon), pytest.raises(Cancelled):
        ks.fit(FLOATS, 12)


def test_chunks_may_nest_and_pass_on_errors():
    def inner(start, stop):
        return sum(jit.map_chunks(lambda a, b: b - a, stop - start, 3))

    assert jit.map_chunks(inner, 25, 10) == [10, 10, 5]
    with pytest.raises(ZeroDivisionError):
        jit.map_chunks(lambda start, stop: 1 / (start - 7), 20, 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_use_the_pool():
    script = """
import os
from kmeans_studio.engine.kernels.jit import map_chunks
map_chunks(max, 9, 1)
if not os.fork():
    os._exit(sum(map_chunks(min, 9, 1)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=120).strip() == b"36"


def test_a_kernel_says_that_it_compiles_only_the_first_time(tmp_path, monkeypatch):
    def triple(value):
        return 3 * value

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    said = []
    with listening(lambda doing, fraction: said.append(doing)):
        assert [jit.kernel(triple)(2) for _ in range(2)] == [6, 6]
    assert said == ["Compiling for this computer, once"]


def test_kernels_work_where_no_folder_is_writable(monkeypatch):
    def refuse(*args, **options):
        raise PermissionError

    def double(value):
        return 2 * value

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert jit.kernel(double)(21) == 42


def test_a_damaged_cache_is_compiled_again(tmp_path, monkeypatch):
    def halve(value):
        return value / 2

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    jit.kernel(halve)(1)
    (file,) = tmp_path.iterdir()
    whole = file.stat().st_size
    file.write_bytes(file.read_bytes()[:100])
    assert jit.kernel(halve)(5) == 2.5
    assert file.stat().st_size > whole / 2


@pytest.mark.parametrize(
    "hook", ["core.cpu", "core.runtime", "core.compiler", "core.serialize", "misc.appdirs"]
)
def test_kernels_work_without_one_of_numbas_internals(hook, monkeypatch):
    def importing(name, scope=None, *args, real=__import__, **options):
        if name == f"numba.{hook}" and scope is vars(jit):
            raise ImportError(name)
        return real(name, scope, *args, **options)

    monkeypatch.setattr("builtins.__import__", importing)
    square = jit.subroutine(lambda value: value * value)
    assert [jit.kernel(lambda value: square(value) + 1)(3) for _ in range(2)] == [10, 10]


def test_the_cache_follows_the_contents_of_the_files_that_a_kernel_uses(tmp_path):
    package = tmp_path / "first" / "kmeans_studio"
    shutil.copytree(Path(ks.__file__).parent, package, ignore=shutil.ignore_patterns("__py*", "ui"))
    header = "from kmeans_studio.engine.kernels.jit import kernel, subroutine\n"
    (package / "callee.py").write_text(header + "@subroutine\ndef step(x): return x + 1")
    (package / "caller.py").write_text(
        header + "from kmeans_studio import callee\n@kernel\ndef run(x): return callee.step(x)"
    )

    def answer_and_loads():
        script = "from kmeans_studio.caller import run; print(run(1), run.stats.cache_hits.total())"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=package.parent, env=environment).split()

    assert answer_and_loads() == [b"2", b"0"]
    package = package.parent.rename(tmp_path / "second") / "kmeans_studio"
    (package / "limits.py").write_text("# Not used by the kernel.")
    (package / "callee.py").touch()
    assert answer_and_loads() == [b"2", b"1"]
    (package / "callee.py").write_text(header + "@subroutine\ndef step(x): return x + 5")
    assert answer_and_loads() == [b"6", b"0"]
