"""What equal rows say about clusters: sometimes everything, more often nothing."""

import math

import numpy as np

from kmeans_studio.arrays import Floats, Ints


class Copies:
    def __init__(self, points: Floats) -> None:
        _, self._kinds, self._counts = np.unique(
            points, axis=0, return_inverse=True, return_counts=True
        )
        self._values = [np.unique(column) for column in points.T]
        self.distinct = len(self._counts)
        self.common = self.distinct < 0.9 * len(points)

    def independent_rows(self) -> Ints:
        """Rows to keep as evidence: a table pasted in five times holds no more than one copy does.

        Where values are coarsely rounded, equal rows are to be expected, and all of them count.
        """
        if not self.common or self._rounded():
            return np.arange(len(self._kinds))
        counts, order = self._counts, np.argsort(self._kinds, kind="stable")
        turn = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
        rows: Ints = order[turn % round(float(np.median(counts))) == 0]
        return rows

    def are_the_clusters(self) -> bool:
        """A few points, each many times over, that are not simply every mix of ratings or flags."""
        levels = list(map(len, self._values))
        cells = math.prod(levels)
        fills_grid = (max(levels) > 2 or cells > 4) and 4 * self.distinct >= 3 * cells
        return bool(self._counts.min() >= 3 and not (fills_grid and self._rounded()))

    def _rounded(self) -> bool:
        """Whether even the finest column has few values, or evenly spaced ones."""
        finest = max(self._values, key=len)
        gaps = np.diff(finest)
        if len(finest) < 0.8 * self.distinct or len(gaps) < 2:
            return True
        return bool(np.sort(gaps)[(len(gaps) - 1) // 2] < 1.01 * gaps.min())
