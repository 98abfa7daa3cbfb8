"""Everything that undo restores. Runs are deterministic, so a state is replayed, not stored."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.labels import ClusterLabels, WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Recipe, Run, as_centers
from kmeans_studio.jobs.work.model import ModeWork, Result, Work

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
    restored: Result | None = None
    """A finished result from a file. It is all of `past`, so `run` is only shown, and never run."""


@dataclass(frozen=True, eq=False)
class State:
    mode: Mode
    source: Source
    recipe: Recipe
    continuation: Continuation | None = None
    labels: ClusterLabels | None = None
    columns: tuple[str, ...] = ()
    """What the coordinates of placed centres mean. They are dropped when that changes."""
    parked: "State | None" = None
    """How a picture was left in the mode that is not showing."""
    write_up: WriteUp = field(default_factory=WriteUp)

    @classmethod
    def restored(cls, work: Work, mode: Mode) -> "State":
        """It shows the saved result, unless the recipe has since been set up for another."""
        part = work.modes[mode]
        recipe, result = part.recipe, part.result
        state = cls(mode, work.source, recipe, labels=part.labels, write_up=work.write_up)
        if result is None or result.recipe.settings != recipe.settings:
            return state
        if work.opens_at != "result":
            return state
        if not part.current and (recipe.run.placed or not state.named):
            return state
        problem, snapshot = result.problem, result.snapshot
        run, ids = result.run if part.current else recipe.run, tuple(snapshot.ids.tolist())
        if snapshot.stop:
            continuation = Continuation(run, (snapshot,), ids, snapshot.iteration, result)
        else:
            placed = as_centers(problem.to_original(snapshot.centers))
            run = replace(run, k=len(placed), placed=placed, held=(), restarts=1, improve=False)
            continuation = Continuation(run, (), ids, snapshot.iteration)
        return replace(
            state, source=problem.source, continuation=continuation, columns=problem.columns
        )

    def switched_to(self, mode: Mode) -> "State":
        """Each mode comes back as it was left."""
        kept = self.parked or State(mode, self.source, mode.description.default)
        return replace(kept, parked=replace(self, parked=None), write_up=self.write_up)

    def work(self, results: Mapping[Mode, Result]) -> Work:
        modes = {
            each.mode: ModeWork(each.recipe, results.get(each.mode), each.labels)
            for each in filter(None, (self, self.parked))
        }
        return Work(self.source, self.mode, modes, self.write_up)

    @property
    def run(self) -> Run:
        return self.continuation.run if self.continuation else self.recipe.run

    @property
    def named(self) -> bool:
        return bool(self.labels and any(label.name for label in self.labels.each))

    @property
    def searches(self) -> bool:
        run = self.run
        return run.improve or run.restarts > 1 or (run.start == "best" and not run.placed)

    def same_problem(self, other: "State") -> bool:
        same_source = self.mode is other.mode and self.source is other.source
        return same_source and bool(self.recipe.settings == other.recipe.settings)

    def same_run(self, other: "State") -> bool:
        return (
            self.same_problem(other)
            and self.run == other.run
            and self.continuation is other.continuation
        )

    def fitted_to(self, problem: Problem) -> "State":
        state = replace(self, source=problem.source, columns=problem.columns)
        if self.columns in ((), problem.columns):
            return state
        run = replace(self.recipe.run, placed=(), held=())
        return replace(state, recipe=replace(self.recipe, run=run), continuation=None)

    def snapshots(self, problem: Problem) -> Iterator[Snapshot]:
        """Lazy, so that all of it, the import too, happens on the engine's thread."""
        from kmeans_studio.engine.run import snapshots

        if self.run.held:
            yield problem.hold(self.run.held)
            return
        plan = problem.plan(self.run)
        kept = self.continuation.ids if self.continuation else ()
        offset = self.continuation.iteration if self.continuation else 0
        ids = np.concatenate([np.array(kept, int), np.setdiff1d(np.arange(4 * plan.k + 64), kept)])
        for snapshot in snapshots(problem.dataset, replace(plan, detail=plan.k <= _MAX_DETAILED_K)):
            settle = self.searches and snapshot.stop
            yield replace(
                snapshot,
                iteration=snapshot.iteration + offset,
                ids=_lowest(ids[snapshot.ids]) if settle else ids[snapshot.ids],
                relocated=tuple(ids[list(snapshot.relocated)].tolist()),
            )
