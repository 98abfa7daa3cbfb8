"""Kernels that find each point's nearest centre among up to four columns, a cell at a time.

This is the filtering algorithm (Kanungo et al., 2002). The (n, d) points come in an order that
keeps neighbours together. Each 64 are a *cell*, and cells pair up into a binary tree of boxes. A
box hands down only the centres that are nearest somewhere in it, and once that is one centre, its
points are labelled unseen.

`boxes` is (2 * cells, 2, 4), as a heap whose root is 1: the upper corners, and the negated lower
ones. The number of cells is padded to a power of two.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.assign import decide, list_changes
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import WIDTH, greater, lesser, load4, maximum, splat, splat4

CELL = 64


@kernel
def enclose(points: Array, boxes: Array) -> None:
    """Fill the (cells, 2, 4) boxes of the cells."""
    n, d = points.shape
    for cell in range(len(boxes)):
        high = low = splat4(-np.inf)
        for i in range(cell * CELL, (cell + 1) * CELL if (cell + 1) * CELL < n else n):
            point = load4(points, i * d, d)
            high, low = maximum(high, point), maximum(low, 0 - point)
        simd.store4(boxes, 8 * cell, high)
        simd.store4(boxes, 8 * cell + 4, low)


@subroutine
def _filter(boxes: Array, node: int, centers: Floats, given: Array, count: int, kept: Array) -> int:
    """Keep those of the `given` centres that the box's middlemost does not beat all over it."""
    high, low = load4(boxes, 8 * node, 4), load4(boxes, 8 * node + 4, 4)
    middle = (high - low) * 0.5
    half = maximum(high - middle, low + middle)
    least, best = np.inf, np.int64(given[0])
    for at in range(count):
        step = load4(centers, 4 * np.int64(given[at]), 4) - middle
        gap = simd.total(step * step)
        best = given[at] if gap < least else best
        least = gap if gap < least else least
    leader = load4(centers, 4 * best, 4)
    # Near ties are kept, for `decide`.
    limit = least * (1 + 1e-12) + simd.total(half * half) * 1e-12
    survivors = 0
    for at in range(count):
        centre = load4(centers, 4 * np.int64(given[at]), 4)
        step, apart = centre - middle, maximum(centre - leader, leader - centre)
        kept[np.uint64(survivors)] = given[at]
        survivors += not simd.total(step * step * (1 - 1e-12) - (half + half) * apart) > limit
    return survivors


@subroutine
def _scan(
    tile: Array, d: int, panel: Array, rivals: Array, count: int, mask: int, span: float
) -> tuple[Any, Any]:
    """Lanes tagged with the nearest of (count, 4) `panel`, and a bit for each that is in doubt.

    Coordinates are from a point of the cell, and `span` is the cell's diagonal.
    """
    first = second = splat(np.inf)
    for at in range(count):
        gaps = splat(0.0)
        for t in range(4 if d == 4 else 3):
            step = simd.load(tile, t * WIDTH) - simd.splat_at(panel, 4 * at + t)
            gaps = gaps + step * step
        gaps = simd.tag(gaps, mask, rivals, at)
        first, second = lesser(first, gaps), lesser(second, greater(first, gaps))
    second = lesser(second, splat(1e30)) * (1 - (mask + 16) * 2.0**-22)
    margin = simd.root(second) - simd.root(first)
    return first, simd.not_positive(margin - (span * 2.0**-20 + 1e-15))


@subroutine
def _record(winners: Array, start: int, labels: Array, moved: Array, changes: Any) -> Any:
    """`list_changes` for a cell, which may be the last and short."""
    size = CELL if start + CELL < len(labels) else len(labels) - start
    for first in range(0, size & -WIDTH, WIDTH):
        changes = list_changes(labels, start + first, winners, first, moved, changes)
    for i in range(start + (size & -WIDTH), start + size):
        if len(moved) and labels[i] != winners[i - start]:
            moved[changes], changes = i << 16 | labels[i], changes + 1
        labels[i] = winners[i - start]
    return changes


@kernel
def assign(
    points: Array,
    scale: float,
    boxes: Array,
    root: int,
    centers: Floats,
    padded: Floats,
    ranks: Array,
    labels: Array,
    owners: Array,
    moved: Array,
) -> int:
    """Label the points of the box `root`, and list the changes as `assign.assign` does.

    `padded` is the centres as (k, 4). `owners` has each cell's label, or -1 if it has several.
    """
    (n, d), k = points.shape, len(centers)
    top, mask = 0, np.int64(0)
    while root << top < len(boxes) // 2:
        top += 1
    # For each height in the tree, the centres that the box in hand keeps.
    kept, counts = np.empty((top + 2, k), np.int32), np.empty(top + 2, np.int64)
    for j in range(k):
        kept[top + 1, j] = j
        mask |= j
    counts[top + 1] = k
    tile, panel = np.empty(4 * WIDTH, np.float32), np.empty(4 * k, np.float32)
    offsets, winners, gaps = np.empty(CELL, np.int32), np.empty(CELL, np.uint16), np.empty(k)
    cell, height, changes = 0, top, np.int64(0)
    while cell * CELL < n:
        node, start, rivals = (root << top) + cell >> height, cell * CELL, kept[height]
        count = _filter(boxes, node, padded, kept[height + 1], counts[height + 1], rivals)
        counts[height] = count
        if count > 1 and height:
            height -= 1
            continue
        stop = start + (CELL << height) if start + (CELL << height) < n else n
        if count == 1:
            for at in range(CELL):
                winners[at] = rivals[0]
        else:
            for at in range(start * d, stop * d, 64 // points.itemsize):
                simd.prefetch(points, at)
                simd.prefetch(points, at + CELL * d)
            origin = load4(points, start * d, d)
            for at in range(count):
                centre = load4(padded, 4 * np.int64(rivals[at]), 4)
                simd.store4(panel, 4 * at, (centre - origin) * scale)
            sides = (load4(boxes, 8 * node, 4) + load4(boxes, 8 * node + 4, 4)) * scale
            span, size = np.sqrt(simd.total(sides * sides)), stop - start
            for at in range(CELL):
                offsets[at] = (start + at if at < size else start) * d
            for first in range(0, size, WIDTH):
                simd.transpose(points, offsets, first, 0, d, points[start], scale, tile)
                tagged, doubts = _scan(tile, d, panel, rivals, count, mask, span)
                simd.store_tags(winners, first, tagged, mask)
                while doubts and first + simd.lowest_bit(doubts) < size:
                    at = first + simd.lowest_bit(doubts)
                    doubts &= doubts - np.uint64(1)
                    i = start + at
                    best, _ = decide(points, i, i, centers, ranks, rivals, count, gaps)
                    winners[at] = rivals[best]
        owner = rivals[0] if count == 1 else -1
        for first in range(start, stop, CELL):
            if owner < 0 or owners[first // CELL] != owner:
                owners[first // CELL] = owner
                changes = _record(winners, first, labels, moved, changes)
        cell += 1 << height
        height = simd.lowest_bit(cell)
    return int(changes)
