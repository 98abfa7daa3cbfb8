"""What changed between saved work and the file that it was applied to: sizes, and who moved."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.jobs.points.prepare.lookup import find_columns
from kmeans_studio.jobs.points.prepare.roles import Role
from kmeans_studio.jobs.points.prepare.vocabulary import words_of

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem

_MOST_SEGMENTS = 100
_ROW_NUMBER = re.compile(
    r"(column|unnamed|level) \d+|index|idx|rownames|(row|line)( ?(id|no|nr|number))?"
    r"|((s|sl|sr) )?(no|nr)|序号"
)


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
    by: str = ""
    """The column that rows were matched by."""

    def suits(self, k: int) -> bool:
        sides = {len(self.moved), *map(len, self.moved)}
        return len(self.sizes) in (0, k) and sides in ({0}, {k + 1})


@dataclass(frozen=True, eq=False)
class Moves:
    """Everyone who has a segment in either file. Segment k stands for having none."""

    column: str
    identifiers: list[str]
    was: Ints
    now: Ints
    k: int

    @property
    def counts(self) -> tuple[tuple[int, ...], ...]:
        side = self.k + 1
        counts = np.bincount(self.was * side + self.now, minlength=side**2)
        return tuple(map(tuple, counts.reshape(side, side).tolist()))


def match(earlier: tuple[PointsProblem, Snapshot], later: tuple[PointsProblem, Snapshot]) -> Moves:
    """By the first identifier that tells rows apart in both files, and finds someone in both.

    The error completes a sentence.
    """
    k, names = len(later[1].centers), _identifiers(earlier[0])
    if k > _MOST_SEGMENTS:
        raise InputError(f"a table of moves holds {_MOST_SEGMENTS} segments at most.")
    found = zip(*(find_columns(each.source, names) for each, _ in (earlier, later)), strict=True)
    shared = [(old, new) for old, new in found if old is not None and new is not None]
    strangers = None
    for old_column, new_column in shared:
        roll = _Roll()
        old, new = roll.call(earlier[0], old_column), roll.call(later[0], new_column)
        was, now = np.full((2, len(roll.identifiers) + 1), k)
        was[old], now[new] = earlier[1].label(), later[1].label()
        was, now = was[:-1], now[:-1]
        if ((was < k).sum(), (now < k).sum()) == ((old >= 0).sum(), (new >= 0).sum()):
            moves = Moves(later[0].source.names[new_column], roll.identifiers, was, now, k)
            if ((was < k) & (now < k)).any():
                return moves
            strangers = strangers or moves
    if strangers:
        return strangers
    if shared:
        name = later[0].source.names[shared[0][1]]
        raise InputError(f"{name} repeats, so it does not tell who is who.")
    raise InputError("the two files share no identifier, such as a customer number.")


def _identifiers(problem: PointsProblem) -> tuple[str, ...]:
    """The likeliest first. A row's number is none: next month it is someone else's."""
    return tuple(
        column.name
        for kind in (Role.IDENTIFIER, Role.TEXT)
        for column, role in zip(problem.source.columns, problem.roles, strict=True)
        if role.role is kind
        and (column.numbers is None or not _ROW_NUMBER.fullmatch(words_of(column.name)))
    )


class _Roll:
    """Numbers each identifier as it is first met."""

    def __init__(self) -> None:
        self.identifiers: list[str] = []
        self._places = {"": -1}

    def call(self, problem: PointsProblem, column: int) -> Ints:
        """(n,) each point's place in `identifiers`, or -1 if its cell is blank."""
        table, places = problem.source, np.empty(len(problem.rows), np.intp)
        for part in chunks(len(places), doing="Matching rows"):
            [texts] = table.grid.text(
                table.records[problem.rows[part]], [table.columns[column].place]
            )
            places[part] = list(map(self._place, texts))
        return places

    def _place(self, text: str) -> int:
        key = text.strip()
        # A spreadsheet drops a number's leading zeros, and pandas adds .0 to a column with gaps.
        if (digits := key.removesuffix(".0")).isdecimal():
            key = digits.lstrip("0") or "0"
        elif "@" in key:
            key = key.lower()
        place = self._places.setdefault(key, len(self.identifiers))
        if place == len(self.identifiers):
            self.identifiers.append(text.strip())
        return place
