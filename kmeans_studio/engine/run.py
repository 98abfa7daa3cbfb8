"""Runs a plan, as a stream of snapshots."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace

import numpy as np

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.engine import seeding
from kmeans_studio.engine.checks import checked
from kmeans_studio.engine.dataset import Dataset, frozen
from kmeans_studio.engine.distinct import MAX_VALUES
from kmeans_studio.engine.exact import optimum
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.plan import Plan, Start
from kmeans_studio.engine.recorder import SnapshotRecorder
from kmeans_studio.engine.sampling import stand_in
from kmeans_studio.engine.search import beyond_doubt, breathe_in, breathe_out, nudged, succeeding
from kmeans_studio.engine.snapshot import Attempt, Phase, Snapshot, Stop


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
        sample = stand_in(self.dataset, k, self.rng) if start == "best" else self.dataset
        picks = _SEEDERS.get(start, seeding.plus_plus)(sample, self.pins, k, self.rng)
        if len(picks) < k and sample is not self.dataset:
            sample = self.dataset
            picks = seeding.plus_plus(sample, picks, k, self.rng)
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
        sample = stand_in(self.dataset, self.plan.k, self.rng)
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
            picks = seeding.plus_plus(best.dataset, self.pins, k, self.rng)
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
