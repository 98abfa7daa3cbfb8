"""Kernels that find each point's nearest centre among many columns, with exactly Lloyd's labels.

Points and centres are rounded to a byte a column, which multiplies four times as fast as float32.
Each row knows how far rounding moved it, so a product gives a range for the true distance, and
float64 decides among the few centres whose ranges overlap the nearest one's.

Centres lie in *blocks* of sixteen, a SIMD lane each, and blocks in *groups*. As in Yinyang k-means
(Ding et al., 2015), each point keeps an upper bound on the distance to its own centre and, for each
group, a lower bound on that to any other. It skips a group for as long as these stay apart.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.assign import decide
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import WIDTH, add_shorts, dot_bytes, least, load, splat
from kmeans_studio.engine.kernels.totals import prefetch_row

BATCH = 512
"""Points that meet each block together, while it is in the cache."""
ZERO = 90
"""The byte for 0. Values reach 90 either way, so that two products fit in an int16."""
STRETCH = 64
"""Columns whose products are summed in int16, half of them in each of two."""
_LONGEST = 176.0
"""For such a half. Rounded, it is at most 180, and by Cauchy-Schwarz the sum is under 2^15."""
_ROUNDER = f32(1.5 * 2**23 + ZERO)
"""Adding this leaves the nearest integer's byte in a float's last bits."""
_TOGETHER = 6
"""Points in one product: as many as AVX2 has registers for."""
_NONE = f32(1e30)
"""The lower bound on a group with no other centre."""
_UP, _DOWN = f32(1 + 2.0**-21), f32(1 - 2.0**-21)

# What each rounded row knows: one step of its bytes, a lower bound on its squared length, an
# upper bound on its length, and one on how far rounding moved it.
UNIT, SQUARE, LENGTH, MOVED = range(4)


class Blocks(NamedTuple):
    panel: Array
    """(blocks, padded d / 4, 16, 4) int8."""
    offsets: Array
    """(blocks, stretches, 32) int16 that cancel what the points' ZERO adds to the sums."""
    facts: Array
    """(blocks, 4, 16)"""
    members: Array
    """(blocks * 16,) the centre in each lane, or -1."""
    span: int
    """Blocks in a group."""
    groups: Array
    """(k,) each centre's group."""
    drifts: Array
    """(k,) how far each centre has moved since the last scan."""
    group_drifts: Array
    """(groups,) the most of those."""


class _Close(NamedTuple):
    """For each point of a batch, a linked list of the blocks that may hold its nearest centre."""

    last: Array
    """(BATCH,) each point's last entry, or -1."""
    links: Array
    """(entries, 2) the entry before, and the block."""
    lows: Array
    """(entries * 16,) lower bounds on the squared distances."""
    rivals: Array
    """The centres that those leave, for one point after another."""
    places: Array
    """Where they are in `lows`."""
    gaps: Floats
    """(k,) for one point, their true squared distances."""


@subroutine
def _rounding(padded: int) -> np.float32:
    """Covers all float32 rounding, relative to the squared lengths."""
    return f32((padded // WIDTH + 32) * 2.0**-23)


@kernel
def quantise(rows: Array, origin: Array, scale: float, codes: Bytes, facts: Array) -> None:
    """Round `(rows - origin) * scale` to (n, padded d) `codes`, with their (n, 4) `facts`."""
    (n, d), padded = rows.shape, codes.shape[1]
    row, zoom, rounding = np.empty(padded, f32), rows.dtype.type(scale), _rounding(padded)
    for t in range(padded):
        row[t] = 0
    for i in range(n):
        for t in range(d):
            row[t] = (rows[i, t] - origin[t]) * zoom
        prefetch_row(rows, i + 2)
        squares, peak = splat(0.0), splat(1e-30)
        for start in range(0, padded, STRETCH):
            part = splat(0.0)
            for t in range(start, start + STRETCH if start + STRETCH < padded else padded, WIDTH):
                square = load(row, t) * load(row, t)
                part, peak = part + square, simd.greater(peak, square)
            squares = squares + part
            peak = simd.greater(peak, simd.pair_totals(part) * (ZERO / _LONGEST) ** 2)
        square_length = simd.total(squares)
        if not square_length < 1e24:  # Out of float32's reach: at any distance from anything.
            facts[i, UNIT] = facts[i, SQUARE] = 0
            facts[i, LENGTH] = facts[i, MOVED] = 1e20
            continue
        unit = np.sqrt(-least(0 - peak)) / f32(ZERO)
        steps, lost = f32(1) / unit, splat(0.0)
        for t in range(0, padded, WIDTH):
            rounded = load(row, t) * steps + _ROUNDER
            simd.store_bytes(codes, i * padded + t, rounded)
            miss = load(row, t) - (rounded - _ROUNDER) * unit
            lost = lost + miss * miss
        length = np.sqrt(square_length)
        moved = np.sqrt(simd.total(lost)) + 2 * rounding * length + 1e-15
        facts[i, UNIT], facts[i, SQUARE] = unit, square_length * (1 - rounding) - 1e-30
        facts[i, LENGTH], facts[i, MOVED] = length + moved, moved


@subroutine
def _multiply(codes: Bytes, rows: Array, first: int, blocks: Blocks, block: int, to: Array) -> None:
    """Store the dot products of a block with the six points at `rows[first:]`."""
    padded, panel = codes.shape[1], blocks.panel
    r0, r1, r2 = rows[first] * padded, rows[first + 1] * padded, rows[first + 2] * padded
    r3, r4, r5 = rows[first + 3] * padded, rows[first + 4] * padded, rows[first + 5] * padded
    for at in range(_TOGETHER):
        simd.store(to, at * WIDTH, splat(0.0))
    stretches = blocks.offsets.shape[1]
    for stretch in range(stretches):
        a = b = c = d = e = f = load(blocks.offsets, (block * stretches + stretch) * 2 * WIDTH)
        t = stretch * STRETCH
        for at in range(first + _TOGETHER, first + 2 * _TOGETHER):
            simd.prefetch(codes, rows[np.uint64(at)] * padded + t)
        stop = t + STRETCH if t + STRETCH < padded else padded
        while t < stop:
            lanes = load(panel, (block * padded + t) * WIDTH)
            a, b = dot_bytes(lanes, codes, r0 + t, a), dot_bytes(lanes, codes, r1 + t, b)
            c, d = dot_bytes(lanes, codes, r2 + t, c), dot_bytes(lanes, codes, r3 + t, d)
            e, f = dot_bytes(lanes, codes, r4 + t, e), dot_bytes(lanes, codes, r5 + t, f)
            t += 4
        simd.barrier()
        simd.store(to, 0, add_shorts(a, load(to, 0)))
        simd.store(to, WIDTH, add_shorts(b, load(to, WIDTH)))
        simd.store(to, 2 * WIDTH, add_shorts(c, load(to, 2 * WIDTH)))
        simd.store(to, 3 * WIDTH, add_shorts(d, load(to, 3 * WIDTH)))
        simd.store(to, 4 * WIDTH, add_shorts(e, load(to, 4 * WIDTH)))
        simd.store(to, 5 * WIDTH, add_shorts(f, load(to, 5 * WIDTH)))
        simd.barrier()


@subroutine
def _nearest(lows: Any) -> np.float32:
    """A lower bound on the distance to any of a block, from those on their squares."""
    low = least(lows)
    return f32(np.sqrt(low if low > 0 else f32(0)) * _DOWN)


@subroutine
def _scan(
    codes: Bytes,
    facts: Array,
    due: Array,
    count: int,
    blocks: Blocks,
    block: int,
    bounds: Array,
    close: _Close,
    entries: int,
    tile: Array,
) -> int:
    """Measure a block from the `due` points. Returns the number of `close` entries by then."""
    group, own, at = np.uint64(block // blocks.span), np.uint64(len(bounds) - 1), block * 4 * WIDTH
    rounding = f32(4) * _rounding(codes.shape[1])
    for first in range(0, count, _TOGETHER):
        _multiply(codes, due, first, blocks, block, tile)
        units = load(blocks.facts, at + UNIT * WIDTH) * -2
        squares = load(blocks.facts, at + SQUARE * WIDTH)
        lengths = load(blocks.facts, at + LENGTH * WIDTH) * 2
        moves = load(blocks.facts, at + MOVED * WIDTH) * 2
        for place in range(_TOGETHER):
            i = np.uint64(due[np.uint64(first + place)])
            lows = squares + facts[i, SQUARE] - lengths * facts[i, MOVED] - moves * facts[i, LENGTH]
            lows = simd.counted(load(tile, place * WIDTH)) * facts[i, UNIT] * units + lows
            simd.store(tile, place * WIDTH, lows)
        least_lows = simd.least_of_rows(tile)
        simd.store(tile, 8 * WIDTH, simd.root(simd.maximum(least_lows, simd.splat8(0))) * _DOWN)
        for place in range(_TOGETHER if first + _TOGETHER < count else count - first):
            i, nearest = np.uint64(due[np.uint64(first + place)]), tile[8 * WIDTH + place]
            if nearest > bounds[own, i]:
                bounds[group, i] = nearest if nearest < bounds[group, i] else bounds[group, i]
                continue
            lows, length = load(tile, place * WIDTH), facts[i, LENGTH]
            spread = (lengths * facts[i, MOVED] + moves * length) * 2
            spread = spread + (lengths * lengths + length * length) * rounding
            highs = simd.greater(lows, splat(0.0)) + spread
            upper = np.sqrt(least(highs)) * _UP
            bounds[own, i] = upper if upper < bounds[own, i] else bounds[own, i]
            simd.store(close.lows, entries * WIDTH, lows)
            close.links[entries, 0], close.links[entries, 1] = close.last[i], block
            close.last[i] = entries
            entries += 1
    return entries


@subroutine
def _loosen(labels: Array, blocks: Blocks, bounds: Array) -> None:
    """Widen the bounds by the centres' moves. Where any cross, void the point's own group's."""
    own = len(bounds) - 1
    for first in range(0, len(labels), WIDTH):
        size = WIDTH if first + WIDTH < len(labels) else len(labels) - first
        for i in range(first, first + size):
            bounds[own, i] += blocks.drifts[labels[i]]
        upper, crossed = load(bounds, own * BATCH + first) * _UP, np.uint64(0)
        simd.store(bounds, own * BATCH + first, upper)
        for group in range(own):
            lower = load(bounds, group * BATCH + first) * _DOWN - blocks.group_drifts[group]
            simd.store(bounds, group * BATCH + first, lower)
            crossed |= simd.not_positive(lower - upper)
        crossed &= np.uint64((1 << size) - 1)
        while crossed:
            i = first + simd.lowest_bit(crossed)
            crossed &= crossed - np.uint64(1)
            bounds[blocks.groups[labels[i]], i] = -np.inf


@subroutine
def _list_due(bounds: Array, group: int, size: int, void: bool, due: Array) -> int:
    """List the points whose bound on a group is `void`, or else crossed, and start it afresh."""
    count = 0
    for first in range(0, size, WIDTH):
        upper = simd.lesser(load(bounds, (len(bounds) - 1) * BATCH + first), splat(_NONE / 2))
        upper = splat(-1e38) if void else upper
        crossed = simd.not_positive(load(bounds, group * BATCH + first) - upper)
        crossed &= np.uint64((1 << (WIDTH if first + WIDTH < size else size - first)) - 1)
        while crossed:
            i = first + simd.lowest_bit(crossed)
            crossed &= crossed - np.uint64(1)
            due[np.uint64(count)], bounds[np.uint64(group), np.uint64(i)] = i, _NONE
            count += 1
    for at in range(count, count + 2 * _TOGETHER):
        due[at] = 0
    return count


@subroutine
def _list_rivals(i: int, upper: np.float32, blocks: Blocks, close: _Close, count: int) -> int:
    """Add those of point `i` to the `count` `rivals` and their `places`. Returns the new count."""
    rivals, places = close.rivals, close.places
    entry = close.last[i]
    while entry >= 0:
        lanes = simd.not_positive(load(close.lows, entry * WIDTH) - upper * upper * _UP)
        while lanes:
            lane = simd.lowest_bit(lanes)
            lanes &= lanes - np.uint64(1)
            rivals[count] = blocks.members[close.links[entry, 1] * WIDTH + lane]
            places[count] = entry * WIDTH + lane
            count += rivals[count] >= 0
        entry = close.links[entry, 0]
    return count


@subroutine
def _bound_the_rest(i: int, winner: int, blocks: Blocks, close: _Close, bounds: Array) -> None:
    close.lows[winner], entry = np.inf, close.last[i]
    while entry >= 0:
        nearest = _nearest(load(close.lows, entry * WIDTH))
        group = blocks.groups[blocks.members[close.links[entry, 1] * WIDTH]]
        bounds[group, i] = nearest if nearest < bounds[group, i] else bounds[group, i]
        entry = close.links[entry, 0]


@subroutine
def _settle(
    points: Array,
    centers: Floats,
    ranks: Array,
    scale: float,
    blocks: Blocks,
    labels: Array,
    bounds: Array,
    close: _Close,
    queue: Array,
) -> int:
    """Label the points from their `close` entries. Returns how many distances took float64."""
    size, own = len(labels), len(bounds) - 1
    rivals, places, gaps = close.rivals, close.places, close.gaps
    doubts = 0
    measured: Any = np.int64(0)
    for i in range(size):
        listed = _list_rivals(i, bounds[own, i], blocks, close, measured)
        if listed == measured + 1:
            labels[i] = rivals[measured]
            _bound_the_rest(i, places[measured], blocks, close, bounds)
        elif listed > measured:  # These wait, so that their rows can be fetched ahead.
            queue[doubts], queue[BATCH + doubts] = i, listed
            doubts, measured = doubts + 1, listed
    for at in range(doubts):
        i, first = queue[at], queue[BATCH + at - 1] if at else 0
        count = queue[BATCH + at] - first
        ahead = queue[at + 2 if at + 2 < doubts else at]
        best, _ = decide(points, i, ahead, centers, ranks, rivals[first:], count, gaps)
        for rival in range(count):
            distance = np.sqrt(gaps[rival]) * scale
            close.lows[places[first + rival]] = distance**2 * _DOWN if distance < 1e15 else 1e30
        labels[i], bounds[own, i] = rivals[first + best], np.sqrt(gaps[best]) * scale * _UP + 1e-15
        _bound_the_rest(i, places[first + best], blocks, close, bounds)
    return int(measured)


@kernel
def assign(
    points: Array,
    codes: Bytes,
    facts: Array,
    centers: Floats,
    ranks: Array,
    scale: float,
    blocks: Blocks,
    labels: Array,
    bounds: Array,
) -> bool:
    """Bring `labels` and (batches, groups + 1, BATCH) `bounds` up to date; the last is the upper.

    Gives up, returning False, if so much is left to float64 that float32 would be quicker.
    """
    k, groups, room = len(centers), bounds.shape[1] - 1, BATCH * len(blocks.panel)
    close = _Close(
        np.empty(BATCH, np.int64),
        np.empty((room, 2), np.int64),
        np.empty(room * WIDTH, f32),
        np.empty(room * WIDTH + 1, np.int32),
        np.empty(room * WIDTH + 1, np.int32),
        np.empty(k, np.float64),
    )
    due, tile = np.empty(2 * BATCH, np.int64), np.empty(9 * WIDTH, f32)
    for at in range(len(tile)):
        tile[at] = 0
    for start in range(0, len(labels), BATCH):
        rows, limits = slice(start, start + BATCH), bounds[start // BATCH]
        batch, own_codes, own_facts = labels[rows], codes[rows], facts[rows]
        for i in range(BATCH):
            close.last[i] = -1
        _loosen(batch, blocks, limits)
        entries: Any = np.int64(0)
        # Each point's own group comes first, as a tight upper bound rules out more of the others.
        for turn in range(2 * groups):
            group = turn % groups
            count = _list_due(limits, group, len(batch), turn < groups, due)
            stop = (group + 1) * blocks.span if group + 1 < groups else len(blocks.panel)
            for block in range(group * blocks.span, stop):
                entries = _scan(
                    own_codes, own_facts, due, count, blocks, block, limits, close, entries, tile
                )
        measured = _settle(points[rows], centers, ranks, scale, blocks, batch, limits, close, due)
        if measured > BATCH * (2 + k / 8):
            return False
    return True
