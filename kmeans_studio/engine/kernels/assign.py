"""Kernels that find each point's nearest centre.

A float32 SIMD scan measures sixteen points at once and knows its own rounding error. Where that
leaves the winner in doubt, float64 decides.

Hamerly's bounds skip most points. He keeps an upper bound on the distance to a point's own centre
and a lower bound on that to any other. Only the margin between them matters, so `bounds` holds
that, as (n,) bfloat16, and a point is skipped until the centres' moves have used it up.

`points` is (n, d). A `tile` is (d, 16): sixteen points, a lane each. The `panel` is
(k / 4, d + 1, 4): for four centres at a time, their squared lengths and then -2 times each column.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.kernels.simd import WIDTH, greater, lesser, splat, splat_at, times_add
from kmeans_studio.engine.kernels.totals import squared_distance

_BATCH = 1024
_HORIZON = 1e20
"""Squared distances past this, in the scan's units, are left to float64."""
_OUT_OF_REACH = 1e30
_BLOCK = 64
"""Columns summed at a time: rounding then grows with d / 64 rather than with d."""
_GRAIN = 32000.0
"""The length of a vector in the coarse scan's 16-bit units."""


@kernel
def lay_out(centers: Floats, origin: Floats, scale: float, panel: Array) -> None:
    """Fill `panel` from the (k, d) centres."""
    k, d = centers.shape
    for j in range(4 * len(panel)):
        length = _OUT_OF_REACH
        if j < k:
            length = 0.0
            for t in range(d):
                value = (centers[j, t] - origin[t]) * scale
                panel[j >> 2, t + 1, j & 3] = -2 * value
                length += value * value
        if not length < _OUT_OF_REACH / 4:
            length = _OUT_OF_REACH
            for t in range(d):
                panel[j >> 2, t + 1, j & 3] = 0
        panel[j >> 2, 0, j & 3] = length


@kernel
def coarsen(panel: Array, coarse: Array) -> float:
    """Fill `coarse` with the panel's coordinates as pairs of int16. Returns its longest vector."""
    longest = 1e-15
    for group in range(len(panel)):
        for j in range(4):
            if longest**2 < panel[group, 0, j] < _OUT_OF_REACH / 2:
                longest = np.sqrt(np.float64(panel[group, 0, j]))
    for group in range(len(panel)):
        for j in range(4):
            unit = _GRAIN / (2 * longest) if panel[group, 0, j] < _OUT_OF_REACH / 2 else 0.0
            for t in range(panel.shape[1] - 1):
                coarse[group, t >> 1, j, t & 1] = np.rint(panel[group, t + 1, j] * unit)
    return longest


@subroutine
def _rounding(d: int) -> float:
    return ((d if d < _BLOCK else _BLOCK) + d // _BLOCK + 8) * 2.0**-24


@subroutine
def _lengths(tile: Array, d: int) -> tuple[Any, Any]:
    """The points' squared lengths, and the most that rounding can take from their distances."""
    length = splat(0.0)
    for start in range(0, d, _BLOCK):
        part = splat(0.0)
        for t in range(start, start + _BLOCK if start + _BLOCK < d else d):
            x = simd.load(tile, t * WIDTH)
            part = times_add(x, x, part)
        length = length + part
    return length, times_add(length, splat(6 * _rounding(d)), splat(1e-30))


@subroutine
def _products(tile: Array, start: int, d: int, panel: Array, at: int, four: Any) -> Any:
    """Add a block of columns to the distances from the four centres at `at` in the panel."""
    a, b, c, e = four
    for t in range(start, start + _BLOCK if start + _BLOCK < d else d):
        x, row = simd.load(tile, t * WIDTH), at + 4 * t + 4
        a = times_add(x, splat_at(panel, row), a)
        b = times_add(x, splat_at(panel, row + 1), b)
        c = times_add(x, splat_at(panel, row + 2), c)
        e = times_add(x, splat_at(panel, row + 3), e)
    return a, b, c, e


@subroutine
def _rank(leaders: Any, four: Any, tags: Array, at: int, mask: int) -> tuple[Any, Any]:
    """The two least of the `leaders` and four more distances, which get their centres' tags."""
    first, second = leaders
    a, b = simd.tag(four[0], mask, tags, at), simd.tag(four[1], mask, tags, at + 1)
    c, e = simd.tag(four[2], mask, tags, at + 2), simd.tag(four[3], mask, tags, at + 3)
    first, second = lesser(first, a), lesser(second, greater(first, a))
    first, second = lesser(first, b), lesser(second, greater(first, b))
    first, second = lesser(first, c), lesser(second, greater(first, c))
    return lesser(first, e), lesser(second, greater(first, e))


@subroutine
def _margin(leaders: Any, error: Any, d: int, mask: int) -> Any:
    relative = 10 * _rounding(d) + (mask + 1) * 2.0**-22
    far = simd.root(leaders[1] * splat(1 - relative) - (error + error))
    return far - simd.root(leaders[0] * splat(1 + relative))


@subroutine
def _scan(tile: Array, d: int, panel: Array, tags: Array, mask: int) -> tuple[Any, Any]:
    """Lanes tagged with each point's nearest centre, and its margin: not above 0 if in doubt."""
    length, error = _lengths(tile, d)
    length = length + error  # Keeps every distance positive.
    leaders = splat(_HORIZON), splat(_HORIZON)
    for group in range(len(panel)):
        at = group * (d + 1) * 4
        a, b = length + splat_at(panel, at), length + splat_at(panel, at + 1)
        c, e = length + splat_at(panel, at + 2), length + splat_at(panel, at + 3)
        a, b, c, e = _products(tile, np.int64(0), d, panel, at, (a, b, c, e))
        for start in range(_BLOCK, d, _BLOCK):
            zero = splat(0.0)
            more = _products(tile, start, d, panel, at, (zero, zero, zero, zero))
            a, b, c, e = a + more[0], b + more[1], c + more[2], e + more[3]
        leaders = _rank(leaders, (a, b, c, e), tags, 4 * group, mask)
    return leaders[0], _margin(leaders, error, d, mask)


@subroutine
def _scan_coarsely(
    tile: Array, panel: Array, coarse: Array, longest: float, tags: Array, mask: int
) -> tuple[Any, Any]:
    """`_scan` in 16-bit integers: twice the products at a time, for a larger error."""
    d, pairs = panel.shape[1] - 1, coarse.shape[1]
    length, error = _lengths(tile, d)
    size = simd.root(length + error)
    error = times_add(size, splat(2.1 * np.sqrt(d) * longest / _GRAIN), error)
    length, unit = length + error, size * splat(2 * longest / _GRAIN**2)
    grain = splat(_GRAIN) / size
    for pair in range(pairs):
        low, high = simd.load(tile, 2 * pair * WIDTH), simd.load(tile, (2 * pair + 1) * WIDTH)
        simd.store(tile, pair * WIDTH, simd.pair_up(low, high, grain))
    leaders = splat(_HORIZON), splat(_HORIZON)
    for group in range(len(panel)):
        a = b = c = e = splat(0.0)
        for pair in range(pairs):
            x, at = simd.load(tile, pair * WIDTH), (group * pairs + pair) * 8
            a, b = simd.dot_pairs(x, coarse, at, a), simd.dot_pairs(x, coarse, at + 2, b)
            c, e = simd.dot_pairs(x, coarse, at + 4, c), simd.dot_pairs(x, coarse, at + 6, e)
        at = group * (d + 1) * 4
        a = times_add(simd.counted(a), unit, length + splat_at(panel, at))
        b = times_add(simd.counted(b), unit, length + splat_at(panel, at + 1))
        c = times_add(simd.counted(c), unit, length + splat_at(panel, at + 2))
        e = times_add(simd.counted(e), unit, length + splat_at(panel, at + 3))
        leaders = _rank(leaders, (a, b, c, e), tags, 4 * group, mask)
    return leaders[0], _margin(leaders, error, d, mask)


@subroutine
def decide(
    points: Array,
    i: int,
    ahead: int,
    centers: Floats,
    ranks: Array,
    rivals: Array,
    count: int,
    gaps: Floats,
) -> tuple[int, float]:
    """In float64, where point `i`'s nearest is among the first `count` `rivals`, and its margin.

    `gaps` gets their squared distances. A tie goes to the centre with the lowest of (k,) `ranks`.
    The row `ahead` is fetched meanwhile.
    """
    first = second = np.inf
    best = 0
    for at in range(count):
        gap = gaps[at] = squared_distance(points, i, centers, np.int64(rivals[at]), ahead)
        if gap < first:
            first, second, best = gap, first, at
        elif gap < second:
            second = gap
    rounding = (points.shape[1] + 4) * 2.0**-51
    reach = first * (1 + rounding)
    if second > reach:
        return best, np.sqrt(second) - np.sqrt(reach)
    # From far enough away all centres look alike, but the difference of two distances does not.
    for at in range(count):
        if gaps[at] > reach:
            continue
        rival, leader = rivals[at], rivals[best]
        lead = doubt = 0.0
        for t in range(points.shape[1]):
            apart = centers[rival, t] - centers[leader, t]
            to_rival, to_best = points[i, t] - centers[rival, t], points[i, t] - centers[leader, t]
            lead += apart * (to_rival + to_best)
            doubt += abs(apart) * (abs(to_rival) + abs(to_best)) * rounding
        wins = ranks[rival] < ranks[leader] if gaps[at] == gaps[best] else gaps[at] < gaps[best]
        if lead > doubt or (lead >= -doubt and wins):
            best = at
    return best, 0.0


@subroutine
def _spend(labels: Array, bounds: Array, shifts: Array, start: int) -> Any:
    """Charge 64 bounds their clusters' shifts. Returns a bit for each that has none left."""
    spent = np.uint64(0)
    for at in range(0, 64, WIDTH):
        margin = simd.load_short(bounds, start + at) * splat(1 - 2.0**-22)
        margin = margin - simd.look_up(shifts, labels, start + at)
        simd.store_short(bounds, start + at, margin)
        spent |= simd.not_positive(margin) << np.uint64(at)
    return spent


@subroutine
def _list_due(
    labels: Array, bounds: Array, shifts: Array, start: int, d: int, due: Array, offsets: Array
) -> tuple[int, int]:
    """List a batch of the points that need a scan. Returns how many, and where to go on."""
    n = len(labels)
    # Scanning a few more costs less than picking among them, if a scan is cheap.
    crowd = np.uint64(32 if d * len(shifts) < 200 else 60)
    count = 0
    while start < n and count < _BATCH:
        spent = ~np.uint64(0)
        if len(shifts) and start + 64 <= n:
            spent = _spend(labels, bounds, shifts, start)
        if simd.count_bits(spent) > crowd:
            for at in range(64):
                due[np.uint64(count + at)] = start + at
            for at in range(64):
                offsets[np.uint64(count + at)] = (start + at) * d
            count += 64 if start + 64 <= n else n - start
        else:
            while spent:
                i = start + simd.lowest_bit(spent)
                due[np.uint64(count)], offsets[np.uint64(count)] = i, i * d
                spent &= spent - np.uint64(1)
                count += 1
        start += 64
    return count, start


@subroutine
def list_changes(
    labels: Array, start: int, winners: Array, first: int, moved: Array, changes: Any
) -> Any:
    """Copy sixteen winners to `labels[start:]`, and list the changes if there is a list."""
    changed = simd.differ(labels, start, winners, first) if len(moved) else np.uint64(0)
    while changed:
        i = start + simd.lowest_bit(changed)
        changed &= changed - np.uint64(1)
        moved[np.uint64(changes)] = i << 16 | labels[np.uint64(i)]
        changes += 1
    simd.copy_short(labels, start, winners, first)
    return changes


@subroutine
def _record(
    due: Array,
    count: int,
    winners: Array,
    found: Array,
    labels: Array,
    bounds: Array,
    moved: Array,
) -> int:
    """Write down a batch's labels and bounds, and list the changes if there is a list."""
    changes: Any = np.int64(0)
    for first in range(0, count, WIDTH):
        start = np.int64(due[np.uint64(first)])
        if due[np.uint64(first + WIDTH - 1)] == start + WIDTH - 1:
            changes = list_changes(labels, start, winners, first, moved, changes)
            simd.copy_short(bounds, start, found, first)
            continue
        for lane in range(WIDTH if first + WIDTH < count else count - first):
            at = np.uint64(first + lane)
            row = np.uint64(due[at])
            if len(moved):
                moved[np.uint64(changes)] = np.int64(row) << 16 | labels[row]
                changes += winners[at] != labels[row]
            labels[row], bounds[row] = winners[at], found[at]
    return int(changes)


@kernel
def assign(  # noqa: C901 - numba would compile each part twice
    points: Array,
    origin: Array,
    scale: float,
    panel: Array,
    coarse: Array,
    longest: float,
    centers: Floats,
    ranks: Array,
    shifts: Array,
    labels: Array,
    bounds: Array,
    moved: Array,
) -> int:
    """Bring `labels` and `bounds` (uint16 both) up to date, given each cluster's `shifts`.

    With no shifts, scan every point. Unless `moved` is empty, list each change in it, as the
    point's index times 65536 plus its old label, and return how many there are.
    """
    n, d = points.shape
    tags, mask = np.empty(4 * len(panel), np.int32), np.int64(0)
    for j in range(len(tags)):
        tags[j] = j
        mask |= j
    room = _BATCH + 64 + 2 * WIDTH
    due, offsets = np.empty(room, np.int32), np.empty(room, np.int32)
    winners, found = np.empty(room, np.uint16), np.empty(room, np.uint16)
    tile = np.empty((d + 3) * WIDTH, np.float32)
    k, gaps = len(centers), np.empty(len(centers), np.float64)
    retry = np.empty(room, np.int32)
    changes = start = retries = 0
    # The coarse scan hands its doubts to the next batch, and is given up if they are too many.
    credit = 256 if len(coarse) else 0
    while start < n or retries:
        coarsely = credit > 0 and not retries
        if retries:
            count, retries = retries, 0
            for at in range(count):
                due[at], offsets[at] = retry[at], retry[at] * d
        else:
            count, start = _list_due(labels, bounds, shifts, start, d, due, offsets)
        for at in range(count, count + WIDTH):
            due[at] = offsets[at] = 0
        for first in range(0, count, WIDTH):
            for t in range(0, d - 3, 4):
                simd.transpose(points, offsets, first, t, 4, origin, scale, tile)
            if d & 3:
                simd.transpose(points, offsets, first, d & -4, d & 3, origin, scale, tile)
            for t in range(0, d if d >= 8 else 0, 64 // points.itemsize):
                for lane in range(WIDTH):
                    simd.prefetch(points, offsets[np.uint64(first + WIDTH + lane)] + t)
            if coarsely:
                tagged, margin = _scan_coarsely(tile, panel, coarse, longest, tags, mask)
                credit += 3
            elif d == 2:  # Planes and colours get copies with no loop over the columns.
                tagged, margin = _scan(tile, np.int64(2), panel, tags, mask)
            elif d == 3:
                tagged, margin = _scan(tile, np.int64(3), panel, tags, mask)
            else:
                tagged, margin = _scan(tile, d, panel, tags, mask)
            simd.store_tags(winners, first, tagged, mask)
            simd.store_short(found, first, margin)
            doubts = simd.not_positive(margin)
            while doubts and first + simd.lowest_bit(doubts) < count:
                at = first + simd.lowest_bit(doubts)
                doubts &= doubts - np.uint64(1)
                if coarsely:
                    retry[retries], winners[at] = due[at], labels[due[at]]
                    retries, credit = retries + 1, credit - 1
                    continue
                i = np.int64(due[at])
                winners[at], ahead = decide(points, i, i, centers, ranks, tags, k, gaps)
                found[at] = simd.shorten(ahead * scale * (1 - 2.0**-22))
        changes += _record(due, count, winners, found, labels, bounds, moved[changes:])
    return int(changes)
