"""The exact optimum in one dimension, where clusters are runs of the sorted values.

Dynamic programming finds the best split when each cluster costs a fixed price, in about linear
time whatever K is. A few tries then find the price at which that split has K clusters.
"""

import numpy as np

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.distinct import MAX_VALUES, distinct
from kmeans_studio.engine.kernels.jit import kernel, map_chunks, subroutine
from kmeans_studio.engine.kernels.simd import fused
from kmeans_studio.engine.kernels.totals import two_sum
from kmeans_studio.progress import report

_BINS = 2**15


def optimum(dataset: Dataset, k: int) -> tuple[Floats, bool]:
    """At most `k` centres in the engine's units, and whether the values had to be binned."""
    values, weights = dataset.zoomed[:, 0], dataset.weights
    if weights is None:
        found = distinct(values)
        values, weights = found.points[:, 0], found.counts
    else:
        values, weights = values[weights > 0], weights[weights > 0]
        if not (values[1:] > values[:-1]).all():
            values, numbers = np.unique(values, return_inverse=True)
            weights = np.bincount(numbers, weights).astype(np.float64)
    binned = weights is None or len(values) > MAX_VALUES
    if weights is None or binned:
        values, weights = _bin(values, weights)
    values = values.astype(np.float64)
    if len(values) <= k:
        return values[:, None], binned
    return _means(values, weights, _split(values, weights, k))[:, None], binned


def _bin(values: Array, weights: Floats | None) -> tuple[Floats, Floats]:
    """Means and weights of bins that are narrow both in value and in share of the points."""
    even = np.linspace(float(values.min()), float(values.max()), _BINS)
    edges = np.union1d(values[:: len(values) // _BINS], even.astype(values.dtype))

    def total(start: int, stop: int) -> Floats:
        # Weighted values are sorted already.
        part = np.sort(values[start:stop]) if weights is None else values[start:stop]
        firsts = part.searchsorted(edges)
        counts = np.diff(firsts, append=len(part))
        used = np.flatnonzero(counts)
        totals = np.zeros((2, len(edges)))
        if weights is None:
            totals[0] = counts
        else:
            totals[0, used] = np.add.reduceat(weights[start:stop], firsts[used])
            part = part * weights[start:stop]
        totals[1, used] = np.add.reduceat(part, firsts[used], dtype=np.float64)
        return totals

    sizes, sums = sum(map_chunks(total, len(values), 1 << 21), np.zeros((2, len(edges))))
    return np.sort(sums[sizes > 0] / sizes[sizes > 0]), sizes[sizes > 0]


def _means(values: Floats, weights: Floats, cuts: Ints) -> Floats:
    firsts = values[cuts[:-1]]
    offsets = weights * (values - np.repeat(firsts, np.diff(cuts)))
    means: Floats = np.add.reduceat(offsets, cuts[:-1]) / np.add.reduceat(weights, cuts[:-1])
    return firsts + means


def _split(values: Floats, weights: Floats, k: int) -> Ints:
    """The k + 1 indices that cut the values into the cheapest k runs."""
    m = len(values)
    moments = np.zeros((m + 1, 6))
    _accumulate(values, weights, moments)
    room = np.empty((4, m + 1), np.int64)

    def cheapest(price: float) -> tuple[Ints, float]:
        report()
        count, cost = _cheapest_cuts(moments, price, room)
        return room[0, : count + 1].copy(), cost

    few: Ints = np.array([0, m])
    many: Ints = np.arange(m + 1)
    few_cost, many_cost = _run_cost(moments, 0, m), 0.0
    # Cost falls about as 1 / K², which suggests a price. Where it is no help, the price at which
    # the two bracketing splits tie either finds one between them or proves that none is better.
    guess: float | None = 2 * few_cost / k**3
    while len(few) - 1 < k:
        cuts, cost = cheapest(guess or (few_cost - many_cost) / (len(many) - len(few)))
        if len(few) < len(cuts) < len(many):
            guess = 2 * cost * (len(cuts) - 1) ** 2 / k**3
            if len(cuts) - 1 <= k:
                few, few_cost = cuts, cost
            else:
                many, many_cost = cuts, cost
        elif guess:
            guess = None
        else:
            return _splice(few, many, k)
    return few


def _splice(few: Ints, many: Ints, k: int) -> Ints:
    """Join two splits that tie, where a run of `many` lies within one of `few`, to have k runs."""
    extra = k + 1 - len(few)
    at = int(np.argmax(many[extra + 1 : extra + len(few)] <= few[1:]))
    return np.concatenate([many[: at + extra + 1], few[at + 1 :]])


@subroutine
def _extend(moments: Floats, to: int, source: int, column: int, high: float, low: float) -> None:
    total, lost = two_sum(moments[source, column], high)
    lost += moments[source, column + 1] + low
    moments[to, column], moments[to, column + 1] = two_sum(total, lost)


@kernel
def _accumulate(values: Floats, weights: Floats, moments: Floats) -> None:
    """Running sums of w, w x and w x², as pairs of float64.

    They grow outwards from the middle value, so that an outlier spoils no sum but its own.
    """
    middle = len(values) // 2
    for step in range(len(values)):
        i = middle - 1 - step if step < middle else step
        to, source, weight = (i, i + 1, -weights[i]) if i < middle else (i + 1, i, weights[i])
        x, x_low = two_sum(values[i], -values[middle])
        first = weight * x
        first_low = fused(weight, x, -first) + weight * x_low
        second = first * x
        second_low = fused(first, x, -second) + first_low * x + first * x_low
        for column, high, low in ((0, weight, 0.0), (2, first, first_low), (4, second, second_low)):
            _extend(moments, to, source, column, high, low)


@subroutine
def _between(moments: Floats, start: int, stop: int, column: int) -> tuple[float, float]:
    a, b = np.uint64(start), np.uint64(stop)
    high, lost = two_sum(moments[b, column], -moments[a, column])
    return high, lost + (moments[b, column + 1] - moments[a, column + 1])


@kernel
def _run_cost(moments: Floats, start: int, stop: int) -> float:
    """The cost of one cluster of the values from `start` up to `stop`."""
    if stop - start == 1:
        return 0.0
    weight, weight_low = _between(moments, start, stop, np.int64(0))
    first, first_low = _between(moments, start, stop, np.int64(2))
    second, second_low = _between(moments, start, stop, np.int64(4))
    mean = (first + first_low) / (weight + weight_low)
    rest = fused(-mean, weight, first) + first_low - mean * weight_low
    cost = fused(-mean, first, second) + (second_low - mean * (first_low + rest))
    return cost if cost > 0 else 0.0


@kernel
def _cheapest_cuts(moments: Floats, price: float, room: Array) -> tuple[int, float]:
    """The number of runs and their cost, when each adds `price`. The cuts go in `room[0]`.

    A later start for the last run, once it beats an earlier one, beats it for every later end.
    So a queue holds the starts that can still win, each with the end from which it does.
    """
    m = len(moments) - 1
    queue, wins_from, previous, runs = room[0], room[1], room[2], room[3]
    costs = np.empty(m + 1, np.float64)
    costs[0] = runs[0] = queue[0] = wins_from[0] = head = tail = 0
    for i in range(1, m + 1):
        while head < tail and wins_from[head + 1] <= i:
            head += 1
        start = queue[head]
        previous[i], runs[i] = start, runs[start] + 1
        costs[i] = costs[start] + _run_cost(moments, start, i)
        while i < m:
            rival = queue[tail]
            behind = costs[i] - costs[rival] + price * (runs[i] - runs[rival])
            earliest = wins_from[tail] if wins_from[tail] > i else i + 1
            # Gallop, then bisect, to the first end at which a run from `i` wins.
            loses, wins, stride = earliest - 1, m + 1, 1
            while wins - loses > 1:
                end = loses + stride if loses + stride < wins else (loses + wins) // 2
                end = m if wins > m and loses + stride > m else end
                if behind + _run_cost(moments, i, end) < _run_cost(moments, rival, end):
                    wins = end
                else:
                    loses, stride = end, 4 * stride
            if wins == earliest and tail > head:
                tail -= 1
                continue
            if wins <= m:
                tail += 1
                queue[tail], wins_from[tail] = i, wins
            break
    cut = m
    for at in range(runs[m], -1, -1):
        queue[at], cut = cut, previous[cut]
    return runs[m], costs[m]
