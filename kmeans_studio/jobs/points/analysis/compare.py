"""How far two groupings of the same rows agree: two results, or a result and known classes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Bools, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.labels import default_colour
from kmeans_studio.jobs.narration import count

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

MOST_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Grouping:
    title: str
    labels: Ints
    """(table rows,) from 0, or -1 for a row that has no group."""
    names: tuple[str, ...]
    """Empty where a group has none."""

    @classmethod
    def of_column(cls, table: Table, index: int) -> Grouping:
        codes, levels = table.categories(index)
        return cls(f"Known classes: {table.names[index]}", codes, levels)


@dataclass(frozen=True, eq=False)
class Comparison:
    reference: Grouping
    problem: PointsProblem
    overlap: Ints
    """(groups, k) rows that each group of the reference shares with each cluster."""
    partners: tuple[int | None, ...]
    """For each group, its cluster in the one-to-one pairing that agrees on the most rows."""
    differing: Bools
    """(table rows,) those that are in both groupings, and not in a pair."""

    @property
    def rand_index(self) -> float:
        """Adjusted for chance (Hubert and Arabie): 1 for the same grouping, about 0 for any two."""

        def pairs(sizes: Ints) -> float:
            return float((sizes * (sizes - 1.0)).sum() / 2)

        overlap = self.overlap
        ours, theirs = pairs(overlap.sum(0)), pairs(overlap.sum(1))
        by_chance = ours * theirs / (pairs(overlap.sum(keepdims=True)) or 1)
        most = (ours + theirs) / 2
        return 1.0 if most == by_chance else (pairs(overlap) - by_chance) / (most - by_chance)

    @property
    def summary(self) -> str:
        shared, differing = int(self.overlap.sum()), int(self.differing.sum())
        if not differing:
            return f"They agree on all {count(shared, 'point')}."
        # Rounded down, so that it never says 100% beside points that differ.
        agreement = 100 * (shared - differing) // shared
        return (
            f"{agreement}% agree; {count(differing, 'ringed point')} of {shared:,} "
            f"{'differs' if differing == 1 else 'differ'}. "
            f"Adjusted Rand index {self.rand_index:z.2f}."
        )

    def styles(self, colours: tuple[str, ...], ids: list[int]) -> tuple[list[str], list[int]]:
        """A colour and a marker for each group: its partner's, or else one that is not in use."""
        spare = iter(sorted(set(range(len(ids) + len(self.partners))) - set(ids)))
        own = [next(spare) if at is None else ids[at] for at in self.partners]
        pairs = zip(self.partners, own, strict=True)
        return [default_colour(each) if at is None else colours[at] for at, each in pairs], own


def compare(reference: Grouping, problem: PointsProblem, snapshot: Snapshot) -> Comparison:
    from scipy.optimize import linear_sum_assignment

    theirs, ours = reference.labels, problem.row_labels(snapshot)
    groups, k = len(reference.names), len(snapshot.centers)
    both = (theirs >= 0) & (ours >= 0)
    if max(groups, k) > MOST_GROUPS:
        raise InputError(f"Up to {MOST_GROUPS} groups can be compared.")
    if not both.any():
        raise InputError("No row is in both groupings, so there is nothing to compare.")
    cells = theirs[both].astype(np.int64) * k + ours[both]
    overlap = np.bincount(cells, minlength=groups * k).reshape(groups, k)
    paired_groups, paired_clusters = linear_sum_assignment(overlap, maximize=True)
    partners = np.full(groups, -1)
    partners[paired_groups] = paired_clusters
    return Comparison(
        reference,
        problem,
        overlap,
        tuple(None if at < 0 else at for at in partners.tolist()),
        both & (partners[theirs] != ours),
    )
