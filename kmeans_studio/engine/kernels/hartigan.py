"""The genetic search's inner step: Ward's merging of spare centres, then Hartigan's method.

Hartigan's method moves one point at a time, knowing that both centres will follow it, so it
leaves most of the minima where Lloyd stops. A float32 scan only proposes moves; float64 judges.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import WIDTH, greater, lesser, load4, splat, splat4

MAX_CENTERS = 254
_MASK = 255
"""The low bits of a scanned distance hold its centre's number."""
_MAX_ROUNDS = 100
_PATIENCE = 4
"""A goal is out of reach if this many more rounds like the last would fall short of it."""


@subroutine
def _gap(these: Floats, i: int, those: Floats, j: int) -> float:
    """The squared distance between two rows."""
    d, squares = these.shape[1], splat4(0.0)
    for t in range(0, d, 4):
        step = load4(these, i * d + t, 4) - load4(those, j * d + t, 4)
        squares = simd.times_add(step, step, squares)
    return float(simd.total(squares))


@subroutine
def _pull(centers: Floats, j: int, rows: Floats, i: int, keep: float, share: float) -> None:
    """Centre `j` becomes `keep` times itself plus `share` times row `i`."""
    d = centers.shape[1]
    for t in range(0, d, 4):
        kept = load4(centers, j * d + t, 4) * splat4(keep)
        simd.store(centers, j * d + t, kept + load4(rows, i * d + t, 4) * splat4(share))


@subroutine
def _rank(leaders: Any, distance: Any, weight: Any, sizes: Array, tags: Array, j: int) -> Any:
    size = simd.splat_at(sizes, j)
    price = simd.tag(distance * (size / (size + weight)), _MASK, tags, j)
    return lesser(leaders[0], price), lesser(leaders[1], greater(leaders[0], price))


@subroutine
def _cheapest(tiles: Array, tile: int, panel: Array, sizes: Array, tags: Array, k: int) -> Any:
    """For sixteen points, the two least prices of joining a cluster, tagged with its number."""
    d = tiles.shape[1] - 1
    at = tile * (d + 1) * WIDTH
    leaders, weight = (splat(np.inf), splat(np.inf)), simd.load(tiles, at + d * WIDTH)
    for j in range(0, k, 2):
        a = b = splat(0.0)
        for t in range(d):
            x = simd.load(tiles, at + t * WIDTH)
            to_a, to_b = (
                x - simd.splat_at(panel, j * d + t),
                x - simd.splat_at(panel, j * d + d + t),
            )
            a, b = simd.times_add(to_a, to_a, a), simd.times_add(to_b, to_b, b)
        leaders = _rank(_rank(leaders, a, weight, sizes, tags, j), b, weight, sizes, tags, j + 1)
    return leaders[0], leaders[1], weight


@subroutine
def _average(rows: Floats, weights: Floats, labels: Array, centers: Floats, sizes: Floats) -> None:
    for j in range(len(centers)):
        sizes[j] = 0.0
        _pull(centers, j, centers, j, 0.0, 0.0)
    for i in range(len(rows)):
        sizes[labels[i]] += weights[i]
        _pull(centers, np.int64(labels[i]), rows, i, 1.0, weights[i])
    for j in range(len(centers)):
        _pull(centers, j, centers, j, 1 / (sizes[j] + 1e-300), 0.0)


@kernel
def _merge(centers: Floats, sizes: Floats, count: int, k: int, labels: Array) -> None:
    """Join the two clusters that cost least to join, until the first `k` are all that is left."""
    prices, heirs = np.empty((count, count), np.float64), np.empty(count, np.uint16)
    for j in range(count):
        heirs[j] = j
    stale = second = -1
    for left in range(count, k, -1):
        least, into, gone = np.inf, 0, 1
        for a in range(left):
            for b in range(a):
                if left == count or a in (stale, second) or b in (stale, second):
                    joined = sizes[a] * sizes[b] / (sizes[a] + sizes[b] + 1e-300)
                    prices[a, b] = joined * _gap(centers, a, centers, b)
                if prices[a, b] < least:
                    least, into, gone = prices[a, b], b, a
        share = sizes[gone] / (sizes[into] + sizes[gone] + 1e-300)
        _pull(centers, into, centers, gone, 1 - share, share)
        _pull(centers, gone, centers, left - 1, 0.0, 1.0)
        sizes[into] += sizes[gone]
        sizes[gone], stale, second = sizes[left - 1], into, gone
        for j in range(count):
            heirs[j] = into if heirs[j] == gone else gone if heirs[j] == left - 1 else heirs[j]
    for i in range(len(labels)):
        labels[i] = heirs[labels[i]]


@kernel
def descend(
    tiles: Array, rows: Floats, weights: Floats, centers: Floats, k: int, goal: float
) -> float:
    """Turn (m, d) `centers` into k good ones, in its first rows. Returns their merit.

    The merit is the sum of squares between clusters, which the cost is a constant less. `rows` is
    (n, d), with d padded to fours. `tiles` is (n / 16, columns + 1, 16) float32, the weights last.
    No coordinate may pass 1, and m is `MAX_CENTERS` at most.
    It gives up when `goal` is out of reach.
    """
    n, d, count = len(rows), tiles.shape[1] - 1, len(centers)
    panel, scan_sizes = np.empty((count + 1, d), np.float32), np.empty(count + 1, np.float32)
    tags, sizes = np.empty(count + 1, np.int32), np.empty(count, np.float64)
    labels, rivals = np.empty(len(tiles) * WIDTH, np.uint16), np.empty(2 * WIDTH, np.uint16)
    merit = 0.0
    for scans in range(_MAX_ROUNDS):
        for j in range(count + 1):
            tags[j], scan_sizes[j] = j, sizes[j] if scans and j < count else 1.0
            for t in range(d):
                panel[j, t] = centers[j, t] if j < count else 1e3
        gain = 0.0
        for tile in range(len(tiles)):
            start = tile * WIDTH
            first, second, weight = _cheapest(tiles, tile, panel, scan_sizes, tags, count)
            if not scans:
                simd.store_tags(labels, start, first, _MASK)
                continue
            simd.store_tags(rivals, 0, first, _MASK)
            simd.store_tags(rivals, WIDTH, second, _MASK)
            size = simd.look_up(scan_sizes, labels, start)
            due = simd.not_positive(second * (size - weight) - first * (size + weight))
            due |= simd.differ(labels, start, rivals, 0)
            while due and start + simd.lowest_bit(due) < n:
                lane = simd.lowest_bit(due)
                due &= due - np.uint64(1)
                i = start + lane
                home, mass = np.int64(labels[i]), weights[i]
                other = np.int64(rivals[lane + WIDTH * (rivals[lane] == home)])
                if not sizes[home] * (1 - 1e-9) > mass > 0 or other >= k:
                    continue
                leave, join = mass / (sizes[home] - mass), mass / (sizes[other] + mass)
                saved = sizes[home] * leave * _gap(rows, i, centers, home)
                paid = sizes[other] * join * _gap(rows, i, centers, other)
                if paid < saved * (1 - 1e-9):
                    _pull(centers, home, rows, i, 1 + leave, -leave)
                    _pull(centers, other, rows, i, 1 - join, join)
                    sizes[home] -= mass
                    sizes[other] += mass
                    labels[i], gain = other, gain + saved - paid
        merit += gain
        if scans and (not gain or merit + _PATIENCE * gain < goal):
            break
        if not scans:
            _average(rows, weights, labels, centers, sizes)
            _merge(centers, sizes, count, k, labels)
            count = k
            for j in range(k):
                for t in range(d):
                    merit += sizes[j] * centers[j, t] ** 2
    return merit
