"""Runs a plan, as a stream of snapshots."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine import seeding
from kmeans_studio.engine.dataset import Dataset, frozen, magnitude, numbers
from kmeans_studio.engine.distinct import MAX_VALUES
from kmeans_studio.engine.exact import optimum
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.engine.search import beyond_doubt, breathe_in, breathe_out, nudged, succeeding
from kmeans_studio.engine.seeding import coreset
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

_SEEDERS = {"random": seeding.random_points, "uniform": seeding.uniform}
_MAX_BREATHS = 40
_SMALL = 2000
_FRESH_STARTS = 16
_FRESH_NUMBERS = 2_000_000
_NUDGED = 12_000
"""Points to look over for single moves. Among more, no one point matters."""
_PATIENCE = 3
"""Breaths in a row that may fail before the search ends."""
_WORTHWHILE = 0.02
"""The least gain that counts, as a share of an average cluster's cost."""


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
        k = self.plan.k
        sample = coreset(self.dataset, k, self.rng) if start == "best" else self.dataset
        picks = _SEEDERS.get(start, seeding.kmeans_plus_plus)(sample, self.pins, k, self.rng)
        if len(picks) < k and sample is not self.dataset:
            sample = self.dataset
            picks = seeding.kmeans_plus_plus(sample, picks, k, self.rng)
        centers = self._numbered(picks)
        if start not in _SEEDERS:
            yield from self.recorder.show_picks(centers)
        centers = centers.take(centers.ids.argsort())
        if start == "best" and self.plan.max_iter:
            lloyd = Lloyd(sample, centers)
            yield from self.recorder.show(lloyd)
            return (yield from self._finish((yield from self._search(lloyd))))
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
            centers = succeeding(replacing, centers)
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
        sample = coreset(self.dataset, self.plan.k, self.rng)
        found = yield from self._search(Lloyd(sample, lloyd.centers))
        polished = yield from self._finish(found)
        return polished if polished.cost < lloyd.cost else lloyd

    def _finish(self, found: Lloyd) -> Stage:
        """Polish what the search found, and then try its border points one by one."""
        lloyd = yield from self._polish(found.centers)
        for _ in range(0 if len(self.pins) else min(_NUDGED // len(lloyd.labels), 8)):
            if lloyd.stop is not Stop.CONVERGED or not (centers := nudged(lloyd)):
                break
            yield from self.recorder.show(lloyd, finished=True)
            self.recorder.iteration += 1
            lloyd = yield from self._polish(centers)
        return lloyd

    def _polish(self, centers: Centers) -> Stage:
        """Plain Lloyd on all the points."""
        self.polished_from = centers
        lloyd = Lloyd(self.dataset, centers)
        if self.plan.max_iter:
            yield from self.recorder.show(lloyd)
        yield from self._descend(lloyd, 0.0)
        if self.plan.max_iter:
            lloyd.recount_cost()
        return lloyd

    def _descend(self, lloyd: Lloyd, gain: float) -> Iterator[Snapshot]:
        plan = self.plan
        visible = self.recorder.watched and lloyd.dataset is self.dataset
        for phase in lloyd.descend(plan.max_iter, self.tolerance, gain):
            self.recorder.iteration += phase is Phase.MOVE
            if visible and (plan.detail or phase.whole):
                yield from self.recorder.show(lloyd, phase)

    def _search(self, best: Lloyd) -> Stage:
        """From the start's own minimum on, so the answer is never worse than plain Lloyd's."""
        k = len(best.centers.at)
        yield from self._descend(best, 0.0 if best.dataset is self.dataset else _WORTHWHILE / k)
        yield from self.recorder.show(best, finished=True)
        if k == max(1, len(self.pins)):
            return best
        best = yield from self._breathe(best)
        if len(best.labels) > _SMALL or beyond_doubt(best):
            return best
        # Small data has many shallow minima, and fresh starts on it cost next to nothing.
        affordable = min(_SMALL // k // 10, _FRESH_NUMBERS // best.dataset.points.size)
        for _ in range(min(_FRESH_STARTS, affordable)):
            picks = seeding.kmeans_plus_plus(best.dataset, self.pins, k, self.rng)
            rival = Lloyd(best.dataset, self._numbered(picks))
            deque(rival.descend(self.plan.max_iter, self.tolerance), maxlen=0)
            if rival.cost < best.cost * (1 - 1e-9):
                best = Lloyd(best.dataset, succeeding(best.centers, rival.centers))
                self.recorder.iteration += 1
                yield from self.recorder.show(best, finished=True)
        return best

    def _breathe(self, best: Lloyd) -> Stage:
        """Breathe in and out, keeping what is cheaper, until several breaths in a row fail."""
        k = len(best.centers.at)
        gain = _WORTHWHILE / k
        if len(best.labels) <= _SMALL:
            gain /= 16
        depth, failures, tried = min(max(5, k // 10), (k + 1) // 2), 0, np.zeros(k, bool)
        for _ in range(_MAX_BREATHS):
            if failures == _PATIENCE or len(best.centers.at) < k or beyond_doubt(best):
                break
            lloyd = Lloyd(best.dataset, breathe_in(best, depth, tried, self.rng))
            yield from self.recorder.show(lloyd, Phase.ADD)
            yield from self._descend(lloyd, 2 * _WORTHWHILE / k)
            yield from self.recorder.show(lloyd, sampled=False)
            lloyd = Lloyd(best.dataset, breathe_out(lloyd, k))
            yield from self.recorder.show(lloyd, Phase.REMOVE)
            yield from self._descend(lloyd, gain)
            if lloyd.cost < best.cost * (1 - gain):
                failures, tried[:] = 0, False
            else:
                failures += depth <= 5
                depth = max(depth // 2, min(depth, 2))
            best = lloyd if lloyd.cost < best.cost else best
            yield from self.recorder.show(lloyd, finished=best is lloyd, sampled=best is lloyd)
        return best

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
