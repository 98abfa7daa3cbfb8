"""Kernels that pick points by their squared distance (D² sampling), or pool them in a grid."""

from functools import partial

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.kernels.jit import kernel, subroutine

BLOCK = 256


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
def try_centers(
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
    columns = np.empty((d, BLOCK), np.float64)
    gaps = np.empty(BLOCK, np.float64)
    for first in range(start, stop, BLOCK):
        size = BLOCK if first + BLOCK < stop else stop - first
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
            costs[candidate, first // BLOCK] = _block_cost(gaps, weights, first, size)
            if keep:
                for at in range(size):
                    errors[np.uint64(first + at)] = gaps[at]


@kernel
def draw_by_error(
    weights: Floats, errors: Floats, costs: Floats, chances: Floats, rows: Array
) -> bool:
    """Draw `rows` by weighted error, finding the block by its cost first. False if all are 0."""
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
                first = block * BLOCK
                if left <= costs[block]:
                    break
                left -= costs[block]
        for i in range(first, first + BLOCK if first + BLOCK < len(errors) else len(errors)):
            mass = errors[i] * weights[i] if len(weights) else errors[i]
            if mass > 0:
                rows[trial] = i
                left -= mass
                if left <= 0:
                    break
    return True


@kernel
def draw_members(weights: Floats, errors: Floats, labels: Array, left: Floats, rows: Array) -> None:
    """For each cluster, the row at which its weighted errors have used up what is `left`."""
    for i in range(len(labels)):
        j = labels[i]
        if left[j] > 0:
            mass = errors[i] * weights[i] if len(weights) else errors[i]
            if mass > 0:
                rows[j] = i
                left[j] -= mass


@kernel
def pool_cells(points: Array, weights: Floats, width: float, cells: Floats) -> int:
    """Add each point to its cell of a grid. Returns how many cells have points, or 0 if too many.

    `cells` is (most, d + 1) zeros, and gets each cell's weighted sums and then its weight.
    """
    n, d = points.shape
    keys, slots = np.empty(len(cells), np.uint64), np.empty(4 * len(cells), np.int32)
    for slot in range(len(slots)):
        slots[slot] = -1
    count, per_unit = 0, 1 / width
    for i in range(n):
        weight = weights[i] if len(weights) else 1.0
        key = np.uint64(0)
        for t in range(d):
            step = np.float64(np.floor(points[i, t] * per_unit)).view(np.uint64)
            key = (key ^ step ^ step >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(29)
        slot = int(np.int64(key >> np.uint64(32))) * len(slots) >> 32
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if weight > 0:
            if slots[slot] < 0:
                if count == len(cells):
                    return 0
                slots[slot], keys[count] = count, key
                count += 1
            cell = np.uint32(slots[slot])
            for t in range(d):
                cells[cell, t] += weight * points[i, t]
            cells[cell, d] += weight
    return count
