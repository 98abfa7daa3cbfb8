"""Colours that earn an exact palette entry, which k-means alone would blur or pass over."""

import numpy as np

from kmeans_studio.arrays import Bytes, Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.engine.palette.survey import PURE, packed
from kmeans_studio.engine.palette.tally import Tally, totals_by

_ENTRIES_PER_MARK = 10
_MARK_SHARES = (0.0003, 0.01)
_MARK_RADIUS, _MOAT_RADIUS = 20, 44
"""In RGB levels: a mark's pixels lie within the first, and few others within the second."""


def earned(counted: Tally, k: int, taken: Bytes) -> Bytes:
    """(n, 4): `taken`, then the backgrounds and marks for which `k` entries have room."""
    taken = np.vstack([taken, _backgrounds(counted, k, taken)])
    room = min(k // _ENTRIES_PER_MARK, (k - len(taken)) // 2)
    for mark in _marks(counted):
        if room and not (np.linalg.norm(taken - mark, axis=1) < _MOAT_RADIUS).any():
            taken, room = np.vstack([taken, mark.astype(np.uint8)]), room - 1
    return taken


def _backgrounds(counted: Tally, k: int, taken: Bytes) -> Bytes:
    """Pure white and black where they are flat, then any flat colour with an entry's share."""
    shares = counted.flat_areas / max(1, counted.counts[counted.colours[:, 3] > 0].sum())
    pure = np.isin(packed(counted.flats), packed(PURE))
    worthy = shares >= np.where(pure, 0.002, max(1 / k, 0.01))
    chosen = np.flatnonzero(worthy & ~np.isin(packed(counted.flats), packed(taken)))
    chosen = chosen[np.argsort(~pure[chosen], kind="stable")][: k - len(taken)]
    if 0 < len(chosen) == k - len(taken) and not (pure & (shares > 0.1))[chosen[-1]]:
        chosen = chosen[:-1]  # The rest of the picture needs the last entry more.
    return counted.flats[chosen]


def _marks(counted: Tally) -> Floats:
    """Small, tight groups of opaque pixels with no like colour elsewhere, the loneliest first."""
    opaque = counted.colours[:, 3] == 255
    colours, counts = counted.colours[opaque], counted.counts[opaque]
    _, cells = np.unique((colours[:, :3].astype(int) >> 4) @ [1, 16, 256], return_inverse=True)
    sizes = totals_by(cells, counts)
    means = np.stack([totals_by(cells, counts * axis) / sizes for axis in colours.T], 1)
    least, most = np.maximum(4, np.multiply(_MARK_SHARES, counts.sum()))
    inside, around, afar = np.zeros((3, len(sizes)))
    totals = np.zeros_like(means)
    _look_around(means, sizes, inside, around, afar, totals)
    found = np.flatnonzero((inside >= least) & (inside <= most) & (around < 1.5 * inside))
    found = found[np.argsort(afar[found] / inside[found], kind="stable")]
    marks: Floats = np.rint(totals[found] / inside[found, None])
    return marks


@kernel
def _look_around(
    means: Floats, sizes: Floats, inside: Floats, around: Floats, afar: Floats, totals: Floats
) -> None:
    """Count each cell's pixels within a mark, a moat and two moats, and sum the mark's colours."""
    for cell in range(len(means)):
        for other in range(len(means)):
            gap = 0.0
            for axis in range(3):
                gap += (means[cell, axis] - means[other, axis]) ** 2
            afar[cell] += sizes[other] * (gap < (2 * _MOAT_RADIUS) ** 2)
            around[cell] += sizes[other] * (gap < _MOAT_RADIUS**2)
            if gap < _MARK_RADIUS**2:
                inside[cell] += sizes[other]
                for axis in range(4):
                    totals[cell, axis] += sizes[other] * means[other, axis]
