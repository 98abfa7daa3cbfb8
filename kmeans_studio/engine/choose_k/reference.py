"""The silhouettes that k-means reaches on data like the user's, but with no clusters."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.engine.run import solve

_ROWS = 600
_ITERATIONS = 15


def measurements(points: Floats, categories: Sequence[slice]) -> Floats:
    """The columns that belong to no category."""
    measured = np.ones(points.shape[1], bool)
    for columns in categories:
        measured[columns] = False
    return points[:, measured]


def reference_silhouettes(
    points: Floats, ks: Sequence[int], categories: Sequence[slice], random: Generator
) -> Floats:
    """For each K, the higher of a uniform box's and a Gaussian's, both with the points' spread.

    Each slice of `categories` is one category's one-hot columns. They go into the references
    shuffled, since it is no finding that a category's levels lie apart.
    """
    rows = min(len(points), max(_ROWS, 10 * max(ks)))
    centred = measurements(points - points.mean(0), categories)
    spread = np.linalg.svd(centred, compute_uv=False) / np.sqrt(len(points))
    # In an even cloud one local minimum is as good as another. Among a category's levels, not so.
    start: Start = "best" if categories else "k-means++"

    def scores(cloud: Floats) -> Floats:
        cloud = (cloud - cloud.mean(0)) / (cloud.std(0) if rows > 1 else 1) * spread
        levels = [random.permutation(points[:, columns])[:rows] for columns in categories]
        dataset = Dataset(np.column_stack([cloud, *levels]))
        labelings = []
        for k in ks:
            progress.report()
            plan = Plan(min(k, rows), start, int(random.integers(2**31)), _ITERATIONS)
            labelings.append(solve(dataset, plan).label())
        return silhouettes(dataset.points, labelings)

    # Chance moves a small cloud's silhouettes most, so more of those are averaged.
    draws, shape = range(int(np.clip(2 * _ROWS // rows, 2, 4))), (rows, len(spread))
    uniform = np.mean([scores(random.uniform(size=shape)) for _ in draws], 0)
    gaussian = np.mean([scores(random.normal(size=shape)) for _ in draws], 0)
    higher: Floats = np.maximum(uniform, gaussian)
    return higher
