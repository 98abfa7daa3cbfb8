"""Distinct colours or values with their counts, and the way back to the pixels.

Clustering these with their counts as weights gives the same answer for a fraction of the work.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.parallel import cores, kernel, map_chunks, subroutine

MAX_VALUES = 2**20
"""One column with more distinct values than this is left as it is."""

_CELLS = 64**3
_CELL = 4**3


@dataclass(frozen=True, eq=False)
class Distinct:
    points: Array
    """(m, c), in the type of the input. One column is ascending, with NaN last."""
    counts: Floats | None
    """(m,), or None where the points are the input itself."""
    spread: Callable[[Array], Array]
    """Turns (m,) numbers, one for each distinct point, into (n,), one for each pixel."""


def distinct(rows: Array) -> Distinct:
    """Of (n, 1 to 4) uint8 colours, or of (n,) or (n, 1) numbers of any type."""
    rows = rows[:, None] if rows.ndim == 1 else rows
    wide = rows.dtype.itemsize > 8
    rows = frozen(rows, np.float64 if wide else rows.dtype.newbyteorder("="))
    return _colours(rows) if rows.shape[1] == 3 else _hashed(rows)


def _part_size(n: int) -> int:
    """Each thread counts into a table of its own. Counts are exact, so any split gives the same."""
    return max(-(-n // min(cores(), 4)), 1 << 17)


def _spreader(
    n: int, size: int, look_up: Callable[[int, int, int, Array, Array], None]
) -> Callable[[Array], Array]:
    def spread(values: Array) -> Array:
        values = frozen(values)
        result = np.empty(n, values.dtype)
        map_chunks(lambda a, b: look_up(a // size, a, b, values, result[a:b]), n, size)
        return result

    return spread


@subroutine
def _locate(pixels: Bytes, i: int) -> tuple[int, int]:
    """A colour's cell of 4 x 4 x 4 colours, and its place within that."""
    at = np.uint64(3 * i)
    red, green = np.int64(pixels[at]), np.int64(pixels[at + np.uint64(1)])
    blue = np.int64(pixels[at + np.uint64(2)])
    cell = (red >> 2) << 12 | (green >> 2) << 6 | blue >> 2
    return cell, (red & 3) << 4 | (green & 3) << 2 | blue & 3


@kernel
def _count_colours(pixels: Bytes, cells: Array, slots: Array) -> int:
    """Give each cell its slots when it is first met: a photo fills few, so they stay in cache."""
    used = _CELL
    colours = 0
    for i in range(len(pixels) // 3):
        cell, place = _locate(pixels, i)
        first = np.int64(cells[np.uint64(cell)])
        if not first:
            first = used
            cells[np.uint64(cell)] = first
            used += _CELL
            for slot in range(first, used):
                slots[slot] = 0
        count = slots[np.uint64(first + place)]
        slots[np.uint64(first + place)] = count + 1
        colours += count == 0
    return colours


@kernel
def _list_colours(cells: Array, slots: Array, colours: Bytes, counts: Floats) -> int:
    """Merge the threads' tables, and replace each count in them by its colour's number."""
    found = 0
    sums = np.empty(_CELL, np.int64)
    for cell in range(_CELLS):
        met = 0
        for part in range(len(cells)):
            met |= cells[part, cell]
        if not met:
            continue
        for place in range(_CELL):
            sums[place] = 0
        for part in range(len(cells)):
            first = cells[part, cell]
            if first:
                for place in range(_CELL):
                    sums[place] += slots[part, np.uint64(first + place)]
        for place in range(_CELL):
            at = np.uint64(found)
            colours[at, 0] = (cell >> 12) << 2 | place >> 4
            colours[at, 1] = (cell >> 6 & 63) << 2 | place >> 2 & 3
            colours[at, 2] = (cell & 63) << 2 | place & 3
            counts[at] = sums[place]
            found += sums[place] > 0
            sums[place] = at
        for part in range(len(cells)):
            first = cells[part, cell]
            if first:
                for place in range(_CELL):
                    slots[part, np.uint64(first + place)] = sums[place]
    return found


@kernel
def _spread_colours(pixels: Bytes, cells: Array, slots: Array, values: Array, out: Array) -> None:
    for i in range(len(out)):
        cell, place = _locate(pixels, i)
        out[i] = values[slots[np.uint64(cells[np.uint64(cell)] + place)]]


def _colours(rows: Bytes) -> Distinct:
    n, size, flat = len(rows), _part_size(len(rows)), rows.reshape(-1)
    cells = np.zeros((max(-(-n // size), 1), _CELLS), np.uint32)
    slots = np.empty((len(cells), (min(n, _CELLS) + 1) * _CELL), np.uint32)
    found = map_chunks(
        lambda a, b: _count_colours(flat[3 * a : 3 * b], cells[a // size], slots[a // size]),
        n,
        size,
    )
    colours, counts = np.empty((sum(found) + 1, 3), np.uint8), np.empty(sum(found) + 1)
    count = _list_colours(cells, slots, colours, counts)

    def look_up(part: int, start: int, stop: int, values: Array, out: Array) -> None:
        _spread_colours(flat[3 * start : 3 * stop], cells[part], slots[part], values, out)

    return Distinct(colours[:count], counts[:count], _spreader(n, size, look_up))


@subroutine
def _slot(table: Array, key: int) -> int:
    """The row of the (key, count) hash table that holds `key`, or the free one that should."""
    last = np.uint64(len(table) - 1)
    mixed = (key ^ key >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    slot = mixed >> np.uint64(34) & last
    while table[slot, 0] != key and table[slot, 1]:
        slot = slot + np.uint64(1) & last
    return slot


@kernel
def _count_keys(keys: Array, table: Array) -> bool:
    """False if the table got more than half full."""
    room = len(table) // 2
    i = 0
    while i < len(keys):
        first, key = i, keys[np.uint64(i)]
        i += 1
        while i < len(keys) and keys[np.uint64(i)] == key:
            i += 1
        slot = _slot(table, np.uint64(key))
        room -= table[slot, 1] == 0
        if room < 0:
            return False
        table[slot, 0] = key
        table[slot, 1] += np.uint64(i - first)
    return True


@kernel
def _spread_keys(keys: Array, table: Array, values: Array, out: Array) -> None:
    for i in range(len(keys)):
        out[i] = values[table[_slot(table, np.uint64(keys[i])), 1] - np.uint64(1)]


def _hashed(rows: Array) -> Distinct:
    """Rows of 1, 2, 4 or 8 bytes, each taken as one integer."""
    n, size, channels = len(rows), _part_size(len(rows)), rows.shape[1]
    keys = rows.view(f"u{channels * rows.itemsize}").reshape(-1)
    limit = MAX_VALUES if channels == 1 else n
    unchanged = Distinct(rows, None, lambda values: values)

    def count(start: int, stop: int) -> Array | None:
        capacity = 1 << 12
        while not _count_keys(keys[start:stop], table := np.zeros((capacity, 2), np.uint64)):
            if capacity >= 2 * limit:
                return None
            capacity *= 8 if capacity < 2 * MAX_VALUES else 4
        return table

    counted = map_chunks(count, n, size)
    tables = [table for table in counted if table is not None]
    if len(tables) < len(counted):
        return unchanged
    filled = [np.flatnonzero(table[:, 1]) for table in tables]
    entries = np.concatenate([table[at] for table, at in zip(tables, filled, strict=True)])
    found = entries[:, 0].astype(keys.dtype)
    # As numbers, so that they sort by value and 0.0 joins -0.0.
    unique, numbers = np.unique(found.view(rows.dtype) if channels == 1 else found, False, True)
    if len(unique) > limit:
        return unchanged
    counts = np.bincount(numbers, entries[:, 1], len(unique)).astype(np.float64)
    for table, at in zip(tables, filled, strict=True):
        table[at, 1], numbers = numbers[: len(at)] + 1, numbers[len(at) :]

    def look_up(part: int, start: int, stop: int, values: Array, out: Array) -> None:
        _spread_keys(keys[start:stop], tables[part], values, out)

    points = unique.view(rows.dtype).reshape(-1, channels)
    return Distinct(points, counts, _spreader(n, size, look_up))
