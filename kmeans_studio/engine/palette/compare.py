"""How an indexed picture differs from its original. Alpha is judged over mid-grey."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel, map_chunks
from kmeans_studio.engine.palette.points import with_alpha


@dataclass(frozen=True, eq=False)
class Comparison:
    mean_square: float
    errors: Bytes
    """(H, W) root mean square over each pixel's channels, rounded up."""
    uses: Floats
    """(k,) pixels that have each entry."""


def compare(original: Bytes, indices: Bytes, palette: Bytes) -> Comparison:
    colours = with_alpha(palette).astype(np.float64)
    seen = (colours[:, :3] - 128) * colours[:, 3:] / 255
    errors = np.empty(indices.shape, np.uint8)

    def band(start: int, stop: int) -> tuple[float, Floats]:
        rows, uses = slice(start, stop), np.zeros(len(palette))
        return _compare(
            frozen(original[rows]), frozen(indices[rows]), seen, errors[rows], uses
        ), uses

    totals, uses = zip(*map_chunks(band, len(errors), 1 + 2**20 // indices.shape[1]), strict=True)
    return Comparison(sum(totals) / errors.size, errors, np.sum(uses, axis=0))


@kernel
def _compare(original: Bytes, indices: Bytes, seen: Array, errors: Bytes, uses: Floats) -> float:
    height, width, channels = original.shape
    total = 0.0
    for y in range(height):
        for x in range(width):
            square = 0.0
            for channel in range(3):
                value = original[y, x, channel] - 128.0
                if channels == 4:
                    value = value * original[y, x, 3] / 255
                square += (value - seen[indices[y, x], channel]) ** 2
            total += square
            errors[y, x] = np.ceil(np.sqrt(np.float32(square) / np.float32(3)))
            uses[indices[y, x]] += 1
    return total / 3
