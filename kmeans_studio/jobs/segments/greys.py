"""One-channel scans: their distinct values as weighted points, and labels by threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats, Ints
from kmeans_studio.jobs.segments.voxels import Voxels, blocks

MOST_LEVELS = 1 << 20
"""Past this many distinct values, neighbouring ones are pooled at their mean."""

_STRETCH = 1 << 22
_COMPARE_UP_TO = 16


@dataclass(frozen=True, eq=False)
class Levels:
    values: Floats
    """(n,) ascending true values."""
    counts: Floats
    pooled: bool = False


def count_levels(voxels: Voxels) -> Levels:
    scan = voxels.clustered[0]
    if (codes := _all_codes(scan.stored)) is None:
        return _sorted_levels(voxels)
    counts = np.zeros(len(codes))
    for where in blocks(scan.shape, "Counting the values"):
        kept = voxels.kept(_as_codes(scan.stored[where]), where)
        counts += np.bincount(kept[:, 0], minlength=len(codes))
    present = np.flatnonzero(counts)
    present = present[np.argsort(codes[present])]
    return Levels(scan.rescale(codes[present]), counts[present])


def _all_codes(stored: Array) -> Array | None:
    """Every value of a small integer type, in the order of `_as_codes`."""
    if stored.dtype.kind == "f" or stored.itemsize > 2:
        return None
    return np.arange(256**stored.itemsize).astype(stored.dtype)


def _as_codes(stored: Array) -> Ints:
    return stored.view(f"u{stored.itemsize}")


def _sorted_levels(voxels: Voxels) -> Levels:
    scan = voxels.clustered[0]
    ordered = np.empty(voxels.count(), np.promote_types(scan.stored.dtype, np.int16))
    filled = 0
    for where in blocks(scan.shape, "Sorting the values"):
        kept = voxels.kept(scan.stored[where], where)
        ordered[filled : filled + len(kept)] = kept[:, 0]
        filled += len(kept)
    ordered.sort()
    starts = _run_starts(ordered)
    if starts is not None:
        return Levels(scan.rescale(ordered[starts]), np.diff(starts, append=filled).astype(float))
    # Cuts at even ranks resolve the crowded values, and cuts at even steps the stragglers.
    by_rank = ordered[:: max(1, 2 * filled // MOST_LEVELS)]
    by_step = np.linspace(float(ordered[0]), float(ordered[-1]), MOST_LEVELS // 2, endpoint=False)
    starts = np.searchsorted(ordered, np.union1d(by_rank, by_step.astype(ordered.dtype)))
    starts = starts[np.diff(starts, append=filled) > 0]
    counts = np.diff(starts, append=filled).astype(float)
    return Levels(scan.rescale(_run_sums(ordered, starts) / counts), counts, pooled=True)


def _run_starts(ordered: Array) -> Ints | None:
    """Where each distinct value begins, or None if there are too many."""
    starts, found = [np.zeros(1, np.intp)], 1
    for at in range(0, len(ordered), _STRETCH):
        progress.report()
        stretch = ordered[at : at + _STRETCH + 1]
        starts.append(np.flatnonzero(stretch[1:] != stretch[:-1]) + at + 1)
        if (found := found + len(starts[-1])) > MOST_LEVELS:
            return None
    return np.concatenate(starts)


def _run_sums(ordered: Array, starts: Ints) -> Floats:
    """In stretches, since one call would copy the whole volume to float64."""
    sums = np.zeros(len(starts))
    for at in range(0, len(ordered), _STRETCH):
        progress.report()
        first, last = np.searchsorted(starts, [at + 1, at + _STRETCH])
        cuts = np.maximum(starts[first - 1 : last] - at, 0)
        sums[first - 1 : last] += np.add.reduceat(ordered[at : at + _STRETCH].astype(float), cuts)
    return sums


@dataclass(frozen=True, eq=False)
class Bands:
    """Nearest centres in one dimension: each cluster is the band between two thresholds."""

    thresholds: Floats
    """Ascending. A value on a threshold belongs to the band below."""
    numbers: Bytes
    """Each band's cluster, from 1."""

    @classmethod
    def around(cls, centers: Floats) -> Self:
        """From (k,) true values in any order."""
        ascending, first = np.unique(centers, return_index=True)
        middles = (ascending[:-1] + ascending[1:]) / 2
        # As in the engine, a tie goes to the centre with the lower number.
        thresholds = np.where(first[:-1] < first[1:], middles, np.nextafter(middles, -np.inf))
        return cls(thresholds, (first + 1).astype(np.uint8))

    def of(self, values: Floats) -> Bytes:
        if len(self.thresholds) > _COMPARE_UP_TO:
            return self.numbers.take(np.searchsorted(self.thresholds, values))
        labels = np.full(values.shape, self.numbers[0])
        # Bytes wrap round, so adding the differences lands on each band's number.
        for threshold, change in zip(self.thresholds, np.diff(self.numbers), strict=True):
            labels += (values > threshold).view(np.uint8) * change
        return labels
