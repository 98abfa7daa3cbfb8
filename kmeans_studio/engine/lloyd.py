"""The one Lloyd loop, with Hamerly's bounds to skip the points that cannot have moved."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.kernels import totals
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.scanner import NO_MOVES, NO_SHIFTS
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
            along = self.at @ self.direction if len(self.direction) else self.at[:, 0]
            order = along.argsort()  # Nearly right, which makes the exact sort quick.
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
        self._sweep(assign=True, afresh=True)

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
            self._sweep(assign=True, afresh=False)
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
        self.costs[:] = 0
        if self._scanner.lists_moves:
            self._merge(lambda a, b: self._tally(a, b, NO_MOVES, totals.COST_ONLY))
        else:
            errors = self.errors() * (1 if self.dataset.weights is None else self.dataset.weights)
            self.costs[:] = np.bincount(self.labels, errors, len(self.costs))
        self.cost = float(self.costs[self._order].sum())

    def numbered_labels(self) -> Ints:
        """(n,) uint16 labels as cluster numbers."""
        numbers, labels = self._order.argsort().astype(np.uint16), self.labels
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
        scanner = self.dataset.scanner(len(self._order), plain=True)
        scanner.set(self.centers.at, self._order)
        labels, margins = np.empty_like(self.labels), np.empty_like(self.labels)
        map_chunks(
            lambda a, b: scanner.assign(a, labels[a:b], margins[a:b]), len(labels), scanner.chunk
        )
        return margins

    def _adopt(self, centers: Centers) -> None:
        k = len(centers.at)
        self.centers = centers
        self._scanner = self.dataset.scanner(k)
        self._order = centers.order()
        self._shifts = np.empty(k, np.float32)
        self._bounded = False
        """Whether the bounds hold for the labels."""

    def _assign(self, start: int, stop: int, moved: Array = NO_MOVES) -> int:
        rows = self._scanner.rows(start, stop)
        labels, shifts = self.labels[rows], self._shifts if self._bounded else NO_SHIFTS
        count = self._scanner.assign(start, labels, self._bounds[start:stop], shifts, moved)
        self.labels[rows] = labels
        return count

    def _tally(self, start: int, stop: int, moved: Array, count: int) -> Floats:
        rows, weights = self.dataset.zoomed[start:stop], self.dataset.masses[start:stop]
        tally = totals.tally_colours if self.dataset.colours else totals.tally
        return tally(rows, weights, self.centers.at, self.labels[start:stop], moved, count)

    def _merge(self, tally: Callable[[int, int], Floats]) -> Sequence[float]:
        """Add what `tally` gives for each chunk of the points. Returns what `totals.merge` does."""
        arrived = 0.0
        for part in map_chunks(tally, len(self.labels), self._scanner.chunk):
            cost, weight, empty = totals.merge(self._totals, part, self.centers.pinned)
            arrived += weight
        return cost, arrived, empty

    def _tally_clusters(self, before: Array | None) -> Sequence[float]:
        """`_merge`, for chunks of the clusters: the changes since `before`, or else every point."""
        points, centers, clusters = self.dataset.zoomed, self.centers, self.labels
        if before is None:
            rows = clusters.argsort(kind="stable")
        else:
            rows = np.flatnonzero(before != clusters)
            clusters = np.concatenate([clusters[rows], before[rows]])
            rows = np.concatenate([rows, ~rows])[clusters.argsort(kind="stable")]
        k = len(centers.at)
        starts = np.append(0, np.bincount(clusters, minlength=k).cumsum())

        def tally(a: int, b: int) -> tuple[float, float, int]:
            masses, ends, plain = self.dataset.masses, starts[a : b + 1], self.dataset.sums_plainly
            part = totals.tally_clusters(points, masses, centers.at[a:b], rows, ends, plain)
            return totals.merge(self._totals[a:b], part, centers.pinned[a:b])

        pieces = min((len(rows) + k) * (points.shape[1] + 16) // 2**18 + 1, 64)
        return [sum(column) for column in zip(*map_chunks(tally, k, -(-k // pieces)), strict=True)]

    def _sweep(self, assign: bool, afresh: bool) -> None:
        """Maybe `assign` the points. Bring the totals up to date, or count them `afresh`."""
        centers, scanner = self.centers, self._scanner
        if assign:
            if centers.direction is not None:
                totals.renumber(centers.at, centers.direction, self._order)
            scanner.set(centers.at, self._order)
        if afresh:
            self._totals = totals.blank(*centers.at.shape)

        def sweep(start: int, stop: int) -> Floats:
            moved = NO_MOVES if afresh else np.empty(stop - start, np.int64)
            count = self._assign(start, stop, moved) if assign else 0
            return self._tally(start, stop, moved, totals.EVERYTHING if afresh else count)

        if scanner.lists_moves:
            cost, arrived, self._empty = self._merge(sweep)
        else:
            before = None if afresh else self.labels.copy()
            if assign:
                map_chunks(self._assign, len(self.labels), scanner.chunk)
            cost, arrived, self._empty = self._tally_clusters(before)
        self._bounded |= assign
        if afresh:
            self.cost = self._counted_cost = cost
        else:
            self.changed = arrived
            self._accept(cost)

    def _accept(self, cost: float) -> None:
        self.cost = cost
        if not cost * _CANCELLATION >= self._counted_cost:
            self._sweep(assign=False, afresh=True)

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
        self._bounded = False
        self._sweep(assign=False, afresh=True)
        return relocated
