"""Which columns are tied to no other, by a rank correlation or a chi-square test."""

from statistics import NormalDist

import numpy as np

from kmeans_studio.arrays import Bools, Floats

_MOST_ROWS, _LEAST_ROWS, _MOST_COLUMNS = 2000, 50, 300
_COPY = 0.999
_CHANCE = 0.005
"""How often a column that is independent of all the others passes for related."""


def quantiles(values: Floats) -> Floats:
    """(n, d) each value's rank in its column, from 0 to 1. Equal values share theirs."""
    ranks = np.empty(values.shape)
    for at, column in enumerate(values.T):
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, at] = (counts.cumsum() - counts / 2)[which] / len(column)
    return ranks


def standard(ranks: Floats) -> Floats:
    scores: Floats = (ranks - 0.5) / np.maximum(ranks.std(0), 1e-9)
    return scores


def independent(values: Floats) -> tuple[Bools, bool]:
    """For (n, d) rows in random order: which columns are independent of all
    the others, and whether any two are related beyond doubt. With too few rows, none is."""
    rows, columns = values[:_MOST_ROWS].shape
    if rows < _LEAST_ROWS or not 1 < columns <= _MOST_COLUMNS:
        return np.zeros(columns, bool), False
    ranks = quantiles(values[:rows])
    centred = standard(ranks)
    correlations = np.abs(centred.T @ centred) / rows
    scores = correlations * rows**0.5
    # Groups on a grid show only in fine bins, which need five rows to a cell.
    grids = {3, int(np.clip((rows / 5) ** 0.5, 3, 8))}
    for bins in grids:
        scores = np.maximum(scores, _chi_square(ranks, bins))
    # The same column twice, or in two units, says nothing for either.
    scores[correlations > _COPY] = 0
    np.fill_diagonal(scores, 0)
    tests = (2 + len(grids)) * (columns - 1)
    strongest, limit = scores.max(1), NormalDist().inv_cdf
    return strongest < -limit(_CHANCE / tests), strongest.max() > -limit(_CHANCE / tests / columns)


def _chi_square(ranks: Floats, bins: int) -> Floats:
    """(d, d) each pair's chi-square over a grid of quantiles, as a normal score."""
    rows, columns = ranks.shape
    cells = (ranks * bins).astype(int)
    inside = (cells[:, :, None] == np.arange(bins)).reshape(rows, -1).astype(np.float32)
    counts = inside.sum(0)
    expected = np.outer(counts, counts) / rows
    # The floor keeps a chance meeting of two rare values from counting as a tie.
    terms = (inside.T @ inside - expected) ** 2 / np.maximum(expected, 2)
    free = (counts.reshape(columns, bins) > 0).sum(1) - 1
    freedom = np.maximum(np.outer(free, free), 1)
    ratio = terms.reshape(columns, bins, columns, bins).sum((1, 3)) / freedom
    variance = 2 / (9 * freedom)  # Wilson and Hilferty's approximation.
    scores: Floats = (np.cbrt(ratio) - 1 + variance) / np.sqrt(variance)
    return scores
