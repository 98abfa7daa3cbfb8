"""Distinct colours or values with their counts, and the way back to the pixels.

Clustering these with their counts as weights gives the same answer for a fraction of the work.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels import simd
from kmeans_studio.engine.kernels.jit import cores, kernel, map_chunks, subroutine

MAX_VALUES = 2**20
"""One column with more distinct values than this is left as it is."""

_CUBES = 64**3
_SIX = np.uint64(6)
_BATCH = 512
_AHEAD = 48


@dataclass(frozen=True, eq=False)
class Distinct:
    points: Array
    """(m, c), in the type of the input. One column is ascending, with NaN last."""
    counts: Floats | None
    """(m,), or None where the points are the input itself."""
    _pixels: int
    _part: int
    _look_up: Callable[[int, int, Array, Array], None] | None

    def spread(self, values: Array, dtype: DTypeLike | None = None) -> Array:
        """Turn (m,) numbers, one for each distinct point, into (n,), one for each pixel."""
        look_up, dtype = self._look_up, dtype or values.dtype
        if look_up is None:
            return values.astype(dtype, copy=False)
        values, out = frozen(values), np.empty(self._pixels, dtype)
        map_chunks(lambda a, b: look_up(a, b, values, out[a:b]), self._pixels, self._part)
        return out


def distinct(rows: Array, morton: bool = False) -> Distinct:
    """Of (n, 1 to 4) uint8 colours, or of (n,) or (n, 1) numbers of any type.

    Three channels come in cubes of 4 x 4 x 4 levels: by red, green and blue, or in `morton` order.
    """
    rows = rows[:, None] if rows.ndim == 1 else rows
    wide = rows.dtype.itemsize > 8
    rows = frozen(rows, np.float64 if wide else rows.dtype.newbyteorder("="))
    return _colours(rows, morton) if rows.shape[1] == 3 else _hashed(rows)


def _part_size(n: int) -> int:
    """Each thread counts into a table of its own. Counts are exact, so any split gives the same."""
    return max(-(-n // min(cores(), 4)), 1 << 17)


@subroutine
def _encode(pixels: Bytes, start: int, codes: Array) -> int:
    """Code a batch of colours, so that the 64 of a small cube share a cache line."""
    count = len(pixels) // 3 - start
    count = count if count < _BATCH else _BATCH
    for i in range(count):
        at = np.uint64(3 * (start + i))
        red, green, blue = pixels[at], pixels[at + np.uint64(1)], pixels[at + np.uint64(2)]
        cube = (red & 252) << 16 | (green & 252) << 10 | (blue & 252) << 4
        codes[i] = cube | (red & 3) << 4 | (green & 3) << 2 | blue & 3
    for ahead in range(3 * (start + _BATCH), 3 * (start + 2 * _BATCH), 64):
        simd.prefetch(pixels, ahead)
    return count


@kernel
def _count_colours(pixels: Bytes, table: Bytes, met: Bytes) -> Array:
    """Count in one byte for each colour. Returns a colour's code for each 255 that did not fit."""
    carried = np.empty(len(pixels) // (3 * 255) + 1, np.uint32)
    carries = 0
    codes = np.empty(_BATCH + _AHEAD, np.uint32)
    for start in range(0, len(pixels) // 3, _BATCH):
        for i in range(_encode(pixels, start, codes)):
            code = np.uint64(codes[i])
            simd.prefetch(table, np.uint64(codes[np.uint64(i + _AHEAD)]))
            met[code >> _SIX] = 1
            count = table[code] + 1
            if count == 256:
                carried[carries] = code
                carries += 1
                count = 1
            table[code] = count
    return carried[:carries]


@kernel
def _index_colours(tables: Bytes, cubes: Array, index: Array) -> int:
    """Give each cube a bit for each colour in it, and a count of those in the `cubes` before."""
    found = np.uint64(0)
    for at, cube in enumerate(cubes):
        present, ahead = np.uint64(0), cubes[at + 16 if at + 16 < len(cubes) else at]
        for table in range(len(tables)):
            simd.prefetch(tables, table * tables.shape[1] + 64 * ahead)
            present |= simd.nonzero_bytes(tables, table * tables.shape[1] + 64 * cube)
        index[cube, 0], index[cube, 1] = present, found
        found += simd.count_bits(present)
    return int(found)


@subroutine
def _number(index: Array, code: Any) -> Any:
    below = (np.uint64(1) << (code & np.uint64(63))) - np.uint64(1)
    return index[code >> _SIX, 1] + simd.count_bits(index[code >> _SIX, 0] & below)


@kernel
def _list_colours(
    tables: Bytes, cubes: Array, first: int, index: Array, colours: Bytes, counts: Floats
) -> None:
    """Fill the flat (3 m,) `colours` and the (m,) `counts` for some cubes, from number `first`."""
    sums = np.empty(64, np.int32)
    for number, cube in enumerate(cubes):
        ahead = cubes[number + 4 if number + 4 < len(cubes) else number]
        red, green, blue = cube >> 10 & 252, cube >> 4 & 252, cube << 2 & 252
        for place in range(64):
            sums[place] = 0
        for table in range(len(tables)):
            simd.prefetch(tables, table * tables.shape[1] + 64 * ahead)
            for place in range(64):
                sums[place] += tables[table, np.uint64(64 * cube + place)]
        present, at = index[cube, 0], np.int64(index[cube, 1]) + first
        index[cube, 1] = at
        while present:
            place = simd.lowest_bit(present)
            present &= present - np.uint64(1)
            colours[np.uint64(3 * at)] = red | place >> 4
            colours[np.uint64(3 * at + 1)] = green | place >> 2 & 3
            colours[np.uint64(3 * at + 2)] = blue | place & 3
            counts[np.uint64(at)] = sums[place]
            at += 1


@kernel
def _carry(index: Array, carried: Array, counts: Floats) -> None:
    for code in carried:
        counts[_number(index, np.uint64(code))] += 255


@kernel
def _spread_colours(pixels: Bytes, index: Array, values: Array, out: Array) -> None:
    codes = np.empty(_BATCH, np.uint32)
    for start in range(0, len(out), _BATCH):
        count = _encode(pixels, start, codes)
        # Apart, the two look-ups each have many loads in flight.
        for i in range(count):
            codes[i] = number = _number(index, np.uint64(codes[i]))
            simd.prefetch(values, number)
        for i in range(count):
            out[np.uint64(start + i)] = values[codes[i]]


@cache
def _z_order() -> Array:
    """The cubes in Morton order, which keeps like colours together."""
    bits = [channel + bit for bit in range(6) for channel in (0, 6, 12)]
    return np.arange(_CUBES).reshape([2] * 18).transpose(bits).ravel()


def _colours(rows: Bytes, morton: bool) -> Distinct:
    n, size, flat = len(rows), _part_size(len(rows)), rows.reshape(-1)
    tables = np.zeros((max(-(-n // size), 1), 64 * _CUBES), np.uint8)
    met = np.zeros((len(tables), _CUBES), np.uint8)
    carried = map_chunks(
        lambda a, b: _count_colours(flat[3 * a : 3 * b], tables[a // size], met[a // size]), n, size
    )
    used = met.max(axis=0)
    cubes = _z_order().compress(used.take(_z_order())) if morton else np.flatnonzero(used)
    index, step = np.empty((_CUBES, 2), np.uint64), 8192
    found = map_chunks(lambda a, b: _index_colours(tables, cubes[a:b], index), len(cubes), step)
    firsts = np.cumsum([0, *found])
    colours, counts = np.empty(3 * firsts[-1], np.uint8), np.empty(firsts[-1])
    map_chunks(
        lambda a, b: _list_colours(tables, cubes[a:b], firsts[a // step], index, colours, counts),
        len(cubes),
        step,
    )
    _carry(index, np.concatenate(carried), counts)

    def look_up(start: int, stop: int, values: Array, out: Array) -> None:
        _spread_colours(flat[3 * start : 3 * stop], index, values, out)

    return Distinct(colours.reshape(-1, 3), counts, n, size, look_up)


@subroutine
def _slot(table: Array, key: Any) -> Any:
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
    unchanged = Distinct(rows, None, n, size, None)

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

    def look_up(start: int, stop: int, values: Array, out: Array) -> None:
        _spread_keys(keys[start:stop], tables[start // size], values, out)

    points = unique.view(rows.dtype).reshape(-1, channels)
    return Distinct(points, counts, n, size, look_up)
