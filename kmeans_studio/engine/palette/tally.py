"""A picture's colours, few enough to cluster at once, weighted by how much each matters."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.palette.points import read_only
from kmeans_studio.engine.parallel import kernel

_MOST_POINTS = 1 << 15
_SLOT_BITS = 17
_BIN_MASKS = (0xFFFFFFFF, 0xFEFEFEFE, 0xFCFCFCFC, 0xF8F8F8F8, 0xF0F0F0F0, 0xE0F0F0F0)
_BAND_PIXELS = 1 << 22


@dataclass(frozen=True, eq=False)
class Tally:
    colours: Floats
    """(n, 4) RGBA: the distinct colours or, where those are many, the means of small bins.

    All fully transparent pixels count as one colour, that of the first.
    """
    counts: Floats
    """(n,) pixels."""
    weights: Floats


def tally(pixels: Bytes) -> Tally:
    pixels = read_only(pixels)
    rows = max(1, _BAND_PIXELS // pixels.shape[1])
    for mask in _BIN_MASKS:
        keys = np.full(1 << _SLOT_BITS, -1, np.int64)
        sums = np.zeros((len(keys), 5))
        for top in range(0, len(pixels), rows):
            progress.report("Counting colours", top / len(pixels))
            if not _count(pixels[top : top + rows], mask, keys, sums):
                break
        else:
            break
    sums = sums[keys >= 0]
    counts = sums[:, 4].copy()
    return Tally(sums[:, :4] / counts[:, None], counts, counts)


def merge(first: Tally, second: Tally) -> Tally:
    """The tally of two pictures together."""
    colours = np.vstack([first.colours, second.colours])
    counts = np.concatenate([first.counts, second.counts])
    weights = np.concatenate([first.weights, second.weights])
    colours[colours[:, 3] == 0] = 0
    packed = np.rint(colours).astype(np.uint8).view("<u4")[:, 0].astype(np.int64)
    kinds = (colours[:, 3] == 255) + 2 * (colours[:, 3] == 0)
    for mask in _BIN_MASKS:
        keys, bins = np.unique(packed & mask | kinds << 32, return_inverse=True)
        if len(keys) <= _MOST_POINTS:
            break
    totals = np.bincount(bins, counts).astype(np.float64)
    means = np.stack([np.bincount(bins, counts * axis) / totals for axis in colours.T], 1)
    return Tally(means, totals, np.bincount(bins, weights).astype(np.float64))


@kernel
def _count(pixels: Bytes, mask: int, keys: Array, sums: Floats) -> bool:
    """Add pixels to an open hash table of bins. False once the bins are too many."""
    used = 0
    for key in keys:
        used += key >= 0
    height, width, channels = pixels.shape
    for y in range(height):
        for x in range(width):
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            alpha = np.int64(pixels[y, x, 3]) if channels == 4 else 255
            key = (np.int64(red) | np.int64(green) << 8 | np.int64(blue) << 16 | alpha << 24) & mask
            key = key | (alpha == 255) << 32 if alpha else 2 << 32
            slot = (key * 0x1E3779B1 >> 15) & (len(keys) - 1)
            while keys[slot] != key and keys[slot] >= 0:
                slot = (slot + 1) & (len(keys) - 1)
            if keys[slot] < 0:
                keys[slot] = key
                used += 1
                if used > _MOST_POINTS + 2:
                    return False
            elif not alpha:
                for channel in range(3):
                    sums[slot, channel] += sums[slot, channel] / sums[slot, 4]
                sums[slot, 4] += 1
                continue
            sums[slot, 0] += red
            sums[slot, 1] += green
            sums[slot, 2] += blue
            sums[slot, 3] += alpha
            sums[slot, 4] += 1
    return True
