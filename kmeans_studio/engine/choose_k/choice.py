"""Weighs the fits of a sweep: which K is best, and are there clusters at all?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.engine.choose_k.reference import reference_silhouettes
from kmeans_studio.engine.choose_k.silhouette import silhouettes
from kmeans_studio.engine.choose_k.valleys import Terrain, real_clusters
from kmeans_studio.engine.dataset import Dataset

SAMPLE_ROWS = 3000

_CONTENDS = 2 / 3
"""A K is in the running with this share of the largest excess over the reference."""
# Depths of valleys, in standard errors.
_CHANCE, _CONVINCING, _CERTAIN, _OVERWHELMING = 1.5, 3.0, 3.5, 6.0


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
    random = np.random.default_rng(0)
    sample = np.asarray(points[sample_rows(len(points))], np.float64)
    dataset = Dataset(sample)
    labelings = [dataset.nearest(centers) for centers in fits]
    ks = [len(centers) for centers in fits]
    # Squares of very large or small numbers would overflow.
    sample = sample - np.median(sample, 0)
    sample /= np.abs(sample).max() or 1
    scores = silhouettes(sample, labelings)
    _, row_kinds, copies = np.unique(sample, axis=0, return_inverse=True, return_counts=True)
    levels = [len(np.unique(column)) for column in sample.T]
    rows = _without_copies(row_kinds, copies, levels)
    references = reference_silhouettes(sample[rows], ks, categories, random)
    if len(copies) in ks and _are_repeated_points(copies, levels):
        return Choice(ks.index(len(copies)), True, scores, references)

    terrain = Terrain(sample[rows], random)
    labelings = [labels[rows] for labels in labelings]
    excess = scores - references
    index, depths = _recommend(terrain, labelings, scores, excess)
    # Several shallow valleys add up to the evidence of one deep one.
    evidence = _CHANCE + np.linalg.norm(np.maximum(depths - _CHANCE, 0))
    margin = 0.02 if evidence >= _OVERWHELMING else 0.04 + 0.5 / math.sqrt(len(rows))
    structure = bool(evidence >= _CONVINCING and excess.max() > margin)
    if not structure:
        index = int(np.argmax(np.where(_splits(labelings, 2), scores, -1)))
    return Choice(index, structure, scores, references)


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


def _splits(labelings: Sequence[Ints], parts: int) -> Array:
    """Which fits have that many clusters, outliers aside; all, if none has."""
    enough = np.array([len(real_clusters(labels)) >= parts for labels in labelings])
    return enough if enough.any() else ~enough


def _without_copies(row_kinds: Ints, copies: Ints, levels: Sequence[int]) -> Ints:
    """Rows to keep as evidence: a table pasted in five times holds no more than one copy does.

    Where every column has few values, equal rows are to be expected, and all of them count.
    """
    if len(levels) == 1 or max(levels) < 0.8 * len(copies):
        return np.arange(len(row_kinds))
    order = np.argsort(row_kinds, kind="stable")
    turn = np.arange(len(order)) - np.repeat(np.cumsum(copies) - copies, copies)
    return order[turn % round(float(np.median(copies))) == 0]


def _are_repeated_points(copies: Ints, levels: Sequence[int]) -> bool:
    """A few points, each many times over, that are not simply every mark of a rating scale."""
    is_scale = max(levels) > 2 and len(copies) >= 0.75 * math.prod(levels)
    return bool(copies.min() >= 3 and not is_scale)
