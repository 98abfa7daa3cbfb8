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
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.choose_k.stability import STABLE, stabilities
from kmeans_studio.engine.choose_k.valleys import Terrain, real_clusters
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

SAMPLE_ROWS = 3000

_PRICE = 0.05
"""What a K's lead over the reference is charged for each unit of log K."""
_CREST = 0.01
"""What settles a near tie in favour of a K at which the silhouette peaks."""
_LEADING = 0.8
_USEFUL_K, _USEFUL_SHARE = 4, 0.05
"""Slices of a continuum are free up to this many, and should each hold this share of the rows."""
_SCREENINGS = 5
_FEW = 0.06
"""Groups are separate when a smaller share of the rows than this lies near a border."""
# Depths of valleys, in standard errors.
_CHANCE, _SUGGESTIVE, _CONVINCING, _CERTAIN, _OVERWHELMING = 1.5, 2.2, 3.0, 3.5, 5.0


@dataclass(frozen=True, eq=False)
class Choice:
    ranking: list[int]
    """Indices of the fits, the recommended one first."""
    verdict: Literal["separate", "overlapping", "continuum"]
    silhouettes: Floats
    references: Floats
    """The silhouettes of data with no clusters."""


def sample_rows(count: int) -> Ints:
    """The rows on which fits are scored: all of a small table."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE_ROWS), replace=False))


def scored(points: Array, fits: Sequence[Floats]) -> tuple[Floats, list[Ints], Floats]:
    """The sampled rows, brought to about unit size, and each fit's labels and silhouette."""
    sample = np.asarray(points[sample_rows(len(points))], np.float64)
    labelings = list(map(Dataset(sample).nearest, fits))
    # Squares of very large or small numbers would overflow.
    sample = sample - np.median(sample, 0)
    sample /= np.abs(sample).max() or 1
    return sample, labelings, silhouettes(sample, labelings)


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
    references = reference_silhouettes(sample, ks, categories, random)
    if copies.distinct in ks and copies.are_the_clusters():
        return Choice(
            _ranked(-np.abs(np.array(ks) - copies.distinct)), "separate", scores, references
        )

    # A category's levels always lie apart, so valleys are sought among the measurements.
    ground = measurements(sample, categories)
    terrain, fair = Terrain(ground if ground.size else sample, random), scores
    if copies.common:
        # Equal rows lift a silhouette by themselves, so they lift the reference by as much.
        fair = silhouettes(sample if categories else terrain.smoothed(), labelings)
        references = references + scores - fair
    lead = scores - references

    @cache
    def depths(index: int) -> Floats:
        progress.report()
        return terrain.depths(labelings[index])

    ranking = _rank_groups(ks, labelings, depths, fair, lead)
    best = ranking[0]
    if _convinces(depths(best), labelings[best], fair[best], lead[best], lead.max()) or (
        categories and ground.size and _has_groups(ground, ks)
    ):
        # Where two clusters have no valley between them, it takes all but empty borders.
        parted = depths(best).min(initial=np.inf) > _SUGGESTIVE
        apart = _border_share(sample, labelings[best]) < (_FEW if parted else _FEW / 4)
        return Choice(ranking, "separate" if apart else "overlapping", scores, references)
    ranking = _rank_slices(points[sample_rows(len(points))], fits, labelings, lead)
    return Choice(ranking, "continuum", scores, references)


def _ranked(merit: Floats, *demands: Bools) -> list[int]:
    """Fits that meet the first demand come first, then by the second, and lastly by merit."""
    order: Ints = np.lexsort([-merit, *(~demand for demand in reversed(demands))])
    return list(map(int, order))


def _rank_groups(
    ks: Sequence[int],
    labelings: Sequence[Ints],
    depths: Callable[[int], Floats],
    scores: Floats,
    lead: Floats,
) -> list[int]:
    """By the lead over the reference, less the price of K."""
    # The silhouette likes to merge neighbours, so demand a cluster for every certain valley that
    # one of the leading fits shows.
    leading = np.flatnonzero(lead >= min(lead.max(), _LEADING * lead.max())).tolist()
    groups = 1 + max(int((depths(at) > _CERTAIN).sum()) for at in leading)
    crests = np.pad((scores[1:-1] > scores[:-2]) & (scores[1:-1] > scores[2:]), 1)[: len(ks)]
    merit = lead - _PRICE * np.log(ks) + _CREST * crests
    return _ranked(merit, lead > 0, _splits(labelings, max(2, groups)))


def _rank_slices(
    sample: Array, fits: Sequence[Floats], labelings: Sequence[Ints], lead: Floats
) -> list[int]:
    """No K is right for a continuum, so prefer slices that are distinct, large and stable."""
    merit = lead - _PRICE * np.log([max(len(centers), _USEFUL_K) for centers in fits])
    large = [np.bincount(labels).min() >= _USEFUL_SHARE * len(labels) for labels in labelings]
    demands = lead > 0, np.array(large)
    ranking = _ranked(merit, *demands)
    first = ranking[0]
    peers = [at for at in ranking if all(demand[at] == demand[first] for demand in demands)]
    weakest: dict[int, float] = {}
    # Resampling is dear, so past the two best, only the fewest slices are tried.
    for at in peers[:2] + sorted(peers[2:])[:2]:
        weakest[at] = stabilities(sample, fits[at], _SCREENINGS).min()
        if weakest[at] >= STABLE:
            break
    best = max(weakest, key=weakest.__getitem__)
    return [best, *(at for at in ranking if at != best)]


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
