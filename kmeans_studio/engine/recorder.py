"""Turns the states of a run into snapshots."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kmeans_studio.engine.dataset import Dataset, frozen
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.snapshot import Phase, Snapshot


@dataclass
class SnapshotRecorder:
    """Shows states only if `watched`. Showing them never affects the answer."""

    dataset: Dataset
    watched: bool
    detail: bool
    iteration: int = 0
    best: Snapshot | None = None

    def show(
        self,
        lloyd: Lloyd,
        phase: Phase = Phase.ASSIGN,
        finished: bool = False,
        sampled: bool = True,
    ) -> Iterable[Snapshot]:
        """The state's snapshot, if anyone watches. A `finished` one competes to be the best.

        Figures always describe all the points, so a state of the sample costs a pass over them,
        and is shown only if `sampled`.
        """
        if not self.watched or not (sampled or lloyd.dataset is self.dataset):
            return ()
        if lloyd.dataset is not self.dataset:
            lloyd = Lloyd(self.dataset, lloyd.centers)
        snapshot = self.snapshot(lloyd, phase)
        if finished and (self.best is None or snapshot.inertia < self.best.inertia):
            self.best = snapshot
        return (snapshot if self.best is None else replace(snapshot, best=self.best),)

    def show_picks(self, centers: Centers) -> Iterator[Snapshot]:
        for count in range(len(centers.at) if self.watched and self.detail else 0):
            shown = centers.take(centers.ids[: count + 1].argsort())
            at, sizes = frozen(shown.at / self.dataset.zoom), frozen(np.zeros(count + 1))
            yield Snapshot(
                self.dataset, self.iteration, Phase.SEED, at, shown.ids, sizes, 0.0, best=self.best
            )

    def snapshot(self, lloyd: Lloyd, phase: Phase = Phase.ASSIGN) -> Snapshot:
        order, zoom = lloyd.centers.order(), self.dataset.zoom
        return Snapshot(
            self.dataset,
            self.iteration,
            phase,
            frozen(lloyd.centers.at[order] / zoom),
            frozen(lloyd.centers.ids[order]),
            frozen(lloyd.sizes[order]),
            float(lloyd.costs[order].sum()) / zoom / zoom,
            0.0 if phase is Phase.MOVE else lloyd.changed,
            lloyd.relocated,
        )
