"""The k-means libraries that the engine is timed against. Each call returns centres and labels."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearnex.cluster import KMeans as IntelKMeans
from threadpoolctl import threadpool_info

# Left alone, faiss's own OpenBLAS takes a new AMD processor for a very old one.
_FLAGS = Path("/proc/cpuinfo").read_text().split()
if "avx2" in _FLAGS:
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512bw" in _FLAGS else "Haswell"

import faiss  # noqa: E402

Fit = Callable[[], tuple[np.ndarray, np.ndarray]]
EXACT = "scikit-learn float64"


def blas_kernels() -> str:
    """What each loaded OpenBLAS takes this processor for."""
    loaded = (info for info in threadpool_info() if info["internal_api"] == "openblas")
    return ", ".join(f"{Path(i['filepath']).parent.name} {i['architecture']}" for i in loaded)


def _estimator(kind: type, points: np.ndarray, k: int, **options: object) -> tuple:
    model = kind(k, **options).fit(points)
    return model.cluster_centers_, model.labels_


def _faiss(points: np.ndarray, start: np.ndarray, iterations: int) -> tuple:
    k, d = start.shape
    # By default faiss trains on a sample, which is another job.
    model = faiss.Kmeans(d, k, niter=iterations, max_points_per_centroid=len(points))
    model.cp.min_points_per_centroid = 1
    model.train(points, init_centroids=start)
    return model.centroids, model.assign(points)[1]


def from_start(points: np.ndarray, start: np.ndarray, iterations: int) -> dict[str, Fit]:
    """Lloyd from given centres. Pixels are turned to floats beforehand, off the peers' clocks."""
    if points.dtype.kind != "f":
        # Summing millions of pixels in float32 takes a peer off Lloyd's path, for better or worse.
        exact = from_start(points.astype(np.float64), start, iterations)["scikit-learn"]
        return {**from_start(points.astype(np.float32), start, iterations), EXACT: exact}
    start = start.astype(points.dtype)
    options = {"init": start, "n_init": 1, "max_iter": iterations, "tol": 0}
    fit = partial(_estimator, points=points, k=len(start), **options)
    peers: dict[str, Fit] = {
        "scikit-learn": partial(fit, KMeans),
        "scikit-learn elkan": partial(fit, KMeans, algorithm="elkan"),
        "intelex": partial(fit, IntelKMeans),
    }
    if points.dtype == np.float32:
        peers["faiss"] = partial(_faiss, points, start, iterations)
    return peers


def with_restarts(points: np.ndarray, k: int, restarts: int) -> dict[str, Fit]:
    """Each library's own k-means++ and stopping rule."""
    fit = partial(_estimator, points=points, k=k, n_init=restarts, random_state=0)
    return {
        "scikit-learn": partial(fit, KMeans),
        "scikit-learn elkan": partial(fit, KMeans, algorithm="elkan"),
        "intelex": partial(fit, IntelKMeans),
    }
