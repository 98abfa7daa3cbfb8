"""The search's two moves, after the idea of breathing k-means (Fritzke, 2020).

Breathing in adds centres where the error is largest; breathing out removes the least useful.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Array, Bools, Floats
from kmeans_studio.engine.kernels.jit import kernel
from kmeans_studio.engine.kernels.simd import widen
from kmeans_studio.engine.lloyd import Centers, Lloyd

_BORDER = 12


@kernel
def _draw_members(
    weights: Floats, errors: Floats, labels: Array, left: Floats, rows: Array
) -> None:
    """For each cluster, the row at which its weighted errors have used up what is `left`."""
    for i in range(len(labels)):
        j = labels[i]
        if left[j] > 0:
            mass = errors[i] * weights[i] if len(weights) else errors[i]
            if mass > 0:
                rows[j] = i
                left[j] -= mass


@kernel
def _add_losses(
    weights: Floats, errors: Floats, labels: Array, margins: Array, scale: float, losses: Floats
) -> None:
    """What each cluster's points would lose by going to their second centres."""
    unit = 1 / scale
    for i in range(len(labels)):
        weight, margin = weights[i] if len(weights) else 1.0, widen(margins[i]) * unit
        losses[labels[i]] += weight * margin * (margin + 2 * np.sqrt(errors[i]))


def beyond_doubt(lloyd: Lloyd) -> bool:
    """Whether joining any two clusters costs far more than splitting any one could save."""
    centers, sizes = lloyd.centers.at, lloyd.sizes
    most = 2 * lloyd.costs.max()
    for j in range(1, len(centers)):
        gaps = np.square(centers[:j] - centers[j]).sum(axis=1)
        if not sizes[j] or (gaps * sizes[j] * (sizes[:j] / (sizes[:j] + sizes[j]))).min() <= most:
            return False
    return True


def breathe_in(lloyd: Lloyd, count: int, tried: Bools, rng: Generator) -> Centers:
    """Add a centre in each of the `count` costliest clusters, those not yet `tried` first."""
    centers, costs = lloyd.centers, lloyd.costs
    ranked = np.lexsort((-costs, tried))
    chosen = ranked[costs[ranked] > 0][:count]
    tried[chosen] = True
    left, drawn = np.zeros(len(costs)), np.full(len(costs), -1)
    left[chosen] = costs[chosen] * (1 - rng.random(len(chosen)))
    _draw_members(lloyd.dataset.masses, lloyd.errors(), lloyd.labels, left, drawn)
    rows = drawn[drawn >= 0]
    free = np.ones(max(centers.ids.max() + 1, len(centers.ids) + len(rows)), bool)
    free[centers.ids] = False
    return replace(
        centers,
        at=np.concatenate([centers.at, lloyd.dataset.zoomed[rows]]),
        ids=np.concatenate([centers.ids, np.flatnonzero(free)[: len(rows)]]),
        pinned=np.concatenate([centers.pinned, np.zeros(len(rows), bool)]),
    )


def breathe_out(lloyd: Lloyd, k: int) -> Centers:
    """Keep `k` centres, removing those whose points would lose least by going elsewhere."""
    centers, dataset, count = lloyd.centers, lloyd.dataset, len(lloyd.centers.at)
    utility, margins = np.zeros(count), lloyd.fresh_margins()
    _add_losses(dataset.masses, lloyd.errors(), lloyd.labels, margins, dataset.frame[1], utility)
    candidates = [j for j in utility.argsort(kind="stable").tolist() if not centers.pinned[j]]
    removed: list[int] = []
    while count - len(removed) > k:
        removed.append(candidates.pop(0))
        # Two close centres each look useless, but only while the other stays.
        gaps = np.square(centers.at - centers.at[removed[-1]]).sum(axis=1)
        gaps[removed] = np.inf
        if (neighbour := int(gaps.argmin())) in candidates:
            candidates.remove(neighbour)
            candidates.append(neighbour)
    # Newcomers fill the gaps, so that the centres that stay keep their numbers.
    kept = np.arange(count - len(removed))
    kept[[j for j in sorted(removed) if j < len(kept)]] = [
        j for j in range(len(kept), count) if j not in removed
    ]
    return centers.take(kept)


def nudged(lloyd: Lloyd) -> Centers | None:
    """Cheaper centres from moving single border points, or None if no such move helps.

    Lloyd misses these moves, as it ignores that both centres would follow the point (Hartigan).
    """
    dataset, centers, sizes = lloyd.dataset, lloyd.centers.at.copy(), lloyd.sizes
    margins = lloyd.fresh_margins()  # Positive floats sort as their bits do.
    rows = margins.argsort(kind="stable")[:_BORDER]
    points, homes, each = dataset.zoomed[rows], lloyd.labels[rows], np.arange(len(rows))
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights[rows]
    movable = (weights > 0) & (weights < 0.99 * sizes[homes])
    weights = np.where(movable, weights, sizes.min() / 2)
    # How far each centre follows the point as it joins, or shrinks from it as it leaves.
    pulls = weights[:, None] / (sizes + weights[:, None])
    pulls[each, homes] = weights / (sizes[homes] - weights)
    costs = np.square(points[:, None] - centers).sum(axis=2) * sizes * pulls
    touched: set[int] = set()
    for at in np.flatnonzero(movable & (costs.min(axis=1) < costs[each, homes] * (1 - 1e-9))):
        home, other = int(homes[at]), int(costs[at].argmin())
        if touched.isdisjoint((home, other)):
            touched |= {home, other}
            centers[home] -= (points[at] - centers[home]) * pulls[at, home]
            centers[other] += (points[at] - centers[other]) * pulls[at, other]
    return replace(lloyd.centers, at=centers) if touched else None


def succeeding(old: Centers, new: Centers) -> Centers:
    """`new`, each centre with the place and id of an old one near it, so that colours stay put."""
    if len(old.at) != len(new.at):
        return new
    if old.at.shape[1] == 1 and not old.pinned.any():
        heirs = new.at[:, 0].argsort()[old.at[:, 0].argsort().argsort()]
    else:
        gaps = np.array([np.square(new.at - center).sum(axis=1) for center in old.at])
        heirs = np.full(len(gaps), -1)
        for flat in gaps.argsort(axis=None, kind="stable"):
            place, heir = divmod(flat, len(gaps))
            if heirs[place] < 0 and heir not in heirs:
                heirs[place] = heir
    return replace(new.take(heirs), ids=old.ids, direction=old.direction)
