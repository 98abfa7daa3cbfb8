"""How well each cluster survives resampling, after Hennig's clusterboot."""

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

STABLE = 0.75
_RESAMPLES = 20
_ITERATIONS = 30


def stabilities(points: Array, centers: Floats, resamples: int = _RESAMPLES) -> Floats:
    """(k,) each cluster's mean Jaccard overlap with its closest match in a bootstrap refit.

    A refit is the cheapest of a start from the (k, d) centres and of fresh ones. Fresh starts
    alone would blame the data for their own poor minima.
    """
    random, k = np.random.default_rng(0), len(centers)
    labels = Dataset(points).nearest(centers)
    overlaps, draws = np.zeros(k), np.zeros(k)
    for seed in range(resamples):
        progress.report()
        rows, copies = np.unique(random.choice(len(points), len(points)), return_counts=True)
        resample, fewer = Dataset(points[rows], copies), min(k, len(rows))
        plans = (
            Plan(fewer, centers[:fewer], max_iter=_ITERATIONS),
            Plan(fewer, "k-means++", seed, _ITERATIONS, restarts=2),
        )
        refit = min((solve(resample, plan) for plan in plans), key=lambda fit: fit.inertia)
        both = np.bincount(labels[rows] * k + refit.label(), minlength=k * k).reshape(k, k)
        either = both.sum(0) + both.sum(1, keepdims=True) - both
        overlaps += (both / np.maximum(either, 1)).max(1)
        draws += both.any(1)
    return overlaps / np.maximum(draws, 1)
