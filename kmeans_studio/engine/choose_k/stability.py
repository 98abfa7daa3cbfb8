"""How well each cluster survives resampling, after Hennig's clusterboot."""

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.choose_k.silhouette import sample_rows
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

STABLE, DOUBTFUL = 0.75, 0.6
_RESAMPLES = 20
_STUCK = 1.02
_SETTLED = 0.05
"""A refit ends when its centres move less than this share of a row's usual gap from its centre."""


def stabilities(points: Array, centers: Floats, resamples: int = _RESAMPLES) -> Floats:
    """(k,) each cluster's mean Jaccard overlap with its closest match in a bootstrap refit.

    A refit starts afresh. Only where it sticks in a poor minimum, which is no fault of the data,
    does a start from the (k, d) centres stand in.
    """
    sampled, k = sample_rows(len(points)), len(centers)
    if len(np.unique(Dataset(points[sampled]).nearest(centers))) < k:
        # A cluster too small for the sample to catch would seem to have dissolved.
        firsts = np.unique(Dataset(points).nearest(centers), return_index=True)[1]
        sampled = np.union1d(sampled, firsts)
    points = points[sampled]
    labels = Dataset(points).nearest(centers)
    settled = _SETTLED * float(np.abs(points - centers[labels]).mean())

    def overlaps(seed: int) -> Floats:
        progress.report()
        drawn = np.random.default_rng(seed).integers(len(points), size=len(points))
        copies = np.bincount(drawn)
        rows = np.flatnonzero(copies)
        resample, fewer = Dataset(points[rows], copies[rows]), min(k, len(rows))
        fresh = solve(resample, Plan(fewer, "k-means++", seed, restarts=2, tolerance=settled))
        known = solve(resample, Plan(fewer, centers[:fewer], max_iter=3))
        refit = known if fresh.inertia > _STUCK * known.inertia else fresh
        both = np.bincount(labels[rows] * k + refit.label(), minlength=k * k).reshape(k, k)
        either = both.sum(0) + both.sum(1, keepdims=True) - both
        best: Floats = (both / np.maximum(either, 1)).max(1)
        return best

    found = np.array([overlaps(seed) for seed in range(resamples)])
    # An overlap of 0 means that none of the cluster's rows was drawn, which says nothing of it.
    means: Floats = found.sum(0) / np.maximum(np.count_nonzero(found, 0), 1)
    return means
