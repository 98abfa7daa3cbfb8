"""Everything that undo restores. Runs are deterministic, so a state is replayed, not stored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.labels import ClusterLabels
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Recipe, Run

# Pick-by-pick seeding keeps K snapshots of up to K centres.
_MAX_DETAILED_K = 256


def _lowest(ids: Ints) -> Ints:
    """Centres that a search added take over the ids of those that it removed.

    An answer then has the first K colours, which are the easiest to tell apart.
    """
    settled = ids.copy()
    settled[ids >= len(ids)] = np.setdiff1d(np.arange(len(ids)), ids)
    return settled


@dataclass(frozen=True, eq=False)
class Continuation:
    """A run that carries on from part of an earlier one: after a drag, Improve or reopening."""

    run: Run
    past: tuple[Snapshot, ...]
    ids: tuple[int, ...]
    """The id of each of the run's placed centres, so that colours and trails carry on too."""
    iteration: int = 0
    """The count carries on from here."""


@dataclass(frozen=True, eq=False)
class State:
    mode: Mode
    source: Source
    recipe: Recipe
    leg: Continuation | None = None
    marks: ClusterLabels | None = None
    columns: tuple[str, ...] = ()
    """What the coordinates of placed centres mean. They are dropped when that changes."""

    @property
    def run(self) -> Run:
        return self.leg.run if self.leg else self.recipe.run

    @property
    def searches(self) -> bool:
        run = self.run
        return run.improve or run.restarts > 1 or (run.start == "best" and not run.placed)

    def same_problem(self, other: "State") -> bool:
        same_source = self.mode is other.mode and self.source is other.source
        return same_source and bool(self.recipe.settings == other.recipe.settings)

    def same_run(self, other: "State") -> bool:
        return self.same_problem(other) and self.run == other.run and self.leg is other.leg

    def fitted_to(self, problem: Problem) -> "State":
        state = replace(self, source=problem.source, columns=problem.columns)
        if self.columns in ((), problem.columns):
            return state
        run = replace(self.recipe.run, placed=())
        return replace(state, recipe=replace(self.recipe, run=run), leg=None)

    def snapshots(self, problem: Problem) -> Iterator[Snapshot]:
        """Lazy, so that all of it, the import too, happens on the engine's thread."""
        from kmeans_studio.engine.run import snapshots

        plan = problem.plan(self.run)
        kept = self.leg.ids if self.leg else ()
        offset = self.leg.iteration if self.leg else 0
        ids = np.concatenate([np.array(kept, int), np.setdiff1d(np.arange(4 * plan.k + 64), kept)])
        for snapshot in snapshots(problem.dataset, replace(plan, detail=plan.k <= _MAX_DETAILED_K)):
            settle = self.searches and snapshot.stop
            yield replace(
                snapshot,
                iteration=snapshot.iteration + offset,
                ids=_lowest(ids[snapshot.ids]) if settle else ids[snapshot.ids],
                relocated=tuple(ids[list(snapshot.relocated)].tolist()),
            )
