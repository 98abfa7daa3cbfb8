"""Runs a plan, as a stream of snapshots."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine import search, seeding
from kmeans_studio.engine.dataset import Dataset, frozen, magnitude, numbers
from kmeans_studio.engine.distinct import MAX_VALUES
from kmeans_studio.engine.exact import optimum
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.engine.snapshot import Attempt, Phase, Snapshot, Stop
from kmeans_studio.errors import InputError
from kmeans_studio.limits import MAX_K


def snapshots(dataset: Dataset, plan: Plan) -> Iterator[Snapshot]:
    """Yield the start, then each iteration. The last snapshot has `stop` set.

    A bad plan is refused at the call, not at the first step.
    """
    return Runner(dataset, checked(plan, dataset), watched=True).follow()


def solve(dataset: Dataset, plan: Plan) -> Snapshot:
    """The last of `snapshots`, without the cost of making the others."""
    (last,) = Runner(dataset, checked(plan, dataset), watched=False).follow()
    return last


def solve_labelled(dataset: Dataset, plan: Plan) -> tuple[Snapshot, Ints]:
    """`solve`, and the (n,) uint16 labels that the run ended with, which saves a pass."""
    runner = Runner(dataset, checked(plan, dataset), watched=False)
    (last,) = runner.follow()
    return last, runner.winner.numbered_labels()


Stage = Generator[Snapshot, None, Lloyd]
"""Part of a run. It yields all but its last state, which it returns."""

_SEEDERS = {
    "best": seeding.for_search,
    "k-means++": seeding.kmeans_plus_plus,
    "random": seeding.random_points,
    "uniform": seeding.uniform,
}
_HEAVY = 1e9
"""The n * d * k from which a pass over the points is too long to spend on showing a trial, or on
saving less than `_SETTLED` of the cost at the end of a search."""
_SETTLED = 1e-4
_FAIR = 0.01
"""Heavy data is first descended whole, for as long as an iteration saves this share."""


class Runner:
    def __init__(self, dataset: Dataset, plan: Plan, watched: bool) -> None:
        self.dataset, self.plan = dataset, plan
        self.rng = np.random.default_rng(plan.seed)
        self.recorder = SnapshotRecorder(dataset, watched, plan.detail)
        self.notes: list[str] = []
        self.polished_from: Centers
        self.winner: Lloyd
        d = dataset.points.shape[1]
        self.pins = np.empty((0, d)) if plan.pinned is None else plan.pinned * dataset.zoom
        self.direction = np.empty(0) if plan.order_by is None else plan.order_by
        self.tolerance = plan.tolerance * dataset.zoom
        self.solvable = d == 1 and plan.pinned is None

    def follow(self) -> Iterator[Snapshot]:
        plan = self.plan
        searching = isinstance(plan.start, str) and plan.start == "best"
        attempts = []
        winner = yield from self._attempt(plan.start)
        if plan.restarts > 1:
            latest = winner
            for _ in range(0 if searching and self.solvable else plan.restarts - 1):
                attempts.append(self._record(latest))
                yield from self.recorder.show(latest, finished=True)
                latest = yield from self._attempt(
                    plan.start if isinstance(plan.start, str) else "random"
                )
                winner = latest if latest.cost < winner.cost else winner
            attempts.append(self._record(latest))
            yield from self.recorder.show(latest, finished=True)
        if plan.improve and plan.max_iter and not searching:
            yield from self.recorder.show(winner, finished=True)
            winner = yield from self._improve(winner)
        if (k := len(winner.centers.at)) < plan.k:
            self.notes.append(
                f"There are fewer distinct points than K = {plan.k}, "
                f"so there {'is 1 cluster' if k == 1 else f'are {k} clusters'}."
            )
        self.winner = winner
        last = self.recorder.snapshot(winner)
        yield replace(last, stop=winner.stop, attempts=tuple(attempts), notes=tuple(self.notes))

    def _attempt(self, start: Start | Floats) -> Stage:
        if not isinstance(start, str):
            return (yield from self._polish(self._given(start * self.dataset.zoom)))
        if start == "best" and self.solvable:
            return (yield from self._exact())
        pool = self.dataset if start == "best" else self.dataset.in_drawing_order()
        centers = self._numbered(_SEEDERS[start](pool, self.pins, self.plan.k, self.rng))
        if start in ("best", "k-means++"):
            yield from self.recorder.show_picks(centers)
        centers = centers.take(centers.ids.argsort())
        if start == "best" and self.plan.max_iter:
            return (yield from self._search(centers))
        return (yield from self._polish(centers))

    def _given(self, at: Floats) -> Centers:
        """The user's centres in their order. Pins join them, or replace those nearest to them."""
        if len(at) < self.plan.k:
            at = np.concatenate([at, self.pins])
        pinned = np.zeros(len(at), bool)
        for pin in self.pins:
            nearest = np.where(pinned, np.inf, np.square(at - pin).sum(axis=1)).argmin()
            at[nearest], pinned[nearest] = pin, True
        return Centers(at, np.arange(len(at)), pinned, None)

    def _numbered(self, at: Floats) -> Centers:
        """Chosen centres, the pins first, with their cluster numbers as ids."""
        slots = np.arange(len(at))
        centers = Centers(at, slots, slots < len(self.pins), self.direction)
        return replace(centers, ids=centers.order().argsort())

    def _exact(self, replacing: Centers | None = None) -> Stage:
        at, binned = optimum(self.dataset, self.plan.k)
        centers = self._numbered(at)
        if replacing is not None:
            centers = search.succeeding(replacing, centers)
        if binned:
            note = f"With over {MAX_VALUES:,} distinct values, they were binned and then polished."
            self.notes.append(note)
            return (yield from self._polish(centers))
        # Moving once more leaves each centre the correctly rounded mean that Lloyd would give.
        lloyd = Lloyd(self.dataset, centers)
        deque(lloyd.descend(1), maxlen=0)
        lloyd.recount_cost()
        lloyd.stop, self.polished_from = Stop.OPTIMAL, lloyd.centers
        return lloyd

    def _improve(self, lloyd: Lloyd) -> Stage:
        if self.solvable:
            self.recorder.iteration += 1
            return (yield from self._exact(lloyd.centers))
        found = yield from self._search(lloyd.centers, improving=True)
        return found if found.cost < lloyd.cost * (1 - 1e-12) else lloyd

    def _polish(self, centers: Centers) -> Stage:
        """Plain Lloyd on all the points."""
        lloyd = Lloyd(self.dataset, centers)
        if self.plan.max_iter:
            yield from self.recorder.show(lloyd)
        return (yield from self._converge(lloyd))

    def _converge(self, lloyd: Lloyd, gain: float = 0.0) -> Stage:
        self.polished_from = replace(lloyd.centers, at=lloyd.centers.at.copy())
        yield from self._descend(lloyd, gain)
        if self.plan.max_iter:
            lloyd.recount_cost()
        return lloyd

    def _descend(self, lloyd: Lloyd, gain: float) -> Iterator[Snapshot]:
        for phase in lloyd.descend(self.plan.max_iter, self.tolerance, gain):
            yield from self.recorder.step(lloyd, phase)

    def _search(self, centers: Centers, improving: bool = False) -> Stage:
        """Descend, breathe and evolve, on a coreset if the data is large; then converge."""
        k, show = len(centers.at), self.recorder.show
        best = first = Lloyd(self.dataset, centers)
        heavy = self.dataset.points.size * k > _HEAVY
        if not improving:
            yield from show(best)
        if size := seeding.coreset_size(self.dataset, k):
            if heavy:  # Show a fair result before the wait for the coreset's.
                yield from self._descend(best, _FAIR)
            first = Lloyd(seeding.coreset(best, size, self.rng), best.centers)
        # Going all the way, where that is quick, makes the answer no worse than plain Lloyd's.
        yield from self._descend(first, search.worthwhile(first) if size or heavy else 0.0)
        best = search.cheaper(best, first.centers) if size else first
        yield from show(best, finished=True, leap=bool(size))
        breathed = yield from self._watch(search.breathe(first, self.plan, self.rng))
        rival = search.evolve(breathed, self.plan, self.rng)
        if size:
            rival = best if rival is first else search.cheaper(best, rival.centers)
        else:
            best = breathed
        leap, best = rival is not best, rival
        self.recorder.iteration += leap
        if leap or self.recorder.in_trial:
            yield from show(best, leap=leap)
        return (yield from self._converge(best, _SETTLED if heavy else 0.0))

    def _watch(self, steps: Generator[tuple[Lloyd, Phase], None, Lloyd]) -> Stage:
        while True:
            try:
                lloyd, phase = next(steps)
            except StopIteration as end:
                found: Lloyd = end.value
                return found
            yield from self.recorder.step(lloyd, phase)

    def _record(self, lloyd: Lloyd) -> Attempt:
        start, end = self.polished_from, self.recorder.snapshot(lloyd)
        return Attempt(
            frozen(start.at[start.order()] / self.dataset.zoom), end.centers, end.inertia
        )


def _whole(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _centers(values: ArrayLike, name: str, d: int) -> Floats:
    centers = np.array(numbers(values, name), np.float64, order="C")
    if centers.ndim == 1 and (d == 1 or not centers.size):
        centers = centers.reshape(-1, d)
    if centers.ndim != 2 or centers.shape[1] != d:
        raise InputError(f"The {name} must have the shape (k, {d}), not {centers.shape}.")
    if centers.size:
        magnitude(centers, name)
    return centers


def checked(plan: Plan, dataset: Dataset) -> Plan:
    """The plan with plain integers, and its own float64 copy of each array."""
    d = dataset.points.shape[1]
    k = _whole(plan.k, "K", 1)
    if k > MAX_K:
        raise InputError(f"K is {k:,}, and the limit is {MAX_K:,}. Ask for fewer clusters.")
    pinned = None if plan.pinned is None else _centers(plan.pinned, "pinned centres", d)
    pins = 0 if pinned is None else len(pinned)
    if pins > k:
        raise InputError(f"{pins} centres are pinned, but K is only {k}. Raise K.")
    start = plan.start
    if not isinstance(start, str):
        start = _centers(start, "starting centres", d)
        if len(start) not in (k, k - pins):
            raise InputError(f"K is {k}, but the start has {len(start)} centres. Make them agree.")
    elif start not in get_args(Start):
        raise InputError(
            f"There is no start called {start!r}. "
            f"Use {', '.join(map(repr, get_args(Start)))} or an array of centres."
        )
    return replace(
        plan,
        k=k,
        start=start,
        seed=_whole(plan.seed, "The seed", 0),
        max_iter=_whole(plan.max_iter, "The iteration limit (max_iter)", 0),
        restarts=_whole(plan.restarts, "The number of restarts", 1),
        pinned=pinned if pins else None,
        order_by=None if plan.order_by is None else np.array(plan.order_by, np.float64).reshape(d),
    )


@dataclass
class SnapshotRecorder:
    """Shows states only if `watched`. Showing them never affects the answer."""

    dataset: Dataset
    watched: bool
    detail: bool
    iteration: int = 0
    best: Snapshot | None = None
    in_trial: bool = False
    """Whether the last state shown was a trial."""

    def step(self, lloyd: Lloyd, phase: Phase) -> Iterable[Snapshot]:
        """Count a half-step, and show it unless it is too fine or too slow to show."""
        self.iteration += phase is Phase.MOVE
        if lloyd.dataset is self.dataset:
            return self.show(lloyd, phase) if self.detail or phase.whole else ()
        light = self.dataset.points.size * len(lloyd.sizes) <= _HEAVY
        return self.show(lloyd, phase) if light and phase in (Phase.ADD, Phase.REMOVE) else ()

    def show(
        self, lloyd: Lloyd, phase: Phase = Phase.ASSIGN, finished: bool = False, leap: bool = False
    ) -> Iterable[Snapshot]:
        """The state's snapshot, if anyone watches. From the first `finished` one, there is a best.

        Figures always describe all the points, so a coreset's state costs a pass over them.
        """
        if not self.watched:
            return ()
        sampled, best = lloyd.dataset is not self.dataset, self.best
        now = self.snapshot(Lloyd(self.dataset, lloyd.centers) if sampled else lloyd, phase)
        self.in_trial = best is not None and (
            sampled or len(now.ids) != len(best.ids) or now.inertia > best.inertia * (1 + 1e-12)
        )
        if (best or finished) and phase.whole and not self.in_trial:
            self.best = now
        return (replace(now, best=self.best, trial=self.in_trial, leap=leap),)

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
