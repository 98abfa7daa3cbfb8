"""Kernels that find each point's nearest centre.

A float32 scan measures sixteen points at once and knows its own rounding error. Where that leaves
the winner in doubt, float64 decides. Each point keeps its *margin*, a lower bound on how much
further its second centre is than its first, and is skipped until the centres' moves use that up.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine import lanes
from kmeans_studio.engine.lanes import WIDTH, greater, lesser, splat, splat_at, times_add
from kmeans_studio.engine.parallel import kernel, subroutine

_BATCH = 1024
_HORIZON = 1e20
"""Squared distances past this, in the scan's units, are left to float64."""
_OUT_OF_REACH = 1e30


def empty_panel(k: int, d: int) -> Array:
    """Room for centres as the scan reads them: in fours, squared lengths above coordinates."""
    return np.empty(((k + 3) // 4, d + 1, 4), np.float32)


@kernel
def lay_out(centers: Floats, origin: Floats, scale: float, panel: Array, columns: Floats) -> None:
    """Fill `panel` for the scan and the (d, k) `columns` for float64."""
    k, d = centers.shape
    for j in range(4 * len(panel)):
        length = _OUT_OF_REACH
        if j < k:
            length = 0.0
            for t in range(d):
                columns[t, j] = centers[j, t]
                value = (centers[j, t] - origin[t]) * scale
                panel[j >> 2, t + 1, j & 3] = -2 * value
                length += value * value
        if not length < _OUT_OF_REACH:
            length = _OUT_OF_REACH
            for t in range(d):
                panel[j >> 2, t + 1, j & 3] = 0
        panel[j >> 2, 0, j & 3] = length


@subroutine
def _scan(tile: Array, d: int, panel: Array, tags: Array, mask: int) -> tuple[Any, Any]:
    """Lanes tagged with each point's nearest centre, and its margin: not above 0 if in doubt."""
    length = splat(0.0)
    for t in range(d):
        x = lanes.load(tile, t * WIDTH)
        length = times_add(x, x, length)
    rounding = (d + 8) * 2.0**-24
    relative = 10 * rounding + (mask + 1) * 2.0**-22
    # Adding the most that rounding can take away keeps every distance positive.
    absolute = times_add(length, splat(6 * rounding), splat(1e-30))
    length = length + absolute
    first = second = splat(_HORIZON)
    for group in range(len(panel)):
        at = group * (d + 1) * 4
        a, b = length + splat_at(panel, at), length + splat_at(panel, at + 1)
        c, e = length + splat_at(panel, at + 2), length + splat_at(panel, at + 3)
        for t in range(d):
            at += 4
            x = lanes.load(tile, t * WIDTH)
            a = times_add(x, splat_at(panel, at), a)
            b = times_add(x, splat_at(panel, at + 1), b)
            c = times_add(x, splat_at(panel, at + 2), c)
            e = times_add(x, splat_at(panel, at + 3), e)
        a, b = lanes.tag(a, mask, tags, 4 * group), lanes.tag(b, mask, tags, 4 * group + 1)
        c, e = lanes.tag(c, mask, tags, 4 * group + 2), lanes.tag(e, mask, tags, 4 * group + 3)
        first, second = lesser(first, a), lesser(second, greater(first, a))
        first, second = lesser(first, b), lesser(second, greater(first, b))
        first, second = lesser(first, c), lesser(second, greater(first, c))
        first, second = lesser(first, e), lesser(second, greater(first, e))
    far = lanes.root(second * splat(1 - relative) - (absolute + absolute))
    return first, far - lanes.root(first * splat(1 + relative))


@kernel
def _decide(point: Floats, columns: Floats, order: Array, gaps: Floats) -> tuple[int, float]:
    """The nearest centre and the margin, in float64. A tie goes to the first in `order`."""
    d, k = columns.shape
    for j in range(k):
        gaps[j] = 0.0
    for t in range(d):
        value = point[t]
        for j in range(k):
            step = value - columns[t, j]
            gaps[j] += step * step
    first = second = np.inf
    best = 0
    for j in range(k):
        if gaps[j] < first:
            first, second, best = gaps[j], first, j
        elif gaps[j] < second:
            second = gaps[j]
    rounding = (d + 4) * 2.0**-51
    reach = first * (1 + rounding)
    if second > reach:
        return best, np.sqrt(second) - np.sqrt(reach)
    # From far enough away all centres look alike, but the difference of two distances does not.
    best = -1
    for rank in range(k):
        j = order[rank]
        if gaps[j] > reach:
            continue
        if best < 0:
            best = j
            continue
        lead = doubt = 0.0
        for t in range(d):
            apart = columns[t, j] - columns[t, best]
            to_rival, to_best = point[t] - columns[t, j], point[t] - columns[t, best]
            lead += apart * (to_rival + to_best)
            doubt += abs(apart) * (abs(to_rival) + abs(to_best)) * rounding
        if lead > doubt or (lead >= -doubt and gaps[j] < gaps[best]):
            best = j
    return best, 0.0


@subroutine
def _spend(labels: Array, margins: Array, shifts: Array, start: int) -> Any:
    """Charge 64 margins their clusters' shifts. Returns a bit for each that has none left."""
    spent = np.uint64(0)
    for at in range(0, 64, WIDTH):
        margin = lanes.load_short(margins, start + at) * splat(1 - 2.0**-22)
        margin = margin - lanes.look_up(shifts, labels, start + at)
        lanes.store_short(margins, start + at, margin)
        spent |= lanes.not_positive(margin) << np.uint64(at)
    return spent


@subroutine
def _list_due(
    labels: Array, margins: Array, shifts: Array, start: int, d: int, due: Array, offsets: Array
) -> tuple[int, int]:
    """List a batch of the points that need a scan. Returns how many, and where to go on."""
    n = len(labels)
    # Scanning a few more costs less than picking among them, if a scan is cheap.
    crowd = np.uint64(32 if d * len(shifts) < 200 else 60)
    count = 0
    while start < n and count < _BATCH:
        spent = ~np.uint64(0)
        if len(shifts) and start + 64 <= n:
            spent = _spend(labels, margins, shifts, start)
        if lanes.count_bits(spent) > crowd:
            for at in range(64):
                due[np.uint64(count + at)] = start + at
            for at in range(64):
                offsets[np.uint64(count + at)] = (start + at) * d
            count += 64 if start + 64 <= n else n - start
        else:
            while spent:
                i = start + lanes.lowest_bit(spent)
                due[np.uint64(count)], offsets[np.uint64(count)] = i, i * d
                spent &= spent - np.uint64(1)
                count += 1
        start += 64
    for at in range(count, count + WIDTH):
        due[at] = offsets[at] = 0
    return count, start


@subroutine
def _record(
    due: Array,
    count: int,
    winners: Array,
    found: Array,
    labels: Array,
    margins: Array,
    moved: Array,
) -> int:
    """Write down a batch's labels and margins, and list the changes if there is a list."""
    changes = 0
    for first in range(0, count, WIDTH):
        start = np.int64(due[np.uint64(first)])
        if due[np.uint64(first + WIDTH - 1)] == start + WIDTH - 1:
            changed = lanes.differ(labels, start, winners, first) if len(moved) else np.uint64(0)
            while changed:
                i = start + lanes.lowest_bit(changed)
                changed &= changed - np.uint64(1)
                moved[np.uint64(changes)] = i << 16 | labels[np.uint64(i)]
                changes += 1
            lanes.copy_short(labels, start, winners, first)
            lanes.copy_short(margins, start, found, first)
            continue
        for lane in range(WIDTH if first + WIDTH < count else count - first):
            at = np.uint64(first + lane)
            row = np.uint64(due[at])
            if len(moved):
                moved[np.uint64(changes)] = np.int64(row) << 16 | labels[row]
                changes += winners[at] != labels[row]
            labels[row], margins[row] = winners[at], found[at]
    return changes


@kernel
def assign(
    points: Array,
    origin: Array,
    scale: float,
    panel: Array,
    columns: Floats,
    order: Array,
    shifts: Array,
    labels: Array,
    margins: Array,
    moved: Array,
) -> int:
    """Bring `labels` and `margins` (uint16 both) up to date, given each cluster's `shifts`.

    With no shifts, scan every point. Otherwise list each change in `moved`, as the point's
    index times 65536 plus its old label, and return how many there are.
    """
    n, d = points.shape
    tags, mask = np.empty(4 * len(panel), np.int32), np.int64(0)
    for j in range(len(tags)):
        tags[j] = j
        mask |= j
    room = _BATCH + 64 + WIDTH
    due, offsets = np.empty(room, np.int32), np.empty(room, np.int32)
    winners, found = np.empty(room, np.uint16), np.empty(room, np.uint16)
    tile = np.empty((d + 3) * WIDTH, np.float32)
    point, gaps = np.empty(d, np.float64), np.empty(columns.shape[1], np.float64)
    changes = start = 0
    while start < n:
        count, start = _list_due(labels, margins, shifts, start, d, due, offsets)
        for first in range(0, count, WIDTH):
            for t in range(0, d - 3, 4):
                lanes.transpose(points, offsets, first, t, 4, origin, scale, tile)
            if d & 3:
                lanes.transpose(points, offsets, first, d & -4, d & 3, origin, scale, tile)
            # Planes and colours get copies with no loop over the columns, for half the time.
            if d == 2:
                tagged, margin = _scan(tile, np.int64(2), panel, tags, mask)
            elif d == 3:
                tagged, margin = _scan(tile, np.int64(3), panel, tags, mask)
            else:
                tagged, margin = _scan(tile, d, panel, tags, mask)
            lanes.store_tags(winners, first, tagged, mask)
            lanes.store_short(found, first, margin)
            doubts = lanes.not_positive(margin)
            while doubts and first + lanes.lowest_bit(doubts) < count:
                at = first + lanes.lowest_bit(doubts)
                doubts &= doubts - np.uint64(1)
                for t in range(d):
                    point[t] = points[due[at], t]
                winners[at], ahead = _decide(point, columns, order, gaps)
                found[at] = lanes.shorten(ahead * scale * (1 - 2.0**-22))
        changes += _record(due, count, winners, found, labels, margins, moved[changes:])
    return int(changes)
