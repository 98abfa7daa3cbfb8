"""What changed between saved work and the file that it was applied to: sizes, and who moved."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Array, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import TEXT, chunks
from kmeans_studio.jobs.points.prepare.lookup import find_columns

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

_MOST_SEGMENTS = 100
_PADDED_NUMBER = re.compile(r"^0*(\d+)(\.0)?$")


@dataclass(frozen=True)
class Changes:
    """It holds no rows, and is saved with the new work."""

    since: str
    """The earlier file's name."""
    sizes: tuple[int, ...]
    """As they were then; empty if that is not known."""
    drift: tuple[str, ...]
    warnings: tuple[str, ...]
    moved: tuple[tuple[int, ...], ...] = ()
    """(k + 1, k + 1) from each segment, or new, to each segment, or lapsed."""
    unmatched: str = ""
    """Why that is empty."""

    def suits(self, k: int) -> bool:
        sides = {len(self.moved), *map(len, self.moved)}
        return len(self.sizes) in (0, k) and sides in ({0}, {k + 1})


@dataclass(frozen=True, eq=False)
class Moves:
    """Everyone who has a segment in either file. Segment k stands for having none."""

    column: str
    identifiers: Array
    was: Ints
    now: Ints
    k: int

    @property
    def counts(self) -> tuple[tuple[int, ...], ...]:
        side = self.k + 1
        counts = np.bincount(self.was * side + self.now, minlength=side**2)
        return tuple(map(tuple, counts.reshape(side, side).tolist()))


def match(earlier: tuple[PointsProblem, Snapshot], later: tuple[PointsProblem, Snapshot]) -> Moves:
    """By the first identifier that tells rows apart in both. The error completes a sentence."""
    k, names = len(later[1].centers), earlier[0].identifiers
    if k > _MOST_SEGMENTS:
        raise InputError(f"a table of moves holds {_MOST_SEGMENTS} segments at most.")
    found = zip(*(find_columns(each.source, names) for each, _ in (earlier, later)), strict=True)
    shared = [(old, new) for old, new in found if old is not None and new is not None]
    for old_column, new_column in shared:
        old, old_labels = _identified(*earlier, old_column)
        new, new_labels = _identified(*later, new_column)
        both = np.concatenate([old, new])
        _, firsts, places = np.unique(_plain(both), return_index=True, return_inverse=True)
        identifiers = both[firsts]
        was, now = np.full((2, len(identifiers)), k)
        was[places[: len(old)]], now[places[len(old) :]] = old_labels, new_labels
        if ((was < k).sum(), (now < k).sum()) == (len(old), len(new)):
            return Moves(later[0].source.names[new_column], identifiers, was, now, k)
    if shared:
        name = later[0].source.names[shared[0][1]]
        raise InputError(f"{name} repeats, so it does not tell who is who.")
    raise InputError("the two files share no identifier, such as a customer number.")


def _identified(problem: PointsProblem, snapshot: Snapshot, column: int) -> tuple[Array, Ints]:
    """The identifiers and labels of the rows that have both."""
    keys = np.empty(len(problem.rows), TEXT)
    for part in chunks(len(keys), doing="Matching rows"):
        keys[part] = [
            text.strip() for (text,) in problem.source.cells(problem.rows[part], [column])
        ]
    return keys[keys != ""], snapshot.label()[keys != ""]


def _plain(identifiers: Array) -> Array:
    """A spreadsheet drops a number's leading zeros, and pandas adds .0 to a column with gaps."""
    keys = np.empty_like(identifiers)
    for part in chunks(len(keys)):
        keys[part] = [_PADDED_NUMBER.sub(r"\1", text) for text in identifiers[part].tolist()]
    return keys
