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
_ITERATIONS = 10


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
    shape = (rows, len(spread))
    # In an even cloud one local minimum is as good as another. Among a category's levels, not so.
    start: Start = "best" if categories else "k-means++"
    scores = []
    for cloud in (random.uniform(-(3**0.5), 3**0.5, shape), random.normal(size=shape)):
        levels = [random.permutation(points[:, columns])[:rows] for columns in categories]
        reference = np.column_stack([cloud * spread, *levels])
        dataset = Dataset(reference)
        labelings = []
        for k in ks:
            progress.report()
            plan = Plan(min(k, rows), start, seed=k, max_iter=_ITERATIONS)
            labelings.append(solve(dataset, plan).label())
        scores.append(silhouettes(reference, labelings))
    higher: Floats = np.max(scores, 0)
    return higher
