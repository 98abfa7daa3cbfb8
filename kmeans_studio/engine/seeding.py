"""The starts. Each adds centres to those already there, and stops early if points run out."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels.jit import kernel, map_chunks, subroutine
from kmeans_studio.progress import report

_BLOCK = 256


def draw(masses: Array, chances: Floats) -> Ints:
    """An index for each of `chances` in [0, 1), with odds in proportion to `masses`."""
    running = masses.cumsum()
    drawn: Ints = running.searchsorted(running[-1] * (1 - chances))
    return drawn


def draw_rows(dataset: Dataset, count: int, rng: Generator) -> Ints:
    """Row numbers, with odds by weight and with repeats."""
    if dataset.weights is None:
        return (
            ((1 - rng.random(count)) * len(dataset.points))
            .astype(np.int64)
            .clip(max=len(dataset.points) - 1)
        )
    return draw(dataset.weights, rng.random(count))


def uniform(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """Anywhere within the points' bounds."""
    points = dataset.zoomed
    if dataset.weights is not None and not dataset.weights.all():
        points = points[dataset.weights > 0]
    low, high = points.min(axis=0).astype(np.float64), points.max(axis=0).astype(np.float64)
    return np.vstack([given, rng.uniform(low, high, (k - len(given), len(low)))])


def random_points(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """Distinct points, with odds by weight."""
    chosen = dict.fromkeys(map(tuple, given.tolist()))
    rows = draw_rows(dataset, 4 * k, rng)
    while True:
        for point in dataset.zoomed[rows].tolist():
            if len(chosen) < k:
                chosen[tuple(point)] = None
        centers = np.array(list(chosen))
        if len(chosen) == k:
            return centers
        unused = dataset.zoomed_errors(centers, dataset.nearest(centers / dataset.zoom)) > 0
        masses = unused * (1.0 if dataset.weights is None else dataset.weights)
        if not masses.any():
            return centers
        rows = draw(masses, rng.random(4 * k))


@partial(subroutine, reorder=True)
def _block_cost(values: Floats, weights: Floats, start: int, size: int) -> float:
    total = 0.0
    if len(weights):
        for at in range(size):
            total += values[at] * weights[np.uint64(start + at)]
    else:
        for at in range(size):
            total += values[at]
    return total


@kernel
def _try_centers(
    points: Array,
    weights: Floats,
    errors: Floats,
    start: int,
    stop: int,
    candidates: Floats,
    keep: bool,
    costs: Floats,
) -> None:
    """Fill (candidate, block) `costs` with what each would leave. `keep` lowers `errors` to it."""
    d = points.shape[1]
    columns = np.empty((d, _BLOCK), np.float64)
    gaps = np.empty(_BLOCK, np.float64)
    for first in range(start, stop, _BLOCK):
        size = _BLOCK if first + _BLOCK < stop else stop - first
        for t in range(d):
            for at in range(size):
                columns[t, at] = points[np.uint64(first + at), t]
        for candidate in range(len(candidates)):
            for at in range(size):
                gaps[at] = 0.0
            for t in range(d):
                value = candidates[candidate, t]
                for at in range(size):
                    step = columns[t, at] - value
                    gaps[at] += step * step
            for at in range(size):
                error = errors[np.uint64(first + at)]
                gaps[at] = gaps[at] if gaps[at] < error else error
            costs[candidate, first // _BLOCK] = _block_cost(gaps, weights, first, size)
            if keep:
                for at in range(size):
                    errors[np.uint64(first + at)] = gaps[at]


@kernel
def _draw_by_error(
    weights: Floats, errors: Floats, costs: Floats, chances: Floats, rows: Array
) -> bool:
    """`draw` by weighted error, finding the block by its cost first. False if there is none."""
    total = 0.0
    for block in range(len(costs)):
        total += costs[block]
    if not total > 0:
        return False
    for trial in range(len(chances)):
        left = total * (1 - chances[trial])
        first = 0
        for block in range(len(costs)):
            if costs[block] > 0:
                first = block * _BLOCK
                if left <= costs[block]:
                    break
                left -= costs[block]
        for i in range(first, first + _BLOCK if first + _BLOCK < len(errors) else len(errors)):
            mass = errors[i] * weights[i] if len(weights) else errors[i]
            if mass > 0:
                rows[trial] = i
                left -= mass
                if left <= 0:
                    break
    return True


def kmeans_plus_plus(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """Greedy k-means++, in the order picked: draw a few by error, and keep the most helpful."""
    points, weights = dataset.zoomed, dataset.masses
    n, d = points.shape
    errors = np.full(n, np.inf)
    chunk = _BLOCK * -(-max(dataset.chunk(1), 2**16 // d) // _BLOCK)

    def costs(candidates: Floats, keep: bool) -> Floats:
        found = np.empty((len(candidates), -(-n // _BLOCK)))
        map_chunks(
            lambda a, b: _try_centers(points, weights, errors, a, b, candidates, keep, found),
            n,
            chunk,
        )
        return found

    picked = [given.copy() if len(given) else points[draw_rows(dataset, 1, rng)].astype(np.float64)]
    rows = np.zeros(2 + int(math.log(k)), np.int64)
    for chances in rng.random((k - len(picked[0]), len(rows))):
        report()
        if not _draw_by_error(weights, errors, costs(picked[-1], True)[-1], chances, rows):
            break
        candidates = points[rows].astype(np.float64)
        best = costs(candidates, False).sum(axis=1).argmin()
        picked.append(candidates[best : best + 1])
    return np.concatenate(picked)


_CHUNK = 1 << 15


def coreset(dataset: Dataset, k: int, rng: Generator) -> Dataset:
    """A sample that favours badly served points, so that small, far clusters survive in it.

    Its points are in the engine's units. A dataset that is small already stands for itself.
    """
    size = max(20_000, 150 * k)
    if len(dataset.points) <= 2 * size or dataset.zoom != 1:
        return dataset
    glance = Dataset(dataset.points[draw_rows(dataset, size // 4, rng)])
    rough = kmeans_plus_plus(glance, np.empty((0, dataset.points.shape[1])), k, rng)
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
