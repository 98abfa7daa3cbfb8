"""Error diffusion that knows what its choices will cost in the file.

Deflate spells a row as single entries, runs of one entry, and copies of earlier rows. For each
row, a Viterbi search finds the spelling with the least sum of bits and visible error. Each lane
below is one way of spelling the current pixel, and carries its own diffused error.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.palette.lanes import (
    WIDTH,
    gather,
    if_less,
    least,
    load,
    spread,
    store,
    tag_of,
    tagged,
)
from kmeans_studio.engine.palette.tuning import Tuning
from kmeans_studio.engine.parallel import kernel, subroutine

f32 = np.float32
Lanes = Any

ROOM = 256
"""Pitch of the tables of entries and of lanes."""
_NEVER = f32(1e7)
_RUN_BITS, _LENGTH_BITS = f32(4.8), f32(0.15)
"""What a run costs to open, and what each further pixel of a run or a copy costs."""
_MOST_ERROR = f32(50)
"""No more is passed down, so that a colour out of the palette's reach can't smear."""
_MARGIN = WIDTH
_WINDOW = 8 * WIDTH
_PRICE = 4 * ROOM
"""The table's rows are an entry's four axes, then its price in bits."""
_COST, _CARRY, _START, _RUN, _ENTRY = 0, ROOM, 4 * ROOM, 5 * ROOM, 9 * ROOM
"""A lane's rows: its cost, three errors, where it began, a run's colour, and the entry's tag."""
_SINGLES, _RUNS, _COPIES = 0, WIDTH, 2 * WIDTH


@kernel
def diffuse(
    planes: Array, weights: Array, locked: Array, entries: Array, tuning: Tuning, indices: Bytes
) -> None:
    """Fill (H, W) `indices` for (H, 4, W) `planes`.

    `weights` is (H / 4, 3, W / 4): visibility of drift in lightness, of drift in hue, and of grain.
    `locked` is (H, W): the entry that a pixel must have, or -1. `entries` is (4, k),
    dark to light.
    """
    height, _, width = planes.shape
    k = entries.shape[1]
    table = np.full(5 * ROOM, _NEVER, f32)
    for axis in range(4):
        for entry in range(k):
            table[axis * ROOM + entry] = entries[axis, entry]
    windows = np.empty(300, np.int64)
    darker = 0
    for level in range(len(windows)):
        while darker < k and entries[0, darker] < level:
            darker += 1
        windows[level] = max(0, min(darker - _WINDOW // 2, k - _WINDOW) + WIDTH - 1) & -WIDTH
    depth = max(1, len(tuning.copy_bits))
    history = np.full((depth, 4, width + 2 * _MARGIN), _NEVER, f32)
    below = np.zeros((3, width + 2), f32)
    uses = np.full(k + 1, f32(4))
    lanes = np.zeros(10 * ROOM, f32)
    path = np.zeros((width, 3), np.int32)
    for y in range(height):
        total = f32(0)
        for entry in range(k + 1):
            uses[entry] = uses[entry] * f32(0.97) + f32(0.1)
            total += uses[entry]
        for entry in range(k):
            table[_PRICE + entry] = tuning.thrift * np.log2(total / uses[entry])
        _search(
            planes[y],
            weights[y >> 2],
            locked[y],
            table,
            k,
            windows,
            history,
            y,
            below,
            tuning,
            lanes,
            path,
        )
        _trace(path, y, uses, indices)
        _pass_down(planes[y], locked[y], indices[y], table, tuning, history[y % depth], below)


@kernel
def _search(
    row: Array,
    weights: Array,
    locked: Array,
    table: Array,
    k: int,
    windows: Array,
    history: Array,
    y: int,
    below: Array,
    tuning: Tuning,
    lanes: Array,
    path: Array,
) -> None:
    """Fill `path[x]` with the lane, start and entry of the best spelling that ends at x."""
    gain, taps, drift, grain, copy_bits, thrift = tuning
    depth, _, pitch = history.shape
    origins = np.empty(len(copy_bits), np.int64)
    for up in range(len(origins)):
        origins[up] = (y - 1 - up) % depth * 4 * pitch + _MARGIN - WIDTH // 2
    faintest = solid = table[3 * ROOM]
    for entry in range(k):
        faintest, solid = (
            min(faintest, table[3 * ROOM + entry]),
            max(solid, table[3 * ROOM + entry]),
        )
    translucent = faintest < solid
    for lane in range(ROOM):
        lanes[_COST + lane] = 1e30
    spent = c0 = c1 = c2 = f32(0)

    for x in range(row.shape[1]):
        light, hue, fine = weights[0, x >> 2], weights[1, x >> 2], weights[2, x >> 2]
        p = (row[0, x], row[1, x], row[2, x], min(row[3, x], solid))
        w = (light * drift[0], hue * drift[1], hue * drift[2])
        firm = _NEVER if row[3, x] > solid - f32(0.1) else grain[3]
        h = (fine * grain[0], hue * grain[1], hue * grain[2], firm)
        passed = gain * taps[0]
        if locked[x] >= 0:
            at = locked[x]
            p = (table[at], table[ROOM + at], table[2 * ROOM + at], table[3 * ROOM + at])
            w, passed = (f32(0), f32(0), f32(0)), f32(0)
            h = (_NEVER, _NEVER, _NEVER, _NEVER)
        above = (below[0, x + 1], below[1, x + 1], below[2, x + 1])
        pixel = (p, above, w, h, translucent)
        fresh = (spread(c0), spread(c1), spread(c2))
        ageing = thrift * _LENGTH_BITS - spent

        # Single entries. Those of a like lightness will do, unless none of them is close.
        first = windows[min(max(0, int(p[0])), len(windows) - 1)]
        last = min(first + _WINDOW, k)
        if translucent or locked[x] >= 0:
            first, last = 0, k
        while True:
            found = _scan(table, first, last, pixel, (c0, c1, c2))
            single = _entries(table, found, translucent)
            if last - first == k or _is_close(table, first, last, k, p, single):
                break
            first, last = 0, k
        cost, q = _step(pixel, single, fresh, gather(table, _PRICE, found))
        best = _record(lanes, _SINGLES, cost, q, passed, spread(x))

        # Runs: each lane goes on with its entry, unless starting over with the new one is cheaper.
        opening = cost + thrift * _RUN_BITS
        held = _colours(lanes, _RUN, ROOM, translucent)
        going, r = _step(pixel, held, _carries(lanes, _RUNS), load(lanes, _RUNS) + ageing)
        for axis in range(4):
            store(lanes, _RUN + axis * ROOM, if_less(opening, going, single[axis], held[axis]))
        ran = if_less(opening, going, found, load(lanes, _ENTRY + _RUNS))
        store(lanes, _ENTRY + _RUNS, ran)
        store(lanes, _ENTRY + _SINGLES, found)
        start = if_less(opening, going, x, load(lanes, _START + _RUNS))
        q = _each_if_less(opening, going, q, r)
        key = _record(lanes, _RUNS, if_less(opening, going, opening, going), q, passed, start)
        best = if_less(key, best, key, best)

        # Copies: each lane has its own distance, and goes on or starts over.
        for group in range(len(origins)):
            at = _COPIES + group * WIDTH
            opening, going = spread(thrift * copy_bits[group]), load(lanes, at) + ageing
            carry = _each_if_less(opening, going, fresh, _carries(lanes, at))
            start = if_less(opening, going, x, load(lanes, _START + at))
            copied = _colours(history, origins[group] + x, pitch, translucent)
            cost, q = _step(pixel, copied, carry, if_less(opening, going, opening, going))
            key = _record(lanes, at, cost, q, passed, start)
            best = if_less(key, best, key, best)

        lane = tag_of(least(best))
        spent = lanes[_COST + lane]
        c0, c1 = lanes[_CARRY + lane], lanes[_CARRY + ROOM + lane]
        c2 = lanes[_CARRY + 2 * ROOM + lane]
        path[x, 0] = lane
        path[x, 1] = lanes[_START + lane]
        path[x, 2] = tag_of(lanes[_ENTRY + lane])


@subroutine
def _scan(table: Array, first: int, last: int, pixel: Any, carry: Any) -> Lanes:
    """Each lane's cheapest of every eighth entry, as a tag."""
    p, above, w, h, translucent = pixel
    s0, s1, s2 = w[0] + h[0], w[1] + h[1], w[2] + h[2]
    t0 = p[0] + (above[0] + carry[0]) * (w[0] / s0)
    t1 = p[1] + (above[1] + carry[1]) * (w[1] / s1)
    t2 = p[2] + (above[2] + carry[2]) * (w[2] / s2)
    found = spread(1e30)
    for at in range(first, last, WIDTH):
        e0, e1 = load(table, at) - t0, load(table, ROOM + at) - t1
        e2 = load(table, 2 * ROOM + at) - t2
        cost = load(table, _PRICE + at) + e0 * s0 * e0 + e1 * s1 * e1 + e2 * s2 * e2
        if translucent:
            e3 = load(table, 3 * ROOM + at) - p[3]
            cost = cost + e3 * h[3] * e3
        cost = tagged(cost, at)
        found = if_less(cost, found, cost, found)
    return found


@subroutine
def _entries(table: Array, tags: Lanes, translucent: bool) -> Lanes:
    alpha = gather(table, 3 * ROOM, tags) if translucent else tags
    return gather(table, 0, tags), gather(table, ROOM, tags), gather(table, 2 * ROOM, tags), alpha


@subroutine
def _is_close(table: Array, first: int, last: int, k: int, p: Any, colours: Lanes) -> bool:
    """Whether one of `colours` is nearer to p than any entry outside the window can be."""
    reach = min(
        p[0] - table[first - 1] if first else _NEVER, table[last] - p[0] if last < k else _NEVER
    )
    e0, e1, e2 = p[0] - colours[0], p[1] - colours[1], p[2] - colours[2]
    close: bool = least(e0 * e0 + e1 * e1 + e2 * e2) < reach * reach
    return close


@subroutine
def _step(pixel: Any, colours: Lanes, carry: Lanes, cost: Lanes) -> tuple[Lanes, Lanes]:
    """The cost after showing `colours` for the pixel, and the accumulated error."""
    p, above, w, h, translucent = pixel
    e0, e1, e2 = p[0] - colours[0], p[1] - colours[1], p[2] - colours[2]
    q0, q1, q2 = e0 + above[0] + carry[0], e1 + above[1] + carry[1], e2 + above[2] + carry[2]
    cost = cost + e0 * h[0] * e0 + e1 * h[1] * e1 + e2 * h[2] * e2
    if translucent:
        e3 = p[3] - colours[3]
        cost = cost + e3 * h[3] * e3
    return cost + q0 * w[0] * q0 + q1 * w[1] * q1 + q2 * w[2] * q2, (q0, q1, q2)


@subroutine
def _record(
    lanes: Array, at: int, cost: Lanes, q: Lanes, passed: np.float32, start: Lanes
) -> Lanes:
    store(lanes, _COST + at, cost)
    store(lanes, _CARRY + at, q[0] * passed)
    store(lanes, _CARRY + ROOM + at, q[1] * passed)
    store(lanes, _CARRY + 2 * ROOM + at, q[2] * passed)
    store(lanes, _START + at, start)
    return tagged(cost, at)


@subroutine
def _carries(lanes: Array, at: int) -> Lanes:
    at += _CARRY
    return load(lanes, at), load(lanes, at + ROOM), load(lanes, at + 2 * ROOM)


@subroutine
def _colours(array: Array, at: int, pitch: int, translucent: bool) -> Lanes:
    alpha = load(array, at + 3 * pitch) if translucent else spread(0)
    return load(array, at), load(array, at + pitch), load(array, at + 2 * pitch), alpha


@subroutine
def _each_if_less(a: Lanes, b: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    return (
        if_less(a, b, then[0], otherwise[0]),
        if_less(a, b, then[1], otherwise[1]),
        if_less(a, b, then[2], otherwise[2]),
    )


@subroutine
def _trace(path: Array, y: int, uses: Array, indices: Bytes) -> None:
    """Write row y from its end back, and count the symbols that it takes."""
    end = len(path)
    while end:
        lane, start, entry = path[end - 1, 0], path[end - 1, 1], path[end - 1, 2]
        if lane < _COPIES:
            uses[entry] += 1
            for x in range(start, end):
                indices[y, x] = entry
        else:
            up, shift = 1 + (lane - _COPIES) // WIDTH, lane % WIDTH - WIDTH // 2
            for x in range(start, end):
                indices[y, x] = indices[y - up, x + shift]
        uses[-1] += lane >= _RUNS
        end = start


@kernel
def _pass_down(
    row: Array,
    locked: Array,
    chosen: Bytes,
    table: Array,
    tuning: Tuning,
    shown: Array,
    below: Array,
) -> None:
    """Remember the row as it is shown, and replace `below` with the error that it passes on."""
    gain, taps = tuning.gain, tuning.taps
    width = len(chosen)
    for axis in range(4):
        for x in range(width):
            shown[axis, _MARGIN + x] = table[axis * ROOM + chosen[x]]
    errors = np.zeros((3, width + 2), f32)
    for x in range(width):
        for axis in range(3):
            error = row[axis, x] - shown[axis, _MARGIN + x] + below[axis, x + 1]
            error = min(max(error + errors[axis, x] * taps[0], -_MOST_ERROR), _MOST_ERROR)
            errors[axis, x + 1] = error * gain if locked[x] < 0 else f32(0)
    for axis in range(3):
        for x in range(width):
            below[axis, x + 1] = (
                errors[axis, x + 2] * taps[1]
                + errors[axis, x + 1] * taps[2]
                + errors[axis, x] * taps[3]
            )
