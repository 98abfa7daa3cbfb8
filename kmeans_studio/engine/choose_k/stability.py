"""How well each cluster survives resampling, after Hennig's clusterboot."""

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.choose_k.silhouette import sample_rows
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

_RESAMPLES = 20
_STUCK = 1.02
_SETTLED = 0.05
"""A refit ends when its centres move less than this share of a row's usual gap from its centre."""


class Bootstrap:
    """Refits of resampled rows, for (k, d) centres that were fitted to the (n, d) points."""

    def __init__(self, points: Array, centers: Floats) -> None:
        sampled = sample_rows(len(points))
        if len(np.unique(Dataset(points[sampled]).nearest(centers))) < len(centers):
            # A cluster too small for the sample to catch would seem to have dissolved.
            firsts = np.unique(Dataset(points).nearest(centers), return_index=True)[1]
            sampled = np.union1d(sampled, firsts)
        self._points, self._centers = points[sampled], centers
        self._labels = Dataset(self._points).nearest(centers)
        self._settled = _SETTLED * float(np.abs(self._points - centers[self._labels]).mean())
        self._found: list[Floats] = []

    def stabilities(self, resamples: int = _RESAMPLES) -> Floats:
        """(k,) each cluster's mean Jaccard overlap with its closest match in a refit."""
        self._found += map(self._overlaps, range(len(self._found), resamples))
        # An overlap of 0 means that none of the cluster's rows was drawn, which says nothing of it.
        means: Floats = np.sum(self._found, 0) / np.maximum(np.count_nonzero(self._found, 0), 1)
        return means

    def _overlaps(self, seed: int) -> Floats:
        """A refit starts afresh. Only where it sticks in a poor minimum, which is no fault of the
        data, does a start from the centres stand in."""
        progress.report()
        count, k = len(self._points), len(self._centers)
        copies = np.bincount(np.random.default_rng(seed).integers(count, size=count))
        rows = np.flatnonzero(copies)
        resample, fewer = Dataset(self._points[rows], copies[rows]), min(k, len(rows))
        fresh = solve(resample, Plan(fewer, "k-means++", seed, restarts=2, tolerance=self._settled))
        known = solve(resample, Plan(fewer, self._centers[:fewer], max_iter=3))
        refit = known if fresh.inertia > _STUCK * known.inertia else fresh
        both = np.bincount(self._labels[rows] * k + refit.label(), minlength=k * k).reshape(k, k)
        either = both.sum(0) + both.sum(1, keepdims=True) - both
        best: Floats = (both / np.maximum(either, 1)).max(1)
        return best
