"""Clusters' names and colours. They are no part of the recipe: editing them refits nothing."""

import colorsys
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from kmeans_studio.arrays import Bytes

# After Okabe and Ito, then Tol: told apart with any common colour blindness, on light and dark.
_DISTINCT = (
    *("#2b83d3", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#7fd0f0", "#d9cb3c", "#7b5fd0", "#a3335f", "#8c9099"),
)
_GOLDEN_TURN = 0.381966


@cache
def default_colour(index: int) -> str:
    if index < len(_DISTINCT):
        return _DISTINCT[index]
    rgb = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, (0.42, 0.55, 0.68)[index % 3], 0.6)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


@dataclass(frozen=True)
class Presentation:
    """One entry per cluster, in cluster order."""

    names: tuple[str, ...]
    """Empty where the user gave none."""
    colours: tuple[str, ...]
    """As #rrggbb."""

    @classmethod
    def plain(cls, k: int) -> Self:
        return cls(("",) * k, tuple(default_colour(index) for index in range(k)))

    def title(self, index: int) -> str:
        return self.names[index] or f"Cluster {index + 1}"

    def rgb(self) -> Bytes:
        """(k, 3)."""
        packed = bytes.fromhex("".join(colour[1:] for colour in self.colours))
        return np.frombuffer(packed, np.uint8).reshape(-1, 3)
