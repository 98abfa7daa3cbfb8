"""Error diffusion that knows what its choices will cost in the file, a row at a time."""

import math

import numpy as np
from numpy import float32 as f32

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.engine.kernels.jit import kernel, subroutine
from kmeans_studio.engine.palette.survey import BLOCK
from kmeans_studio.engine.palette.trellis import (
    AXES,
    EXTRA,
    LITERAL,
    RUNS,
    SHIFTS,
    Prices,
    Trellis,
    copied,
    new_trellis,
    search,
)

_TAPS = np.array([[0.83, 0.1, 0.14, -0.07], [0.4, 0.14, 0.5, -0.04]], f32)
"""Where error goes (right, below left, below, below right) at level contours and upright ones.

It follows the contour, or else each row would repeat the last and draw a ring. Where there is
none it goes along the row: error left for the next row to cancel would show as scan lines.
"""
_MOST_ERROR = f32(50)
"""No more is passed down, so that a colour out of the palette's reach can't smear."""
_LEAST_BIT = 1e-6
"""A lane's tag on a cost of zero is subnormal, which some libraries make the processor drop."""
_COPIED_ROWS = 2
_WINDOW = 32768
"""How far back deflate can copy from."""
_RUN_BITS, _COPY_BITS, _LENGTH_BITS = 10, 8, 0.08
"""A copy also takes the bits of its distance."""


def diffuse(
    planes: Array, weights: Array, upright: Array, entries: Array, strength: float, bit: float
) -> Bytes:
    """(H, W) indices for (H, 4, W) `planes`, into (k, 4) `entries`.

    `weights` is (H, 2, 4, W), from `visibility`, and `upright` is the survey's. `bit`
    is the weighted error that a bit is worth.
    """
    height, _, width = planes.shape
    rows = min(_COPIED_ROWS, _WINDOW // (width + SHIFTS)) if bit else 0
    bits = (1, _RUN_BITS, _COPY_BITS + math.log2(width), _LENGTH_BITS)
    prices = Prices(*(f32(max(bit, _LEAST_BIT) * count) for count in bits))
    indices = np.empty((height, width), np.uint8)
    trellis = new_trellis(entries, width, rows)
    _diffuse(planes, weights, upright, trellis, _TAPS * f32(strength), prices, indices)
    return indices


@kernel
def _diffuse(
    planes: Array,
    weights: Array,
    upright: Array,
    trellis: Trellis,
    taps: Array,
    prices: Prices,
    indices: Bytes,
) -> None:
    uses = np.full(trellis.k + 1, 4.0)
    width = planes.shape[2]
    shares, errors = np.zeros((4, width + 2), f32), np.zeros((AXES, width + 2), f32)
    owed = np.zeros((AXES, width), f32)
    for y in range(len(planes)):
        _price_literals(uses, prices.bit, trellis.entries[EXTRA])
        _share_out(taps, upright[y // BLOCK], weights[y, 0, 0], shares)
        search(trellis, planes[y], owed, weights[y], shares[0, 1:], prices)
        _trace(trellis, uses, indices[y])
        _remember(trellis, indices[y], y)
        _pass_down(planes[y], trellis.entries, indices[y], shares, errors, owed)


@subroutine
def _price_literals(uses: Array, bit: float, prices: Array) -> None:
    """As Huffman coding will, from recent `uses` of each entry and, last, of runs and copies."""
    total = 0.0
    for symbol in range(len(uses)):
        uses[symbol] = uses[symbol] * 0.97 + 0.1
        total += uses[symbol]
    for entry in range(len(uses) - 1):
        prices[entry] = bit * np.log2(total / uses[entry])


@subroutine
def _share_out(taps: Array, upright: Array, drift: Array, shares: Array) -> None:
    """Each pixel's taps, into (4, W + 2) `shares`. One whose `drift` has no weight has none."""
    for tap in range(4):
        level, turn = taps[0, tap], taps[1, tap] - taps[0, tap]
        for x in range(len(drift)):
            shares[tap, x + 1] = (level + turn * upright[x // BLOCK]) * (drift[x] > 0)


@subroutine
def _trace(trellis: Trellis, uses: Array, chosen: Bytes) -> None:
    """Write the best spelling from its end back, and count the symbols that it takes."""
    path, end = trellis.path, len(chosen)
    while end:
        lane, start, entry = path[end - 1, 0], path[end - 1, 1], path[end - 1, 2]
        for x in range(start, end):
            chosen[x] = entry if lane < RUNS else copied(trellis, lane, x)
        uses[entry if lane == LITERAL else -1] += 1
        end = start


@subroutine
def _remember(trellis: Trellis, chosen: Bytes, y: int) -> None:
    """Put row y in the place of the oldest that can be copied."""
    if trellis.rows:
        for x in range(len(chosen)):
            at = (SHIFTS // 2 + x) * trellis.rows + y % trellis.rows
            for axis in range(trellis.axes):
                trellis.history[axis, at] = trellis.entries[axis, chosen[x]]
            trellis.history[EXTRA, at] = chosen[x]


@subroutine
def _pass_down(
    row: Array, entries: Array, chosen: Bytes, shares: Array, errors: Array, owed: Array
) -> None:
    """Replace `owed` by what this row leaves to the next. `errors` has a margin at each end."""
    for x in range(len(chosen)):
        for axis in range(AXES):
            error = row[axis, x] - entries[axis, chosen[x]] + owed[axis, x]
            error += errors[axis, x] * shares[0, x]
            errors[axis, x + 1] = min(max(error, -_MOST_ERROR), _MOST_ERROR)
    for axis in range(AXES):
        for x in range(len(chosen)):
            owed[axis, x] = (
                errors[axis, x + 2] * shares[1, x + 2]
                + errors[axis, x + 1] * shares[2, x + 1]
                + errors[axis, x] * shares[3, x]
            )
