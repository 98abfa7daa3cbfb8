"""The search's two moves, after the idea of breathing k-means (Fritzke, 2020).

Breathing in adds centres where the error is largest; breathing out removes the least useful.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.engine.lloyd import Centers, Lloyd
from kmeans_studio.engine.seeding import draw


def _weighted(lloyd: Lloyd, values: Floats) -> Floats:
    return values if lloyd.dataset.weights is None else values * lloyd.dataset.weights


def breathe_in(lloyd: Lloyd, count: int, tried: Bools, rng: Generator) -> Centers:
    """Add a centre in each of the `count` costliest clusters, those not yet `tried` first."""
    centers, masses = lloyd.centers, _weighted(lloyd, lloyd.errors())
    ranked = np.lexsort((-lloyd.costs, tried))
    rows = []
    for cluster in ranked[lloyd.costs[ranked] > 0][:count]:
        tried[cluster] = True
        members = np.flatnonzero(lloyd.labels == cluster)
        if masses[members].any():
            rows.append(members[draw(masses[members], rng.random(1))[0]])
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
    centers, margins = lloyd.centers, lloyd.margins()
    count = len(centers.at)
    with np.errstate(over="ignore", invalid="ignore"):
        losses = _weighted(lloyd, margins * (margins + 2 * np.sqrt(lloyd.errors())))
    utility = np.bincount(lloyd.labels, losses, count)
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
