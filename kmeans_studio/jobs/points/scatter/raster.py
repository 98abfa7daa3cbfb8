"""Stamps points into a viewport-sized image: far faster than drawing each as a shape."""

import numpy as np

from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.kernels.jit import kernel


@kernel
def count_within(x: Floats, y: Floats, window: Floats) -> int:
    left, right, bottom, top = window[0], window[1], window[2], window[3]
    total = 0
    for at in range(len(x)):
        total += (x[at] >= left) & (x[at] <= right) & (y[at] >= bottom) & (y[at] <= top)
    return total


@kernel
def stamp(
    canvas: Array, x: Floats, y: Floats, window: Floats, styles: Ints, inks: Array, sprites: Array
) -> None:
    """Blend each point's sprite into `canvas`.

    canvas: (H + 2m, W + 2m) premultiplied uint32, where m is a sprite's side. The margin saves a
        bounds check for each pixel.
    window: left, right, bottom, top of the inner H x W.
    styles: (n,) int32 index into `inks` (opaque uint32) and `sprites` (styles, m, m) cover to 256.
    """
    side = sprites.shape[1]
    height, width = canvas.shape[0] - 2 * side, canvas.shape[1] - 2 * side
    left, top = window[0], window[3]
    across, down = width / (window[1] - left), height / (window[2] - top)
    shift = side / 2 + 0.5
    for at in range(len(x)):
        u, v = (x[at] - left) * across + shift, (y[at] - top) * down + shift
        if not (0 <= u < width + side and 0 <= v < height + side):
            continue
        column, row, style = np.uint64(u), np.uint64(v), np.uint64(styles[at])
        ink = np.uint64(inks[style])
        for dv in range(np.uint64(side)):
            for du in range(np.uint64(side)):
                cover = np.uint64(sprites[style, dv, du])
                if cover == 256:
                    canvas[row + dv, column + du] = ink
                elif cover:
                    under = np.uint64(canvas[row + dv, column + du])
                    canvas[row + dv, column + du] = _mix(ink, under, cover)


@kernel
def _mix(ink: np.uint64, under: np.uint64, cover: np.uint64) -> np.uint64:
    """Two channels at a time."""
    lanes, byte, rest = np.uint64(0x00FF00FF), np.uint64(8), np.uint64(256) - cover
    even = ((ink & lanes) * cover + (under & lanes) * rest) >> byte & lanes
    odd = ((ink >> byte & lanes) * cover + (under >> byte & lanes) * rest) & (lanes << byte)
    return even | odd
