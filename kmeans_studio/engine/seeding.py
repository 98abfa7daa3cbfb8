"""The starts, and the coreset that stands in for large data.

Each start adds to the (g, d) centres `given` until there are k, or the distinct points run out.
"""

import math

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.sampling import BLOCK, draw_by_error, pool_cells, try_centers
from kmeans_studio.engine.kernels.totals import measure
from kmeans_studio.engine.lloyd import Lloyd
from kmeans_studio.progress import report

_CHUNK = 1 << 15
_ONE_BY_ONE = 5e7
"""The `work` up to which k-means++ may take a pass for each pick."""
_BATCHES = 8
_FEW_COLUMNS = 16


def work(dataset: Dataset, k: int) -> int:
    """The arithmetic in labelling every point. Effort goes by this, never by the clock."""
    n, d = dataset.points.shape
    return int(n * k * (d + 8))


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


def kmeans_plus_plus(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """Greedy k-means++, in the order picked: draw a few by error, and keep the most helpful."""
    points, weights = dataset.zoomed, dataset.masses
    n, d = points.shape
    errors = np.full(n, np.inf)
    chunk = BLOCK * -(-max(dataset.chunk(1), 2**16 // d) // BLOCK)

    def costs(candidates: Floats, keep: bool) -> Floats:
        found = np.empty((len(candidates), -(-n // BLOCK)))
        map_chunks(
            lambda a, b: try_centers(points, weights, errors, a, b, candidates, keep, found),
            n,
            chunk,
        )
        return found

    picked = [given.copy() if len(given) else points[draw_rows(dataset, 1, rng)].astype(np.float64)]
    rows = np.zeros(2 + int(math.log(k)), np.int64)
    for chances in rng.random((k - len(picked[0]), len(rows))):
        report()
        if not draw_by_error(weights, errors, costs(picked[-1], True)[-1], chances, rows):
            break
        candidates = points[rows].astype(np.float64)
        best = costs(candidates, False).sum(axis=1).argmin()
        picked.append(candidates[best : best + 1])
    return np.concatenate(picked)


def batched_plus_plus(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """Greedy k-means++ with many picks to a pass, as in k-means||, where one by one is too slow."""
    if work(dataset, k) < _ONE_BY_ONE:
        return kmeans_plus_plus(dataset, given, k, rng)
    picked = kmeans_plus_plus(dataset, given, max(1, len(given)), rng)
    errors = _nearest(dataset, picked)[1]
    while len(picked) < k and errors.any():
        report()
        count = min(3 * len(picked), k // _BATCHES + 1, k - len(picked))
        candidates = dataset.zoomed[draw(errors, rng.random(3 * count))].astype(np.float64)
        labels, left = _nearest(dataset, candidates)
        # A point credits only its nearest candidate, so one that is drawn twice is picked once.
        gains = np.bincount(labels, (errors - left).clip(0), len(candidates))
        best = (-gains).argsort(kind="stable")[: min(count, np.count_nonzero(gains))]
        picked = np.concatenate([picked, candidates[best]])
        errors = np.minimum(errors, _nearest(dataset, candidates[best])[1])
    return picked


def coreset_size(dataset: Dataset, k: int) -> int | None:
    """How many points should stand in for the dataset. None if it is small enough as it is."""
    size = max(20_000, 150 * k)
    return size if len(dataset.points) > 2 * size and dataset.zoom == 1 else None


def for_search(dataset: Dataset, given: Floats, k: int, rng: Generator) -> Floats:
    """k-means++, which on large data looks at a sample first, and on wide data is shrunk."""
    sample = dataset
    if size := coreset_size(dataset, k):
        sample = Dataset(dataset.points[draw_rows(dataset, size // 4, rng)])
    picks = batched_plus_plus(sample, given, k, rng)
    if len(picks) < k:
        return batched_plus_plus(dataset, picks, k, rng)
    return _shrunk(sample, picks) if picks.shape[1] > _FEW_COLUMNS and not len(given) else picks


def _shrunk(dataset: Dataset, picks: Floats) -> Floats:
    """Drawn halfway to their mean, again and again while that is cheaper.

    Among many columns a point is mostly noise, and as a centre would keep no point but itself.
    """
    mean, least = picks.mean(axis=0), _nearest(dataset, picks)[1].sum()
    while (cost := _nearest(dataset, nearer := (picks + mean) / 2)[1].sum()) < least:
        picks, least = nearer, cost
    return picks


def _nearest(dataset: Dataset, centers: Floats) -> tuple[Ints, Floats]:
    """(n,) labels and weighted errors."""
    labels = dataset.nearest(centers / dataset.zoom, np.uint16)
    errors = dataset.zoomed_errors(centers, labels)
    return labels, errors if dataset.weights is None else errors * dataset.weights


def coreset(rough: Lloyd, size: int, rng: Generator) -> Dataset:
    """About `size` weighted points, or fewer, on which any centres cost much as they do on all."""
    return _cell_means(rough, size) or _sensitivity_sample(rough, size, rng)


def _cell_means(rough: Lloyd, size: int) -> Dataset | None:
    """The means of the finest grid that fits, if that is much finer than the clusters.

    They have none of a sample's noise, but only few columns or repeated rows make few cells.
    """
    dataset, (n, d) = rough.dataset, rough.dataset.points.shape
    some = slice(None, None, n // 1000)
    errors = Dataset(dataset.points[some]).errors(rough.centers.at, rough.labels[some])
    if d > _FEW_COLUMNS or not errors.any():
        return None
    for width in np.sqrt(np.median(errors[errors > 0])) / (64, 32, 16, 8, 4):
        report()
        cells = np.zeros((size, d + 1))
        if count := pool_cells(dataset.points, dataset.masses, width, cells):
            return Dataset(cells[:count, :d] / cells[:count, d:], cells[:count, d])
    return None


def _sensitivity_sample(rough: Lloyd, size: int, rng: Generator) -> Dataset:
    """A sample that favours badly served points, so that small, far clusters survive in it."""
    dataset, sizes, costs, k = rough.dataset, rough.sizes, rough.costs, len(rough.sizes)
    # Each rough cluster gets draws both for being there and for its size. Within it, half go by
    # weight and half by error, so one enormous outlier cannot take them all.
    draws = size * ((sizes > 0) / np.count_nonzero(sizes) + sizes / sizes.sum()) / 2
    by_weight = np.divide(draws / 2, sizes, out=np.zeros(k), where=sizes > 0)
    by_error = np.divide(draws / 4, costs, out=np.zeros(k), where=costs > 0)
    by_error += size / 4 / costs.sum() if costs.sum() > 0 else 0
    streams = rng.spawn(-(-len(rough.labels) // _CHUNK))

    def sample(start: int, stop: int) -> tuple[Array, Floats]:
        points, found, errors = (
            dataset.points[start:stop],
            rough.labels[start:stop],
            np.empty(stop - start),
        )
        weights = np.ones(stop - start) if dataset.weights is None else dataset.weights[start:stop]
        measure(points, rough.centers.at, found, errors)
        odds = np.minimum(weights * (by_weight.take(found) + errors * by_error.take(found)), 1)
        rows = np.flatnonzero(streams[start // _CHUNK].random(stop - start) < odds)
        return points[rows], weights[rows] / odds[rows]

    points, weights = zip(*map_chunks(sample, len(rough.labels), _CHUNK), strict=True)
    return Dataset(np.concatenate(points), np.concatenate(weights))
