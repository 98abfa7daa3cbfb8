"""Runs a plan, as a stream of snapshots."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.snapshot import Phase, Snapshot, Stop


def snapshots(dataset: Dataset, plan: Plan) -> Iterator[Snapshot]:
    """Yield the start, then each iteration. The last snapshot has `stop` set."""
    points = dataset.points
    weights = np.ones(len(points)) if dataset.weights is None else dataset.weights
    if isinstance(plan.start, str):
        centers = np.random.default_rng(plan.seed).permutation(points)[: plan.k]
    else:
        centers = plan.start
    ids = np.arange(len(centers))
    previous = np.full(len(points), -1)
    for iteration in range(plan.max_iter + 1):
        labels = dataset.nearest(centers)
        sizes = np.bincount(labels, weights, len(centers))
        changed = float(weights[labels != previous].sum())
        stop = Stop.CONVERGED if not changed else Stop.LIMIT if iteration == plan.max_iter else None
        inertia = float(weights @ dataset.errors(centers, labels))
        yield Snapshot(
            dataset, iteration, Phase.ASSIGN, centers, ids, sizes, inertia, changed, stop=stop
        )
        if stop:
            return
        sums = np.stack([np.bincount(labels, weights * axis, len(ids)) for axis in points.T], 1)
        centers = np.divide(sums, sizes[:, None], out=centers.copy(), where=sizes[:, None] > 0)
        previous = labels


def solve(dataset: Dataset, plan: Plan) -> Snapshot:
    """The last of `snapshots`."""
    return deque(snapshots(dataset, plan), maxlen=1)[0]
