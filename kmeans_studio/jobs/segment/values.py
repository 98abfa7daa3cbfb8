"""Voxels as weighted points, and the way back to labels: by threshold, for one channel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import MAX_VALUES, distinct
from kmeans_studio.files.scans.scan import Where
from kmeans_studio.jobs.segment.features import Features
from kmeans_studio.jobs.segment.voxels import Voxels, blocks

_STRETCH = 1 << 22
_COMPARE_UP_TO = 16


@dataclass(frozen=True, eq=False)
class Levels:
    values: Floats
    """(n,) ascending true values."""
    counts: Floats
    pooled: bool = False
    """Whether there were too many, so that neighbouring ones stand together at their mean."""


def count_levels(voxels: Voxels) -> Levels:
    scan = voxels.clustered[0]
    progress.report("Counting the values")
    kept = voxels.kept(scan.stored, ())[:, 0]
    found = distinct(kept)
    if found.counts is not None:
        return Levels(scan.rescale(found.points[:, 0]), found.counts)
    del found
    # Pooling once, here, makes every later run and step as quick as on 16-bit data.
    progress.report("Sorting the values")
    ordered = kept.copy() if np.may_share_memory(kept, scan.stored) else kept
    ordered.sort()
    filled = len(ordered)
    # Cuts at even ranks resolve the crowded values, and cuts at even steps the stragglers.
    by_rank = ordered[:: max(1, 2 * filled // MAX_VALUES)]
    by_step = np.linspace(float(ordered[0]), float(ordered[-1]), MAX_VALUES // 2, endpoint=False)
    starts = np.searchsorted(ordered, np.union1d(by_rank, by_step.astype(ordered.dtype)))
    starts = starts[np.diff(starts, append=filled) > 0]
    counts = np.diff(starts, append=filled).astype(float)
    return Levels(scan.rescale(_run_sums(ordered, starts) / counts), counts, pooled=True)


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


_KEY_BYTES = 4
_DOUBLES_UP_TO = 1 << 24
_ROWS = 1 << 17


def gather_vectors(voxels: Voxels, features: Features) -> tuple[Dataset, Ints]:
    """The points, and each voxel's index among them: -1 for one left out."""
    progress.report("Gathering the voxels")
    parts = [voxels.kept(scan.stored, ()) for scan in voxels.clustered]
    widths = [part.shape[1] * part.itemsize for part in parts]
    if sum(widths) <= _KEY_BYTES:
        # Colours and pairs of 16-bit values repeat, so each is clustered once, with a weight.
        packed = [np.ascontiguousarray(part).view(np.uint8) for part in parts]
        found = distinct(packed[0] if len(packed) == 1 else np.hstack(packed))
        columns = np.split(found.points, np.cumsum(widths)[:-1], axis=1)
        parts = [each.copy().view(part.dtype) for each, part in zip(columns, parts, strict=True)]
        weights, indices = found.counts, found.spread(np.arange(len(parts[0]), dtype=np.int32))
    else:
        weights, indices = None, np.arange(len(parts[0]), dtype=np.int32)
    dataset = Dataset(_encode(parts, voxels, features), weights)
    if voxels.keep is None:
        return dataset, indices.reshape(voxels.scans[0].shape)
    point_of = np.full(voxels.keep.shape, -1, np.int32)
    point_of[voxels.keep] = indices
    return dataset, point_of


def _encode(parts: list[Array], voxels: Voxels, features: Features) -> Array:
    count = len(parts[0])
    points = np.empty((count, voxels.channels), "f8" if count <= _DOUBLES_UP_TO else "f4")
    for at in range(0, count, _ROWS):
        progress.report("Gathering the voxels", at / count)
        pairs = zip(voxels.clustered, parts, strict=True)
        values = np.hstack([scan.rescale(part[at : at + _ROWS]) for scan, part in pairs])
        points[at : at + _ROWS] = features.encode(values)
    return points


@dataclass(frozen=True, eq=False)
class Labeller:
    """Gives any part of a scan its nearest centres."""

    voxels: Voxels
    bands: Bands | None = None
    """With one channel."""
    point_of: Ints | None = None
    """With several: (slices, rows, columns) indices into `numbers`."""
    numbers: Bytes | None = None
    """(n + 1,) each point's cluster, and then 0 for the voxels that are left out."""

    def volume(self) -> Bytes:
        """(slices, rows, columns) labels."""
        labels = np.empty(self.voxels.scans[0].shape, np.uint8)
        for where in blocks(self.voxels.scans[0].shape, "Labelling"):
            labels[where] = self.labels(where)
        return labels

    def labels(self, where: Where) -> Bytes:
        if self.bands is None:
            assert self.numbers is not None
            assert self.point_of is not None
            return self.numbers.take(self.point_of[where])
        labels = self.bands.of(self.voxels.clustered[0].values(where)[..., 0])
        return labels if self.voxels.keep is None else labels * self.voxels.keep[where]
