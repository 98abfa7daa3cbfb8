"""Slow, plain k-means in numpy and exact arithmetic, to check the engine against."""

from fractions import Fraction

import numpy as np


def gaps(points, centers):
    return np.square(np.asarray(points, float)[:, None] - centers).sum(2)


def lloyd(points, centers, iterations):
    """Centres, labels and cost. No cluster may empty."""
    points = np.asarray(points, float)
    for _ in range(iterations):
        labels = gaps(points, centers).argmin(1)
        centers = np.array([points[labels == j].mean(0) for j in range(len(centers))])
    found = gaps(points, centers)
    return centers, found.argmin(1), found.min(1).sum()


def exact_assignment(points, centers):
    """Labels and cost with no rounding at all."""
    rational = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    found = ((rational(points)[:, None] - rational(centers)) ** 2).sum(2)
    return found.argmin(1), found.min(1).sum()


def blobs(n, d, k, spread=4.0, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, spread, (k, d))
    return (centers[rng.integers(k, size=n)] + rng.normal(size=(n, d))).astype(dtype)


def grid(side, each, seed=0):
    """Tight clusters on a square grid, and their true centres."""
    truth = 10.0 * np.indices((side, side)).reshape(2, -1).T
    noise = np.random.default_rng(seed).normal(size=(len(truth) * each, 2))
    return np.repeat(truth, each, axis=0) + noise, truth
