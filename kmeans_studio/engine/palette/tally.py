"""A picture's colours, few enough to cluster at once, weighted by how much each matters."""

from dataclasses import dataclass

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes, Floats
from kmeans_studio.engine.dataset import frozen
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.engine.palette.survey import BLOCK, Survey, packed

_MOST_POINTS = 1 << 15
_BIN_MASKS = (0xFFFFFFFF, 0xFEFEFEFE, 0xFCFCFCFC, 0xF8F8F8F8, 0xF0F0F0F0, 0xE0F0F0F0)
_BAND_PIXELS = 1 << 22
_MASKING, _MASKING_POWER = 100.0, 0.7
"""The variance from which texture starts to hide error, and how fast."""
_CROWDING = 0.14
"""How far a part of the colour cube gives way to others as it fills with pixels."""
_DRAWN, _FLAT = 2.5, 3
"""Outlines are hardly dithered and flat colours not at all, so their error shows in full."""
_GREY, _GREY_LEVELS = 1.5, 24
"""The extra weight of colours this near to grey, such as text and skin, where a tint is plain."""
_ODD = 2.0
"""A colour this many standard deviations out counts double: the eye goes to it."""


@dataclass(frozen=True, eq=False)
class Tally:
    colours: Floats
    """(n, 4) RGBA: the distinct colours or, where those are many, the means of small bins.

    All fully transparent pixels count as one colour, that of the first.
    """
    counts: Floats
    """(n,) pixels."""
    weights: Floats
    flats: Bytes
    """(f, 4) colours of flat areas, the largest first."""
    flat_areas: Floats


def tally(pixels: Bytes, surveyed: Survey) -> Tally:
    exposure = (1 + (surveyed.texture + surveyed.relief) / _MASKING) ** -_MASKING_POWER
    exposure[surveyed.drawn] *= _DRAWN
    for mask in _BIN_MASKS:
        if len(sums := _bin(pixels, exposure, mask)):
            break
    counts = sums[:, 4].copy()
    colours = sums[:, :4] / counts[:, None]
    colours[colours[:, 3] == 0] *= counts[colours[:, 3] == 0, None]
    codes = packed(np.rint(colours).astype(np.uint8))
    flat = np.isin(codes & mask, packed(surveyed.flats) & mask)
    # A background is left out here, or every other colour would seem rare and odd beside it.
    varied = np.where(flat, 1, counts)
    cells = (colours.astype(np.int64) >> 5) @ [1, 8, 64, 512]
    weights = sums[:, 5] * np.bincount(cells, varied)[cells] ** -_CROWDING
    weights *= 1 + np.minimum(_oddness(colours[:, :3], varied * colours[:, 3]) / _ODD, 8) ** 2
    weights *= 1 + _GREY / (1 + (np.ptp(colours[:, :3], axis=1) / _GREY_LEVELS) ** 2)
    weights[flat] *= _FLAT
    weights *= counts.sum() / weights.sum()
    return Tally(colours, counts, weights, surveyed.flats, surveyed.flat_areas)


def merge(first: Tally, second: Tally) -> Tally:
    """The tally of two pictures together."""
    colours = np.vstack([first.colours, second.colours])
    counts = np.concatenate([first.counts, second.counts])
    weights = np.concatenate([first.weights, second.weights])
    colours[colours[:, 3] == 0] = 0
    codes = packed(np.rint(colours).astype(np.uint8)).astype(np.int64)
    kinds = (colours[:, 3] == 255) + 2 * (colours[:, 3] == 0)
    for mask in _BIN_MASKS:
        keys, bins = np.unique(codes & mask | kinds << 32, return_inverse=True)
        if len(keys) <= _MOST_POINTS:
            break
    totals = totals_by(bins, counts)
    means = np.stack([totals_by(bins, counts * axis) / totals for axis in colours.T], 1)
    flats, which = np.unique(np.vstack([first.flats, second.flats]), axis=0, return_inverse=True)
    areas = totals_by(which, np.concatenate([first.flat_areas, second.flat_areas]))
    order = np.argsort(-areas, kind="stable")
    return Tally(means, totals, totals_by(bins, weights), flats[order], areas[order])


def totals_by(bins: Array, values: Floats) -> Floats:
    return np.bincount(bins, values).astype(np.float64)


def _oddness(colours: Floats, masses: Floats) -> Floats:
    """How many standard deviations each colour lies from the picture's mean (Mahalanobis)."""
    shares = masses / max(masses.sum(), 1)
    offsets = colours - shares @ colours
    scatter = (offsets.T * shares) @ offsets + 25 * np.eye(3)
    distances: Floats = np.sqrt((offsets @ np.linalg.inv(scatter) * offsets).sum(1))
    return distances


def _bin(pixels: Bytes, exposure: Array, mask: int) -> Floats:
    """Each bin's sums of R, G, B, A, pixels and exposure; no bins at all if they are too many."""
    slots = np.full(4 * _MOST_POINTS, -1, np.int32)
    keys, sums = np.empty(_MOST_POINTS + 2, np.int64), np.zeros((_MOST_POINTS + 2, 6))
    rows, used = 1 + _BAND_PIXELS // BLOCK // pixels.shape[1], 0
    for top in range(0, len(exposure), rows):
        progress.report("Counting colours", top / len(exposure))
        band = frozen(pixels[top * BLOCK : (top + rows) * BLOCK])
        used = _count(band, exposure[top:], mask, slots, keys, sums, used)
        if used < 0:
            return sums[:0]
    return sums[:used]


@kernel
def _count(
    pixels: Bytes, exposure: Array, mask: int, slots: Array, keys: Array, sums: Floats, used: int
) -> int:
    """Add pixels to an open hash table. Returns how many bins are used, or -1 if it is full."""
    height, width, channels = pixels.shape
    for y in range(height):
        for x in range(width):
            red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
            alpha = np.int64(pixels[y, x, 3]) if channels == 4 else 255
            key = (np.int64(red) | np.int64(green) << 8 | np.int64(blue) << 16 | alpha << 24) & mask
            # Neither opaque nor clear pixels ever share a bin with translucent ones.
            key = key | (alpha == 255) << 32 if alpha else np.int64(2 << 32)
            slot = (key * 0x1E3779B1 >> 20) & (len(slots) - 1)
            while slots[slot] >= 0 and keys[slots[slot]] != key:
                slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                if used == len(keys):
                    return -1
                slots[slot], keys[used] = used, key
                used += 1
            at = np.uint32(slots[slot])
            if alpha or not sums[at, 4]:
                sums[at, 0] += red
                sums[at, 1] += green
                sums[at, 2] += blue
                sums[at, 3] += alpha
            sums[at, 4] += 1
            sums[at, 5] += exposure[y >> 2, x >> 2]
    return used
