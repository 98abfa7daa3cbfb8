"""The Fränti sets, whose true clusters are known, and the measure of having found them."""

import numpy as np

from benchmarks.measure import DATA

NAMES = ("s1", "s3", "a1", "a3", "unbalance", "birch1")


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    """The points and their true centres."""
    points = np.loadtxt(DATA / "clusters" / f"{name}.data.gz")
    labels = np.loadtxt(DATA / "clusters" / f"{name}.labels0.gz")
    return points, np.array([points[labels == label].mean(0) for label in np.unique(labels)])


def centroid_index(found: np.ndarray, truth: np.ndarray) -> int:
    """How many centres of one set are no centre's nearest in the other. 0 is all found."""
    gaps = ((found[:, None] - truth) ** 2).sum(2)
    return max(len(truth) - len(set(gaps.argmin(1))), len(found) - len(set(gaps.argmin(0))))
