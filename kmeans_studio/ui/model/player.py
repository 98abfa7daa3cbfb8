"""The timeline of a run: asks the engine for snapshots and moves a cursor along them."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from threading import Event

from PySide6.QtCore import QObject, QTimer, Signal

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.ui.model.workers import Job, Worker

DEFAULT_STEP_MS = 350
# A search takes hundreds of iterations, so each is shown a little more briefly than the last.
_SEARCH_HASTE = 0.82
_FRAME_MS = 16


class Goal(Enum):
    WAIT = auto()
    """Show nothing until the user asks."""
    START = auto()
    """Show the starting centres."""
    PLAY = auto()
    """Go to the end at the speed of the slider."""
    END = auto()
    """Go to the end as fast as the engine does."""


class Player(QObject):
    moved = Signal()
    """The cursor or the goal changed. Slots only record that; a frame timer paints."""
    failed = Signal(str)

    def __init__(self, engine: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self._engine = engine
        self.timeline: list[Snapshot] = []
        self.position = -1
        self.reached = -1
        """The furthest position shown so far. The engine may be well ahead of it."""
        self.goal: Goal | int = Goal.WAIT
        self.half_steps = False
        self.step_ms = DEFAULT_STEP_MS
        self.glide_ms = 0
        """How long a view may take to animate the latest move."""
        self._steps_owed = 0
        self._stream: Iterator[Snapshot] | None = None
        self._job: Job | None = None
        self._unlimited = Event()
        self._first = 0
        self._haste = self._pace = 1.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._pursue)

    @property
    def snapshot(self) -> Snapshot | None:
        return self.timeline[self.position] if self.position >= 0 else None

    @property
    def finished(self) -> bool:
        return self.snapshot is not None and self.snapshot.stop is not None

    @property
    def running(self) -> bool:
        return self.goal in (Goal.PLAY, Goal.END)

    @property
    def pending(self) -> bool:
        """Whether the cursor has yet to get where it was sent."""
        return self.goal is not Goal.WAIT or self._steps_owed > 0

    def visible(self, position: int) -> bool:
        return self.half_steps or self.timeline[position].phase.whole

    def stops(self) -> list[int]:
        """The positions that the user can go back to."""
        return [at for at in range(self.reached + 1) if self.visible(at) or at == self.position]

    def load(
        self,
        stream: Iterator[Snapshot] | None,
        goal: Goal | int,
        past: Sequence[Snapshot] = (),
        *,
        search: bool = False,
    ) -> None:
        """Replace the run. With no stream, `goal` only waits for the next load."""
        if self._job:
            self._job.cancel()
        self._job, self._stream, self._unlimited = None, stream, Event()
        self.timeline, self._first = list(past), len(past)
        self.position = self.reached = -1
        self._haste = _SEARCH_HASTE if search else 1.0
        self._aim(goal)

    def step(self) -> None:
        owed = self._steps_owed
        self._aim(self.goal if self.goal is Goal.START else Goal.WAIT)
        self._steps_owed = owed + 1
        self._pursue()

    def back(self) -> None:
        self.seek(next((at for at in reversed(self.stops()) if at < self.position), self.position))

    def play(self) -> None:
        self._aim(Goal.PLAY)

    def pause(self) -> None:
        """Stop here or, in mid-search, at the best result so far."""
        best = self.snapshot.best if self.snapshot and not self.finished else None
        found = (
            at
            for at in range(self.position, -1, -1)
            if best and self.timeline[at].phase.whole and self.timeline[at].inertia == best.inertia
        )
        self.seek(next(found, self.position))

    def seek(self, position: int) -> None:
        self._aim(position if position >= 0 else Goal.WAIT)

    def _aim(self, goal: Goal | int) -> None:
        self.goal, self._steps_owed, self._pace = goal, 0, 1.0
        self._timer.stop()
        if self.running:
            self._unlimited.set()
        else:
            self._unlimited.clear()
        self._pursue()
        self.moved.emit()

    def _pursue(self) -> None:
        if self._stream is None or not self.pending:
            return
        if self.goal is Goal.PLAY:
            self._play_on()
        elif self.goal is not Goal.WAIT:
            self._jump()
        while self.goal is Goal.WAIT and self._steps_owed and self._advance(self.step_ms):
            self._steps_owed -= 1
        if self.finished:
            self.goal, self._steps_owed = Goal.WAIT, 0
        complete = bool(self.timeline) and self.timeline[-1].stop is not None
        if self.pending and not complete and self._job is None:
            self._request(self._stream)

    def _jump(self) -> None:
        last = len(self.timeline) - 1
        complete = last >= 0 and self.timeline[last].stop is not None
        if isinstance(self.goal, int):
            target = self.goal if self.goal <= last else None
        elif self.goal is Goal.START:
            target = next(filter(self.visible, range(self._first, last + 1)), None)
        else:
            whole = (at for at in range(last, -1, -1) if self.timeline[at].phase.whole)
            self._move(next(whole, -1), 0)
            return
        if target is not None or complete:
            self._move(last if target is None else target, 0)
            self.goal = Goal.WAIT

    def _play_on(self) -> None:
        if self.position < 0:
            self.position = self.reached = self._first - 1
        spent = 0.0
        while not self._timer.isActive() and self._advance(round(self.step_ms * self._pace)):
            spent += self.step_ms * self._pace
            self._pace *= self._haste
            if spent >= _FRAME_MS:
                self._timer.start(round(spent))

    def _advance(self, glide_ms: int) -> bool:
        ahead = range(self.position + 1, len(self.timeline))
        position = next(filter(self.visible, ahead), None)
        if position is not None:
            self._move(position, glide_ms)
        return position is not None

    def _move(self, position: int, glide_ms: int) -> None:
        self.position, self.glide_ms = position, glide_ms
        self.reached = max(self.reached, position)
        self.moved.emit()

    def _request(self, stream: Iterator[Snapshot]) -> None:
        def budgeted(unlimited: Event) -> Iterator[Snapshot]:
            for snapshot in stream:
                yield snapshot
                if snapshot.phase.whole and not unlimited.is_set():
                    return

        def ended() -> None:
            if self._job is job:
                self._job = None
                self._pursue()

        job = self._job = self._engine.stream(
            budgeted(self._unlimited),
            self._record,
            failed=self._fail,
            ended=ended,
            doing="Clustering",
        )

    def _record(self, snapshot: Snapshot) -> None:
        self.timeline.append(snapshot)
        self._pursue()

    def _fail(self, message: str) -> None:
        self.load(None, Goal.WAIT)
        self.failed.emit(message)
