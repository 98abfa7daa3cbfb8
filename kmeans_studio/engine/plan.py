"""What the engine is asked to do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

# `--help` reads this module, and must not wait for numpy.
if TYPE_CHECKING:
    from kmeans_studio.arrays import Floats

Start = Literal["best", "k-means++", "random", "uniform"]


@dataclass(frozen=True, eq=False)
class Plan:
    k: int
    start: Start | Floats = "best"
    """A method, or (k, d) centres, which keep their order."""
    seed: int = 0
    max_iter: int = 300
    restarts: int = 1
    """Run this many starts and keep the cheapest."""
    improve: bool = False
    """Go on from the start's local minimum with the search."""
    tolerance: float = 0.0
    """Also stop, as converged, once no centre moves further than this."""
    pinned: Floats | None = None
    """(p, d) centres, counted in k, that never move and are never removed."""
    order_by: Floats | None = None
    """(d,) direction along which clusters are numbered; the first column if None."""
    detail: bool = False
    """Also yield the half-steps: each SEED pick and each MOVE."""
