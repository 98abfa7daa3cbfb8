"""Splits blocks of delimited text into fields, numbers the distinct ones, and adds up by them.

A block ends with a line break and then `PADDING`, so that reading ahead stays inside it.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.kernels.jit import instruction, kernel, subroutine
from kmeans_studio.engine.kernels.totals import two_sum

PADDING = bytes(64)
_BREAK, _QUOTE, _SPACE, _COLON = b'\n" :'
_WORD, _BYTES = ir.IntType(64), ir.VectorType(ir.IntType(8), len(PADDING))
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _load(builder: Any, data: Any, offset: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [offset]), kind.as_pointer()), align=1)


@instruction(types.int64)
def _where(builder: Any, data: Any, offset: Any, byte: Any) -> Any:
    """A bit for each of 64 bytes that equals `byte`."""
    one = builder.insert_element(_BYTES(None), builder.trunc(byte, _BYTES.element), _WORD(0))
    every = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), _BYTES.count)(None))
    same = builder.icmp_unsigned("==", _load(builder, data, offset, _BYTES), every)
    return builder.bitcast(same, _WORD)


@instruction(types.int64)
def _lowest(builder: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or 64."""
    return builder.cttz(bits, ir.IntType(1)(0))


@instruction(types.uint64)
def _word(builder: Any, data: Any, offset: Any) -> Any:
    return _load(builder, data, offset, _WORD)


@subroutine
def _at(block: Array, place: int) -> Any:
    """An unsigned index spares the test for a negative one."""
    return block[np.uint64(place)]


@subroutine
def _bare(block: Array, start: Any, stop: Any) -> tuple[Any, Any]:
    """Without blanks around it, inside or outside one pair of quotes."""
    quoted = False
    while start < stop:
        first, last = _at(block, start), _at(block, stop - 1)
        if min(first, last) > _QUOTE:
            break
        if min(first, last) <= _SPACE:
            start, stop = start + (first <= _SPACE), stop - (last <= _SPACE)
        elif first == _QUOTE == last and not quoted:
            start, stop, quoted = start + 1, stop - 1, True
        else:
            break
    return start, stop


@subroutine
def _hash(block: Array, start: int, stop: int) -> Any:
    """Zero for an empty field."""
    key = np.uint64(0)
    while start < stop:
        spare = np.uint64(8 * max(0, start + 8 - stop))
        key = (key ^ (_word(block, start) << spare >> spare)) * _MIXER
        key ^= key >> np.uint64(32)
        start += 8
    return key


@kernel
def split(block: Array, separator: int, ends: Ints) -> int:
    """Fill `ends`, (lines, width + 1), with where each line starts and each of its fields ends.

    Returns how many lines have something in them, or -1 if one is too long or a quote is open.
    """
    width, line, place, start, quoted, closed = ends.shape[1] - 1, 0, 0, 0, False, -2
    ends[0, 0] = -1
    for first in range(0, len(block) - len(PADDING), 64):
        marks = _where(block, first, separator) | _where(block, first, _BREAK)
        marks |= _where(block, first, _QUOTE)
        while marks:
            at = first + _lowest(marks)
            marks &= marks - 1
            byte = _at(block, at)
            if byte == _QUOTE:
                # It opens a field, closes one, or follows a closing one as the second of "".
                closed, quoted = at if quoted else closed, not quoted and at in (start, closed + 1)
            elif not quoted:
                if place < width:
                    place += 1
                    ends[np.uint64(line), np.uint64(place)] = at
                elif at > start + (byte == _BREAK and block[start] <= _SPACE):
                    return -1
                start = at + 1
                if byte == _BREAK:
                    for rest in range(place + 1, width + 1):
                        ends[line, rest] = at
                    line += at - ends[line, 0] > place + 1
                    if line == len(ends):
                        return -1
                    ends[line, 0], place = at, 0
    return -1 if quoted else line


@kernel
def hash_fields(block: Array, ends: Ints, at: int, hours: bool, spans: Ints, keys: Array) -> None:
    """Fill in column `at`'s `spans`, (lines, 2), less any blanks and quotes, and their `keys`.

    With `hours`, a field stops after its first colon, which leaves few distinct times.
    """
    before, after = np.uint64(at), np.uint64(at + 1)
    for line in range(np.uint64(len(keys))):
        start, stop = _bare(block, ends[line, before] + 1, np.int64(ends[line, after]))
        if hours and start < stop:
            stop = min(stop, start + _lowest(_where(block, start, _COLON)) + 1)
        spans[line, 0], spans[line, 1], keys[line] = start, stop, _hash(block, start, stop)


@kernel
def number_keys(keys: Array, slots: Ints, known: Array, count: int, codes: Ints, new: Ints) -> int:
    """Give each key its place in `known[:count]`, adding those that `new` then lists.

    `slots` is a hash table of those places, -1 where free. Returns the new count.
    """
    mask, before = np.uint64(len(slots) - 1), count
    for line, key in enumerate(keys):
        slot = (key * _MIXER >> np.uint64(32)) & mask
        while slots[slot] >= 0 and known[np.uint64(slots[slot])] != key:
            slot = (slot + np.uint64(1)) & mask
        if slots[slot] < 0:
            slots[slot], known[count], new[count - before] = count, key, line
            count += 1
        codes[line] = slots[slot]
    return count


@kernel
def summarise(groups: Ints, values: Floats, rows: Floats) -> None:
    """Add each value to its group's row of `rows`, (groups, 7).

    A row counts its values, those that are not NaN and those below 0, and then holds their sum,
    what rounding took from that, the least and the most.
    """
    for line, value in enumerate(values):
        at = groups[line]
        rows[at, 0] += 1
        if value == value:
            rows[at, 1] += 1
            rows[at, 2] += value < 0
            rows[at, 3], lost = two_sum(rows[at, 3], value)
            rows[at, 4] += lost
            rows[at, 5], rows[at, 6] = min(rows[at, 5], value), max(rows[at, 6], value)
