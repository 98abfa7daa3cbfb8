"""The silhouettes that k-means reaches on data like the user's, but with no clusters."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.choose_k.valleys import is_piled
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


def reference_silhouettes(points: Floats, ks: Sequence[int], categories: Sequence[slice]) -> Floats:
    """For each K, the higher of a uniform box's and a Gaussian's, both with the points' spread.

    Each slice of `categories` is one category's one-hot columns. They go into the references
    shuffled, since it is no finding that a category's levels lie apart.
    """
    random = np.random.default_rng(0)
    # In an even cloud one local minimum is as good as another. Among a category's levels, not so.
    start: Start = "best" if categories else "k-means++"
    uniform = _scores(points, ks, categories, random.uniform, start, random)
    higher: Floats = np.maximum(
        uniform, _scores(points, ks, categories, random.normal, start, random)
    )
    return higher


def pile_silhouettes(points: Floats, ks: Sequence[int], categories: Sequence[slice]) -> Floats:
    """The same, where columns with a pile (such as no spend) are shuffled too; 0 with none."""
    # A one-hot column has only two values, and so no pile.
    piled = [slice(at, at + 1) for at, column in enumerate(points.T) if is_piled(column)]
    if not piled:
        return np.zeros(len(ks))
    random = np.random.default_rng(0)
    return _scores(points, ks, [*categories, *piled], random.normal, "k-means++", random)


def _scores(
    points: Floats,
    ks: Sequence[int],
    shuffled: Sequence[slice],
    draw: Callable[..., Floats],
    start: Start,
    random: Generator,
) -> Floats:
    """For each K, on the `shuffled` columns beside a drawn cloud with the spread of the others."""
    rows = min(len(points), max(_ROWS, 10 * max(ks)))
    centred = measurements(points - points.mean(0), shuffled)
    spread = np.linalg.svd(centred, compute_uv=False) / np.sqrt(len(points))
    found = []
    # Chance moves a small cloud's silhouettes most, so more of those are averaged.
    for _ in range(int(np.clip(2 * _ROWS // rows, 2, 4))):
        cloud = draw(size=(rows, len(spread)))
        cloud = (cloud - cloud.mean(0)) / (cloud.std(0) if rows > 1 else 1) * spread
        kept = [random.permutation(points[:, columns])[:rows] for columns in shuffled]
        dataset = Dataset(np.column_stack([cloud, *kept]))
        labelings = []
        for k in ks:
            progress.report()
            plan = Plan(min(k, rows), start, int(random.integers(2**31)), _ITERATIONS)
            labelings.append(solve(dataset, plan).label())
        found.append(silhouettes(dataset.points, labelings))
    mean: Floats = np.mean(found, 0)
    return mean
