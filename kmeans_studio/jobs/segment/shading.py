"""Shading, or the bias field: a smooth gain across the picture, found in turn with the centres."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyvander

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.exact import optimum
from kmeans_studio.files.scans.scan import Scan, Where, stride_for
from kmeans_studio.jobs.segment.filters import noise_level

_DEGREE = 3
"""Of the polynomial that the field's logarithm is. A suppler one would follow the anatomy."""
_POWERS = np.array([p for p in product(range(_DEGREE + 1), repeat=3) if 0 < sum(p) <= _DEGREE])
_CLUSTERS = (3, 6)
"""Whatever K is. A few clusters find the field fast; more keep a tissue from passing for shade."""
_ROUNDS = 10
_SETTLED = 1e-3
_SAMPLE = 32_000
_FEWEST = 100
_SIGNAL = 3
"""Deviations of the noise."""
_NEGATIVE = 0.1
_BINS = 1024
_VARIETY = 0.2
"""How far a tissue's values vary of themselves, as a share. Where noise is more, it counts less."""
_STIFFNESS = 0.6
_FAINT = 0.045
"""A tissue's own level drifts by a few percent across an organ. A field whose logarithm deviates
by less than this is believed only if it leaves the clusters `_TIGHTER` times as wide."""
_TIGHTER = 0.85


@dataclass(frozen=True, eq=False)
class Field:
    axes: tuple[Floats, ...]
    """The coordinate of each slice, row and column."""
    rounds: Floats
    """(rounds, 4, 4, 4) coefficients of the logarithm, from no field to the final one."""
    limits: tuple[float, float] = (0, 0)
    """The logarithm's range where it was fitted. Beyond, a polynomial would run away."""

    @property
    def even(self) -> bool:
        """Whether no shading was found."""
        return len(self.rounds) == 1

    def gain(self, where: Where, round_: int = -1) -> Array:
        """float32, about 1. True values are divided by it."""
        logs = self.rounds[round_].astype(np.float32)
        for axis, at in zip(self.axes, (*where, *[slice(None)] * 3), strict=False):
            logs = np.tensordot(logs, polyvander(axis, _DEGREE).astype(np.float32)[at].T, (0, 0))
        gain: Array = np.exp(np.clip(logs, *self.limits))
        return gain


def find_field(scan: Scan, keep: Bools | None, doing: str = "Finding the shading") -> Field:
    """Alternates exact k-means on a sample with a robust fit of the field to what is left over."""
    places, values = _sample(scan, keep)
    noise = noise_level(scan.stored[..., 0], keep) * scan.slope
    # Air is noise alone, on which a gain has no hold.
    places, values = places[values > _SIGNAL * noise], values[values > _SIGNAL * noise]
    still = np.zeros((1, *[_DEGREE + 1] * 3))
    # A scale that runs well below zero, as a CT's does, has no zero for a gain to start from.
    signed = np.mean(scan.values(scan.sample()) < -_SIGNAL * noise) > _NEGATIVE
    if signed or len(values) < _FEWEST:
        return Field(tuple(map(np.zeros, scan.shape)), still)
    # One scale for all axes, so that the field can hardly vary through a thin stack.
    steps = scan.geometry.spacing / (np.ptp(places, axis=0) * scan.geometry.spacing).max() * 2
    middle = places.mean(axis=0)
    axes = tuple((np.arange(scan.shape[at]) - middle[at]) * steps[at] for at in range(3))
    terms = np.prod(
        [polyvander(axes[at], _DEGREE)[places[:, at]][:, _POWERS[:, at]] for at in range(3)], 0
    )
    offsets = np.average(terms, axis=0, weights=values)
    terms -= offsets
    noise, values = noise / values.mean(), values / values.mean()
    fits = [np.zeros(len(_POWERS))]
    for stage, k in enumerate(_CLUSTERS):
        for done in range(_ROUNDS):
            progress.report(doing, (stage + done / _ROUNDS) / len(_CLUSTERS))
            clusters = _Clusters.of(values / np.exp(terms @ fits[-1]), k, noise)
            fits.append(fits[-1] + clusters.change_of(fits[-1], terms))
            if (terms @ (fits[-1] - fits[-2])).std() < _SETTLED:
                break
    logs = terms @ fits[-1]
    tighter = clusters.width < _TIGHTER * _Clusters.of(values, _CLUSTERS[-1], noise).width
    if np.average(logs**2, weights=values) < _FAINT**2 and not tighter:
        return Field(axes, still)
    rounds = still.repeat(len(fits), axis=0)
    rounds[:, *_POWERS.T] = fits
    rounds[:, 0, 0, 0] = -(fits @ offsets)
    return Field(axes, rounds, (float(logs.min()), float(logs.max())))


def _sample(scan: Scan, keep: Bools | None) -> tuple[Array, Floats]:
    """(n, 3) places, and the median of the voxel and its neighbours at each."""
    kept = np.broadcast_to(True, scan.shape) if keep is None else keep
    share = 1 if keep is None else np.count_nonzero(keep) / keep.size
    step = stride_for(scan.shape, _SAMPLE / share)
    starts = (np.minimum(step, scan.shape) - 1) // 2
    places = np.argwhere(kept[*(slice(start, None, step) for start in starts)]) * step + starts
    around = []
    for shift in product(*((-1, 0, 1) if count > 1 else (0,) for count in scan.shape)):
        beside = np.clip(places + shift, 0, np.array(scan.shape) - 1)
        if keep is not None:
            beside = np.where(keep[*beside.T][:, None], beside, places)
        around.append(scan.rescale(scan.stored[*beside.T]).mean(axis=1))
    return places, np.median(around, axis=0)


@dataclass(frozen=True, eq=False)
class _Clusters:
    """The sample in exact clusters. Each array is (n,)."""

    labels: Ints
    misses: Floats
    """Each value over its centre, less 1."""
    precisions: Floats
    """The inverse of the variance to expect of a miss."""

    @classmethod
    def of(cls, values: Floats, k: int, noise: float) -> Self:
        values = np.minimum(values, np.quantile(values, 0.995))
        counts, edges = np.histogram(values, _BINS, (0, values.max()))
        centers = optimum(Dataset((edges[:-1] + edges[1:]) / 2, counts), k)[0][:, 0]
        labels = np.searchsorted((centers[:-1] + centers[1:]) / 2, values)
        own = centers[labels]
        return cls(labels, values / own - 1, 1 / (_VARIETY**2 + (noise / own) ** 2))

    @property
    def width(self) -> float:
        return float(np.average(np.abs(self.misses), weights=self.precisions))

    def change_of(self, fit: Floats, terms: Floats) -> Floats:
        """One Gauss-Newton step for the coefficients of the (n, 19) `terms`."""
        scores = np.abs(self.misses) * np.sqrt(self.precisions)
        usual = 1.5 * np.average(scores, weights=self.precisions) or 1
        # Cauchy's weight discounts the voxels that mix two tissues.
        weights = self.precisions / (1 + (scores / usual) ** 2)
        # The centres are free to move too, or they would hold the field back.
        design = np.hstack([terms, np.eye(self.labels.max() + 1)[self.labels]])
        weighted = design.T * (weights / weights.sum())
        # The wider the clusters, the more of a bend in the field could be the subject's own.
        ridge = np.full(len(weighted), 1e-6)
        ridge[: len(fit)] += _STIFFNESS * self.width**2 * (_POWERS.sum(axis=1) - 1)
        pull = weighted @ self.misses
        pull[: len(fit)] -= ridge[: len(fit)] * fit
        return np.linalg.solve(weighted @ design + np.diag(ridge), pull)[: len(fit)]
