"""Marker shapes of about equal area. Seven shapes on ten colours repeat only after seventy."""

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


def outline(center_id: int) -> Floats:
    """(corners, 2) around the origin, y downwards, for a marker of radius 1."""
    return _OUTLINES[center_id % SHAPES]
