"""The engine's speed beside its peers, its memory, and how its time grows.

`python -m benchmarks.engine [PART...]`, with parts from: targets, franti, extras, volume, memory,
scaling. Unset OPENBLAS_L2_SIZE, which slows the peers.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import nibabel
import numpy as np
from PIL import Image

import kmeans_studio as ks
from benchmarks import franti, peers
from benchmarks.measure import DATA, best_time, print_table
from kmeans_studio.engine.distinct import distinct

Row = tuple[object, ...]
RACE = ("work", "ours", "fastest peer", "ratio", "target", "cost ÷ that peer's")

# Run alone, so that the peak is that of Python, the input and one fit. Linux only: the peak that
# other systems report is inherited from the parent.
MEMORY_PROBE = """
import re, sys, numpy as np, kmeans_studio as ks
points = np.load(sys.argv[1])
ks.fit(points, int(sys.argv[2]), max_iter=10)
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(points.nbytes / 1e6, int(peak) * 1024 / 1e6)
"""


def blobs(n: int, d: int, k: int, dtype: type = np.float32, apart: float = 4) -> np.ndarray:
    """Unit Gaussians whose centres lie about `apart` from each other: at 4 they merge."""
    rng = np.random.default_rng(0)
    centers = rng.normal(0, apart * k ** (1 / d) / np.sqrt(2 * d), (k, d)).astype(dtype)
    return centers[rng.integers(k, size=n, dtype=np.int16)] + rng.standard_normal((n, d), dtype)


def first_centers(points: np.ndarray, k: int) -> np.ndarray:
    return ks.fit(points, k, init="random", max_iter=0).centers


def cost(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> float:
    offsets = centers.astype(np.float64).take(labels, axis=0) - points
    return float(np.vdot(offsets, offsets))


def race(
    work: str, points: np.ndarray, ours: Callable, rivals: dict[str, peers.Fit], target: int
) -> Row:
    """Every rival runs once; those near the fastest, and quick, run again for their best time."""
    times, answers = {}, {}
    for name, rival in rivals.items():
        start = time.perf_counter()
        answers[name] = rival()
        times[name] = time.perf_counter() - start
    for name, first in times.items():
        if first < min(max(1.5 * min(times.values()), 0.3), 3):
            times[name] = min(first, best_time(rivals[name], 1 if first > 0.3 else 5))
    winner = min(times, key=times.get)
    time.sleep(0.3)  # The peers' threads spin for a while after their work.
    seconds, result = best_time(ours, 1 if times[winner] > 3 else 5), ours()
    costs = cost(points, result.centers, result.labels), cost(points, *answers[winner])
    exact = answers.get(peers.EXACT)
    in_float64 = f" ({costs[0] / cost(points, *exact):.6f} in float64)" if exact else ""
    return (
        work,
        f"{seconds * 1000:.1f} ms",
        f"{times[winner] * 1000:.1f} ms ({winner})",
        f"{times[winner] / seconds:.1f}x",
        f"{target}x",
        f"{costs[0] / costs[1]:.6f}{in_float64}",
    )


def lloyd_race(name: str, points: np.ndarray, k: int, iterations: int, target: int) -> Row:
    start = first_centers(points, k)
    ours = partial(ks.fit, points, k, init=start, max_iter=iterations)
    work = f"{name}, K={k}, {iterations} iterations"
    return race(work, points, ours, peers.from_start(points, start, iterations), target)


def photo(name: str) -> np.ndarray:
    with Image.open(DATA / "photos" / f"{name}.jpg") as image:
        return np.asarray(image.convert("RGB").resize((3264, 2448))).reshape(-1, 3)


def targets() -> Iterator[Row]:
    # The work grows with the number of colours.
    for name in ("Futuristic", "Louvre", "Hokkaido", "Akihabara"):
        pixels = photo(name)
        colours = len(distinct(pixels).points)
        yield lloyd_race(f"8 MP photo of {colours:,} colours", pixels, 16, 10, 20)
    yield lloyd_race("1M x 2", blobs(1_000_000, 2, 16), 16, 30, 5)
    yield lloyd_race("1M x 16", blobs(1_000_000, 16, 32), 32, 30, 2)
    yield lloyd_race("100k x 64", blobs(100_000, 64, 100), 100, 30, 2)
    yield lloyd_race("100k x 64, less overlap", blobs(100_000, 64, 100, apart=7), 100, 30, 2)


def default_fits() -> Iterator[Row]:
    for name in franti.NAMES:
        points, truth = franti.load(name)
        ours, rivals = (
            partial(ks.fit, points, len(truth)),
            peers.with_restarts(points, len(truth), 10),
        )
        yield race(f"{name}, default against n_init=10", points, ours, rivals, 2)


def extras() -> Iterator[Row]:
    yield lloyd_race("1M x 2 float64", blobs(1_000_000, 2, 16, np.float64), 16, 30, 1)
    yield lloyd_race("100k x 64 float64", blobs(100_000, 64, 100, np.float64), 100, 30, 1)
    yield lloyd_race("300 x 2", blobs(300, 2, 3), 3, 30, 1)
    yield lloyd_race("1M x 16", blobs(1_000_000, 16, 2), 2, 30, 1)
    yield lloyd_race("20k x 16", blobs(20_000, 16, 1000), 1000, 30, 1)
    yield lloyd_race("20k x 784", blobs(20_000, 784, 10), 10, 30, 1)


def volume() -> Iterator[Row]:
    image = nibabel.load(DATA / "mri/nifti/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz")
    for voxels in (np.asarray(image.dataobj), image.get_fdata()):
        points = voxels.reshape(-1, 1)
        rivals = {"scikit-learn": peers.with_restarts(points, 3, 1)["scikit-learn"]}
        work = f"8.7M voxels, {points.dtype}, K=3, both defaults"
        yield race(work, points, partial(ks.fit, points, 3), rivals, 50)


def memory() -> Iterator[Row]:
    def voxels(dtype: type) -> np.ndarray:
        return (blobs(512 * 512 * 400, 1, 4) * 100 + 9000).astype(dtype)

    for name, make, k in (
        ("8 MP photo, Hokkaido", partial(photo, "Hokkaido"), 16),
        ("8 MP photo, Akihabara", partial(photo, "Akihabara"), 16),
        ("10M x 2", partial(blobs, 10_000_000, 2, 16), 16),
        ("1M x 16", partial(blobs, 1_000_000, 16, 32), 32),
        ("100k x 64 float64", partial(blobs, 100_000, 64, 100, np.float64), 100),
        ("105M voxels, uint16", partial(voxels, np.uint16), 4),
        ("105M voxels, float32", partial(voxels, np.float32), 4),
    ):
        with tempfile.TemporaryDirectory() as folder:
            path, points = f"{folder}/points.npy", make()
            ks.fit(points, k, max_iter=1)  # So that the probe has nothing to compile.
            np.save(path, points)
            output = subprocess.check_output([sys.executable, "-c", MEMORY_PROBE, path, str(k)])
        size, peak = map(float, output.split())
        yield f"{name}, K={k}", f"{size:.0f} MB", f"{peak:.0f} MB", f"{2 * size + 200:.0f} MB"


def scaling() -> Iterator[Row]:
    for n, d, k in ((1_000_000, 2, 16), (200_000, 16, 32)):
        points = blobs(10 * n, d, k)
        start = first_centers(points[:n], k)
        for name, options in (("30 iterations", {"init": start, "max_iter": 30}), ("default", {})):
            small, large = (
                best_time(partial(ks.fit, part, k, **options), 2) for part in (points[:n], points)
            )
            work = f"{n:,} x {d}, K={k}, {name}"
            yield work, f"{small:.3f} s", f"{large:.3f} s", f"{large / small:.1f}x", "about 10x"


PARTS = {
    "targets": (RACE, targets),
    "franti": (RACE, default_fits),
    "extras": (RACE, extras),
    "volume": (RACE, volume),
    "memory": (("default fit", "input", "peak of the process", "limit"), memory),
    "scaling": (("work", "time", "ten times the rows", "ratio", "target"), scaling),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        header, measure = PARTS[part]
        print_table(header, measure())
        print()
