"""The engine's door: checked, weighted points."""

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Array, Floats, Ints


class Dataset:
    def __init__(self, points: ArrayLike, weights: ArrayLike | None = None) -> None:
        self.points: Array = np.asarray(points, np.float64)
        self.weights: Floats | None = None if weights is None else np.asarray(weights, np.float64)

    def nearest(self, centers: Floats) -> Ints:
        """(n,) index of each point's nearest of the (k, d) centres."""
        gaps = [((self.points - center) ** 2).sum(1) for center in centers]
        labels: Ints = np.argmin(gaps, axis=0)
        return labels

    def errors(self, centers: Floats, labels: Ints) -> Floats:
        """(n,) squared distance from each point to its labelled centre."""
        errors: Floats = ((self.points - centers[labels]) ** 2).sum(1)
        return errors
