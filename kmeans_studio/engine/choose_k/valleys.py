"""Measures the valleys of density between clusters.

A skewed or heavy-tailed cloud has a fine silhouette once its tail is cut off, but it only ever
thins out towards that tail. From one real cluster to the next, points thin out and thicken again.
"""

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Bools, Floats, Ints

# Windows along the line from one centre, at 0, to another, at 1.
_PEAK_REACH = np.array([1 / 4, 1 / 8, 1 / 16, 1 / 32])
_PEAKS = np.array([0, 1])[:, None, None] + _PEAK_REACH[:, None] * (-1, 1)
_VALLEYS = np.array(
    [(0.1, 0.9), (0.25, 0.75), (0.35, 0.65), (0.15, 0.45), (0.55, 0.85), (0.27, 0.5), (0.5, 0.73)]
)
_TUBE_HOLDS = 0.8
"""Points are counted in a tube around the line, wide enough for this share of each cluster."""
_NEIGHBOURS = 3
_BINS = 48
_VALLEY = 4.0
"""In standard errors. One cloud's deepest dip seldom reaches 3.5."""


def column_valleys(values: Floats) -> Floats:
    """Where the (n,) values thin out between two peaks by more than chance would give."""
    levels, counts = np.unique(values, return_counts=True)
    spread_out = ~_piles(counts)
    levels, counts = levels[spread_out], counts[spread_out]
    if len(levels) < 3:
        return np.zeros(0)
    # Each value is spread over its rounding step: the gap between whole numbers is no valley.
    half = np.maximum(np.median(np.diff(levels)), _rounding_steps(levels, counts)) / 2
    middles = (levels[1:] + levels[:-1]) / 2
    starts = np.maximum(levels - half, np.append(-np.inf, middles))
    ends = np.minimum(levels + half, np.append(middles, np.inf))
    totals = counts.cumsum()
    edges = np.linspace(starts[0], ends[-1], _BINS + 1)
    below = np.interp(
        edges, np.ravel([starts, ends], "F"), np.ravel([totals - counts, totals], "F")
    )
    found = []
    for width in (3, 6, 12):
        inside = below[width:] - below[:-width]
        peak = np.minimum(np.maximum.accumulate(inside), np.maximum.accumulate(inside[::-1])[::-1])
        # Twice the root of a count has a standard error of 1.
        depth = (np.sqrt(peak + 3 / 8) - np.sqrt(inside + 3 / 8)) * 2**0.5
        deep = np.flatnonzero((depth > _VALLEY) & (inside < peak / 2))
        for run in np.split(deep, np.flatnonzero(np.diff(deep) > 1) + 1) if deep.size else ():
            found.append(edges[run[depth[run].argmax()] + width // 2])
        if found:
            break
    return np.array(found)


def _piles(counts: Ints) -> Bools:
    """Of a column's values in order, a floor or ceiling on which rows pile up, such as no spend.

    Any amount that is often nil has one, so by itself it is no group.
    """
    piles = np.zeros(len(counts), bool)
    if len(counts) > 2:
        piles[[0, -1]] = counts[[0, -1]] > np.maximum(2 * counts[[1, -2]] + 3, counts.sum() / 50)
    return piles


def is_piled(column: Floats) -> bool:
    """Whether it has a pile, and no groups besides."""
    counts = np.unique(column, return_counts=True)[1]
    return bool(_piles(counts).any()) and not column_valleys(column).size


def _levelled(column: Floats, random: Generator) -> Floats:
    """A bell curve in the same order, which keeps the column's ties to the others."""
    ranks = np.lexsort([random.random(len(column)), column]).argsort()
    scores = np.sort(random.normal(size=len(column)))
    levelled: Floats = scores[ranks] * column.std()
    return levelled


def real_clusters(labels: Ints) -> Ints:
    """The clusters that are more than a few outliers, largest first."""
    sizes = np.bincount(labels)
    order = np.argsort(-sizes, kind="stable")
    real: Ints = order[sizes[order] >= np.clip(len(labels) // 15, 3, 10)]
    return real


class Terrain:
    """The density of (n, d) points, as seen along lines between their clusters."""

    def __init__(self, points: Floats, random: Generator) -> None:
        points = np.column_stack(
            [_levelled(column, random) if is_piled(column) else column for column in points.T]
        )
        self._points = points - points.mean(0)
        self._steps = np.empty(points.shape)
        for at, column in enumerate(points.T):
            levels, which, counts = np.unique(column, return_inverse=True, return_counts=True)
            self._steps[:, at] = _rounding_steps(levels, counts)[which]
        self._nudges = random.uniform(-0.5, 0.5, points.shape) if self._steps.any() else None

    def smoothed(self) -> Floats:
        """The points with their rounding undone, except where it is as coarse as a rare flag's."""
        return self._unrounded(self._points, 2 * self._points.std(0))

    def depths(self, labels: Ints) -> Floats:
        """For each real cluster but the largest, its shallowest valley towards a larger one.

        Depths are in standard errors: with no valley there, chance rarely gives more than 3.
        """
        members = [labels == cluster for cluster in real_clusters(labels)]
        centers = np.array([self._points[inside].mean(0) for inside in members])
        depths = []
        for rank in range(1, len(members)):
            offsets, lines = self._points - centers[rank], centers[:rank] - centers[rank]
            depth = np.inf
            for other in np.argsort((lines**2).sum(1))[:_NEIGHBOURS]:
                if depth > 0:
                    # A column that hardly differs along the line would only blur the others.
                    spread = self._unrounded(offsets, 4 * np.abs(lines[other]))
                    depth = min(depth, _depth(spread, lines[other], members[rank], members[other]))
            depths.append(depth)
        return np.array(depths)

    def _unrounded(self, offsets: Floats, widest: Floats) -> Floats:
        """Spread ties over their step: the gap from one whole number to the next is no valley."""
        if self._nudges is None:
            return offsets
        return offsets + self._nudges * np.minimum(self._steps, widest)


def _rounding_steps(levels: Floats, counts: Ints) -> Floats:
    """How far each of a column's values, in order, is from the next; 0 where it is not repeated."""
    if len(levels) == 1:
        return np.zeros(1)
    gaps = np.concatenate([[np.inf], np.diff(levels), [np.inf]])
    steps: Floats = np.minimum(gaps[:-1], gaps[1:]) * (counts > 1)
    return steps


def _depth(offsets: Floats, line: Floats, own: Bools, other: Bools) -> float:
    length = line @ line
    if length < 1e-200:
        return 0.0
    along = offsets @ line / length
    across = np.einsum("ij,ij->i", offsets, offsets) / length - along**2
    radius = 0.0
    for side, inwards in ((own, 1), (other, -1)):
        widths = across[side]
        # Each point pulls its centre its way, which in many dimensions digs a valley by itself.
        along[side] += inwards * widths / (len(widths) - 1)
        radius = max(radius, np.sort(widths)[int(_TUBE_HOLDS * len(widths))])
    tube = np.sort(along[across <= radius + 1e-9])
    peaks = np.diff(np.searchsorted(tube, _PEAKS))
    valleys = np.diff(np.searchsorted(tube, _VALLEYS)).T
    contrast = _contrast(peaks, np.diff(_PEAKS), valleys, np.diff(_VALLEYS).T)
    # The best window at each end; then the weaker end; then the deepest valley.
    return float(contrast.max(1).min(0).max())


def _contrast(peak: Ints, peak_width: Floats, valley: Ints, valley_width: Floats) -> Floats:
    """By how many standard errors a peak's count is denser than a valley's (a G-test)."""
    even = np.maximum(peak + valley, 1) / (peak_width + valley_width)
    ratio = peak * np.log(np.maximum(peak, 1) / (even * peak_width))
    ratio += valley * np.log(np.maximum(valley, 1) / (even * valley_width))
    contrast: Floats = np.sqrt(2 * np.abs(ratio)) * (peak * valley_width > valley * peak_width)
    return contrast
