"""How plainly error shows at each pixel, and how much of it a bit is worth.

Error has two parts. *Grain* is a pixel's own, and *drift* is what has built up around it, which
shows from afar. The constants were fitted to SSIMULACRA2 and butteraugli, and held back where
those forgive what eyes don't: coloured speckle, frayed lines and patches of hue.
"""

import numpy as np
from numpy import float32 as f32

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.engine.palette.survey import BLOCK
from kmeans_studio.engine.palette.trellis import AXES, NEVER

_DITHERED = np.array([[1, 0.3, 0.19, 1], [0.6, 0.5, 0.25, 0.6]], f32)
_OUTLINE = np.array([[1.4, 0.3, 0.3, 1.4], [3.5, 4, 4, 3.5]], f32)
"""Weights of drift and of grain, each in lightness, red, blue and alpha."""
_GREY = 6.0
"""How much more a tint shows on a grey outline."""
_SHADOW, _GLASS, _SHADOW_CHROMA = 2.5, 0.7, 3
"""How much more drift shows in translucent pixels: grey ones, where it draws rings, and others."""
_GLASS_GRAIN = 1.5
"""Entries of unlike alpha that mix well on one backdrop are speckle on another."""
_SMOOTH = 0.8
"""How much more drift and tints show where there is no texture at all, as in a sky."""
_RELIEF, _TEXTURE, _NOISE, _CONTRAST = 484, 20, 3, 100
"""Variances that start to hide drift, grain, a sky's patterns, and error in an outline."""
_MASKING_POWER = 0.6
_BIT, _BIT_POWER, _SIZE_POWER = 0.8, 0.9, 0.2
_MOST_USUAL = 70
"""A coarse palette needs all its dithering, so past this error a bit is worth no more."""


def exposure(texture: Array, relief: Array) -> Array:
    """(3, rows, columns): how far each block shows drift, grain and an outline's error."""
    drift = _unmasked(relief / _RELIEF) * (1 + _SMOOTH / (1 + texture / _NOISE))
    return np.stack(
        [drift, _unmasked(texture / _TEXTURE), _unmasked((texture + relief) / _CONTRAST)]
    )


def visibility(planes: Array, exposed: Array, locked: Array, entries: Array) -> Array:
    """(H, 2, 4, W) weights of drift and of grain, from each block's `exposure`.

    Pixels of (H, 4, W) `planes` for which (H, W) `locked` names an entry are given its colour.
    """
    weights = np.empty((len(planes), 2, *planes.shape[1:]), f32)
    _weigh_dithered(exposed, _DITHERED, weights)
    if (locked >= 0).any():
        _weigh_outlines(planes, exposed[2], _outlines(locked), _OUTLINE, weights)
        _lock(locked, entries, planes, weights)
    if np.ptp(entries[:, 3]):
        solid = entries[:, 3].max()
        opaque = planes[:, 3] > solid - 0.1
        planes[:, 3][opaque], weights[:, 1, 3][opaque] = solid, NEVER
        grey = np.hypot(planes[:, 1], planes[:, 2]) < _SHADOW_CHROMA
        weights[:, 0] *= np.where(opaque, 1, np.where(grey, _SHADOW, _GLASS))[:, None]
        weights[:, 1] *= np.where(opaque | grey, 1, _GLASS_GRAIN)[:, None]
    return weights


def price_of_a_bit(misses: Floats, relief: Array, pixels: int) -> float:
    """From a sample of pixels: (n, 3 or 4) offsets from their nearest entries, and (n,) relief.

    It follows the error that the palette leaves anyway, so thrift costs every picture alike.
    """
    errors = misses**2 @ _DITHERED.sum(0)[: misses.shape[1]] * _unmasked(relief / _RELIEF)
    usual = min(np.sqrt(errors).mean() ** 2, _MOST_USUAL)
    # Large pictures are smoother from pixel to pixel, so the same price would cost them more looks.
    return float(_BIT * usual**_BIT_POWER * min(1, 400_000 / pixels) ** _SIZE_POWER)


def _unmasked(variance: Array) -> Array:
    share: Array = (1 + variance) ** -_MASKING_POWER
    return share


def _outlines(locked: Array) -> Bools:
    """Pixels within two of a flat shape: its smoothed edge, which dithering would fray."""
    near = np.zeros(locked.shape, bool)
    near[:, 1:] = (locked[:, 1:] >= 0) & (locked[:, 1:] == locked[:, :-1])
    near[:, :-1] |= near[:, 1:]
    for plane in (near, near.T) * 2:
        plane[1:] |= plane[:-1]
        plane[:-1] |= plane[1:]
    return near


@kernel
def _weigh_dithered(exposed: Array, base: Array, weights: Array) -> None:
    for y in range(len(weights)):
        for part in range(2):
            for axis in range(AXES):
                # Fine texture hides grain in lightness and alpha, but no coloured speckle.
                shares = exposed[part if axis in (0, 3) else 0, y // BLOCK]
                row, weight = weights[y, part, axis], base[part, axis]
                for x in range(len(row)):
                    row[x] = weight * shares[x // BLOCK]


@kernel
def _weigh_outlines(
    planes: Array, exposed: Array, outlines: Bools, base: Array, weights: Array
) -> None:
    height, width = outlines.shape
    for y in range(height):
        for x in range(width):
            if not outlines[y, x]:
                continue
            light, share = planes[y, 0, x], exposed[y // BLOCK, x // BLOCK]
            # Any drift would turn a straight edge into dots.
            across = planes[y, 0, max(x - 1, 0)] == light == planes[y, 0, min(x + 1, width - 1)]
            down = planes[max(y - 1, 0), 0, x] == light == planes[min(y + 1, height - 1), 0, x]
            grey = abs(planes[y, 1, x]) + abs(planes[y, 2, x]) < 0.1
            for axis in range(AXES):
                tint = _GREY if grey and axis in (1, 2) else 1
                weights[y, 0, axis, x] = 0 if across or down else share * base[0, axis]
                weights[y, 1, axis, x] = share * base[1, axis] * tint


@kernel
def _lock(locked: Array, entries: Array, planes: Array, weights: Array) -> None:
    for y in range(len(locked)):
        for x in range(locked.shape[1]):
            if locked[y, x] >= 0:
                for axis in range(AXES):
                    planes[y, axis, x] = entries[locked[y, x], axis]
                    weights[y, 0, axis, x], weights[y, 1, axis, x] = 0, NEVER
