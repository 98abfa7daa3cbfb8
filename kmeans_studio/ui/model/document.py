"""The work on screen. Widgets read it, ask it for edits, and are told what changed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from enum import Flag, auto
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from kmeans_studio.arrays import Floats
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.labels import ClusterLabels, Presentation, WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points.analysis.sweep import Sweep
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import ModeSettings, Recipe, Run, as_centers
from kmeans_studio.jobs.work.model import OpensAt, Result, Work
from kmeans_studio.ui.model.player import Goal, Player
from kmeans_studio.ui.model.state import Continuation, State
from kmeans_studio.ui.model.workers import Workers

T = TypeVar("T")
Place = tuple[State, Goal | int]
_FRAME_MS = 16


class Change(Flag):
    OPENED = auto()
    """Other work is on screen, or none: forget zoom, selection and anything cached."""
    SOURCE = auto()
    RECIPE = auto()
    PROBLEM = auto()
    SNAPSHOT = auto()
    LOOKS = auto()
    """Clusters' names or colours."""
    ACTIVITY = auto()
    """A run began, paused or ended."""
    THEME = auto()
    ALL = OPENED | SOURCE | RECIPE | PROBLEM | SNAPSHOT | LOOKS | ACTIVITY | THEME


def _words(state: State) -> object:
    """What can be edited without running anything again."""
    return state.labels, state.write_up


class Document(QObject):
    changed = Signal(object)
    """A `Change`, at most once a frame."""
    told = Signal(str)
    """Emit this to show a passing message."""
    refused = Signal(str)
    """Emit this to show an error."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.workers = Workers(self)
        self.player = Player(self.workers.engine, self)
        self.history = QUndoStack(self, undoLimit=100)
        self.state: State | None = None
        self.problem: Problem | None = None
        """None while it is being prepared, and where `trouble` says why it can't be."""
        self.trouble = ""
        self.first_number = 1
        """What the first cluster is called on screen. Courses count from 0."""
        self.sweep: Sweep | None = None
        """The choice of K on that problem, once it has been made."""
        self._results: dict[Mode, Result] = {}
        """Each mode's last finished or named result. Undo leaves them, since it replays runs."""
        self._carried: tuple[ClusterLabels, ClusterLabels] | None = None
        self._changes = Change(0)
        self._frame = QTimer(self, singleShot=True, interval=_FRAME_MS)
        self._frame.timeout.connect(self._flush)
        self.player.moved.connect(self._on_moved)
        self.player.failed.connect(self._on_trouble)
        self._announced: Snapshot | None = None
        for worker in self.workers.all:
            worker.refused.connect(self.refused)

    # Reading

    @property
    def snapshot(self) -> Snapshot | None:
        return self.player.snapshot

    @property
    def result(self) -> Snapshot | None:
        """The snapshot on screen, unless it is half a step or a run is passing through it."""
        snapshot = self.snapshot
        return snapshot if snapshot and snapshot.phase.whole and not self.player.pending else None

    @property
    def labels(self) -> ClusterLabels | None:
        """The user's names and colours, as they fall on the snapshot on screen."""
        if self.state is None or self.problem is None or self.snapshot is None:
            return None
        given = self.state.labels
        if given and self._carried and self._carried[0] is given:
            given = given if given.snapshot is self.snapshot else self._carried[1]
        if given and given.snapshot is self.snapshot:
            return given
        return ClusterLabels.blank(self.problem, self.snapshot)

    @property
    def presentation(self) -> Presentation:
        """A name and colour for each cluster of the snapshot on screen."""
        labels = self.labels
        return labels.presentation() if labels else Presentation.plain(0)

    @property
    def shown(self) -> Result | None:
        """The snapshot on screen, with what gave it."""
        state, snapshot = self.state, self.snapshot
        if not (state and self.problem and snapshot and snapshot.sizes.any()):
            return None
        restored = state.continuation and state.continuation.restored
        if restored and restored.snapshot is snapshot:
            return replace(restored, sweep=self.sweep)
        return Result(self.problem, state.recipe, state.run, snapshot, self.sweep)

    @property
    def work(self) -> Work | None:
        """What Save writes. Until a run has finished, where it stands does for a result."""
        if (state := self.state) is None:
            return None
        results, kept = self._results, self._results.get(state.mode)
        worth_keeping = kept and (kept.snapshot.stop or state.named)
        if not worth_keeping and self.result and (shown := self.shown):
            results = results | {state.mode: shown}
        return replace(state.work(results), opens_at=self._opens_at(state))

    @property
    def settled(self) -> bool:
        """Whether all work has ended and been shown."""
        return not (self.workers.busy or self.player.pending or self._changes)

    def source_as(self, kind: type[T]) -> T | None:
        return self.state.source if self.state and isinstance(self.state.source, kind) else None

    def problem_as(self, kind: type[T]) -> T | None:
        return self.problem if isinstance(self.problem, kind) else None

    def settings_as(self, kind: type[T]) -> T:
        """The defaults, while another mode is showing."""
        settings = self.state.recipe.settings if self.state else None
        return settings if isinstance(settings, kind) else kind()

    def centers(self) -> tuple[list[list[float]], list[int]]:
        """The centres on screen, or about to be, in the source's units; and their ids."""
        if self.problem and (snapshot := self.snapshot):
            return self.problem.to_original(snapshot.centers).tolist(), snapshot.ids.tolist()
        if (state := self.state) is None:
            return [], []
        ids = state.continuation.ids if state.continuation else range(len(state.run.placed))
        return [list(center) for center in state.run.placed], list(ids)

    # Editing

    def open(
        self,
        state: State | None,
        goal: Goal | int = Goal.WAIT,
        results: Mapping[Mode, Result] | None = None,
    ) -> None:
        """Show other work, or none. Saved work comes with its `results`."""
        self.history.clear()
        self._forget_problem()
        self.state, self._results, self._carried = state, dict(results or {}), None
        result = self._results.get(state.mode) if state else None
        if state and result and result.recipe.settings == state.recipe.settings:
            self.state, self.problem = state.fitted_to(result.problem), result.problem
            self.sweep = result.sweep
        self.trouble = ""
        self.player.load(None, goal)
        self.announce(Change.ALL)
        # Lay the window out before a worker begins to compete for the GIL.
        self._flush()
        self._restart(goal)

    def edit(
        self,
        verb: str,
        *,
        run: Run | None = None,
        settings: ModeSettings | None = None,
        source: Source | None = None,
        goal: Goal | None = None,
        merge: bool = False,
    ) -> None:
        """An undoable change, named by `verb` ("Change K"). `merge` joins repeats, as of a slider.

        With no `goal`, a finished result is recomputed at once, except that plain Lloyd on points
        goes back to its start, to be watched.
        """
        if (state := self.state) is None:
            return
        recipe = Recipe(run or state.recipe.run, settings or state.recipe.settings)
        if recipe != state.recipe and (run or state.mode is Mode.POINTS):
            recipe = state.mode.description.afresh(recipe)
        edited = replace(state, source=source or state.source, recipe=recipe, continuation=None)
        if goal or not edited.same_run(state):
            self.commit(verb, edited, goal or self._goal_after_edit(edited), merge=merge)

    def place(
        self,
        verb: str,
        centers: Sequence[Sequence[float]] | Floats,
        ids: Sequence[int] | None = None,
        *,
        improve: bool = False,
        merge: bool = False,
    ) -> None:
        """Carry on from the moment on screen with these centres, given in the source's units.

        Centres beyond those in `ids` (by default, the ones on screen) are new.
        """
        if (state := self.state) is None:
            return
        placed = as_centers(centers)
        if len(placed) > state.mode.description.max_k:
            self.refused.emit(
                f"K can be at most {state.mode.description.max_k:,}. Remove a centroid first."
            )
            return
        if not placed:
            run = replace(state.recipe.run, k=state.mode.description.default.run.k, placed=())
            self.edit(verb, run=run, goal=Goal.WAIT)
            return
        kept = list(self.centers()[1] if ids is None else ids)[: len(placed)]
        kept += sorted(set(range(len(placed))) - set(kept))[: len(placed) - len(kept)]
        run = replace(state.run, k=len(placed), placed=placed, held=(), restarts=1, improve=improve)
        past = self._past()
        if past and not (past[-1].iteration or improve):
            past = ()
        recipe = state.recipe if past or improve else replace(state.recipe, run=run)
        continuation = Continuation(run, past, tuple(kept), past[-1].iteration if past else 0)
        edited = replace(state, recipe=recipe, continuation=continuation)
        rush = Goal.PLAY if state.mode is Mode.POINTS else Goal.END
        self.commit(verb, edited, rush if improve else Goal.START, merge=merge)

    def remove(self, indices: set[int]) -> None:
        """Carry on without these of the centres on screen."""
        centers, ids = self.centers()
        kept = [at for at in range(len(ids)) if at not in indices]
        self.place("Remove centroid", [centers[at] for at in kept], [ids[at] for at in kept])

    def mark(self, index: int, *, merge: bool = False, **changes: str) -> None:
        """Give a cluster a `name` or a `colour` (#rrggbb)."""
        if self.state and (labels := self.labels):
            edited = labels.edited(index, **changes)
            if edited.each != labels.each:
                self._keep_result()
                verb = f"{'Rename' if 'name' in changes else 'Recolour'} cluster {index + 1}"
                self.commit(
                    verb, replace(self.state, labels=edited), self.whereabouts(), merge=merge
                )

    def describe(self, write_up: WriteUp) -> None:
        """Give the work a title or notes, for its report and for whoever opens it."""
        if self.state and write_up != self.state.write_up:
            edited = replace(self.state, write_up=write_up)
            self.commit("Edit the write-up", edited, self.whereabouts(), merge=True)

    def keep_sweep(self, sweep: Sweep) -> None:
        self.sweep = sweep
        for mode, result in self._results.items():
            if result.problem is self.problem:
                self._results[mode] = replace(result, sweep=sweep)

    def reset(self) -> None:
        """Back to the start of the run."""
        if (state := self.state) is None:
            return
        recipe = state.mode.description.afresh(state.recipe)
        carried_on = state.continuation and (state.continuation.restored or state.run != recipe.run)
        if recipe != state.recipe or carried_on:
            self.commit("Reset", replace(state, recipe=recipe, continuation=None), Goal.START)
        else:
            self._restart(Goal.START)

    def commit(self, verb: str, state: State, goal: Goal | int, *, merge: bool = False) -> None:
        # The last mode's controls stay live until the next frame, and offer its settings.
        fitting = type(state.recipe.settings) is type(state.mode.description.default.settings)
        if self.state and fitting:
            before = (self.state, self.whereabouts())
            self.history.push(Edit(verb, before, (state, goal), self._enter, merge=merge))

    def whereabouts(self) -> Goal | int:
        """The goal that would bring a replay to the moment on screen."""
        player = self.player
        if player.finished or player.running:
            return Goal.END
        return player.position if player.goal is Goal.WAIT and player.snapshot else player.goal

    def cancel(self) -> None:
        """Stop the run, or the preparing of it."""
        if self.problem:
            self.player.pause()
        elif self.state:
            self.workers.engine.cancel()
            self._on_trouble("Cancelled. Press Reset to start again.")

    def announce(self, change: Change) -> None:
        self._changes |= change
        if not self._frame.isActive():
            self._frame.start()

    def _opens_at(self, state: State) -> OpensAt:
        """An exercise is points with a note and no names."""
        exercise = state.mode is Mode.POINTS and state.write_up.notes and not state.named
        if not exercise or self.player.pending or self.player.finished:
            return "result"
        if self.snapshot is None:
            return "points"
        return "result" if self.snapshot.iteration else "start"

    def _past(self) -> tuple[Snapshot, ...]:
        if self.snapshot is None:
            return self.state.continuation.past if self.state and self.state.continuation else ()
        earlier = self.player.timeline[: self.player.position]
        return (*earlier, replace(self.snapshot, stop=None))

    def _goal_after_edit(self, state: State) -> Goal:
        was = Goal.END if self.trouble and state.mode is not Mode.POINTS else self.whereabouts()
        watched = state.mode is Mode.POINTS and not state.searches
        if (was is Goal.END and not watched) or (state.searches and state.mode is not Mode.POINTS):
            return Goal.END
        unseeded = not state.run.placed and (was is Goal.WAIT or state.searches)
        return Goal.WAIT if unseeded else Goal.START

    def _enter(self, place: Place) -> None:
        state, goal = place
        previous, self.state = self.state, state
        self.announce(Change.RECIPE | Change.LOOKS)
        if previous is None or not state.same_problem(previous):
            self._forget_problem()
            if previous is None or state.source is not previous.source:
                self.announce(Change.SOURCE)
            if previous is None or state.mode is not previous.mode:
                self.announce(Change.ALL)
        elif state.same_run(previous) and _words(state) != _words(previous):
            return
        self._restart(goal)

    def _forget_problem(self) -> None:
        self.problem = self.sweep = None
        for worker in (self.workers.engine, self.workers.views, self.workers.analysis):
            worker.cancel("problem" if worker is self.workers.engine else None)
        self.announce(Change.PROBLEM)

    def _restart(self, goal: Goal | int) -> None:
        state, self.trouble = self.state, ""
        self.announce(Change.SNAPSHOT)
        if state and self.problem:
            past = state.continuation.past if state.continuation else ()
            self.player.load(state.snapshots(self.problem), goal, past, search=state.searches)
            return
        self.player.load(None, goal)
        if state:
            work = partial(state.mode.description.prepare, state.source, state.recipe.settings)
            self.workers.engine.submit(
                work, self._on_prepared, key="problem", failed=self._on_trouble, doing="Preparing"
            )

    def _on_prepared(self, problem: Problem) -> None:
        if self.state:
            if problem.source is not self.state.source:
                self.announce(Change.SOURCE)
            self.state, self.problem = self.state.fitted_to(problem), problem
            self.announce(Change.PROBLEM | Change.RECIPE)
            self._restart(self.player.goal)

    def _on_trouble(self, message: str) -> None:
        self.player.load(None, Goal.WAIT)
        self.trouble = message
        self.announce(Change.PROBLEM | Change.SNAPSHOT)

    def _keep_result(self) -> None:
        if self.state and (shown := self.shown):
            self._results[self.state.mode] = shown

    def _on_moved(self) -> None:
        if self.player.finished:
            self._keep_result()
        self.announce(Change.ACTIVITY)

    def _flush(self) -> None:
        changes = self._changes
        if self.snapshot is not self._announced:
            changes |= Change.SNAPSHOT
        # Between an edit and its first result, views keep their picture instead of flickering.
        held = Change(0)
        if Change.OPENED not in changes and self.state and not self.trouble:
            if self.problem is None:
                held = Change.PROBLEM | Change.SNAPSHOT | Change.LOOKS
            elif self.snapshot is None and self.player.pending:
                held = Change.SNAPSHOT | Change.LOOKS
        self._changes = changes & held
        if Change.SNAPSHOT not in held:
            self._announced = self.snapshot
        self._carry_labels()
        self.changed.emit(changes & ~held)

    def _carry_labels(self) -> None:
        given, snapshot = self.state and self.state.labels, self.result
        if not (given and snapshot and self.problem) or given.snapshot is snapshot:
            return
        if self._carried and self._carried[0] is given and self._carried[1].snapshot is snapshot:
            return

        def adopt(carried: ClusterLabels) -> None:
            self._carried = (given, carried)
            self.announce(Change.LOOKS)

        work = partial(given.carried_to, self.problem, snapshot)
        self.workers.views.submit(work, adopt, key="labels")


class Edit(QUndoCommand):
    """The one undo command: from one state, at one place on its timeline, to another."""

    def __init__(
        self, verb: str, before: Place, after: Place, enter: Callable[[Place], None], *, merge: bool
    ) -> None:
        super().__init__(verb)
        self._before, self._after, self._enter, self._merge = before, after, enter, merge

    def redo(self) -> None:
        self._enter(self._after)

    def undo(self) -> None:
        self._enter(self._before)

    def id(self) -> int:
        return 0 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, Edit) or other.text() != self.text():
            return False
        self._after = other._after
        return True
