"""Which segments survive a refit, so that their names can follow them."""

import numpy as np

from kmeans_studio.arrays import Floats, Ints

_KEPT = 2 / 3
"""Above a half, so that no cluster can have two matches."""


def match_clusters(
    old_labels: Ints, new_labels: Ints, old_k: int, new_k: int, weights: Floats | None = None
) -> list[int | None]:
    """For each new cluster, the old one that is the same segment, or None.

    The labels cover the same rows, with -1 for a row left out. Of the rows in both fits, two
    clusters must each share two thirds with the other: the halves of a split and the result of a
    merger are new segments.
    """
    from scipy.sparse import coo_array

    both = (old_labels >= 0) & (new_labels >= 0)
    old, new = old_labels[both], new_labels[both]
    mass = np.ones(len(old)) if weights is None else weights[both]
    overlap = coo_array((mass, (new, old)), shape=(new_k, old_k)).tocsr().tocoo()
    larger = np.maximum(overlap.sum(1)[overlap.row], overlap.sum(0)[overlap.col])
    same = (overlap.data >= _KEPT * larger) & (overlap.data > 0)
    matches = dict(zip(overlap.row[same].tolist(), overlap.col[same].tolist(), strict=True))
    return [matches.get(index) for index in range(new_k)]
