"""Error diffusion that knows what its choices will cost in the file.

Deflate spells a row as single entries, runs of one entry, and copies of earlier rows. For each
row, a Viterbi search finds the spelling with the least sum of bits and visible error. Each lane
is one way of spelling the current pixel, and carries its own diffused error.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32 as f32

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import (
    gather,
    if_less,
    least,
    load8,
    splat8,
    store,
    tag_lanes,
    tag_of,
)
from kmeans_studio.engine.palette.tuning import Tuning

Eight = Any
Four = Any
"""A tuple with a value, or eight, for each axis: lightness, red, blue and alpha."""

FREE, CRISP = -1, -2
"""In place of the entry that a pixel must have: dither it, or keep it close to its own colour."""

WIDTH = 8
_NEVER = f32(1e7)
_RUN_BITS, _LENGTH_BITS = f32(4.8), f32(0.15)
"""What a run costs to open, and what each further pixel of a run or a copy costs."""
_MOST_ERROR = f32(50)
"""No more is passed down, so that a colour out of the palette's reach can't smear."""
_WINDOW = 8 * WIDTH
_ROW = 256
_ALPHA, _PRICE = 3 * _ROW, 4 * _ROW
_COST, _CARRY, _START, _HELD, _ENTRY = 0, _ROW, 5 * _ROW, 6 * _ROW, 10 * _ROW
_SINGLES, _RUNS, _COPIES = 0, WIDTH, 2 * WIDTH


class _State(NamedTuple):
    k: int
    table: Array
    """Flat rows: the entries' four axes, then their prices."""
    windows: Array
    """For each lightness, the first of the entries that are tried first."""
    lanes: Array
    """Flat rows: cost, four errors, where the lane began, a run's four axes, its entry's tag."""
    history: Array
    """(rows, 4, W + margins): a ring of the rows above, as they are shown."""
    below: Array
    """(4, W): the error that the row above passes down."""
    path: Array
    """(W, 3): lane, start and entry of the best spelling that ends at each pixel."""


class _Pixel(NamedTuple):
    colour: Four
    above: Four
    drift: Four
    grain: Four
    passed: np.float32
    translucent: bool
    """Whether the entries differ in alpha. If not, that axis is skipped."""


def diffuse(planes: Array, weights: Array, locked: Array, entries: Array, tuning: Tuning) -> Bytes:
    """(H, W) indices for (H, 4, W) `planes`, into (k, 4) `entries` that run from dark to light.

    `weights` is what `visibility` gives. `locked` is (H, W): an entry, FREE or CRISP.
    """
    (height, _, width), k = planes.shape, len(entries)
    table = np.full((5, _ROW), _NEVER, f32)
    table[:4, :k] = entries.T
    firsts = (entries[:, 0].searchsorted(np.arange(300)) - _WINDOW // 2).clip(
        0, max(0, k - _WINDOW)
    )
    state = _State(
        k,
        table.ravel(),
        windows=-(-firsts // WIDTH) * WIDTH,
        lanes=np.zeros(_ENTRY + _ROW, f32),
        history=np.full((max(1, len(tuning.copy_bits)), 4, width + 2 * WIDTH), _NEVER, f32),
        below=np.zeros((4, width), f32),
        path=np.zeros((width, 3), np.int32),
    )
    indices, uses = np.empty((height, width), np.uint8), np.full(k + 1, 4.0)
    _diffuse(planes, weights, locked, state, tuning, uses, np.zeros((4, width + 2), f32), indices)
    return indices


@kernel
def _diffuse(
    planes: Array,
    weights: Array,
    locked: Array,
    state: _State,
    tuning: Tuning,
    uses: Array,
    errors: Array,
    indices: Bytes,
) -> None:
    """`uses` counts recent entries, then matches, to price them as Huffman coding will."""
    for y in range(len(planes)):
        total = 0.0
        for symbol in range(len(uses)):
            uses[symbol] = uses[symbol] * 0.97 + 0.1
            total += uses[symbol]
        for entry in range(state.k):
            state.table[_PRICE + entry] = tuning.thrift * np.log2(total / uses[entry])
        _search(planes[y], weights[y >> 2], locked[y], y, state, tuning)
        _trace(state.path, y, uses, indices)
        _pass_down(planes[y], locked[y], indices[y], y, state, tuning, errors)


@subroutine
def _search(
    row: Array, weights: Array, locked: Array, y: int, state: _State, tuning: Tuning
) -> None:
    k, table, windows, lanes, history, below, path = state
    gain, taps, drift, grain, copy_bits, thrift = tuning
    depth, _, pitch = history.shape
    newest = (y - 1) % depth
    solid, translucent = table[_ALPHA], False
    for entry in range(k):
        solid = max(solid, table[_ALPHA + entry])
        translucent |= table[_ALPHA + entry] != table[_ALPHA]
    for lane in range(_ROW):
        lanes[_COST + lane] = 1e30
    spent, nothing = f32(0), (f32(0), f32(0), f32(0), f32(0))
    carry = nothing

    for x in range(row.shape[1]):
        above = _column(below, x)
        if locked[x] >= 0:
            exact = (_NEVER, _NEVER, _NEVER, _NEVER)
            pixel = _Pixel(_four(table, locked[x]), above, nothing, exact, f32(0), translucent)
        else:
            light, hue, fine = weights[0, x >> 2], weights[1, x >> 2], weights[2, x >> 2]
            fine = f32(2) if locked[x] == CRISP else fine
            light = f32(0) if locked[x] == CRISP else light
            firm = _NEVER if row[3, x] > solid - f32(0.1) else grain[3]
            pixel = _Pixel(
                (row[0, x], row[1, x], row[2, x], min(row[3, x], solid)),
                above,
                (light * drift[0], hue * drift[1], hue * drift[2], light * drift[3]),
                (fine * grain[0], hue * grain[1], hue * grain[2], firm),
                gain * taps[0],
                translucent,
            )
        fresh = (splat8(carry[0]), splat8(carry[1]), splat8(carry[2]), splat8(carry[3]))
        ageing = thrift * _LENGTH_BITS - spent

        # Single entries. Those of a like lightness will do, unless none of them is close.
        first = windows[min(max(0, int(row[0, x])), len(windows) - 1)]
        first, last = (0, k) if translucent or locked[x] >= 0 else (first, min(first + _WINDOW, k))
        while True:
            found = _scan(table, first, last, pixel, carry)
            single = _entries(table, found, translucent)
            if last - first == k or _is_close(table, first, last, k, pixel.colour, single):
                break
            first, last = 0, k
        cost, error = _step(pixel, single, fresh, gather(table, _PRICE, found))
        store(lanes, _ENTRY + _SINGLES, found)
        best = _record(lanes, _SINGLES, pixel, cost, error, splat8(x))

        # Runs: each lane goes on with its entry, unless starting over with the new one is cheaper.
        opening = cost + thrift * _RUN_BITS
        held = _load(lanes, _HELD + _RUNS, _ROW, translucent)
        carried = _load(lanes, _CARRY + _RUNS, _ROW, translucent)
        going, grown = _step(pixel, held, carried, load8(lanes, _RUNS) + ageing)
        _store(lanes, _HELD + _RUNS, _choose(opening, going, single, held), f32(1), translucent)
        store(lanes, _ENTRY + _RUNS, if_less(opening, going, found, load8(lanes, _ENTRY + _RUNS)))
        start = if_less(opening, going, x, load8(lanes, _START + _RUNS))
        error = _choose(opening, going, error, grown)
        best = _lesser(best, _record(lanes, _RUNS, pixel, _lesser(opening, going), error, start))

        # Copies: each lane has its own distance, and goes on or starts over.
        for up in range(len(copy_bits)):
            at, ring = _COPIES + up * WIDTH, newest - up if newest >= up else newest - up + depth
            opening, going = splat8(thrift * copy_bits[up]), load8(lanes, at) + ageing
            carried = _choose(opening, going, fresh, _load(lanes, _CARRY + at, _ROW, translucent))
            start = if_less(opening, going, x, load8(lanes, _START + at))
            copied = _load(history, ring * 4 * pitch + WIDTH // 2 + x, pitch, translucent)
            cost, error = _step(pixel, copied, carried, _lesser(opening, going))
            best = _lesser(best, _record(lanes, at, pixel, cost, error, start))

        lane = tag_of(least(best))
        spent, carry = lanes[_COST + lane], _four(lanes, _CARRY + lane)
        path[x, 0], path[x, 1] = lane, lanes[_START + lane]
        path[x, 2] = tag_of(lanes[_ENTRY + lane])


@subroutine
def _scan(table: Array, first: int, last: int, pixel: _Pixel, carry: Four) -> Eight:
    """Each lane's cheapest of every eighth entry, as a tag."""
    (t0, s0), (t1, s1) = _aim(pixel, carry, 0), _aim(pixel, carry, 1)
    (t2, s2), (t3, s3) = _aim(pixel, carry, 2), _aim(pixel, carry, 3)
    found = splat8(1e30)
    for at in range(first, last, WIDTH):
        v0, v1, v2, v3 = _load(table, at, _ROW, pixel.translucent)
        e0, e1, e2, e3 = v0 - t0, v1 - t1, v2 - t2, v3 - t3
        cost = load8(table, _PRICE + at) + e0 * s0 * e0 + e1 * s1 * e1 + e2 * s2 * e2
        found = _lesser(tag_lanes(cost + e3 * s3 * e3 if pixel.translucent else cost, at), found)
    return found


@subroutine
def _aim(pixel: _Pixel, carry: Four, axis: int) -> tuple[float, float]:
    """The value that is cheapest on one axis, and the weight of missing it."""
    weight = pixel.drift[axis] + pixel.grain[axis]
    owed = pixel.above[axis] + carry[axis]
    return pixel.colour[axis] + owed * (pixel.drift[axis] / weight), weight


@subroutine
def _is_close(table: Array, first: int, last: int, k: int, p: Four, colours: Four) -> bool:
    """Whether one of `colours` is nearer to p than any entry outside the window can be."""
    darker = p[0] - table[first - 1] if first else _NEVER
    lighter = table[last] - p[0] if last < k else _NEVER
    e0, e1, e2 = p[0] - colours[0], p[1] - colours[1], p[2] - colours[2]
    close: bool = least(e0 * e0 + e1 * e1 + e2 * e2) < min(darker, lighter) ** 2
    return close


@subroutine
def _step(pixel: _Pixel, colours: Four, carry: Four, cost: Eight) -> tuple[Eight, Four]:
    """The cost after showing `colours` for the pixel, and the accumulated error."""
    p, above, w, h, _, translucent = pixel
    e0, e1, e2, e3 = p[0] - colours[0], p[1] - colours[1], p[2] - colours[2], p[3] - colours[3]
    q0, q1 = e0 + above[0] + carry[0], e1 + above[1] + carry[1]
    q2, q3 = e2 + above[2] + carry[2], e3 + above[3] + carry[3]
    cost = cost + e0 * h[0] * e0 + e1 * h[1] * e1 + e2 * h[2] * e2
    if translucent:
        cost = cost + e3 * h[3] * e3 + q3 * w[3] * q3
    return cost + q0 * w[0] * q0 + q1 * w[1] * q1 + q2 * w[2] * q2, (q0, q1, q2, q3)


@subroutine
def _record(lanes: Array, at: int, pixel: _Pixel, cost: Eight, error: Four, start: Eight) -> Eight:
    store(lanes, _COST + at, cost)
    _store(lanes, _CARRY + at, error, pixel.passed, pixel.translucent)
    store(lanes, _START + at, start)
    return tag_lanes(cost, at)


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


@subroutine
def _pass_down(
    row: Array, locked: Array, chosen: Bytes, y: int, state: _State, tuning: Tuning, errors: Array
) -> None:
    """Remember the row as it is shown, and work out the error that it passes down."""
    taps, below, shown = tuning.taps, state.below, state.history[y % len(state.history)]
    for x in range(len(chosen)):
        gain = tuning.gain if locked[x] == FREE else f32(0)
        for axis in range(4):
            value = shown[axis, WIDTH + x] = state.table[axis * _ROW + chosen[x]]
            error = row[axis, x] - value + below[axis, x] + errors[axis, x] * taps[0]
            errors[axis, x + 1] = min(max(error, -_MOST_ERROR), _MOST_ERROR) * gain
    for axis in range(4):
        for x in range(len(chosen)):
            left, middle, right = errors[axis, x], errors[axis, x + 1], errors[axis, x + 2]
            below[axis, x] = right * taps[1] + middle * taps[2] + left * taps[3]


@subroutine
def _column(planes: Array, x: int) -> Four:
    return planes[0, x], planes[1, x], planes[2, x], planes[3, x]


@subroutine
def _four(rows: Array, at: int) -> Four:
    return rows[at], rows[at + _ROW], rows[at + 2 * _ROW], rows[at + _ALPHA]


@subroutine
def _entries(table: Array, tags: Eight, translucent: bool) -> Four:
    alpha = gather(table, _ALPHA, tags) if translucent else splat8(0)
    return gather(table, 0, tags), gather(table, _ROW, tags), gather(table, 2 * _ROW, tags), alpha


@subroutine
def _load(rows: Array, at: int, pitch: int, translucent: bool) -> Four:
    alpha = load8(rows, at + 3 * pitch) if translucent else splat8(0)
    return load8(rows, at), load8(rows, at + pitch), load8(rows, at + 2 * pitch), alpha


@subroutine
def _store(rows: Array, at: int, values: Four, scale: np.float32, translucent: bool) -> None:
    store(rows, at, values[0] * scale)
    store(rows, at + _ROW, values[1] * scale)
    store(rows, at + 2 * _ROW, values[2] * scale)
    if translucent:
        store(rows, at + _ALPHA, values[3] * scale)


@subroutine
def _lesser(a: Eight, b: Eight) -> Eight:
    return if_less(a, b, a, b)


@subroutine
def _choose(a: Eight, b: Eight, then: Four, otherwise: Four) -> Four:
    return (
        if_less(a, b, then[0], otherwise[0]),
        if_less(a, b, then[1], otherwise[1]),
        if_less(a, b, then[2], otherwise[2]),
        if_less(a, b, then[3], otherwise[3]),
    )
