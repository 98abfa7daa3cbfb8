"""Where a picture is smooth, busy or flat, in blocks of 4 x 4 pixels."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Array, Bools, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel, map_chunks

BLOCK = 4
PURE = np.array([[255, 255, 255, 255], [0, 0, 0, 255]], np.uint8)

_MOST_FLATS = 1024
_SOFT_STEP = 3
"""A neighbour within this many levels is more of the same gradient, not an edge."""
_LINE = 16
"""Pixels of one colour, along a row or a column, that make a piece of a line."""


@dataclass(frozen=True, eq=False)
class Survey:
    texture: Array
    """(H / 4, W / 4) variance of brightness about a block's slope, which hides grain."""
    relief: Array
    """The variance among neighbouring blocks, which hides drift."""
    upright: Array
    """(H / 4, W / 4) from 0 to 1: how far the contours of brightness run up and down."""
    drawn: Bools
    """(H / 4, W / 4) blocks in or beside a flat area."""
    flats: Bytes
    """(n, 4) colours that fill a flat area or draw a line, the largest area first."""
    flat_areas: Floats
    """(n,) in pixels. A line counts as a block wide."""


def survey(pixels: Bytes) -> Survey:
    pixels = frozen(pixels)
    shape = (-(-pixels.shape[0] // BLOCK), -(-pixels.shape[1] // BLOCK))
    means, texture = np.empty((2, *shape), np.float32)
    corners, uniform = np.empty((*shape, 4), np.uint8), np.empty(shape, np.bool_)

    def measure(start: int, stop: int) -> None:
        parts = (part[start:stop] for part in (means, texture, corners, uniform))
        _measure(pixels[start * BLOCK : stop * BLOCK], *parts)

    map_chunks(measure, shape[0], 1 + (1 << 16) // shape[1])
    relief = np.maximum(_blur(_blur(means**2)) - _blur(_blur(means)) ** 2, 0)
    flat = _flat_blocks(corners, uniform, texture)
    pieces = np.append(packed(corners)[flat], _line_blocks(pixels))
    found, blocks = np.unique(pieces[pieces >> 24 > 0], return_counts=True)
    largest = np.argsort(-blocks, kind="stable")[:_MOST_FLATS]
    flats = found[largest].view(np.uint8).reshape(-1, 4)
    areas = blocks[largest].astype(np.float64) * BLOCK**2
    drawn = _blur(_blur(flat.astype(np.float32))) > 0
    return Survey(texture + 0.3 * _blur(texture), relief, _upright(means), drawn, flats, areas)


def packed(colours: Bytes) -> Array:
    """(..., 4) RGBA as one number each."""
    return np.ascontiguousarray(colours).view("<u4")[..., 0]


def _blur(plane: Array) -> Array:
    plane = np.pad(plane, 1, "edge")
    plane = plane[:-2] + 2 * plane[1:-1] + plane[2:]
    blurred: Array = (plane[:, :-2] + 2 * plane[:, 1:-1] + plane[:, 2:]) / 16
    return blurred


def _upright(means: Array) -> Array:
    padded = np.pad(means, 1, "edge")
    across = _blur(padded[1:-1, 2:] - padded[1:-1, :-2]) ** 2
    down = _blur(padded[2:, 1:-1] - padded[:-2, 1:-1]) ** 2
    share: Array = across / (across + down + _SOFT_STEP**2)
    return share


def _flat_blocks(corners: Bytes, uniform: Array, texture: Array) -> Bools:
    """Which blocks are part of a flat area.

    A flat area ends at edges, or is very wide. A gradient's narrow steps are neither.
    """
    rows, columns = np.nonzero(uniform)
    keys = packed(corners)
    own = keys[rows, columns]
    found, which, blocks = np.unique(own, return_inverse=True, return_counts=True)
    same, soft = np.zeros((2, len(found)))
    for down, right in ((0, 1), (0, -1), (1, 0), (-1, 0)):
        at = (rows + down).clip(0, len(keys) - 1), (columns + right).clip(0, keys.shape[1] - 1)
        other = keys[at]
        alike = uniform[at] & (other == own)
        same += np.bincount(which, alike, len(found))
        border = np.flatnonzero(~alike & (texture[at] < _SOFT_STEP))
        steps = own[border].view(np.uint8).astype(np.int16) - other[border].view(np.uint8)
        gentle = np.abs(steps).reshape(-1, 4).max(1) <= _SOFT_STEP
        soft += np.bincount(which[border], gentle, len(found))
    hard = 4 * blocks - same - soft
    bounded = (same >= 2 * blocks) & (soft <= hard)
    wide = (blocks > keys.size / 20) & (soft < same / 20)
    flat = np.zeros_like(uniform)
    flat[uniform] = ((bounded | wide | np.isin(found, packed(PURE))) & (found >> 24 > 0))[which]
    return flat


def _line_blocks(pixels: Bytes) -> Array:
    """The packed colour of each block that a thin, straight line passes through."""
    height, width = pixels.shape[:2]
    across = np.zeros((height, width // _LINE, 4), np.uint8)
    down = np.zeros((height // _LINE, width, 4), np.uint8)
    _find_lines(pixels, 0, 1, across)
    _find_lines(pixels, 1, 0, down)
    pieces = np.append(packed(across), packed(down))
    found, counts = np.unique(pieces[pieces > 0], return_counts=True)
    return np.repeat(found, np.where(counts > 2, counts * _LINE // BLOCK, 0))


@kernel
def _find_lines(pixels: Bytes, down: int, right: int, pieces: Bytes) -> None:
    """Note the colour of each stretch that is uniform, and darker or lighter than both sides."""
    height, width, channels = pixels.shape
    for row in range(pieces.shape[0]):
        for column in range(pieces.shape[1]):
            y, x = row * (_LINE if down else 1), column * (_LINE if right else 1)
            before = pixels[max(y - 2 * right, 0), max(x - 2 * down, 0)]
            after = pixels[min(y + 2 * right, height - 1), min(x + 2 * down, width - 1)]
            ridge = differences = 0
            for channel in range(channels):
                own = np.int64(pixels[y, x, channel])
                ridge += (own - before[channel]) * (own - after[channel])
                differences |= (
                    own ^ pixels[y + down * (_LINE - 1), x + right * (_LINE - 1), channel]
                )
            if differences or ridge <= channels * _SOFT_STEP**2:
                continue
            for step in range(1, _LINE - 1):
                for channel in range(channels):
                    differences |= (
                        pixels[y, x, channel] ^ pixels[y + down * step, x + right * step, channel]
                    )
            if not differences:
                pieces[row, column, 3] = 255
                for channel in range(channels):
                    pieces[row, column, channel] = pixels[y, x, channel]


@kernel
def _measure(pixels: Bytes, means: Array, variances: Array, corners: Bytes, uniform: Array) -> None:
    height, width, channels = pixels.shape
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            top, left = row * BLOCK, column * BLOCK
            corners[row, column, 3] = 255
            for channel in range(channels):
                corners[row, column, channel] = pixels[top, left, channel]
            total = squares = count = differences = across = down = 0
            for y in range(top, min(top + BLOCK, height)):
                for x in range(left, min(left + BLOCK, width)):
                    light = 2 * pixels[y, x, 0] + 5 * pixels[y, x, 1] + pixels[y, x, 2] - 1024
                    for channel in range(3):
                        differences |= pixels[y, x, channel] ^ pixels[top, left, channel]
                    if channels == 4:
                        light = light * pixels[y, x, 3] >> 8
                        differences |= pixels[y, x, 3] ^ pixels[top, left, 3]
                    total += light
                    squares += light * light
                    across += light * (2 * (x - left) - 3)
                    down += light * (2 * (y - top) - 3)
                    count += 1
            means[row, column] = total / (8 * count)
            # A slope is no texture. The offsets' squares sum to 80 in a whole block.
            slope = (across * across + down * down) / 80 if count == BLOCK * BLOCK else 0
            variances[row, column] = max(0, squares - total * total / count - slope) / (64 * count)
            uniform[row, column] = differences == 0
