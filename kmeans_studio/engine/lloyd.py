"""The one Lloyd loop, with Hamerly's bounds to skip the points that cannot have moved."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels import totals
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.scanner import NO_MOVES, NO_SHIFTS, Scanner
from kmeans_studio.engine.snapshot import Phase, Stop
from kmeans_studio.progress import report

_CANCELLATION = 1024
"""Once the running cost has fallen by this factor, too few of its digits are left: recount."""


@dataclass(frozen=True, eq=False)
class Centers:
    """Centres in the engine's units, with what follows each of them through a run."""

    at: Floats
    ids: Ints
    pinned: Bools
    direction: Floats | None
    """What numbers them, before their columns do. None keeps the order that they have."""

    def take(self, which: Array) -> Centers:
        return replace(self, at=self.at[which], ids=self.ids[which], pinned=self.pinned[which])

    def order(self) -> Ints:
        order = np.arange(len(self.at))
        if self.direction is not None:
            totals.renumber(self.at, self.direction, order)
        return order


class Lloyd:
    """Labels and totals for centres that it moves. It starts with every point assigned."""

    def __init__(self, dataset: Dataset, centers: Centers) -> None:
        self.dataset = dataset
        self.labels = np.empty(len(dataset.points), np.uint16)
        self._bounds = np.empty_like(self.labels)
        self.changed = 0.0
        self.relocated: tuple[int, ...] = ()
        self.stop: Stop | None = None
        self._adopt(replace(centers, at=centers.at.copy()))
        self._lay_out()
        self._sweep(NO_SHIFTS)

    @property
    def sizes(self) -> Floats:
        return self._totals[:, totals.WEIGHT]

    @property
    def costs(self) -> Floats:
        return self._totals[:, totals.COST]

    def descend(self, max_iter: int, tolerance: float = 0.0, gain: float = 0.0) -> Iterator[Phase]:
        """Iterate until `stop` is set, pausing after each half-step but the last assignment.

        It has settled once no centre moves past `tolerance`, or an iteration saves less than
        the share `gain` of the cost.
        """
        self.stop = None if max_iter else Stop.LIMIT
        for iteration in range(1, max_iter + 1):
            report()
            before = self.cost
            longest = self._move()
            yield Phase.MOVE
            self._lay_out()
            self._sweep(self._shifts)
            if not self.changed:
                self.stop = Stop.CONVERGED
            elif not self._empty and (
                (tolerance and longest <= tolerance)
                or (gain and before - self.cost < gain * before)
            ):
                self.stop = Stop.SETTLED
            elif iteration == max_iter:
                self.stop = Stop.LIMIT
            if self.stop:
                return
            yield Phase.ASSIGN

    def recount_cost(self) -> None:
        """Count it as a start does, so that centres cost the same however they were reached."""

        def count(start: int, stop: int) -> Floats:
            return self._tally(start, stop, NO_MOVES, totals.COST_ONLY)

        self.costs[:] = 0
        for part in map_chunks(count, len(self.labels), self._chunk):
            totals.merge(self._totals, part, self.centers.pinned)
        self.cost = float(self.costs[self._scanner.order].sum())

    def numbered_labels(self) -> Ints:
        """(n,) uint16 labels as cluster numbers."""
        numbers, labels = self._scanner.order.argsort().astype(np.uint16), self.labels
        if (numbers != np.arange(len(numbers))).any():
            labels = np.empty_like(labels)
            map_chunks(
                lambda a, b: numbers.take(self.labels[a:b], out=labels[a:b], mode="clip"),
                len(labels),
                1 << 18,
            )
        return labels

    def errors(self) -> Floats:
        return self.dataset.zoomed_errors(self.centers.at, self.labels)

    def fresh_margins(self) -> Array:
        """(n,) bfloat16: at least how much further each point's second centre is than its first."""
        map_chunks(
            lambda a, b: self._assign(a, b, NO_SHIFTS, NO_MOVES), len(self.labels), self._chunk
        )
        return self._bounds

    def _adopt(self, centers: Centers) -> None:
        k = len(centers.at)
        self.centers = centers
        self._scanner = Scanner(self.dataset.frame, k)
        self._shifts = np.empty(k, np.float32)
        self._chunk = self.dataset.chunk(k)

    def _lay_out(self) -> None:
        centers = self.centers
        if centers.direction is not None:
            totals.renumber(centers.at, centers.direction, self._scanner.order)
        self._scanner.set(centers.at)

    def _assign(self, start: int, stop: int, shifts: Array, moved: Array) -> int:
        labels, bounds = self.labels[start:stop], self._bounds[start:stop]
        return self._scanner.assign(self.dataset.zoomed[start:stop], labels, bounds, shifts, moved)

    def _tally(self, start: int, stop: int, moved: Array, count: int) -> Floats:
        rows, weights = self.dataset.zoomed[start:stop], self.dataset.masses[start:stop]
        return totals.tally(rows, weights, self.centers.at, self.labels[start:stop], moved, count)

    def _sweep(self, shifts: Array | None) -> None:
        """Assign the points, unless `shifts` is None, and bring the totals up to date."""
        afresh = shifts is None or not len(shifts)

        def sweep(start: int, stop: int) -> Floats:
            moved = NO_MOVES if afresh else np.empty(stop - start, np.int64)
            count = 0 if shifts is None else self._assign(start, stop, shifts, moved)
            return self._tally(start, stop, moved, totals.EVERYTHING if afresh else count)

        parts = map_chunks(sweep, len(self.labels), self._chunk)
        if afresh:
            self._totals = np.zeros(parts[0].shape)
        else:
            self.changed = 0.0
        for part in parts:
            cost, arrived, self._empty = totals.merge(self._totals, part, self.centers.pinned)
            self.changed += arrived
        if afresh:
            self.cost = self._counted_cost = cost
        else:
            self._accept(cost)

    def _accept(self, cost: float) -> None:
        self.cost = cost
        if not cost * _CANCELLATION >= self._counted_cost:
            self._sweep(None)

    def _move(self) -> float:
        self.relocated = self._refill() if self._empty else ()
        centers = self.centers
        cost, longest = totals.move(
            centers.at, self._totals, centers.pinned, self._scanner.scale, self._shifts
        )
        self._accept(cost)
        return longest

    def _refill(self) -> tuple[int, ...]:
        """Give each empty cluster a worst-served point, or drop it if no cluster can spare one."""
        points, weights, pinned = self.dataset.zoomed, self.dataset.weights, self.centers.pinned
        members = self._totals[:, totals.MEMBERS].copy()
        empty = list(np.flatnonzero((members == 0) & ~pinned))
        errors = self.errors()
        if weights is not None:
            errors[weights == 0] = 0
        filled = []
        while empty and errors.any():
            few = min(2 * len(empty), len(errors))
            worst = np.flatnonzero((errors >= np.partition(errors, -few)[-few]) & (errors > 0))
            while empty and len(worst):
                point = worst[errors[worst].argmax()]
                # Copies go together, so that a repeated row acts as a weight does.
                alike = (points[worst] == points[point]).all(axis=1)
                copies, worst, donor = worst[alike], worst[~alike], self.labels[point]
                errors[copies] = 0
                if members[donor] > len(copies) or pinned[donor]:
                    members[donor] -= len(copies)
                    filled.append(empty.pop(0))
                    self.labels[copies] = filled[-1]
        relocated = tuple(self.centers.ids[filled].tolist())
        if empty:
            kept = np.ones(len(members), bool)
            kept[empty] = False
            self.labels = (kept.cumsum() - 1).clip(0).astype(np.uint16)[self.labels]
            self._adopt(self.centers.take(kept))
        self._bounds[:] = 0
        self._sweep(None)
        return relocated
