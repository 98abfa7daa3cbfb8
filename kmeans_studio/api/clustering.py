"""`fit` and `iterate`."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.dataset import Dataset, as_rows, magnitude
from kmeans_studio.engine.distinct import distinct
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.engine.run import snapshots, solve_labelled
from kmeans_studio.engine.snapshot import Attempt, Phase, Snapshot, Stop

_MOST_INT32_LABELS = 2**24
"""Past this many rows the labels are narrower, or they would outweigh the pixels they label."""


@dataclass(frozen=True, eq=False)
class Result:
    centers: Floats
    """(k, d)"""
    labels: Ints
    """(n,) each point's nearest centre, counting from 0."""
    inertia: float
    """The weighted sum of squared distances to those centres."""
    iterations: int
    sizes: Floats
    """(k,) total weight of each cluster."""
    stop: Stop | None
    attempts: tuple[Attempt, ...] = field(repr=False)
    """With restarts, the start, centres and inertia of every run."""
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """One moment of a run. Its labels are worked out when they are first read."""

    iteration: int
    phase: Phase
    centers: Floats
    inertia: float
    sizes: Floats
    stop: Stop | None
    _label: Callable[[], Ints] = field(repr=False)

    @cached_property
    def labels(self) -> Ints:
        return self._label()


def fit(
    points: ArrayLike,
    k: int,
    init: Start | ArrayLike = "best",
    weights: ArrayLike | None = None,
    max_iter: int = 300,
    seed: int = 0,
    restarts: int = 1,
) -> Result:
    """Split (n, d) `points`, used as given, into `k` clusters.

    `init` is "best", which searches past local minima and is exact for one column, or a start for
    plain Lloyd: "k-means++", "random", "uniform" or (k, d) centres. `weights` has one number for
    each point. `max_iter` limits each Lloyd run. `restarts` keeps the cheapest of that many starts.
    Bad arguments raise ValueError. With fewer distinct points than `k`, it returns that many
    clusters and warns.
    """
    dataset, spread = _prepare(points, weights, k)
    last, labels = solve_labelled(dataset, Plan(k, cast("Start", init), seed, max_iter, restarts))
    _warn_if_short(last, k)
    result = Result(
        last.centers.copy(),
        labels,
        last.inertia,
        last.iteration,
        last.sizes.copy(),
        last.stop,
        last.attempts,
        last.notes,
    )
    del dataset, last  # A photo's distinct colours make room for its pixels' labels.
    return replace(result, labels=spread(labels))


def iterate(
    points: ArrayLike,
    k: int,
    init: Start | ArrayLike = "best",
    weights: ArrayLike | None = None,
    max_iter: int = 300,
    seed: int = 0,
    restarts: int = 1,
) -> Iterator[Step]:
    """`fit`, step by step: iteration 0 is the start, and the last step is `fit`'s answer."""
    # Labels are read later, by when the caller may have reused the arrays.
    dataset, spread = _prepare(as_rows(points).copy(), copy(weights), k)
    stream = snapshots(dataset, Plan(k, cast("Start", init), seed, max_iter, restarts))

    def step(now: Snapshot) -> Step:
        _warn_if_short(now, k)
        return Step(
            now.iteration,
            now.phase,
            now.centers,
            now.inertia,
            now.sizes,
            now.stop,
            lambda: spread(dataset.nearest(now.centers, np.uint16)),
        )

    return (step(now) for now in stream)


def _prepare(
    points: ArrayLike, weights: ArrayLike | None, k: int
) -> tuple[Dataset, Callable[[Ints], Ints]]:
    """The dataset, and what turns its labels into those of the caller's rows.

    Pixels and single columns are clustered as their distinct values, weighted by count.
    """
    rows = as_rows(points)

    def label_type() -> type:
        if len(rows) <= _MOST_INT32_LABELS:
            return np.int32
        return np.int8 if k < 100 else np.int16

    pixels = rows.dtype == np.uint8 and rows.shape[1] <= 4
    if weights is not None or not (pixels or rows.shape[1] == 1):
        return Dataset(rows, weights), lambda labels: labels.astype(label_type())
    found = distinct(rows, morton=True)
    if not pixels and not np.isfinite(found.points).all():
        magnitude(rows, "points")  # Refuses them, naming the caller's row.
    spread = replace(found, points=np.empty(0), counts=None).spread  # Keeps only the way back.
    dataset = Dataset(found.points, found.counts, colours=rows.shape[1] == 3)
    # Each pixel looks its label up, so the smaller they are, the more of them stay in the cache.
    return dataset, lambda labels: spread(labels.astype(np.min_scalar_type(k - 1)), label_type())


def _warn_if_short(snapshot: Snapshot, k: int) -> None:
    if snapshot.stop and len(snapshot.centers) < k:
        warnings.warn(snapshot.notes[-1], stacklevel=3)
