"""Lossy LZW: dithering that spells a frame in the phrases that a GIF's dictionary already has.

Every phrase takes one code, whatever its length. So at each step a branch and bound search of the
dictionary's trie takes the phrase with the least (one code + visible error) for each pixel.
"""

import numpy as np

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.kernels.jit import kernel, subroutine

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
f32 = np.float32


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
        code, length = _search(
            trie, path, wanted[at:], locked[at:], shown[at:], entries, clear, carried
        )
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
def _nearest(point: Array, entries: Array) -> int:
    nearest, least = 0, f32(np.inf)
    for entry in range(len(entries)):
        gap = f32(0)
        for axis in range(3):
            gap += (point[axis] - entries[entry, axis]) ** 2
        if gap < least:
            nearest, least = entry, gap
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
) -> tuple[int, int]:
    """The best phrase's code and length. `path` holds each depth's carried error and cost."""
    # Trying the nearest entry first gives a tight bound at once.
    first = _nearest(wanted[0], entries) if locked[0] == FREE else int(locked[0])
    roots_left = len(entries) if locked[0] == FREE else 0
    clear_left = not roots_left and first != clear
    best, best_length, least = first, 1, f32(np.inf)
    path[0, :3], path[0, 3] = 0, 1
    node, depth = first, 0
    while True:
        symbol = trie[node, _SYMBOL]
        entry = shown[depth] if symbol == clear else symbol
        cost, length = f32(np.inf), depth + 1
        if locked[depth] == FREE or locked[depth] == entry:
            gap = f32(0)
            for axis in range(3):
                error = wanted[depth, axis] + path[depth, axis] - entries[entry, axis]
                path[length, axis] = f32(7) * carried[axis] * error if abs(error) < np.inf else 0
                gap += error * error
            cost = path[depth, 3] + f32(_REPAINT) * (symbol != clear != shown[depth])
            if locked[depth] == FREE:
                cost += max(f32(0), wanted[depth, _WEIGHT] * gap - wanted[depth, _ALLOWANCE])
        if cost < least * f32(length):
            best, best_length, least = node, length, cost / f32(length)
        ahead = min(trie[node, _HEIGHT], len(shown) - length)
        ahead = ahead if cost == path[depth, 3] else min(ahead, length + _LOOKAHEAD)
        if ahead and cost < least * f32(length + ahead):
            node, depth, path[length, 3] = trie[node, _CHILD], length, cost
            continue
        while depth and trie[node, _SIBLING] < 0:
            node, depth = trie[node, _PARENT], depth - 1
        if depth:
            node = trie[node, _SIBLING]
        elif roots_left:
            node = roots_left = roots_left - 1
        elif clear_left:
            node, clear_left = clear, False
        else:
            return best, best_length
