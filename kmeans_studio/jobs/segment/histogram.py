"""How the values spread, and which cluster takes which: counted on a sample, at every iteration."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.segment.drawing import value_range
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.voxels import Voxels, level

_BINS = 128
_TAIL = 0.25
"""How far past nearly all values the bins reach, in its widths: an outlier must not squash them."""


def _range(scan: Scan, values: Floats) -> tuple[float, float]:
    low, high = value_range(scan)
    reach = _TAIL * (high - low)
    near = values[(values >= low - reach) & (values <= high + reach)]
    return float(near.min(initial=low)), float(near.max(initial=high))


@dataclass(frozen=True, eq=False)
class Bins:
    voxels: Voxels
    edges: Floats
    of_sample: Ints
    """Each sampled voxel's bin. One past the last is for those that fall in none."""

    @classmethod
    def over(cls, voxels: Voxels) -> Self:
        scan = voxels.scans[0]
        where = scan.sample()
        values = level(voxels.clustered[0], where)
        if voxels.keep is not None:
            values = np.where(voxels.keep[where], values, level(scan, where))
        low, high = _range(scan, values)
        step = (high - low) / _BINS * (1 + 1e-9)
        if scan.stored.dtype.kind != "f":
            # Bins that held unequal numbers of whole values would look like a comb.
            step = math.ceil(step / scan.slope) * scan.slope
            low = (
                math.floor((low - scan.intercept) / scan.slope) - 0.5
            ) * scan.slope + scan.intercept
        count = max(1, math.ceil((high - low) / step))
        places = (values - low) / step
        inside = (places >= 0) & (places < count)
        if scan.valid is not None:
            inside &= scan.valid[where]
        bins = np.where(inside, places, count).astype(np.intp).ravel()
        return cls(voxels, low + step * np.arange(count + 1), bins)

    def counts(self, result: Segmentation | None) -> Ints:
        """(k + 1, bins), with what is left out or not yet clustered first."""
        width, rows = len(self.edges), 1 + (result.k if result else 0)
        cells = self.of_sample
        if result:
            cells = cells + width * result.labels(self.voxels.scans[0].sample()).ravel().astype(int)
        return np.bincount(cells, minlength=rows * width).reshape(rows, width)[:, :-1]
