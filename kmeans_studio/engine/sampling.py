"""A small weighted stand-in for a large dataset, on which the search is affordable."""

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.seeding import draw_rows, plus_plus

_CHUNK = 1 << 15


def stand_in(dataset: Dataset, k: int, rng: Generator) -> Dataset:
    """A sample that favours badly served points, so that small, far clusters survive in it.

    Its points are in the engine's units. A dataset that is small already stands for itself.
    """
    size = max(20_000, 150 * k)
    if len(dataset.points) <= 2 * size or dataset.zoom != 1:
        return dataset
    glance = Dataset(dataset.points[draw_rows(dataset, size // 4, rng)])
    rough = plus_plus(glance, np.empty((0, dataset.points.shape[1])), k, rng)
    labels = dataset.nearest(rough, np.uint16)

    def measured(start: int, stop: int) -> tuple[Floats, Floats]:
        part = Dataset(dataset.points[start:stop])
        weights = np.ones(stop - start) if dataset.weights is None else dataset.weights[start:stop]
        return weights, weights * part.errors(rough, labels[start:stop])

    def total(start: int, stop: int) -> Floats:
        return np.array([np.bincount(labels[start:stop], x, k) for x in measured(start, stop)])

    sizes, costs = np.sum(map_chunks(total, len(labels), _CHUNK), axis=0)
    # Each rough cluster gets draws both for being there and for its size. Within it, half go by
    # weight and half by error, so one enormous outlier cannot take them all.
    draws = size * ((sizes > 0) / np.count_nonzero(sizes) + sizes / sizes.sum()) / 2
    by_weight = np.divide(draws / 2, sizes, out=np.zeros(k), where=sizes > 0)
    by_error = np.divide(draws / 4, costs, out=np.zeros(k), where=costs > 0)
    by_error += size / 4 / costs.sum() if costs.any() else 0
    streams = rng.spawn(-(-len(labels) // _CHUNK))

    def sample(start: int, stop: int) -> tuple[Array, Floats]:
        weights, errors = measured(start, stop)
        found = labels[start:stop]
        odds = np.minimum(weights * by_weight.take(found) + errors * by_error.take(found), 1)
        rows = np.flatnonzero(streams[start // _CHUNK].random(stop - start) < odds)
        return dataset.points[start + rows], weights[rows] / odds[rows]

    points, weights = zip(*map_chunks(sample, len(labels), _CHUNK), strict=True)
    return Dataset(np.concatenate(points), np.concatenate(weights))
