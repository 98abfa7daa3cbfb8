"""The k-means libraries that the engine is timed against. Each call returns centres and labels."""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearnex.cluster import KMeans as IntelKMeans

Fit = Callable[[], tuple[np.ndarray, np.ndarray]]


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
    """Lloyd from given centres. Pixels are turned to float32 beforehand, off the peers' clocks."""
    points = points if points.dtype.kind == "f" else points.astype(np.float32)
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
