"""The search past local minima: breathing k-means, then a genetic search.

Breathing (Fritzke, 2020) adds centres where the error is largest and removes the least useful,
which puts the right number of centres in each region. The genetic search (after Fränti, 2000)
then tells apart the many arrangements that cost nearly the same.
"""

from collections.abc import Generator as Steps
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.engine.kernels import hartigan
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.engine.kernels.sampling import draw_members
from kmeans_studio.engine.kernels.simd import WIDTH
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.seeding import draw, work
from kmeans_studio.engine.snapshot import Phase
from kmeans_studio.progress import report

_MAX_BREATHS = 40
_PATIENCE = 3
"""Shallow breaths in a row that may fail before breathing ends."""
_POPULATION = 12
_FRESH_STARTS = 15
_BROOD = 8
_MAX_BRED_K = 64
_MAX_BRED_WORK = 3e7
_MAX_COPIED = 4_000_000
"""Hartigan's method takes its own copies of the points, at 16 bytes a number."""
_ALIKE = 3e-4
"""Results whose costs differ by less than this share count as one."""


def worthwhile(lloyd: Lloyd) -> float:
    """The least share of the cost that a step of the search must save: more, if it takes long."""
    k = len(lloyd.sizes)
    return max(0.02 / k, min(lloyd.dataset.points.size * k * 1e-12, 5e-4))


def beyond_doubt(lloyd: Lloyd) -> bool:
    """Whether joining any two clusters costs far more than splitting any one could save."""
    centers, sizes = lloyd.centers.at, lloyd.sizes
    most = 2 * lloyd.costs.max()
    for j in range(1, len(centers)):
        gaps = np.square(centers[:j] - centers[j]).sum(axis=1)
        if not sizes[j] or (gaps * sizes[j] * (sizes[:j] / (sizes[:j] + sizes[j]))).min() <= most:
            return False
    return True


def breathe(best: Lloyd, plan: Plan, rng: Generator) -> Steps[tuple[Lloyd, Phase], None, Lloyd]:
    """Breathe in and out while that saves cost. Yields each state, and returns the cheapest."""

    def descend(lloyd: Lloyd, phase: Phase, gain: float) -> Iterator[tuple[Lloyd, Phase]]:
        yield lloyd, phase
        for step in lloyd.descend(plan.max_iter, plan.tolerance * lloyd.dataset.zoom, gain):
            yield lloyd, step
        yield lloyd, Phase.ASSIGN

    k, gain = len(best.sizes), worthwhile(best)
    depth, tried = min(max(5, k // 10), (k + 1) // 2), np.zeros(k, bool)
    failures, patience = 0, 1 if _breeds(best, plan) else _PATIENCE
    for _ in range(_MAX_BREATHS if k > max(1, best.centers.pinned.sum()) else 0):
        if failures == patience or len(best.sizes) < k or beyond_doubt(best):
            break
        lloyd = Lloyd(best.dataset, _breathe_in(best, depth, tried, rng))
        yield from descend(lloyd, Phase.ADD, 2 * gain)
        lloyd = Lloyd(best.dataset, _breathe_out(lloyd, k))
        yield from descend(lloyd, Phase.REMOVE, gain)
        if lloyd.cost < best.cost * (1 - gain):
            failures, tried[:] = 0, False
        else:
            failures += depth <= 5
            depth = max(depth // 2, min(depth, 2))
        best = lloyd if lloyd.cost < best.cost else best
    return best


def _breathe_in(lloyd: Lloyd, count: int, tried: Bools, rng: Generator) -> Centers:
    """Add a centre in each of the `count` costliest clusters, those not yet `tried` first."""
    centers, costs = lloyd.centers, lloyd.costs
    ranked = np.lexsort((-costs, tried))
    chosen = ranked[costs[ranked] > 0][:count]
    tried[chosen] = True
    left, drawn = np.zeros(len(costs)), np.full(len(costs), -1)
    left[chosen] = costs[chosen] * (1 - rng.random(len(chosen)))
    draw_members(lloyd.dataset.masses, lloyd.errors(), lloyd.labels, left, drawn)
    rows = drawn[drawn >= 0]
    free = np.ones(max(centers.ids.max() + 1, len(centers.ids) + len(rows)), bool)
    free[centers.ids] = False
    return replace(
        centers,
        at=np.concatenate([centers.at, lloyd.dataset.zoomed[rows]]),
        ids=np.concatenate([centers.ids, np.flatnonzero(free)[: len(rows)]]),
        pinned=np.concatenate([centers.pinned, np.zeros(len(rows), bool)]),
    )


def _breathe_out(lloyd: Lloyd, k: int) -> Centers:
    """Keep `k` centres, removing those whose points would lose least by going elsewhere."""
    centers, dataset, count = lloyd.centers, lloyd.dataset, len(lloyd.sizes)
    further = (lloyd.fresh_margins().astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    further /= dataset.frame[1]
    losses = further * (further + 2 * np.sqrt(lloyd.errors()))
    losses *= 1.0 if dataset.weights is None else dataset.weights
    utility = np.bincount(lloyd.labels, losses, count)
    turns = np.where(centers.pinned, np.inf, utility.argsort(kind="stable").argsort())
    columns, removed = centers.at.T.copy(), np.zeros(count, bool)
    for _ in range(count - k):
        least = turns.argmin()
        removed[least], turns[least] = True, np.inf
        # Two close centres each look useless, but only while the other stays.
        gaps = np.square(columns - centers.at[least, :, None]).sum(axis=0)
        turns[np.where(removed, np.inf, gaps).argmin()] += count
    # Newcomers fill the gaps, so that the centres that stay keep their numbers.
    kept = np.arange(min(k, count))
    kept[removed[:k]] = k + np.flatnonzero(~removed[k:])
    return centers.take(kept)


def _refines(lloyd: Lloyd, plan: Plan) -> bool:
    """Whether Hartigan's method is affordable. A plan with a tolerance has no use for it."""
    k = len(lloyd.sizes)
    affordable = 1 < k <= hartigan.MAX_CENTERS and work(lloyd.dataset, k) <= 4 * _MAX_BRED_WORK
    affordable &= lloyd.dataset.points.size <= _MAX_COPIED
    return affordable and lloyd.cost > 0 and not plan.tolerance and plan.pinned is None


def _breeds(lloyd: Lloyd, plan: Plan) -> bool:
    k = len(lloyd.sizes)
    return _refines(lloyd, plan) and k <= _MAX_BRED_K and work(lloyd.dataset, k) <= _MAX_BRED_WORK


class _Population:
    """The cheapest distinct results so far. Coordinates are about the mean, and within 1."""

    def __init__(self, lloyd: Lloyd) -> None:
        dataset, (n, d) = lloyd.dataset, lloyd.dataset.points.shape
        self.k, self.d = lloyd.centers.at.shape
        self.weights = np.ones(n) if dataset.weights is None else dataset.weights.copy()
        self.weights /= self.weights.mean()
        self.origin = np.average(lloyd.centers.at, 0, lloyd.sizes / lloyd.sizes.sum())
        self.rows = np.zeros((n, d + -d % 4))
        np.subtract(dataset.zoomed, self.origin, self.rows[:, :d], where=self.weights[:, None] > 0)
        self.reach = max(self.rows.max(), -self.rows.min())
        self.rows /= self.reach
        tiles = np.zeros((n + -n % WIDTH, d + 1), np.float32)
        tiles[:n, :d], tiles[:n, d] = self.rows[:, :d], self.weights
        self.tiles = tiles.reshape(-1, WIDTH, d + 1).transpose(0, 2, 1).copy()
        self.total = float(np.einsum("i,ij,ij", self.weights, self.rows, self.rows))
        self.members: list[tuple[float, Floats]] = []
        """Each one's cost and (k, padded d) centres, the cheapest first."""
        self.repeats = 0
        """How often the cheapest has been found again."""

    def admit(self, pools: list[Floats]) -> None:
        """Bring each (m, padded d) pool down to k centres and a minimum, and keep the cheapest."""
        goal = self.total - self.members[-1][0] if len(self.members) == _POPULATION else -np.inf

        def descend(start: int, stop: int) -> list[float]:
            data = self.tiles, self.rows, self.weights
            return [hartigan.descend(*data, pool, self.k, goal) for pool in pools[start:stop]]

        # On the smallest tables a child is done before a thread would wake.
        parts = map_chunks(descend, len(pools), 1 if self.tiles.size > 4000 else len(pools))
        for merit, pool in zip((merit for part in parts for merit in part), pools, strict=True):
            child = self.total - merit, pool[: self.k]
            gaps = [abs(child[0] - cost) for cost, _ in self.members]
            if gaps and min(gaps) <= _ALIKE * child[0]:
                twin = gaps.index(min(gaps))
                self.repeats += twin == 0
                self.members[twin] = min(self.members[twin], child, key=itemgetter(0))
            else:
                self.members = sorted([*self.members, child], key=itemgetter(0))[:_POPULATION]
                self.repeats *= self.members[0] is not child

    def offspring(self, strangers: Array, rng: Generator) -> list[Floats]:
        """Pools of centres, from (brood, m, padded d) random points and random members."""
        pools, count = [], len(self.members)
        for child, (a, b) in enumerate(rng.random((len(strangers), 2)).tolist()):
            mother = int(a * count)
            if child % 3 == 1 and count > 1:  # Crossover: both parents' centres, and two new ones.
                father = (mother + 1 + int(b * (count - 1))) % count
                parts = self.members[mother][1], self.members[father][1], strangers[child, :2]
                pools.append(np.concatenate(parts))
            else:  # Mutation: many new centres, and one of the parent's is lost.
                pools.append(np.concatenate([self.members[mother][1], strangers[child, 1:]]))
                pools[-1][int(b * self.k)] = strangers[child, 0]
        return pools


def evolve(best: Lloyd, plan: Plan, rng: Generator) -> Lloyd:
    """Breed `best` with fresh starts, until the cheapest result has turned up again and again.

    Where that is needless or too slow, only single points are moved. Returns `best` unless beaten.
    """
    if not _refines(best, plan):
        return best
    population, (k, d) = _Population(best), best.centers.at.shape
    rows, spare = population.rows, min(k, 12)
    own = np.zeros((k, rows.shape[1]))
    own[:, :d] = (best.centers.at - population.origin) / population.reach
    if not _breeds(best, plan) or beyond_doubt(best):
        population.admit([own])
    else:
        # Points are drawn by sensitivity, so that outliers and small clusters get their turn.
        shares = np.divide(1, k * best.sizes, out=np.zeros(k), where=best.sizes > 0)
        odds = (best.errors() / best.cost + shares[best.labels]) * population.weights
        population.admit([own, *rows[draw(odds, rng.random((_FRESH_STARTS, k + 2 * spare)))]])
        # Small tables have the most minima, and the time to try them.
        generations = 1 + round(spare * min(2, (16_000 / work(best.dataset, 1)) ** 0.5))
        for strangers in draw(odds, rng.random((generations, _BROOD, 2 * spare))):
            if population.repeats >= 2 * generations + 4:
                break
            report()
            population.admit(population.offspring(rows[strangers], rng))
    cheapest = population.members[0][1][:, :d] * population.reach + population.origin
    return cheaper(best, succeeding(best.centers, replace(best.centers, at=cheapest)))


def cheaper(best: Lloyd, centers: Centers) -> Lloyd:
    """The state of `centers` on the same points, if they are as many and cost less; or `best`."""
    rival = Lloyd(best.dataset, centers)
    whole = len(rival.sizes) == len(best.sizes)
    return rival if whole and rival.cost < best.cost * (1 - 1e-12) else best


def succeeding(old: Centers, new: Centers) -> Centers:
    """`new`, each centre with the place and id of an old one near it, so that colours stay put."""
    if len(old.at) != len(new.at):
        return new
    if old.at.shape[1] == 1 and not old.pinned.any():
        heirs = new.at[:, 0].argsort()[old.at[:, 0].argsort().argsort()]
    else:
        gaps = np.array([np.square(new.at - center).sum(axis=1) for center in old.at])
        heirs = np.empty(len(gaps), int)
        for _ in heirs:
            place, heir = divmod(gaps.argmin(), len(gaps))
            heirs[place], gaps[place], gaps[:, heir] = heir, np.inf, np.inf
    return replace(new.take(heirs), ids=old.ids, direction=old.direction)
