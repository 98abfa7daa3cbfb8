"""Weighs the fits of a sweep: which K is best, and are there groups at all?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.choose_k.copies import Copies
from kmeans_studio.engine.choose_k.reference import (
    measurements,
    pile_silhouettes,
    reference_silhouettes,
)
from kmeans_studio.engine.choose_k.silhouette import scored, silhouettes
from kmeans_studio.engine.choose_k.stability import Bootstrap
from kmeans_studio.engine.choose_k.valleys import Terrain, real_clusters
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

Verdict = Literal["separate", "overlapping", "continuum"]

# A K's merit is its silhouette's lead over the reference, less a price for each unit of log K,
# plus a reward for its clusters' mean stability.
_PRICE, _REWARD = 0.05, 0.2
_SHORTLIST, _SCREENINGS = 3, 6
"""Resampling is dear, so only the best few Ks are resampled, and only so many times."""
_USEFUL_K, _USEFUL_SHARE = 3, 0.05
"""A continuum's slices cost no more up to this many, and should each hold this share."""
_LEADING = 0.8
_FEW = 0.06
"""Groups are separate when a smaller share of the rows than this lies near a border."""
# Depths of valleys, in standard errors.
_CHANCE, _SUGGESTIVE, _CERTAIN, _OVERWHELMING = 1.5, 2.2, 3.5, 5.0


@dataclass(frozen=True, eq=False)
class Choice:
    ranking: list[int]
    """Indices of the fits, the recommended one first."""
    unstable: list[int]
    """Those that scored better, but are less stable."""
    verdict: Verdict
    stability: Floats
    """Of each cluster of the recommended fit."""
    silhouettes: Floats
    references: Floats
    """The silhouettes of data with no clusters."""


def choose(points: Array, fits: Sequence[Floats], categories: Sequence[slice] = ()) -> Choice:
    """Judge (k, d) centres, in ascending K, fitted to the (n, d) points.

    There are groups when the silhouette beats a reference with no clusters, and valleys part
    the clusters. `categories` are the one-hot columns of each category.
    """
    ks = [len(centers) for centers in fits]
    sample, labelings, scores = scored(points, fits)
    copies = Copies(sample)
    rows = copies.independent_rows()
    sample, labelings = sample[rows], [labels[rows] for labels in labelings]
    # A category's levels always lie apart, so valleys are sought among the measurements.
    ground = measurements(sample, categories)
    terrain = Terrain(ground if ground.size else sample, np.random.default_rng(0))
    # Equal rows lift a silhouette by themselves, so they lift the reference by as much.
    smooth = terrain.smoothed() if copies.common and not categories else sample
    fair = silhouettes(smooth, labelings) if copies.common else scores
    references = reference_silhouettes(smooth, ks, categories) + scores - fair
    references = np.maximum(references, pile_silhouettes(sample, ks, categories))
    lead = scores - references

    @cache
    def depths(index: int) -> Floats:
        progress.report()
        return terrain.depths(labelings[index])

    def choice(verdict: Verdict, merit: Floats, *demands: Bools) -> Choice:
        order = _ranked(merit, *demands)
        peers = [at for at in order if all(met[at] == met[order[0]] for met in demands)]
        best, stability = _steadiest(points, fits, merit, peers[:_SHORTLIST])
        ranking, unstable = [best, *(at for at in order if at != best)], order[: order.index(best)]
        return Choice(ranking, unstable, verdict, stability, scores, references)

    if copies.distinct in ks and copies.are_the_clusters():
        return choice("separate", -np.abs(np.array(ks) - copies.distinct))
    # The silhouette likes to merge neighbours, so demand a cluster for every certain valley that
    # one of the leading fits shows.
    leading = np.flatnonzero(lead >= min(lead.max(), _LEADING * lead.max())).tolist()
    groups = max(2, *(1 + (depths(at) > _CERTAIN).sum() for at in leading))
    real = np.array([len(real_clusters(labels)) for labels in labelings])
    enough = real >= groups
    merit = lead - _PRICE * np.log(ks)
    best = _ranked(merit, lead > 0, enough)[0]
    if not _convinces(depths(best), labelings[best], fair[best], lead[best]) and not (
        categories and ground.size and _has_groups(ground, ks)
    ):
        large = [np.bincount(labels).min() >= _USEFUL_SHARE * len(labels) for labels in labelings]
        merit = lead - _PRICE * np.log(np.maximum(ks, _USEFUL_K))
        return choice("continuum", merit, lead > 0, np.array(large), enough)
    # Where two clusters have no valley between them, it takes all but empty borders.
    parted = depths(best).min(initial=np.inf) > _SUGGESTIVE
    if _border_share(sample, labelings[best]) < (_FEW if parted else _FEW / 4):
        return choice("separate", merit, lead > 0, enough)
    # A handful of rows is a group only where it lies clear of the others.
    return choice("overlapping", merit, lead > 0, enough, real == ks)


def _ranked(merit: Floats, *demands: Bools) -> list[int]:
    """Fits that meet the first demand come first, then by the second, and lastly by merit."""
    return list(map(int, np.lexsort([-merit, *(~demand for demand in reversed(demands))])))


def _steadiest(
    points: Array, fits: Sequence[Floats], merit: Floats, shortlist: list[int]
) -> tuple[int, Floats]:
    """The fit with most merit once stability is rewarded, and its clusters' stabilities."""
    bootstraps: dict[int, Bootstrap] = {}
    totals: dict[int, float] = {}
    for at in shortlist:
        if merit[at] + _REWARD > max(totals.values(), default=-np.inf):
            bootstraps[at] = Bootstrap(points, fits[at])
            totals[at] = merit[at] + _REWARD * bootstraps[at].stabilities(_SCREENINGS).mean()
    best = max(totals, key=totals.__getitem__)
    return best, bootstraps[best].stabilities()


def _has_groups(points: Floats, ks: Sequence[int]) -> bool:
    """For the measurements alone: a category can split their clusters so finely as to hide them."""
    dataset = Dataset(points)
    fits = [solve(dataset, Plan(min(k, len(points)))).centers for k in ks]
    return len(fits[0]) > 1 and choose(points, fits).verdict != "continuum"


def _convinces(depths: Floats, labels: Ints, score: float, lead: float) -> bool:
    """The shallower the valleys, the further the silhouette must stand above the reference."""
    # Several shallow valleys add up to the evidence of one deep one.
    evidence = _CHANCE + float(np.linalg.norm(np.maximum(depths - _CHANCE, 0)))
    doubt = (_OVERWHELMING - evidence) / (_OVERWHELMING - _SUGGESTIVE)
    # What noise may lead by, which is more with few rows to a cluster.
    sizes = np.bincount(labels)
    luck = 0.03 + 0.4 * math.sqrt(len(sizes) / len(labels))
    # A cloud with its tail cut off also stands far above, but one cluster then has most rows.
    least = _SUGGESTIVE if sizes.max() <= 0.6 * len(labels) else _CERTAIN
    return evidence >= least and bool(lead > max(doubt * luck, 0.01) or score > 0.75)


def _border_share(points: Floats, labels: Ints) -> float:
    """Of the points, those in the middle fifth of the way from their centre to the next nearest."""
    centers = np.array([points[labels == cluster].mean(0) for cluster in np.unique(labels)])
    distances = (centers**2).sum(1) - 2 * points @ centers.T
    nearest = distances.argsort(1)[:, :2]
    own, other = np.take_along_axis(distances, nearest, 1).T
    apart = ((centers[nearest[:, 0]] - centers[nearest[:, 1]]) ** 2).sum(1)
    return float((other - own < apart / 5).mean())
