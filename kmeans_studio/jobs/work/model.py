"""The work: a source, and for each mode its recipe, its last finished result and the names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from kmeans_studio.jobs.labels import ClusterLabel, ClusterLabels, Presentation, WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Recipe, Run
from kmeans_studio.jobs.samples.catalogue import is_drawn

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.analysis.changes import Changes, Moves
    from kmeans_studio.jobs.points.analysis.sweep import Sweep

OpensAt = Literal["result", "start", "points"]


@dataclass(frozen=True, eq=False)
class Result:
    problem: Problem
    recipe: Recipe
    """As it stood then. The mode's own may have changed since."""
    run: Run
    """The recipe's run, or the one that carried on from it after a drag or Improve."""
    snapshot: Snapshot
    sweep: Sweep | None = None
    """The choice of K on the same problem, which the report shows."""
    changes: Changes | None = None
    """Since the work whose result was applied to give this one."""
    moves: Moves | None = None

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(round, self.problem.sizes(self.snapshot).tolist()))


@dataclass(frozen=True, eq=False)
class ModeWork:
    recipe: Recipe
    result: Result | None = None
    labels: ClusterLabels | None = None
    """As they were given, which may have been on an earlier result."""

    @property
    def given(self) -> ClusterLabels | None:
        """The labels, unless they are all blank."""
        blank = self.labels is None or set(self.labels.each) == {ClusterLabel()}
        return None if blank else self.labels

    @property
    def current(self) -> Result | None:
        """The result, unless the recipe has changed since."""
        return self.result if self.result and self.result.recipe == self.recipe else None

    def presentation(self) -> Presentation:
        """The names and colours as they fall on the result. It may take a pass over the points."""
        assert self.result
        problem, snapshot = self.result.problem, self.result.snapshot
        labels = self.given or ClusterLabels.blank(problem, snapshot)
        same = labels.snapshot is snapshot
        return (labels if same else labels.carried_to(problem, snapshot)).presentation()

    def differs_from(self, base: ModeWork, *, runs_count: bool) -> bool:
        ours, theirs = self.given, base.given
        if self.recipe.settings != base.recipe.settings or bool(ours) != bool(theirs):
            return True
        if ours and theirs and (ours.each != theirs.each or _moved(ours.snapshot, theirs.snapshot)):
            return True
        if runs_count and self.result and base.current:
            return self.recipe != base.recipe or _moved(self.result.snapshot, base.current.snapshot)
        return runs_count and self.recipe != base.recipe


@dataclass(frozen=True, eq=False)
class Work:
    source: Source
    mode: Mode
    """The one on screen; in a file, the one that opens first."""
    modes: Mapping[Mode, ModeWork]
    write_up: WriteUp = field(default_factory=WriteUp)
    opens_at: OpensAt = "result"
    """An exercise opens as it was left, so that it does not give its answer away."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        run: Run,
        snapshot: Snapshot,
        names: tuple[str, ...] = (),
        sweep: Sweep | None = None,
    ) -> Work:
        """The work of one finished run, as the command line and Python make it."""
        # They colour clusters by number, where the window follows each centre through its run.
        snapshot = replace(snapshot, ids=np.arange(len(snapshot.centers)))
        recipe, mode = Recipe(run, problem.settings), Mode.of(problem.settings)
        labels = ClusterLabels(problem, snapshot, tuple(map(ClusterLabel, names)))
        part = ModeWork(
            recipe, Result(problem, recipe, run, snapshot, sweep), labels if names else None
        )
        return cls(problem.source, mode, {mode: part})

    def part(self, mode: Mode) -> ModeWork:
        return self.modes.get(mode) or ModeWork(mode.description.default)

    def differs_from(self, base: Work, *, runs_count: bool) -> bool:
        """Setting up and making a run is an edit only where `runs_count`: on work with a file.

        Even there, a first result for a recipe is none.
        """
        return (
            (is_drawn(self.source) and self.source.origin is not base.source.origin)
            or self.write_up != base.write_up
            or any(
                self.part(mode).differs_from(base.part(mode), runs_count=runs_count)
                for mode in {*self.modes, *base.modes}
            )
        )

    def leading_mode(self, so_far: Mode | None = None) -> Mode:
        """What a saved file opens and applies in. A mere look at another mode changes nothing."""
        touched = [
            mode
            for mode, part in self.modes.items()
            if part.given or part.recipe != mode.description.default or mode is so_far
        ]
        return self.mode if self.mode in touched or not touched else touched[0]


def _moved(one: Snapshot, other: Snapshot) -> bool:
    """A saved centre goes to the source's units and back, which changes its last digits."""
    if one is other or one.centers.shape != other.centers.shape:
        return one is not other
    return not np.allclose(one.centers, other.centers, 0, 1e-5 * np.abs(other.centers).max())
