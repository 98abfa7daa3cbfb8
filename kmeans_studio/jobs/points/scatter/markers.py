"""Marker shapes of about equal area, and where their tags go.

Seven shapes on ten colours repeat only after seventy.
"""

import numpy as np

from kmeans_studio.arrays import Floats


def _star(radii: list[float], turn: float = 0) -> Floats:
    angles = 2 * np.pi * (np.arange(len(radii)) / len(radii) + turn)
    return np.column_stack([np.sin(angles) * radii, -np.cos(angles) * radii])


_OUTLINES = (
    _star([1.0] * 20),
    _star([1.25] * 4, 1 / 8),
    _star([1.42] * 3),
    _star([1.28] * 4),
    _star([1.42] * 3, 1 / 2),
    _star([1.42, 0.7] * 5),
    _star([1.45, 0.68] * 4, 1 / 8),
)
SHAPES = len(_OUTLINES)
REACH = 1.45
"""How far any outline extends."""

_CLEARANCE = 9.0
_SIDES = np.array([(1, -1), (-1, -1), (1, 1), (-1, 1), (1, 0), (-1, 0), (0, -1), (0, 1)])
_GAPS = np.array([_CLEARANCE, 24, 44, 66, 90])


def outline(center_id: int) -> Floats:
    """(corners, 2) around the origin, y downwards, for a marker of radius 1."""
    return _OUTLINES[center_id % SHAPES]


def place_tags(spots: Floats, sizes: Floats, low: Floats, high: Floats) -> Floats:
    """(k, 2) middles for tags of (k, 2) `sizes`, in pixels between `low` and `high`.

    Each takes the nearest place by its marker that covers no marker and no earlier tag.
    """
    middles, halves = spots, np.full(spots.shape, _CLEARANCE)
    for spot, half in zip(spots, sizes / 2, strict=True):
        options = spot + (_SIDES * (half + _GAPS[:, None, None])).reshape(-1, 2)
        overlaps = (halves + half - np.abs(options[:, None] - middles)).clip(0).prod(2).sum(1)
        outside = ((options - half < low) | (options + half > high)).any(1)
        middles = np.vstack([middles, options[(overlaps + 1e6 * outside).argmin()]])
        halves = np.vstack([halves, half])
    return middles[len(spots) :]


def leader(spot: Floats, middle: Floats, size: Floats) -> Floats | None:
    """(2, 2) a line from a marker to its tag, if they are far enough apart to need one."""
    end = spot.clip(middle - size / 2, middle + size / 2)
    length = float(np.hypot(*(end - spot)))
    if length < 2 * _CLEARANCE:
        return None
    return np.array([spot + (end - spot) * _CLEARANCE / length, end])
