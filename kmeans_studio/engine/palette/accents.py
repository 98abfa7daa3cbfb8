"""Accent colours: a vivid colour of each hue that stands out, however little it covers.

k-means would spend its entries on the shades of whatever is large, and blend neighbouring hues.
"""

import numpy as np

from kmeans_studio.arrays import Bytes
from kmeans_studio.engine.colour import OKLAB
from kmeans_studio.engine.palette.tally import Tally

_DULL = 0.05
"""The Oklab chroma below which a colour is no accent."""
_HUE_SPREAD = 4.0
"""In degrees."""
_LEAST_SHARE = 0.0005
_APART = 0.06
"""The least distance between accents, in Oklab's plane of hue and chroma."""


def with_accents(counted: Tally, k: int, taken: Bytes) -> Bytes:
    """(n, 4): `taken`, then accents, the strongest first. One of `k` entries is left free."""
    solid = counted.colours[:, 3] == 255
    colours, counts = counted.colours[solid], counted.counts[solid]
    _, red, yellow = OKLAB.from_srgb(colours[:, :3]).T
    vividness = np.maximum(0, np.hypot(red, yellow) - _DULL)
    degrees = np.degrees(np.arctan2(yellow, red)).astype(int) % 360
    turns = (np.arange(360)[:, None] - np.arange(360) + 180) % 360 - 180
    bell = np.exp(-0.5 * (turns / _HUE_SPREAD) ** 2)
    masses = counts * vividness**2
    heights = bell @ np.bincount(degrees, masses, 360)
    areas = bell @ np.bincount(degrees, counts * (vividness > 0), 360)
    peaks = (heights > np.roll(heights, 1)) & (heights >= np.roll(heights, -1))
    hues = np.flatnonzero(peaks & (areas > _LEAST_SHARE * counts.sum()))
    # Area counts only by its fourth root, or a dull wall would outrank a small, vivid hat.
    for hue in hues[np.argsort(-heights[hues] / areas[hues] ** 0.75)]:
        accent = np.rint(np.average(colours, 0, masses * vividness**2 * bell[hue, degrees]))
        others = OKLAB.from_srgb(taken[:, :3]) - OKLAB.from_srgb(accent[:3])
        if len(taken) < k - 1 and (np.hypot(*others[:, 1:].T) > _APART).all():
            taken = np.vstack([taken, accent.astype(np.uint8)])
    return taken
