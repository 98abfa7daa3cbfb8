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
_MASKING, _MASKING_POWER = 250.0, 0.7
"""The variance from which texture starts to hide error, and how fast."""
_DRAWN, _FLAT = 2.5, 3
"""Outlines are hardly dithered and flat colours not at all, so their error shows in full."""
_TRANSLUCENT = 2
"""Such a colour must suit the worse of a dark and a light background, not just their mean."""
_SKIN, _GREY, _GREY_LEVELS = 2.0, 1.5, 24
"""The extra weight of skin, and of colours this near to grey: there a wrong hue is seen at once."""
_CROWDING = 0.14
"""How far a part of the colour cube gives way to others as it fills with pixels."""
_ODD, _MOST_ODD = 2.0, 2.5
"""A colour this many standard deviations out counts double: the eye goes to it."""
_INK_SHARE, _INK_MOST = 0.2, 60
"""Text is thin, yet it is what people read. So its colour gains this share of the weight that is
not flat, though none of its pixels counts as more than so many."""
_TEXT_TEXTURE, _PAPER_SHARE = 100, 0.02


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
    blocks = np.dstack([exposure, surveyed.drawn & (surveyed.texture > _TEXT_TEXTURE)])
    for mask in _BIN_MASKS:
        if len(sums := _bin(pixels, blocks, mask)):
            break
    counts, exposed, in_text = sums[:, 4:].T.copy()
    colours = sums[:, :4] / counts[:, None]
    colours[colours[:, 3] == 0] *= counts[colours[:, 3] == 0, None]
    flat = np.isin(packed(np.rint(colours).astype(np.uint8)) & mask, packed(surveyed.flats) & mask)
    # Backgrounds are left out here, or every other colour would seem rare and odd beside them.
    varied = np.where(flat, 1, counts)
    weights = exposed * _salience(colours, varied) * np.where(flat, _FLAT, 1)

    papers = surveyed.flats[surveyed.flat_areas > _PAPER_SHARE * counts.sum()]
    contrast = np.abs(colours[:, None] - papers).max(2).min(1, initial=255)
    inks = in_text * (np.ptp(colours[:, :3], axis=1) < _GREY_LEVELS) * (contrast > 2 * _GREY_LEVELS)
    share = min(_INK_SHARE, _INK_MOST * inks.max() / varied.sum())
    weights[inks.argmax()] += share * weights[~flat].sum()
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


def _salience(colours: Floats, counts: Floats) -> Floats:
    """How much a pixel of each of (n, 4) colours matters, wherever it lies."""
    cells = (colours.astype(np.int64) >> 5) @ [1, 8, 64, 512]
    rarity = totals_by(cells, counts)[cells] ** -_CROWDING
    oddness = np.minimum(_oddness(colours[:, :3], counts * colours[:, 3]) / _ODD, _MOST_ODD)
    greyness = 1 / (1 + (np.ptp(colours[:, :3], axis=1) / _GREY_LEVELS) ** 2)
    familiarity = 1 + _SKIN * _skin_likeness(colours) + _GREY * greyness
    salience: Floats = rarity * (1 + oddness**2) * familiarity
    return salience * np.where(colours[:, 3] < 255, _TRANSLUCENT, 1)


def _skin_likeness(colours: Floats) -> Floats:
    """From 0 to 1. Light or dark, skin has about the same shares of green and blue to its red."""
    green, blue = colours[:, 1:3].T / (colours[:, 0] + 1)
    likeness: Floats = np.exp(-(((green - 0.78) / 0.16) ** 2) - ((green - blue - 0.1) / 0.09) ** 2)
    return likeness


def _oddness(colours: Floats, masses: Floats) -> Floats:
    """How many standard deviations each colour lies from the picture's mean (Mahalanobis)."""
    shares = masses / max(masses.sum(), 1)
    offsets = colours - shares @ colours
    scatter = (offsets.T * shares) @ offsets + 25 * np.eye(3)
    distances: Floats = np.sqrt((offsets @ np.linalg.inv(scatter) * offsets).sum(1))
    return distances


def _bin(pixels: Bytes, blocks: Array, mask: int) -> Floats:
    """Each bin's sums of R, G, B, A, pixels and the two values of `blocks`; none if too many."""
    slots = np.full(4 * _MOST_POINTS, -1, np.int32)
    keys, sums = np.empty(_MOST_POINTS + 2, np.int64), np.zeros((_MOST_POINTS + 2, 7))
    rows, used = 1 + _BAND_PIXELS // BLOCK // pixels.shape[1], 0
    for top in range(0, len(blocks), rows):
        progress.report("Counting colours", top / len(blocks))
        band = frozen(pixels[top * BLOCK : (top + rows) * BLOCK])
        used = _count(band, blocks[top:], mask, slots, keys, sums, used)
        if used < 0:
            return sums[:0]
    return sums[:used]


@kernel
def _count(
    pixels: Bytes, blocks: Array, mask: int, slots: Array, keys: Array, sums: Floats, used: int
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
            sums[at, 5] += blocks[y >> 2, x >> 2, 0]
            sums[at, 6] += blocks[y >> 2, x >> 2, 1]
    return used
