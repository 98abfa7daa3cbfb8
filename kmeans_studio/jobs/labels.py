"""Clusters' names and colours. They are no part of the recipe: editing them refits nothing."""

import colorsys
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from kmeans_studio.arrays import Bytes, Floats, Ints
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs.problem import Problem

# After Okabe and Ito, then Tol: told apart with any common colour blindness, on light and dark.
_DISTINCT = (
    *("#2b83d3", "#e69f00", "#009e73", "#cc79a7", "#d55e00"),
    *("#7fd0f0", "#d9cb3c", "#7b5fd0", "#a3335f", "#8c9099"),
)
_GOLDEN_TURN = 0.381966


@cache
def default_colour(index: int) -> str:
    if index < len(_DISTINCT):
        return _DISTINCT[index]
    rgb = colorsys.hls_to_rgb(index * _GOLDEN_TURN % 1, (0.42, 0.55, 0.68)[index % 3], 0.6)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


@dataclass(frozen=True)
class Presentation:
    """One entry per cluster, in cluster order."""

    names: tuple[str, ...]
    """Empty where the user gave none."""
    colours: tuple[str, ...]
    """As #rrggbb."""

    @classmethod
    def plain(cls, k: int) -> Self:
        return cls(("",) * k, tuple(default_colour(index) for index in range(k)))

    def title(self, index: int) -> str:
        return self.names[index] or f"Cluster {index + 1}"

    def rgb(self) -> Bytes:
        """(k, 3)."""
        packed = bytes.fromhex("".join(colour[1:] for colour in self.colours))
        return np.frombuffer(packed, np.uint8).reshape(-1, 3)


@dataclass(frozen=True)
class WriteUp:
    """The user's part in the report and the workbook. It is saved with the work."""

    title: str = ""
    notes: str = ""
    total: str | None = None
    """The column whose sum is shared out: none if empty, and guessed if None."""
    distances: bool = False
    """Whether the workbook gives each row's distance to its centre."""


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


@dataclass(frozen=True)
class ClusterLabel:
    name: str = ""
    colour: str = ""


@dataclass(frozen=True, eq=False)
class ClusterLabels:
    problem: Problem
    snapshot: Snapshot
    each: tuple[ClusterLabel, ...]

    @classmethod
    def blank(cls, problem: Problem, snapshot: Snapshot) -> Self:
        return cls(problem, snapshot, (ClusterLabel(),) * len(snapshot.centers))

    def edited(self, index: int, **changes: str) -> Self:
        each = list(self.each)
        each[index] = replace(each[index], **changes)
        return replace(self, each=tuple(each))

    def carried_to(self, problem: Problem, snapshot: Snapshot) -> "ClusterLabels":
        """Each label on the cluster that has the same members, or on none."""
        old, new = self.problem.members(self.snapshot), problem.members(snapshot)
        if len(old) != len(new):
            return ClusterLabels.blank(problem, snapshot)
        matches = match_clusters(old, new, len(self.each), len(snapshot.centers))
        each = tuple(ClusterLabel() if match is None else self.each[match] for match in matches)
        return ClusterLabels(problem, snapshot, each)

    def presentation(self) -> Presentation:
        pairs = zip(self.each, self.snapshot.ids.tolist(), strict=True)
        colours = tuple(label.colour or default_colour(center) for label, center in pairs)
        return Presentation(tuple(label.name for label in self.each), colours)
