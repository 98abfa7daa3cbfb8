"""Mean silhouettes of many clusterings of the same points, measuring each distance once."""

from collections.abc import Sequence

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels.jit import kernel, map_chunks

SAMPLE_ROWS = 3000
_BLOCK = 128
_WORK_PER_REPORT = 200_000_000


def sample_rows(count: int) -> Ints:
    """The rows on which fits are scored: all of a small table."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE_ROWS), replace=False))


def scored(points: Array, fits: Sequence[Floats]) -> tuple[Floats, list[Ints], Floats]:
    """The sampled rows, brought to about unit size, and each fit's labels and silhouette."""
    sample = np.asarray(points[sample_rows(len(points))], np.float64)
    labelings = list(map(Dataset(sample).nearest, fits))
    # Squares of very large or small numbers would overflow.
    sample = sample - np.median(sample, 0)
    sample /= np.abs(sample).max() or 1
    return sample, labelings, silhouettes(sample, labelings)


def silhouettes(points: Floats, labelings: Sequence[Ints]) -> Floats:
    """One mean for each (n,) labeling of the (n, d) points. A cluster of one scores 0."""
    points = np.array(points, np.float64, order="C")
    at_once = max(1, _WORK_PER_REPORT // len(points) ** 2)
    means = []
    for at in range(0, len(labelings), at_once):
        progress.report()
        means.append(_means(points, np.array(labelings[at : at + at_once], np.int64)))
    return np.concatenate(means)


def _means(points: Floats, labels: Ints) -> Floats:
    # Every cluster of every labeling gets a slot of its own.
    edges = np.concatenate([[0], np.cumsum(labels.max(1) + 1)])
    slots = np.ascontiguousarray(labels.T + edges[:-1])
    sizes = np.bincount(slots.ravel()).astype(np.float64)

    def block_total(start: int, stop: int) -> Floats:
        sums = np.zeros((len(sizes), stop - start))
        block = np.ascontiguousarray(points[start:stop].T)
        _sum_distances(block, points, slots, np.empty(stop - start), sums)
        own, column = slots[start:stop].T, np.arange(stop - start)
        with np.errstate(invalid="ignore", divide="ignore"):
            inside = sums[own, column] / (sizes[own] - 1)
            sums /= sizes[:, None]
            sums[own, column] = sums[sizes == 0] = np.inf
            outside = np.minimum.reduceat(sums, edges[:-1])
            total: Floats = np.nansum((outside - inside) / np.maximum(inside, outside), 1)
        return total

    means: Floats = np.sum(map_chunks(block_total, len(points), _BLOCK), 0) / len(points)
    return means


@kernel
def _sum_distances(block: Floats, points: Floats, slots: Ints, gaps: Floats, sums: Floats) -> None:
    """Add each point's distance from every column of the (d, b) block to that point's slots."""
    width = block.shape[1]
    for point in range(len(points)):
        for lane in range(width):
            gaps[lane] = 0.0
        for axis in range(block.shape[0]):
            value = points[point, axis]
            for lane in range(width):
                gaps[lane] += (block[axis, lane] - value) ** 2
        for lane in range(width):
            gaps[lane] = np.sqrt(gaps[lane])
        for labeling in range(slots.shape[1]):
            slot = slots[point, labeling]
            for lane in range(width):
                sums[slot, lane] += gaps[lane]
