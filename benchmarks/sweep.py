"""Choosing K from 2 to 12, against a scikit-learn loop with the same silhouette sample.

Our time includes the reference data the verdict and stability, which the loop does not have.
"""

import sys
import time
from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

from benchmarks.measure import best_time, print_table
from kmeans_studio.arrays import Floats
from kmeans_studio.engine.choose_k.silhouette import sample_rows
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.table import table_from_array
from kmeans_studio.jobs.points.analysis.sweep import sweep_k
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.settings import DEFAULT_RUN, Settings

MAX_K = 12
# Rows, columns, and the spread of six blobs: at 6 they overlap.
TABLES = ((200, 2, 1), (5_000, 4, 1), (5_000, 8, 6), (100_000, 10, 6), (1_000_000, 10, 2))


def peer_costs(points: Floats) -> list[float]:
    sample, costs = sample_rows(len(points)), []
    for k in range(2, MAX_K + 1):
        model = KMeans(k, n_init=10, random_state=0).fit(points)
        silhouette_score(points[sample], model.labels_[sample])
        costs.append(model.inertia_)
    return costs


def compare(rows: int, columns: int, spread: float) -> tuple[object, ...]:
    blobs = make_blobs(rows, columns, centers=6, cluster_std=spread, random_state=1)[0]
    problem = prepare(table_from_array(blobs, Origin("blobs")), Settings(scale=True))
    points = np.array(problem.dataset.points)
    sweeps = []
    ours = best_time(lambda: sweeps.append(sweep_k(problem, DEFAULT_RUN, MAX_K)), repeats=1)
    peer_costs(points[:100])
    start = time.perf_counter()
    costs = peer_costs(points)
    theirs = time.perf_counter() - start
    worst = max(np.divide(sweeps[0][0].costs[1:], costs))
    times = (f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}x")
    return f"{rows:,} x {columns}", *times, "5x", f"{worst:.4f}"


def results(most_rows: int) -> Iterator[tuple[object, ...]]:
    return (compare(*table) for table in TABLES if table[0] <= most_rows)


if __name__ == "__main__":
    header = ("table", "sweep", "scikit-learn", "ratio", "target", "worst cost / theirs")
    print_table(header, results(int(sys.argv[1]) if sys.argv[1:] else sys.maxsize))
