"""Centres turned back into labels and measurements, a slice or a whole volume at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_studio.arrays import Bytes, Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.files.scans.scan import Where
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.values import Bands, Labeller
from kmeans_studio.jobs.segment.voxels import blocks, side_by_side

_COUNT, _SUM, _SQUARES, _LOW, _HIGH = range(5)


@dataclass(frozen=True, eq=False)
class Measurements:
    """Of the true values, before any smoothing. An empty cluster has NaN."""

    counts: Floats
    """(k,). The others are (k, channels)."""
    means: Floats
    deviations: Floats
    lows: Floats
    highs: Floats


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
        return self.problem.labeller(self.centers)

    @property
    def bands(self) -> Bands | None:
        return self._labeller.bands if self.problem.levels else None

    def labels(self, where: Where) -> Bytes:
        """Cluster numbers from 1, and 0 for what is left out."""
        return self._labeller.labels(where)

    def volume(self) -> Bytes:
        """(slices, rows, columns) labels."""
        labels = np.empty(self.problem.scan.shape, np.uint8)
        for where in blocks(self.problem.scan.shape, "Labelling"):
            labels[where] = self.labels(where)
        return labels

    @cached_property
    def measurements(self) -> Measurements:
        problem, levels = self.problem, self.problem.levels
        # Sums are taken about the centres, where squares lose no digits to a large offset.
        about = np.zeros((self.k + 1, len(problem.columns)))
        about[1:] = problem.to_original(self.centers)
        totals = np.zeros((*about.shape, 5))
        totals[..., _LOW], totals[..., _HIGH] = np.inf, -np.inf
        if self.bands and levels and not (levels.pooled or problem.settings.smooth):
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
        return Measurements(counts, about[1:] + offsets, deviations, lows, highs)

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
