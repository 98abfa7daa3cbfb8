"""Weighs the fits of a sweep: which K is best, and are there clusters at all?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.choose_k.copies import Copies
from kmeans_studio.engine.choose_k.reference import measurements, reference_silhouettes
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.choose_k.valleys import Terrain, real_clusters
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.engine.plan import Plan
from kmeans_studio.engine.run import solve

SAMPLE_ROWS = 3000

_CONTENDS = 2 / 3
"""A K is in the running with this share of the largest excess over the reference."""
# Depths of valleys, in standard errors.
_CHANCE, _SUGGESTIVE, _CONVINCING, _CERTAIN, _OVERWHELMING = 1.5, 2.2, 3.0, 3.5, 5.0


@dataclass(frozen=True, eq=False)
class Choice:
    index: int
    """Of the recommended fit."""
    structure: bool
    silhouettes: Floats
    references: Floats
    """The silhouettes of data with no clusters."""


def sample_rows(count: int) -> Ints:
    """The rows on which fits are scored: all of a small table."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, SAMPLE_ROWS), replace=False))


def choose(points: Array, fits: Sequence[Floats], categories: Sequence[slice] = ()) -> Choice:
    """Judge (k, d) centres, in ascending K, fitted to the (n, d) points.

    There is structure when the silhouette beats a reference with no clusters, and valleys part
    the clusters. `categories` are the one-hot columns of each category.
    """
    random, ks = np.random.default_rng(0), [len(centers) for centers in fits]
    sample = np.asarray(points[sample_rows(len(points))], np.float64)
    labelings = list(map(Dataset(sample).nearest, fits))
    # Squares of very large or small numbers would overflow.
    sample = sample - np.median(sample, 0)
    sample /= np.abs(sample).max() or 1
    scores = fair = silhouettes(sample, labelings)

    copies = Copies(sample)
    rows = copies.independent_rows()
    sample, labelings = sample[rows], [labels[rows] for labels in labelings]
    references = reference_silhouettes(sample, ks, categories, random)
    if copies.distinct in ks and copies.are_the_clusters():
        return Choice(ks.index(copies.distinct), True, scores, references)

    # A category's levels always lie apart, so valleys are sought among the measurements.
    ground = measurements(sample, categories)
    terrain = Terrain(ground if ground.size else sample, random)
    if copies.common:
        # Equal rows lift a silhouette by themselves, so they lift the reference by as much.
        fair = silhouettes(sample if categories else terrain.smoothed(), labelings)
        references = references + scores - fair
    excess = scores - references
    index, depths = _recommend(terrain, labelings, fair, excess)
    structure = _convinces(depths, labelings[index], fair[index], excess[index], excess.max())
    if not structure and categories and ground.size:
        structure = _has_structure(ground, ks)
    if not structure:
        # No K is right, so offer the fewest segments that score nearly as well as any.
        fair = np.where(_splits(labelings, 2), fair, -1)
        index = int(np.argmax(fair >= fair.max() - 0.1 * abs(fair.max())))
    return Choice(index, structure, scores, references)


def _has_structure(points: Floats, ks: Sequence[int]) -> bool:
    """For the measurements alone: a category can split their clusters so finely as to hide them."""
    dataset = Dataset(points)
    fits = [solve(dataset, Plan(min(k, len(points)))).centers for k in ks]
    return len(fits[0]) > 1 and choose(points, fits).structure


def _recommend(
    terrain: Terrain, labelings: Sequence[Ints], scores: Floats, excess: Floats
) -> tuple[int, Floats]:
    """The best silhouette among the fits that stand out, and the depths of its valleys."""
    depths = []
    for labels in labelings:
        progress.report()
        depths.append(terrain.depths(labels))
    # The silhouette likes to merge neighbours, so demand a cluster for every certain peak.
    peaks = 1 + max(int((depth > _CERTAIN).sum()) for depth in depths)
    enough = _splits(labelings, max(2, peaks))
    most = excess[enough].max()
    contends = enough & (excess >= min(most, _CONTENDS * most))
    index = int(np.argmax(np.where(contends, scores, -np.inf)))
    return index, depths[index]


def _splits(labelings: Sequence[Ints], parts: int) -> Bools:
    """Which fits have that many clusters, outliers aside; all, if none has."""
    enough = np.array([len(real_clusters(labels)) >= parts for labels in labelings])
    return enough if enough.any() else ~enough


def _convinces(depths: Floats, labels: Ints, score: float, excess: float, most: float) -> bool:
    """The shallower the valleys, the further the silhouette must stand above the reference."""
    # Several shallow valleys add up to the evidence of one deep one.
    evidence = _CHANCE + np.linalg.norm(np.maximum(depths - _CHANCE, 0))
    # Silhouettes vary more by chance with few rows, and with few rows to a cluster.
    noise = math.sqrt(max(1, (labels.max() + 1) / 6) / len(labels))
    # A cloud with its tail cut off also stands far above, but one cluster then has most rows.
    even = np.bincount(labels).max() <= 0.6 * len(labels)
    return bool(
        (evidence >= _OVERWHELMING and most > 0.02)
        or (evidence >= _CONVINCING and most > 0.04 + 0.5 * noise)
        or (evidence >= _SUGGESTIVE and even and (excess > 0.06 + 1.1 * noise or score > 0.75))
    )
