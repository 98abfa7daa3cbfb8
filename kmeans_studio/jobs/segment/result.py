"""Centres turned back into labels and measurements, a slice or a whole volume at a time."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.scan import Where
from kmeans_studio.jobs.recipe import as_centers
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.settings import Part
from kmeans_studio.jobs.segment.values import Bands, Labeller
from kmeans_studio.jobs.segment.voxels import LUMA, blocks, side_by_side

if TYPE_CHECKING:
    from kmeans_studio.jobs.segment.objects import Objects

_SPECKLED = 0.004
"""The share of a slice's voxels that have no neighbour in their own cluster."""
_SURROUNDS = 0.4
"""The share of a slice's edge from which a cluster looks like the background."""
_SCARCE = 0.002
_KNOTS = 1024
_COUNT, _SUM, _SQUARES, _LOW, _HIGH = range(5)


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of the true values, before any correction. An empty cluster has NaN."""

    counts: Floats
    """(k,) voxels."""
    extents: Floats
    """(k,) the same, with unevenly spaced slices each at its own thickness."""
    means: Floats
    """(k, channels), as are the rest."""
    deviations: Floats
    lows: Floats
    highs: Floats

    @property
    def percents(self) -> Floats:
        """(k,) of the area or volume that was clustered."""
        percents: Floats = 100 * self.extents / self.extents.sum()
        return percents


@dataclass(frozen=True, eq=False)
class Segmentation:
    problem: SegmentProblem
    centers: Floats
    """(k, d), in the engine's coordinates."""

    @property
    def k(self) -> int:
        return len(self.centers)

    @cached_property
    def _labeller(self) -> Labeller:
        return self.problem.labeller(self.centers, self.merged)

    @cached_property
    def merged(self) -> Bytes:
        """(k + 1,): 0, then the number that each cluster is labelled with."""
        given = self.problem.settings.merged
        return np.array([0, *(given if len(given) == self.k else range(1, self.k + 1))], np.uint8)

    @property
    def numbers(self) -> list[int]:
        """The labels in use: 1 to K, less those that were merged into another."""
        return sorted(set(self.merged[1:].tolist()))

    def part(self, numbers: Collection[int], voxel: tuple[int, int, int] | None = None) -> Part:
        """All that has these labels, or its piece around a voxel."""
        centers = as_centers(self.problem.to_original(self.centers))
        clusters = tuple(np.flatnonzero(np.isin(self.merged, list(numbers))).tolist())
        return Part(centers=centers, clusters=clusters, voxel=voxel)

    @property
    def bands(self) -> Bands | None:
        return self._labeller.bands if self.problem.levels else None

    def labels(self, where: Where) -> Bytes:
        """Cluster numbers from 1, and 0 for what is left out."""
        return self._labeller.labels(where)

    def volume(self) -> Bytes:
        """(slices, rows, columns) labels."""
        return self._labeller.volume()

    @cached_property
    def measurements(self) -> Measurements:
        problem, levels = self.problem, self.problem.levels
        # Sums are taken about the centres, where squares lose no digits to a large offset.
        about = np.zeros((self.k + 1, len(problem.columns)))
        about[1:] = problem.to_original(self.centers)
        totals = np.zeros((*about.shape, 5))
        totals[..., _LOW], totals[..., _HIGH] = np.inf, -np.inf
        if (
            self.bands
            and levels
            and not (levels.pooled or problem.voxels.clustered is not problem.voxels.scans)
        ):
            values = levels.values.reshape(-1, 1)
            _add_up(values, levels.counts, self.bands.of(levels.values), about, totals)
        else:
            for where in blocks(problem.scan.shape, "Measuring"):
                values = side_by_side(problem.voxels.scans, where).reshape(-1, about.shape[1])
                _add_up(values, np.empty(0), self.labels(where).ravel(), about, totals)
        counts = totals[1:, 0, _COUNT].copy()
        totals[totals[..., _COUNT] == 0] = np.nan
        count, total, squares, lows, highs = np.moveaxis(totals[1:], -1, 0)
        offsets = total / count
        deviations = np.sqrt(np.maximum(squares / count - offsets**2, 0))
        extents = counts
        if problem.scan.geometry.heights is not None:
            slices = range(problem.scan.shape[0])
            each = [np.bincount(self.labels((at,)).ravel(), None, self.k + 1)[1:] for at in slices]
            extents = problem.scan.geometry.thickness(len(slices)) @ each
        return Measurements(counts, extents, about[1:] + offsets, deviations, lows, highs)

    @property
    def objects_in(self) -> int:
        number = self.problem.settings.objects_in or int(self._brightness().argmax()) + 1
        if number > self.k:
            raise InputError(f"There is no cluster {number} to find objects in, as K is {self.k}.")
        return int(self.merged[number])

    def _brightness(self) -> Floats:
        centers, scan = self.problem.to_original(self.centers), self.problem.scan
        brightness = centers[:, :3] @ LUMA if scan.colour else centers[:, 0]
        return -brightness if scan.inverted else brightness

    @cached_property
    def objects(self) -> "Objects":
        from kmeans_studio.jobs.segment.objects import find_objects, measure_objects

        voxels = self.problem.voxels
        numbers = find_objects(self._signal(), voxels.keep, self.problem.scan.geometry.spacing)
        return measure_objects(numbers, voxels.scans)

    def doubts_on_objects(self) -> list[str]:
        """Why the brightest cluster, if nobody chose it, may not be the one that is wanted."""
        inside = self.labels(Plane.through(self.problem.scan).where()) == self.objects_in
        if self.problem.settings.objects_in or len(self.numbers) == 1:
            return []
        if np.hstack([inside[0], inside[-1], inside[:, 0], inside[:, -1]]).mean() > _SURROUNDS:
            return ["The objects may be the background. For dark ones, choose cluster 1."]
        sizes = self.sizes()
        if sizes[self.objects_in - 1] < _SCARCE * sum(sizes):
            return [
                "The brightest cluster is tiny. If it is dust or hot pixels, raise K and merge "
                "all but cluster 1."
            ]
        return []

    def _signal(self) -> Array:
        """How far each voxel lies from the next centre (0) towards that of the objects (1)."""
        problem, own = self.problem, self.merged[1:] == self.objects_in
        points = problem.dataset.points
        along = np.full(len(points), -np.inf if (~own).any() else 1, np.float32)
        for center in self.centers[own] if (~own).any() else ():
            progress.report("Finding the objects")
            gaps = ((other, center - other) for other in self.centers[~own])
            shares = ((points @ gap - other @ gap) / (gap @ gap or 1) for other, gap in gaps)
            along = np.maximum(along, reduce(np.minimum, shares), dtype=np.float32)
        if problem.point_of is not None:
            return np.append(along, np.float32(0)).take(problem.point_of)
        assert problem.levels
        voxels, signal = problem.voxels, np.empty(problem.scan.shape, np.float32)
        # The signal is straight but for a few bends, so a coarse table holds it.
        knots = np.unique(np.linspace(0, len(along) - 1, _KNOTS).astype(int))
        for where in blocks(problem.scan.shape, "Finding the objects"):
            values = voxels.clustered[0].values(where)[..., 0]
            block = np.interp(values, problem.levels.values[knots], along[knots])
            signal[where] = block if voxels.keep is None else np.where(voxels.keep[where], block, 0)
        return signal

    def flaws(self) -> list[str]:
        """What cleaning up would mend: whether the labels are "speckled", and the scan "shaded"."""
        problem, found = self.problem, []
        settings, scan = problem.settings, problem.scan
        if not (settings.denoise or settings.smooth):
            labels = self.labels(Plane.through(scan).where())
            inner = labels[1:-1, 1:-1]
            beside = (labels[2:, 1:-1], labels[:-2, 1:-1], labels[1:-1, 2:], labels[1:-1, :-2])
            alone = np.all([inner != other for other in beside], axis=0) & (inner > 0)
            found += ["speckled"] * bool(alone.sum() > _SPECKLED * np.count_nonzero(inner))
        return found + ["shaded"] * (not settings.correct_shading and problem.voxels.shaded)

    def inertia(self) -> float:
        dataset = self.problem.dataset
        errors = dataset.errors(self.centers, dataset.nearest(self.centers))
        return float(errors.sum() if dataset.weights is None else errors @ dataset.weights)

    def sizes(self) -> list[int]:
        """Voxels with each label. Only pooled values make it differ from the engine's count."""
        levels, labeller = self.problem.levels, self._labeller
        if labeller.numbers is not None:
            counts = np.bincount(labeller.numbers[:-1], self.problem.dataset.weights, self.k + 1)
        elif self.bands and levels and not levels.pooled:
            counts = np.bincount(self.bands.of(levels.values), levels.counts, self.k + 1)
        else:
            return [round(count) for count in self.measurements.counts.tolist()]
        return [round(count) for count in counts[1:].tolist()]


@kernel
def _add_up(values: Floats, weights: Floats, labels: Bytes, about: Floats, totals: Floats) -> None:
    """With no weights, each value counts once."""
    for channel in range(values.shape[1]):
        for index in range(len(labels)):
            label = labels[index]
            if label:
                value = values[index, channel]
                weight = weights[index] if len(weights) else 1.0
                offset = value - about[label, channel]
                totals[label, channel, _COUNT] += weight
                totals[label, channel, _SUM] += weight * offset
                totals[label, channel, _SQUARES] += weight * offset * offset
                totals[label, channel, _LOW] = min(totals[label, channel, _LOW], value)
                totals[label, channel, _HIGH] = max(totals[label, channel, _HIGH], value)
