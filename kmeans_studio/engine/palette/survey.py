"""Where a picture is smooth, busy or flat, in blocks of 4 x 4 pixels."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel, map_chunks

BLOCK = 4
PURE = np.array([[255, 255, 255, 255], [0, 0, 0, 255]], np.uint8)

_MOST_FLATS = 1024
_SOFT_STEP = 3
"""A neighbour within this many levels is more of the same gradient, not an edge."""


@dataclass(frozen=True, eq=False)
class Survey:
    texture: Array
    """(H / 4, W / 4) variance of brightness within a block, which hides grain."""
    relief: Array
    """Likewise among neighbouring blocks, which hides drift."""
    flats: Bytes
    """(n, 4) colours that fill a flat area, the largest area first."""
    flat_areas: Floats
    """(n,) in pixels."""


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
    return Survey(texture + 0.3 * _blur(texture), relief, *_flats(corners, uniform, texture))


def packed(colours: Bytes) -> Array:
    """(..., 4) RGBA as one number each."""
    return np.ascontiguousarray(colours).view("<u4")[..., 0]


def _blur(plane: Array) -> Array:
    plane = np.pad(plane, 1, "edge")
    plane = plane[:-2] + 2 * plane[1:-1] + plane[2:]
    blurred: Array = (plane[:, :-2] + 2 * plane[:, 1:-1] + plane[:, 2:]) / 16
    return blurred


def _flats(corners: Bytes, uniform: Array, texture: Array) -> tuple[Bytes, Floats]:
    """A flat area ends at edges, or is very wide. A gradient's narrow steps are neither."""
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
    flat = np.flatnonzero((bounded | wide | np.isin(found, packed(PURE))) & (found >> 24 > 0))
    flat = flat[np.argsort(-blocks[flat], kind="stable")[:_MOST_FLATS]]
    return found[flat].view(np.uint8).reshape(-1, 4), blocks[flat].astype(np.float64) * BLOCK**2


@kernel
def _measure(pixels: Bytes, means: Array, variances: Array, corners: Bytes, uniform: Array) -> None:
    height, width, channels = pixels.shape
    for row in range(means.shape[0]):
        for column in range(means.shape[1]):
            top, left = row * BLOCK, column * BLOCK
            corners[row, column, 3] = 255
            for channel in range(channels):
                corners[row, column, channel] = pixels[top, left, channel]
            total = squares = count = differences = 0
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
                    count += 1
            means[row, column] = total / (8 * count)
            variances[row, column] = (squares * count - total * total) / (64 * count * count)
            uniform[row, column] = differences == 0
