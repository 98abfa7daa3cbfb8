"""Kernels that keep each cluster's running totals, and move the centres to their means.

Only points that change cluster are added and taken away. Sums are pairs of float64, a value and
what rounding took from it, so that an outlier passing through a cluster leaves no trace.
"""

from functools import partial

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.engine.lanes import fused
from kmeans_studio.engine.parallel import kernel, subroutine

# A cluster's row: these columns, then d sums, then their d remainders.
WEIGHT, _WEIGHT_REST, MEMBERS, COST, ARRIVED, SUMS = range(6)


@subroutine
def two_sum(a: float, b: float) -> tuple[float, float]:
    """`a + b`, and exactly what its rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@partial(subroutine, reorder=True)
def _error(points: Array, i: int, centers: Floats, j: int) -> float:
    total = 0.0
    for t in range(points.shape[1]):
        step = points[i, t] - centers[j, t]
        total += step * step
    return total


@subroutine
def _book(points: Array, i: int, weight: float, centers: Floats, j: int, totals: Floats) -> None:
    """Add point `i` to cluster `j`, or take it away if `weight` is negative."""
    d = points.shape[1]
    totals[j, WEIGHT], lost = two_sum(totals[j, WEIGHT], weight)
    totals[j, _WEIGHT_REST] += lost
    totals[j, MEMBERS] += 1 if weight > 0 else -1
    totals[j, COST] += weight * _error(points, i, centers, j)
    for t in range(d):
        value = np.float64(points[i, t])
        product = weight * value
        high, low = np.uint64(SUMS + t), np.uint64(SUMS + d + t)
        totals[j, high], lost = two_sum(totals[j, high], product)
        totals[j, low] += lost + fused(weight, value, -product)


@kernel
def tally(
    points: Array, weights: Floats, centers: Floats, labels: Array, moved: Array, count: int
) -> Floats:
    """What the first `count` changes in `moved` do to the totals. If it is -1, all points' totals."""
    k, d = centers.shape
    totals = np.empty((k, SUMS + 2 * d), np.float64)
    for j in range(k):
        for column in range(SUMS + 2 * d):
            totals[j, column] = 0.0
    for at in range(len(points) if count < 0 else count):
        i = np.uint64(at if count < 0 else moved[at] >> 16)
        weight = weights[i] if len(weights) else 1.0
        if weight > 0:
            _book(points, i, weight, centers, labels[i], totals)
            if count >= 0:
                totals[labels[i], ARRIVED] += weight
                _book(points, i, -weight, centers, np.uint16(moved[at] & 0xFFFF), totals)
    return totals


@subroutine
def _merge_pair(totals: Floats, part: Floats, j: int, high: int, low: int) -> None:
    total, lost = two_sum(totals[j, high], part[j, high])
    totals[j, high], totals[j, low] = two_sum(total, lost + totals[j, low] + part[j, low])


@kernel
def merge(totals: Floats, part: Floats, pinned: Bools) -> tuple[float, float, int]:
    """Add `part` to `totals`. Returns the cost, the weight that moved and the empty clusters."""
    d = (totals.shape[1] - SUMS) // 2
    cost = arrived = 0.0
    empty = 0
    for j in range(len(totals)):
        _merge_pair(totals, part, j, np.int64(WEIGHT), np.int64(_WEIGHT_REST))
        for t in range(d):
            _merge_pair(totals, part, j, SUMS + t, SUMS + d + t)
        totals[j, MEMBERS] += part[j, MEMBERS]
        totals[j, COST] += part[j, COST]
        if totals[j, MEMBERS] == 0:
            empty += not pinned[j]
            for column in range(totals.shape[1]):
                totals[j, column] = 0.0
        cost += totals[j, COST]
        arrived += part[j, ARRIVED]
    return cost, arrived, empty


@kernel
def move(
    centers: Floats, totals: Floats, pinned: Bools, scale: float, shifts: Array
) -> tuple[float, float]:
    """Move each centre to its mean. Returns the cost with the old labels, and the longest move.

    `shifts` gets the most that this can take from the margin of a point in each cluster.
    """
    k, d = centers.shape
    cost = longest = runner_up = 0.0
    steps = np.empty(k, np.float64)
    for j in range(k):
        weight = totals[j, WEIGHT]
        travelled = saved = 0.0
        if totals[j, MEMBERS] and not pinned[j]:
            for t in range(d):
                rough = totals[j, SUMS + t] / weight
                rest = fused(-rough, weight, totals[j, SUMS + t]) + totals[j, SUMS + d + t]
                mean, lost = two_sum(rough, (rest - rough * totals[j, _WEIGHT_REST]) / weight)
                step = mean - centers[j, t]
                centers[j, t] = mean
                travelled += step * step
                saved += step * (step + 2 * lost)
        totals[j, COST] -= weight * saved
        cost += totals[j, COST]
        steps[j] = np.sqrt(travelled)
        if steps[j] > longest:
            longest, runner_up = steps[j], longest
        elif steps[j] > runner_up:
            runner_up = steps[j]
    for j in range(k):
        rival = runner_up if steps[j] == longest else longest
        shifts[j] = (steps[j] + rival) * scale * (1 + 2.0**-20)
    return cost, longest


@kernel
def measure(points: Array, centers: Floats, labels: Array, errors: Floats) -> None:
    """Each point's squared distance to its labelled centre."""
    for i in range(len(points)):
        errors[i] = _error(points, np.uint64(i), centers, labels[i])


@subroutine
def _precedes(centers: Floats, direction: Floats, a: int, b: int) -> bool:
    along_a = along_b = 0.0
    for t in range(len(direction)):
        along_a += centers[a, t] * direction[t]
        along_b += centers[b, t] * direction[t]
    if along_a != along_b:
        return along_a < along_b
    for t in range(centers.shape[1]):
        if centers[a, t] != centers[b, t]:
            return bool(centers[a, t] < centers[b, t])
    return False


@kernel
def renumber(centers: Floats, direction: Floats, order: Array) -> None:
    """Sort `order` along `direction`, then by column. Quick when it is nearly sorted already."""
    for rank in range(1, len(order)):
        j = order[rank]
        while rank and _precedes(centers, direction, j, order[rank - 1]):
            order[rank] = order[rank - 1]
            rank -= 1
        order[rank] = j
