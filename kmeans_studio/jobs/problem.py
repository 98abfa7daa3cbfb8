"""What every mode hands to the engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol

import numpy as np
from typing_extensions import TypeVar

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.snapshot import Phase, Snapshot, Stop
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.drift import Baseline, baselines, sampled
from kmeans_studio.jobs.recipe import Centers, ModeModel, ModeSettings, Run

if TYPE_CHECKING:
    from kmeans_studio.engine.dataset import Dataset


class Source(Protocol):
    @property
    def origin(self) -> Origin: ...


SourceT = TypeVar("SourceT", bound=Source, default=Source, covariant=True)
SettingsT = TypeVar("SettingsT", bound=ModeSettings, default=ModeSettings, covariant=True)


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(ABC, Generic[SourceT, SettingsT]):
    """Weighted points, and the way back to the rows or pixels that they came from."""

    source: SourceT
    """Read afresh by `prepare` where the settings ask for another reading of the file."""
    settings: SettingsT
    dataset: Dataset
    columns: tuple[str, ...]
    """What each coordinate of a centre is called, in the source's own units."""
    notes: tuple[str, ...] = ()
    """Sentences on what was understood or left out."""
    warnings: tuple[str, ...] = ()
    """Reasons why saved work that was applied to it may mislead."""

    @abstractmethod
    def to_original(self, centers: Floats) -> Floats:
        """(k, d) engine coordinates to (k, len(columns)) in the source's own units."""

    @abstractmethod
    def from_original(self, centers: Floats) -> Floats:
        """The inverse of `to_original`."""

    @abstractmethod
    def model(self, snapshot: Snapshot) -> ModeModel: ...

    @property
    def inputs(self) -> tuple[Path, ...]:
        """Every file that was read, which no export may replace."""
        return self.source.origin.paths

    def sizes(self, snapshot: Snapshot) -> Floats:
        """(k,) rows or pixels in each cluster."""
        return snapshot.sizes

    def members(self, snapshot: Snapshot) -> Ints:
        """Labels (-1: left out) of the same rows or pixels whatever the settings, or of a fixed
        sample of them. Comparing these is how a name follows its cluster through a refit."""
        return snapshot.label()

    @cached_property
    def baselines(self) -> tuple[Baseline, ...]:
        """Where each column lies, in the source's own units."""
        sample = sampled(self.dataset.points, self.dataset.weights)
        return baselines(self.columns, self.to_original(sample.astype(np.float64)))

    def hold(self, centers: Centers) -> Snapshot:
        """Each point with the nearest of these centres. None moves, not even an empty one."""
        dataset, held = self.dataset, self._encoded(centers)
        labels = dataset.nearest(held)
        sizes = np.bincount(labels, dataset.weights, len(held)).astype(np.float64)
        errors = dataset.errors(held, labels)
        cost = float((errors if dataset.weights is None else errors * dataset.weights).sum())
        ids = np.arange(len(held))
        return Snapshot(dataset, 0, Phase.ASSIGN, held, ids, sizes, cost, stop=Stop.HELD)

    def plan(self, run: Run) -> Plan:
        """The engine's orders. A mode extends them with its tolerance, pins and numbering."""
        start = self._encoded(run.placed) if run.placed else run.start
        k = len(run.placed) or run.k
        return Plan(k, start, run.seed, run.max_iter, run.restarts, run.improve)

    def _encoded(self, centers: Centers) -> Floats:
        if any(len(center) != len(self.columns) for center in centers):
            raise InputError(
                f"Each starting centre needs {len(self.columns)} numbers, "
                f"one for each of: {', '.join(self.columns)}."
            )
        return self.from_original(np.array(centers, float))
