"""Weighs the fits of a sweep: which K is best, and are there groups at all?"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.choose_k.copies import Copies
from kmeans_studio.engine.choose_k.reference import measurements, reference_silhouettes
from kmeans_studio.engine.choose_k.silhouette import scored, silhouettes
from kmeans_studio.engine.choose_k.stability import DOUBTFUL, STABLE, stabilities
from kmeans_studio.engine.choose_k.valleys import Terrain, real_clusters
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

Verdict = Literal["separate", "overlapping", "continuum"]
_Ranking = tuple[list[int], list[int]]
"""Indices of fits, best first: those that meet the same demands as the best, and the others."""

_PRICE = 0.05
"""What a K's lead over the reference is charged for each unit of log K."""
_CREST = 0.01
"""What settles a near tie in favour of a K at which the silhouette peaks."""
_LEADING = 0.8
_USEFUL_K, _USEFUL_SHARE = 4, 0.05
"""Slices of a continuum are half price up to this many, and should each hold this share."""
_TRIED, _SCREENINGS = 4, 5
_FEW = 0.06
"""Groups are separate when a smaller share of the rows than this lies near a border."""
# Depths of valleys, in standard errors.
_CHANCE, _SUGGESTIVE, _CONVINCING, _CERTAIN, _OVERWHELMING = 1.5, 2.2, 3.0, 3.5, 5.0


@dataclass(frozen=True, eq=False)
class Choice:
    ranking: list[int]
    """Indices of the fits, the recommended one first."""
    unstable: list[int]
    """Those that scored better, but had a less stable cluster."""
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
    random, ks = np.random.default_rng(0), [len(centers) for centers in fits]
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
    references = reference_silhouettes(smooth, ks, categories, random) + scores - fair
    lead = scores - references

    @cache
    def depths(index: int) -> Floats:
        progress.report()
        return terrain.depths(labelings[index])

    def choice(verdict: Verdict, peers: list[int], others: list[int], least: float = 0) -> Choice:
        best, stability = _first_stable(points, fits, peers, least)
        unstable = peers[: min(peers.index(best), _TRIED)]
        ranking = [best, *(index for index in peers if index not in (best, *unstable))]
        return Choice(ranking + unstable + others, unstable, verdict, stability, scores, references)

    if copies.distinct in ks and copies.are_the_clusters():
        return choice("separate", *_ranked(-np.abs(np.array(ks) - copies.distinct)))
    peers, others = _rank_groups(ks, labelings, depths, fair, lead)
    best = peers[0]
    if not _convinces(depths(best), labelings[best], fair[best], lead[best], lead.max()) and not (
        categories and ground.size and _has_groups(ground, ks)
    ):
        return choice("continuum", *_rank_slices(ks, labelings, lead), STABLE)
    # Where two clusters have no valley between them, it takes all but empty borders.
    parted = depths(best).min(initial=np.inf) > _SUGGESTIVE
    if _border_share(sample, labelings[best]) < (_FEW if parted else _FEW / 4):
        return choice("separate", peers, others)
    return choice("overlapping", peers, others, DOUBTFUL)


def _ranked(merit: Floats, *demands: Bools) -> _Ranking:
    """Fits that meet the first demand come first, then by the second, and lastly by merit."""
    order = np.lexsort([-merit, *(~demand for demand in reversed(demands))]).tolist()
    peers = sum(all(demand[at] == demand[order[0]] for demand in demands) for at in order)
    return order[:peers], order[peers:]


def _first_stable(
    points: Array, fits: Sequence[Floats], ranking: list[int], least: float
) -> tuple[int, Floats]:
    """The first fit whose clusters all have that stability, or else the most stable; and theirs."""
    whole = cache(lambda index: stabilities(points, fits[index]))
    weakest: dict[int, float] = {}
    # Resampling is dear, so past the best few only the smallest K is tried, each briefly at first.
    for index in ranking[:_TRIED] + sorted(ranking[_TRIED:])[:1]:
        weakest[index] = stabilities(points, fits[index], _SCREENINGS).min() if least else 0
        if weakest[index] >= least:
            weakest[index] = whole(index).min()
        if weakest[index] >= least:
            break
    best = max(weakest, key=weakest.__getitem__)
    return best, whole(best)


def _rank_groups(
    ks: Sequence[int],
    labelings: Sequence[Ints],
    depths: Callable[[int], Floats],
    scores: Floats,
    lead: Floats,
) -> _Ranking:
    """By the lead over the reference, less the price of K."""
    # The silhouette likes to merge neighbours, so demand a cluster for every certain valley that
    # one of the leading fits shows.
    leading = np.flatnonzero(lead >= min(lead.max(), _LEADING * lead.max())).tolist()
    groups = 1 + max(int((depths(at) > _CERTAIN).sum()) for at in leading)
    crests = np.pad((scores[1:-1] > scores[:-2]) & (scores[1:-1] > scores[2:]), 1)[: len(ks)]
    merit = lead - _PRICE * np.log(ks) + _CREST * crests
    return _ranked(merit, lead > 0, _splits(labelings, max(2, groups)))


def _rank_slices(ks: Sequence[int], labelings: Sequence[Ints], lead: Floats) -> _Ranking:
    """No K is right for a continuum, so prefer slices that are distinct and large enough."""
    merit = lead - _PRICE * (np.log(ks) + np.log(np.maximum(ks, _USEFUL_K))) / 2
    large = [np.bincount(labels).min() >= _USEFUL_SHARE * len(labels) for labels in labelings]
    return _ranked(merit, lead > 0, np.array(large))


def _has_groups(points: Floats, ks: Sequence[int]) -> bool:
    """For the measurements alone: a category can split their clusters so finely as to hide them."""
    dataset = Dataset(points)
    fits = [solve(dataset, Plan(min(k, len(points)))).centers for k in ks]
    return len(fits[0]) > 1 and choose(points, fits).verdict != "continuum"


def _splits(labelings: Sequence[Ints], parts: int) -> Bools:
    """Which fits have that many clusters, outliers aside."""
    return np.array([len(real_clusters(labels)) >= parts for labels in labelings])


def _convinces(depths: Floats, labels: Ints, score: float, lead: float, most: float) -> bool:
    """The shallower the valleys, the further the silhouette must stand above the reference."""
    # Several shallow valleys add up to the evidence of one deep one.
    evidence = _CHANCE + np.linalg.norm(np.maximum(depths - _CHANCE, 0))
    # Silhouettes vary more by chance with few rows, and with few rows to a cluster.
    noise = math.sqrt(max(1, (labels.max() + 1) / 6) / len(labels))
    # A cloud with its tail cut off also stands far above, but one cluster then has most rows.
    even = np.bincount(labels).max() <= 0.6 * len(labels)
    return bool(
        (evidence >= _OVERWHELMING and most > 0.02)
        or (depths.max(initial=0) > _CERTAIN and lead > 0.025)
        or (evidence >= _CONVINCING and most > 0.04 + 0.5 * noise)
        or (evidence >= _SUGGESTIVE and even and (lead > 0.03 + 0.6 * noise or score > 0.75))
    )


def _border_share(points: Floats, labels: Ints) -> float:
    """Of the points, those in the middle fifth of the way from their centre to the next nearest."""
    centers = np.array([points[labels == cluster].mean(0) for cluster in np.unique(labels)])
    distances = (centers**2).sum(1) - 2 * points @ centers.T
    nearest = distances.argsort(1)[:, :2]
    own, other = np.take_along_axis(distances, nearest, 1).T
    apart = ((centers[nearest[:, 0]] - centers[nearest[:, 1]]) ** 2).sum(1)
    return float((other - own < apart / 5).mean())
