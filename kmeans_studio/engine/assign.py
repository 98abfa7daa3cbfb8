"""Kernels that find each point's nearest centre.

A float32 scan measures sixteen points at once and knows its own rounding error. Where that leaves
the winner in doubt, float64 decides. Each point keeps its *margin*, a lower bound on how much
further its second centre is than its first, and is skipped until the centres' moves use that up.
"""

import numpy as np

from kmeans_studio.arrays import Array, Floats
from kmeans_studio.engine import lanes
from kmeans_studio.engine.lanes import WIDTH, add, greater, lesser, splat, splat_at, times_add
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
def _scan(
    tile: Array, length: object, panel: Array, label_mask: int, winners: Array, margins: Array
) -> None:
    """Tag the nearest centre of the points in `tile`. A margin not above 0 means doubt."""
    d = panel.shape[1] - 1
    rounding = (d + 8) * 2.0**-24
    relative = 10 * rounding + (label_mask + 1) * 2.0**-22
    # Adding the most that rounding can take away keeps every distance positive.
    absolute = times_add(length, splat(6 * rounding), splat(1e-30))
    length = add(length, absolute)
    keep = 0x7FFFFFFF - label_mask
    first = second = splat(_HORIZON)
    for group in range(len(panel)):
        at = group * (d + 1) * 4
        a = add(length, splat_at(panel, at))
        b = add(length, splat_at(panel, at + 1))
        c = add(length, splat_at(panel, at + 2))
        e = add(length, splat_at(panel, at + 3))
        for t in range(d):
            at += 4
            x = lanes.load(tile, t * WIDTH)
            a = times_add(x, splat_at(panel, at), a)
            b = times_add(x, splat_at(panel, at + 1), b)
            c = times_add(x, splat_at(panel, at + 2), c)
            e = times_add(x, splat_at(panel, at + 3), e)
        a, b = lanes.tag(a, keep, 4 * group), lanes.tag(b, keep, 4 * group + 1)
        c, e = lanes.tag(c, keep, 4 * group + 2), lanes.tag(e, keep, 4 * group + 3)
        first, second = lesser(first, a), lesser(second, greater(first, a))
        first, second = lesser(first, b), lesser(second, greater(first, b))
        first, second = lesser(first, c), lesser(second, greater(first, c))
        first, second = lesser(first, e), lesser(second, greater(first, e))
    near = lanes.root(lanes.times(first, splat(1 + relative)))
    far = lanes.root(times_add(second, splat(1 - relative), lanes.times(absolute, splat(-2.0))))
    lanes.store(winners, 0, first)
    lanes.store(margins, 0, times_add(near, splat(-1.0), far))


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
def _spend(
    labels: Array, margins: Array, shifts: Array, start: int, stop: int, due: Array, count: int
) -> int:
    """Charge each margin its cluster's shift, and append the points that have none left."""
    for i in range(np.uint64(start), np.uint64(stop)):
        margin = lanes.widen(margins[i]) * np.float32(1 - 2.0**-22) - shifts[labels[i]]
        margins[i] = lanes.shorten(margin)
        due[np.uint64(count)] = i
        count += not margin > 0
    return count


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
    label_mask = 3
    while label_mask < columns.shape[1] - 1:
        label_mask = 2 * label_mask + 1
    due = np.empty(2 * _BATCH + WIDTH, np.int64)
    offsets = np.empty(WIDTH, np.int64)
    tile = np.empty(d * WIDTH, np.float32)
    winners = np.empty(WIDTH, np.int32)
    found = np.empty(WIDTH, np.float32)
    point = np.empty(d, np.float64)
    gaps = np.empty(columns.shape[1], np.float64)
    tracking = len(shifts) > 0
    changes = count = 0
    for start in range(0, n, _BATCH):
        stop = start + _BATCH if start + _BATCH < n else n
        if tracking:
            count = _spend(labels, margins, shifts, start, stop, due, count)
            if count < _BATCH and stop < n:
                continue
        else:
            count = stop - start
            for at in range(count):
                due[at] = start + at
        for at in range(count, count + WIDTH):
            due[at] = 0
        for first in range(0, count, WIDTH):
            for lane in range(WIDTH):
                offsets[lane] = due[np.uint64(first + lane)] * d
            length = splat(0.0)
            for t in range(d):
                x = lanes.gather(points, t, offsets, 0, origin[t], scale)
                lanes.store(tile, t * WIDTH, x)
                length = times_add(x, x, length)
            _scan(tile, length, panel, label_mask, winners, found)
            for lane in range(WIDTH if first + WIDTH < count else count - first):
                i = np.uint64(due[np.uint64(first + lane)])
                label, margin = winners[lane] & label_mask, found[lane]
                if not margin > 0:
                    for t in range(d):
                        point[t] = points[i, t]
                    label, exact = _decide(point, columns, order, gaps)
                    margin = np.float32(exact * scale * (1 - 2.0**-22))
                if tracking:
                    moved[np.uint64(changes)] = np.int64(i) * 65536 + labels[i]
                    changes += label != labels[i]
                labels[i] = label
                margins[i] = lanes.shorten(margin)
        count = 0
    return changes
