"""Kernels that keep each cluster's running totals, and move the centres to their means.

Only points that change cluster are added and taken away. Sums are compensated (Knuth's TwoSum):
each is a value and what rounding took from it, so that an outlier passing through a cluster leaves
no trace. `points` is (n, d), `weights` (n,) or empty, `centers` (k, d), `labels` (n,) uint16, and
`totals` has a row for each cluster.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import fused, load4, splat4, times_add

# A cluster's row: these columns, then its sums, then their remainders, both padded to fours.
WEIGHT, _WEIGHT_REST, MEMBERS, COST, ARRIVED, SUMS = range(6)
EVERYTHING, COST_ONLY = -1, -2


@subroutine
def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's TwoSum: `a + b`, and exactly what its rounding lost. For float64, or SIMD lanes."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@subroutine
def squared_distance(points: Array, i: int, centers: Floats, j: int, ahead: int) -> float:
    """From point `i` to centre `j`, in float64. A long row `ahead` is fetched meanwhile."""
    d = points.shape[1]
    x, c, whole = i * d, j * d, d & -4
    squares = splat4(0.0)
    if d & 3:
        step = load4(points, x + whole, d & 3) - load4(centers, c + whole, d & 3)
        squares = step * step
    if d >= 16:  # Separate sums need not wait for each other.
        second = third = fourth = splat4(0.0)
        for t in range(0, d & -16, 16):
            simd.prefetch(points, ahead * d + t)
            simd.prefetch(points, ahead * d + t + 16 - 64 // points.itemsize)
            p = load4(points, x + t, 4) - load4(centers, c + t, 4)
            q = load4(points, x + t + 4, 4) - load4(centers, c + t + 4, 4)
            r = load4(points, x + t + 8, 4) - load4(centers, c + t + 8, 4)
            s = load4(points, x + t + 12, 4) - load4(centers, c + t + 12, 4)
            squares, second = times_add(p, p, squares), times_add(q, q, second)
            third, fourth = times_add(r, r, third), times_add(s, s, fourth)
        squares = (squares + second) + (third + fourth)
    for t in range(d & -16, whole, 4):
        step = load4(points, x + t, 4) - load4(centers, c + t, 4)
        squares = squares + step * step
    return float(simd.total(squares))


@subroutine
def prefetch_row(points: Array, i: int) -> None:
    for t in range(0, points.shape[1], 64 // points.itemsize):
        simd.prefetch(points, i * points.shape[1] + t)


@subroutine
def _add_four(totals: Floats, at: int, weight: float, values: Any) -> None:
    rests = at + (totals.shape[1] - SUMS >> 1)
    product = splat4(weight) * values
    sums, lost = two_sum(load4(totals, at, 4), product)
    lost = lost - fused(splat4(-weight), values, product)
    simd.store(totals, at, sums)
    simd.store(totals, rests, load4(totals, rests, 4) + lost)


@subroutine
def _book(points: Array, i: int, weight: float, j: int, totals: Floats) -> None:
    """Add point `i` to the sums of cluster `j`, or take it away if `weight` is negative."""
    d, row, sums = points.shape[1], np.uint64(j), j * totals.shape[1] + SUMS
    totals[row, WEIGHT], lost = two_sum(totals[row, WEIGHT], weight)
    totals[row, _WEIGHT_REST] += lost
    totals[row, MEMBERS] += 1.0 if weight > 0 else -1.0
    whole = d & -4
    for t in range(0, whole, 4):
        _add_four(totals, sums + t, weight, load4(points, i * d + t, 4))
    if d & 3:
        _add_four(totals, sums + whole, weight, load4(points, i * d + whole, d & 3))


@kernel
def blank(k: int, d: int) -> Floats:
    """The totals of `k` empty clusters."""
    totals = np.empty((k, SUMS + 2 * (d + 3 & -4)), np.float64)
    for j in range(k):
        for column in range(totals.shape[1]):
            totals[j, column] = 0.0
    return totals


@kernel
def tally(
    points: Array, weights: Floats, centers: Floats, labels: Array, moved: Array, count: int
) -> Floats:
    """What the first `count` changes in `moved` do to the totals; or EVERYTHING, or COST_ONLY."""
    k, d = centers.shape
    totals = blank(k, d)
    for i in range(len(points) if count < 0 else 0):
        weight, label = weights[i] if len(weights) else 1.0, np.int64(labels[i])
        if weight > 0:
            totals[label, COST] += weight * squared_distance(points, i, centers, label, i)
            if count == EVERYTHING:
                _book(points, i, weight, label, totals)
    for at in range(count):
        if at + 4 < count:
            prefetch_row(points, moved[at + 4] >> 16)
        i, left = moved[at] >> 16 & 0xFFFFFFFF, moved[at] & 0xFFFF
        weight, label = weights[i] if len(weights) else 1.0, np.int64(labels[i])
        if weight > 0:
            totals[label, ARRIVED] += weight
            totals[label, COST] += weight * squared_distance(points, i, centers, label, i)
            totals[left, COST] -= weight * squared_distance(points, i, centers, left, i)
            _book(points, i, weight, label, totals)
            _book(points, i, -weight, left, totals)
    return totals


@kernel
def tally_colours(
    points: Array, weights: Floats, centers: Floats, labels: Array, moved: Array, count: int
) -> Floats:
    """`tally` for what `distinct` makes of a photo.

    Neighbours mostly share a label, and sums of whole numbers need no compensation.
    """
    totals, stop = blank(len(centers), 3), count if count >= 0 else len(points)
    for sign in range(1, -2 if count >= 0 else 0, -2):
        at = 0
        while at < stop:
            first, j = at, _event(labels, moved, count, at, sign)[1]
            centre, sums, cost, mass = load4(centers, 3 * j, 3), splat4(0.0), splat4(0.0), 0.0
            while at < stop:
                i, label = _event(labels, moved, count, at, sign)
                if label != j:
                    break
                point, weight = load4(points, 3 * i, 3), weights[np.uint64(i)]
                step = point - centre
                sums, cost = sums + point * weight, cost + step * step * weight
                mass, at = mass + weight, at + 1
            totals[j, COST] += sign * simd.total(cost)
            if count != COST_ONLY:
                totals[j, WEIGHT] += sign * mass
                totals[j, MEMBERS] += sign * (at - first)
                totals[j, ARRIVED] += mass if sign > 0 else 0.0
                place = j * totals.shape[1] + SUMS
                simd.store(totals, place, load4(totals, place, 4) + sums * sign)
    return totals


@subroutine
def _event(labels: Array, moved: Array, count: int, at: int, sign: int) -> tuple[Any, Any]:
    """A point, and the cluster that it joins or, with a negative `sign`, leaves."""
    i = moved[np.uint64(at)] >> 16 if count >= 0 else at
    return i, np.int64(labels[np.uint64(i)] if sign > 0 else moved[np.uint64(at)] & 0xFFFF)


@kernel
def tally_clusters(
    points: Array, weights: Floats, centers: Floats, rows: Array, starts: Array, plain: bool
) -> Floats:
    """`tally` a cluster at a time, for when all their totals would not fit in the cache.

    `rows[starts[j]:starts[j + 1]]` has `i` for each point that joins cluster `j`, and `~i` for
    each that leaves. `plain` sums are not compensated until they are merged.
    """
    k, d = centers.shape
    totals = blank(k, d)
    for j in range(k):
        for at in range(starts[j], starts[j + 1]):
            i, ahead = rows[at] ^ rows[at] >> 63, rows[at + 2 if at + 2 < len(rows) else at]
            ahead ^= ahead >> 63
            simd.prefetch(points, ahead * d)
            weight = weights[i] if len(weights) else 1.0
            if weight > 0:
                weight = weight if i == rows[at] else -weight
                totals[j, COST] += weight * squared_distance(points, i, centers, j, ahead)
                totals[j, ARRIVED] += weight if weight > 0 else 0.0
                if not plain:
                    _book(points, i, weight, j, totals)
                else:
                    totals[j, WEIGHT] += weight
                    totals[j, MEMBERS] += weight
                    for t in range(d):
                        totals[j, np.uint64(SUMS + t)] += weight * points[np.uint64(i), t]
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

    (k,) `shifts` gets the most that this can take from Hamerly's bound for each cluster's points:
    its own centre's move, and the longest of the others'.
    """
    k, d = centers.shape
    rests = (totals.shape[1] + SUMS) // 2
    cost = longest = runner_up = 0.0
    steps = np.empty(k, np.float64)
    for j in range(k):
        weight = totals[j, WEIGHT]
        travelled = saved = 0.0
        if totals[j, MEMBERS] and not pinned[j]:
            for t in range(d):
                rough = totals[j, SUMS + t] / weight
                rest = fused(-rough, weight, totals[j, SUMS + t]) + totals[j, rests + t]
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
        errors[i] = squared_distance(points, i, centers, np.int64(labels[i]), i + 1)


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
