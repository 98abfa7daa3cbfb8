"""One immutable moment of a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from kmeans_studio.arrays import Floats, Ints

if TYPE_CHECKING:
    from kmeans_studio.engine.dataset import Dataset


class Phase(StrEnum):
    SEED = "seed"
    """Half-step: k-means++ has picked one more centre. Sizes and inertia may be zero."""
    MOVE = "move"
    """Half-step: the centres have moved, and the points still have their old labels."""
    ASSIGN = "assign"
    """Every point has its nearest centre: a start, or the end of an iteration."""
    ADD = "add"
    REMOVE = "remove"

    @property
    def whole(self) -> bool:
        return self not in (Phase.SEED, Phase.MOVE)


class Stop(StrEnum):
    CONVERGED = "converged"
    """No label changed."""
    SETTLED = "settled"
    """No centre moved further than the plan's tolerance, or a long search stopped gaining."""
    LIMIT = "limit"
    OPTIMAL = "optimal"
    """One dimension, solved exactly."""
    HELD = "held"
    """The centres were given, and nothing was fitted."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """One of several restarts. Plain Lloyd from `start` replays it."""

    start: Floats
    centers: Floats
    inertia: float


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Centres and statistics, in cluster-number order. It holds no labels until they are read."""

    dataset: Dataset = field(repr=False)
    iteration: int
    phase: Phase
    centers: Floats
    """(k, d), read-only."""
    ids: Ints
    """(k,) small numbers that follow each centre through a run, for its colour and trail."""
    sizes: Floats
    """(k,) total weight of each cluster."""
    inertia: float
    changed: float = 0.0
    """Total weight of the points that this assignment moved to another cluster."""
    relocated: tuple[int, ...] = ()
    """Ids of emptied clusters that this iteration moved to the worst-served points."""
    stop: Stop | None = None
    """Set on a run's last snapshot alone, which is its answer."""
    best: Snapshot | None = field(default=None, repr=False)
    """During a search or restarts, the cheapest state so far that has the true K."""
    trial: bool = False
    """Whether this state is only being tried, and `best` stands."""
    leap: bool = False
    """Whether the search came here by steps that are not shown."""
    attempts: tuple[Attempt, ...] = field(default=(), repr=False)
    """On the last snapshot of restarts, every run."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as that there were fewer distinct points than K."""

    def label(self) -> Ints:
        """(n,) index of each point's nearest centre, computed afresh to keep history small."""
        return self.dataset.nearest(self.centers)

    @cached_property
    def labels(self) -> Ints:
        return self.label()
