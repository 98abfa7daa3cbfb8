"""A Viterbi search for the cheapest way to spell one row, in visible error plus bits.

Deflate spells a row as literals, runs of the entry before, and copies from the rows above. Each
lane follows one run or one copy's distance, with its own diffused error. At every pixel it goes
on, or starts over from the best spelling so far.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from kmeans_studio.arrays import Array
from kmeans_studio.engine.kernels.jit import subroutine
from kmeans_studio.engine.kernels.simd import (
    if_less,
    least,
    load8,
    splat8,
    store,
    tag_lanes,
    tag_of,
)

NEVER = f32(1e7)
"""A colour, or a weight, that no spelling can afford."""
SHIFTS = 32
"""Copies come from this many places along each row above."""
LITERAL, RUNS = -1, 8
"""Lanes below RUNS are runs, and the rest copies."""
AXES = EXTRA = 4
"""Tables of colours have a row for each axis, and then one more."""

_SIZE = 256
_COLOUR, _OWED, _CARRY, _DRIFT, _GRAIN = range(5)
_COST, _START = AXES, AXES + 1


class Prices(NamedTuple):
    """In weighted squared error."""

    bit: np.float32
    run: np.float32
    copy: np.float32
    length: np.float32
    """Of each pixel of a run or a copy."""


class Trellis(NamedTuple):
    k: int
    axes: int
    """3 if all entries have the same alpha."""
    rows: int
    """How many rows above can be copied."""
    entries: Array
    """(5, 256): colours, and the price of each as a literal."""
    history: Array
    """(5, (W + SHIFTS) * rows): colours and entries of those rows, column by column, so that all
    that one pixel can copy lies side by side."""
    held: Array
    """(5, RUNS): the colour and entry of each run."""
    lanes: Array
    """(6, 256): each lane's accumulated error on each axis, its cost, and where it began."""
    pixel: Array
    """(5, 4), on each axis: the pixel's colour, the error from above, the best spelling's error
    from the left, and the weights of accumulated error and of the pixel's own."""
    path: Array
    """(W, 3): lane, start and last entry of the best spelling that ends at each pixel."""


def new_trellis(entries: Array, width: int, rows: int) -> Trellis:
    """For (k, 4) `entries`, and copies from so many `rows`."""
    table = np.full((AXES + 1, _SIZE), NEVER)
    table[:AXES, : len(entries)] = entries.T
    return Trellis(
        k=len(entries),
        axes=4 if np.ptp(entries[:, 3]) else 3,
        rows=rows,
        entries=table,
        history=np.full((AXES + 1, (width + SHIFTS) * rows), NEVER),
        held=np.full((AXES + 1, RUNS), NEVER),
        lanes=np.zeros((AXES + 2, _SIZE), f32),
        pixel=np.zeros((5, AXES), f32),
        path=np.zeros((width, 3), np.int32),
    )


@subroutine
def search(
    trellis: Trellis, row: Array, owed: Array, weights: Array, passed: Array, prices: Prices
) -> None:
    """Fill `trellis.path`.

    `row` and `owed`, the error from above, are (4, W); `weights` is (2, 4, W). `passed` is the
    (W,) share of each pixel's error that goes to the next.
    """
    # With a constant here, the loops over axes unroll.
    if trellis.axes == 3:
        _search(trellis, row, owed, weights, passed, prices, 3)
    else:
        _search(trellis, row, owed, weights, passed, prices, 4)


@subroutine
def _search(
    trellis: Trellis,
    row: Array,
    owed: Array,
    weights: Array,
    passed: Array,
    prices: Prices,
    axes: int,
) -> None:
    k, _, rows, entries, history, held, lanes, pixel, path = trellis
    spent, entry = f32(0), 0
    cheapest = NEVER
    for at in range(_SIZE):
        lanes[_COST, at], cheapest = 1e30, min(cheapest, entries[EXTRA, at])
    for x in range(len(path)):
        for axis in range(axes):
            pixel[_COLOUR, axis], pixel[_OWED, axis] = row[axis, x], owed[axis, x]
            pixel[_DRIFT, axis], pixel[_GRAIN, axis] = weights[0, axis, x], weights[1, axis, x]
            pixel[_CARRY, axis] *= x > 0
        onward, ageing = passed[x], prices.length - spent
        # A run of the last entry takes the place of one that has fallen behind.
        run = entry % RUNS
        if x and lanes[_COST, run] + ageing > prices.run:
            for axis in range(axes):
                held[axis, run] = entries[axis, entry]
            held[EXTRA, run], lanes[_COST, run] = entry, 1e30

        best = _advance(trellis, 0, RUNS, held, 0, x, prices.run, ageing, onward, axes)
        copies = rows * SHIFTS
        other = _advance(
            trellis, RUNS, copies, history, x * rows, x, prices.copy, ageing, onward, axes
        )
        lane = tag_of(least(if_less(best, other, best, other)))
        cost = f32(np.inf)
        if lanes[_COST, lane] > cheapest:  # Or else no literal can win, which is most of the time.
            entry, cost = _best_literal(entries, k, pixel, axes)
        if cost <= lanes[_COST, lane]:
            lane, start, spent = LITERAL, x, cost
            for axis in range(axes):
                error = pixel[_COLOUR, axis] - entries[axis, entry] + pixel[_OWED, axis]
                pixel[_CARRY, axis] = (error + pixel[_CARRY, axis]) * onward
        else:
            start, spent = int(lanes[_START, lane]), lanes[_COST, lane]
            entry = int(held[EXTRA, lane]) if lane < RUNS else copied(trellis, lane, x)
            for axis in range(axes):
                pixel[_CARRY, axis] = lanes[axis, lane]
        path[x, 0], path[x, 1], path[x, 2] = lane, start, entry


@subroutine
def copied(trellis: Trellis, lane: int, x: int) -> int:
    """The entry that a copy's lane gives pixel x."""
    return int(trellis.history[EXTRA, x * trellis.rows + lane - RUNS])


@subroutine
def _best_literal(entries: Array, k: int, pixel: Array, axes: int) -> tuple[int, np.float32]:
    """The cheapest entry, and its cost."""
    best = splat8(1e30)
    for first in range(0, k, 8):
        cost = load8(entries, EXTRA * _SIZE + first)
        for axis in range(axes):
            # The sum of two weighted squares is one, about their weighted mean, plus a constant.
            weight = pixel[_DRIFT, axis] + pixel[_GRAIN, axis]
            owed = pixel[_OWED, axis] + pixel[_CARRY, axis]
            aim = pixel[_COLOUR, axis] + owed * (pixel[_DRIFT, axis] / weight)
            miss = load8(entries, axis * _SIZE + first) - aim
            cost = cost + miss * weight * miss
        cost = tag_lanes(cost, first)
        best = if_less(cost, best, cost, best)
    entry = tag_of(least(best))
    total = entries[EXTRA, entry]
    for axis in range(axes):
        error = pixel[_COLOUR, axis] - entries[axis, entry]
        drift = error + pixel[_OWED, axis] + pixel[_CARRY, axis]
        total += error * pixel[_GRAIN, axis] * error + drift * pixel[_DRIFT, axis] * drift
    return entry, total


@subroutine
def _advance(
    trellis: Trellis,
    first: int,
    count: int,
    colours: Array,
    offset: int,
    x: int,
    opening: float,
    ageing: float,
    onward: float,
    axes: int,
) -> Array:
    """Take `count` lanes over pixel x, each showing one of `colours`, from `offset` on.

    Returns eight costs, tagged with their lanes, among which is the least.
    """
    lanes, pixel, pitch = trellis.lanes, trellis.pixel, colours.shape[1]
    best: Array = splat8(1e30)
    for step in range(0, count, 8):
        lane = first + step
        going = load8(lanes, _COST * _SIZE + lane) + ageing
        start = if_less(opening, going, x, load8(lanes, _START * _SIZE + lane))
        cost = if_less(opening, going, opening, going)
        for axis in range(axes):
            carry = if_less(opening, going, pixel[_CARRY, axis], load8(lanes, axis * _SIZE + lane))
            error = pixel[_COLOUR, axis] - load8(colours, axis * pitch + offset + step)
            drift = error + pixel[_OWED, axis] + carry
            cost = cost + error * pixel[_GRAIN, axis] * error + drift * pixel[_DRIFT, axis] * drift
            store(lanes, axis * _SIZE + lane, drift * onward)
        store(lanes, _COST * _SIZE + lane, cost)
        store(lanes, _START * _SIZE + lane, start)
        cost = tag_lanes(cost, lane)
        best = if_less(cost, best, cost, best)
    return best
