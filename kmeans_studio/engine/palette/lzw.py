"""Lossy LZW: dithering that spells a frame in the phrases that a GIF's dictionary already has.

Every phrase takes one code, whatever its length. So at each step a branch and bound search of the
dictionary's trie takes the phrase with the least (one code + visible error) for each pixel.
"""

from typing import Any

import numpy as np

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.kernels.jit import kernel, subroutine

Phrase = tuple[Any, Any, Any]
"""Its code, its length, and its cost for each pixel."""

FREE = -1
_CODES = 4096
_SYMBOL, _PARENT, _CHILD, _SIBLING, _HEIGHT = range(5)
_WEIGHT, _ALLOWANCE = 3, 4
_REPAINT = 0.08
"""In codes, for a pixel that is painted over. It teaches the dictionary long clear runs."""
_LOOKAHEAD = 4
"""A phrase that errs is followed only if it would win at twice its length, and this many more."""
_CARRIED = np.array([0.75, 0.5, 0.5], np.float32) / 16
"""Sixteenths of the error in lightness, red and blue that full-strength dithering passes on."""
f32, u64 = np.float32, np.uint64


@kernel
def spell(
    wanted: Array,
    locked: Array,
    shown: Bytes,
    entries: Array,
    clear: int,
    strength: float,
    symbols: Bytes,
) -> Bytes:
    """Choose the (h, w) `symbols` of n pixels, and return their LZW stream, as a GIF holds it.

    wanted   (n + w + 2, 5): each pixel's point, to which error is diffused; the codes that a unit
             of squared error is worth there; and how much error is allowed for nothing
    locked   (n,) the entry that a pixel must show, or FREE
    shown    (n,) the entries on the canvas, which are updated
    entries  (k, 3) points, infinite for those that no free pixel may take
    clear    the symbol that leaves the canvas as it is
    """
    width, spelt, carried = symbols.shape[1], symbols.ravel(), f32(strength) * _CARRIED
    restart = 1 << max(2, _bit_length(len(entries) - 1))
    trie, path = np.empty((_CODES, 5), np.int32), np.empty((_CODES + 1, 4), f32)
    path[0, :3], path[0, 3] = 0, 1
    columns, costs = entries.T.copy(), np.empty(len(entries), f32)
    stream = np.zeros(2 * len(spelt) + 8, np.uint8)
    stream[0] = _bit_length(restart) - 1
    bit, at, length, previous = 8, 0, 0, -1
    used = restart + 2
    while at < len(spelt):
        if used == _CODES or not at:
            bit = _put(stream, bit, restart, used)
            _plant(trie, len(entries))
            used, previous = restart + 2, -1
        # The entry that the last phrase began ends in this one's first symbol. So this phrase
        # can use it only by beginning as the last did.
        if previous >= 0:
            _grow(trie, previous, spelt[at - length], used)
        rest = trie, path, wanted[at:], locked[at:], shown[at:], entries, clear, carried
        # Trying the nearest entry first gives a tight bound at once.
        free = locked[at] == FREE
        first = _roots(wanted[at], columns, costs) if free else locked[at]
        best = _search(*rest, first, (first, 1, f32(np.inf)))
        best = _search(*rest, clear, best)
        for root in range(len(entries) if free else 0):
            reach = 1 + min(trie[root, _HEIGHT], 1 + _LOOKAHEAD)
            if costs[root] < max(f32(1), best[2] * f32(reach)) and root != first:
                best = _search(*rest, root, best)
        code, length, _ = best
        node = code
        for pixel in range(at + length - 1, at - 1, -1):
            spelt[pixel], node = trie[node, _SYMBOL], trie[node, _PARENT]
        if previous >= 0:
            trie[used, _SYMBOL], used = spelt[at], used + 1
        for pixel in range(at, at + length):
            if spelt[pixel] != clear:
                shown[pixel] = spelt[pixel]
            if entries[shown[pixel], 0] < np.inf:
                _diffuse(wanted, pixel, width, entries[shown[pixel]], carried)
        bit, previous, at = _put(stream, bit, code, used), code, at + length
    bit = _put(stream, bit, restart + 1, min(used + 1, _CODES))
    return stream[: (bit + 7) // 8].copy()


@subroutine
def _bit_length(number: int) -> int:
    bits = 0
    while number >> bits:
        bits += 1
    return bits


@subroutine
def _put(stream: Bytes, bit: int, code: int, used: int) -> int:
    for byte in range(3):
        stream[bit // 8 + byte] |= code << bit % 8 >> 8 * byte & 255
    return bit + _bit_length(used - 1)


@subroutine
def _plant(trie: Array, symbols: int) -> None:
    for symbol in range(symbols):
        trie[symbol, _SYMBOL], trie[symbol, _HEIGHT] = symbol, 0
        trie[symbol, _PARENT] = trie[symbol, _CHILD] = -1


@subroutine
def _grow(trie: Array, parent: int, symbol: int, node: int) -> None:
    trie[node, _SYMBOL], trie[node, _PARENT] = symbol, parent
    trie[node, _CHILD], trie[node, _HEIGHT] = -1, 0
    trie[node, _SIBLING], trie[parent, _CHILD] = trie[parent, _CHILD], node
    height = 1
    while parent >= 0 and trie[parent, _HEIGHT] < height:
        trie[parent, _HEIGHT] = height
        parent, height = trie[parent, _PARENT], height + 1


@subroutine
def _diffuse(wanted: Array, pixel: int, width: int, entry: Array, carried: Array) -> None:
    """Floyd and Steinberg's weights. A row's end runs on into the next row, as a phrase does."""
    for axis in range(3):
        error = carried[axis] * (wanted[pixel, axis] - entry[axis])
        wanted[pixel + 1, axis] += f32(7) * error
        wanted[pixel + width - 1, axis] += f32(3) * error
        wanted[pixel + width, axis] += f32(5) * error
        wanted[pixel + width + 1, axis] += error


@subroutine
def _roots(wanted: Array, columns: Array, costs: Array) -> int:
    """Set what each entry would cost as a phrase of one free pixel, and return the cheapest."""
    for entry in range(len(costs)):
        costs[entry] = (
            (wanted[0] - columns[0, entry]) ** 2
            + (wanted[1] - columns[1, entry]) ** 2
            + (wanted[2] - columns[2, entry]) ** 2
        )
    nearest, least = 0, f32(np.inf)
    for entry in range(len(costs)):
        if costs[entry] < least:
            nearest, least = entry, costs[entry]
    for entry in range(len(costs)):
        costs[entry] = f32(1) + wanted[_WEIGHT] * costs[entry] - wanted[_ALLOWANCE]
    return nearest


@subroutine
def _search(
    trie: Array,
    path: Array,
    wanted: Array,
    locked: Array,
    shown: Bytes,
    entries: Array,
    clear: int,
    carried: Array,
    root: int,
    best: Phrase,
) -> Phrase:
    """`best`, or a better phrase that begins with `root`.

    `path` holds the error carried to each depth, and the cost up to there.
    """
    code, best_length, least = best
    node, depth = u64(root), u64(0)
    while True:
        symbol, length = trie[node, _SYMBOL], depth + u64(1)
        entry = u64(shown[depth] if symbol == clear else symbol)
        cost, free = f32(np.inf), locked[depth] == FREE
        first = wanted[depth, 0] + path[depth, 0] - entries[entry, 0]
        second = wanted[depth, 1] + path[depth, 1] - entries[entry, 1]
        third = wanted[depth, 2] + path[depth, 2] - entries[entry, 2]
        if free or locked[depth] == entry:
            cost = path[depth, 3] + f32(_REPAINT) * f32(symbol != clear != shown[depth])
        if free:
            gap = first * first + second * second + third * third
            cost += max(f32(0), wanted[depth, _WEIGHT] * gap - wanted[depth, _ALLOWANCE])
        if cost < least * f32(length):
            code, best_length, least = np.int64(node), np.int64(length), cost / f32(length)
        ahead = min(trie[node, _HEIGHT], len(shown) - np.int64(length))
        ahead = ahead if cost == path[depth, 3] else min(ahead, np.int64(length) + _LOOKAHEAD)
        if ahead and cost < least * f32(np.int64(length) + ahead):
            for axis, error in enumerate((first, second, third)):
                path[length, axis] = f32(7) * carried[axis] * error if first > -np.inf else 0
            node, depth, path[length, 3] = u64(trie[node, _CHILD]), length, cost
            continue
        while depth and trie[node, _SIBLING] < 0:
            node, depth = u64(trie[node, _PARENT]), depth - u64(1)
        if not depth:
            return code, best_length, least
        node = u64(trie[node, _SIBLING])
