"""The row table's contents: each row's cluster and distance, filtered and sorted."""

from __future__ import annotations

import operator
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.jobs.table.roles import find_column

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.table.problem import TableProblem

LEADING = ("Row", "Cluster", "Distance")
"""The columns that come before the table's own."""
ROW, CLUSTER, DISTANCE = range(len(LEADING))

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(_COMPARISONS)})=?\s*(.*)")
_SORTED_LETTERS = 24


@dataclass(frozen=True, eq=False)
class Rows:
    """Each array has an entry for every row of the table."""

    problem: TableProblem
    snapshot: Snapshot | None
    labels: Ints
    """-1 where a row is in no cluster."""
    distances: Floats
    """To the row's own centre, in the units that were clustered; NaN where it has none."""
    used: Bools
    left_out: Bools
    """By the user. Other unused rows have a missing value."""

    @property
    def table(self) -> Table:
        return self.problem.source

    def numbers(self, column: int) -> Floats | None:
        """The values of a column, counting the leading ones; None for text."""
        if column == ROW:
            return np.arange(1.0, len(self.labels) + 1)
        if column == CLUSTER:
            return np.where(self.labels < 0, np.nan, self.labels + 1)
        if column == DISTANCE:
            return self.distances
        return self.table.columns[column - len(LEADING)].numbers


def measure_rows(problem: TableProblem, snapshot: Snapshot | None) -> Rows:
    count = problem.source.row_count
    labels, distances = np.full(count, -1, np.int32), np.full(count, np.nan)
    if snapshot:
        labels[problem.rows] = own = snapshot.label()
        distances[problem.rows] = np.sqrt(problem.dataset.errors(snapshot.centers, own))
    used, left_out = np.zeros((2, count), bool)
    used[problem.rows] = True
    chosen = np.array(problem.settings.left_out, np.intp)
    left_out[chosen[(chosen >= 0) & (chosen < count)]] = True
    return Rows(problem, snapshot, labels, distances, used, left_out)


def arrange(rows: Rows, shown: Bools, column: int, *, descending: bool) -> Ints:
    """The indices of the shown rows, sorted by a column. Blanks come last either way."""
    indices = np.flatnonzero(shown)
    keys = rows.numbers(column)
    keys = (_text_ranks(rows.table, column - len(LEADING)) if keys is None else keys)[indices]
    return indices[np.argsort(-keys if descending else keys, kind="stable")]


def _text_ranks(table: Table, index: int) -> Floats:
    codes, levels = table.categories(index)
    # numpy sorts text of a fixed width without holding the GIL.
    keys = np.empty(len(levels), f"U{_SORTED_LETTERS}")
    for part in chunks(len(levels)):
        keys[part] = [level.casefold() for level in levels[part]]
    ranks = np.full(len(levels) + 1, np.nan)
    ranks[np.argsort(keys, kind="stable")] = np.arange(len(levels))
    return ranks[codes]


def matching(rows: Rows, query: str) -> Bools:
    """The rows that meet every part of a query such as "age > 60; region = north; smith".

    A part is a condition on a column, or text to find in any cell.
    """
    found = np.ones(len(rows.labels), bool)
    for part in filter(None, map(str.strip, query.split(";"))):
        condition = _CONDITION.fullmatch(part)
        found &= _meets(rows, *condition.groups()) if condition else _holds(rows.table, part, found)
    return found


def _meets(rows: Rows, name: str, sign: str, wanted: str) -> Bools:
    column, compare = _column_called(rows.table, name), _COMPARISONS[sign]
    numbers = rows.numbers(column)
    met: Bools
    if numbers is None:
        if sign not in ("=", "!="):
            raise InputError(f"“{name}” holds text. Compare it with = or !=.")
        codes, levels = rows.table.categories(column - len(LEADING))
        equal = np.full(len(levels) + 1, not wanted)
        for part in chunks(len(levels)):
            equal[part] = [level.casefold() == wanted.casefold() for level in levels[part]]
        met = compare(equal[codes], True)
    elif not wanted and sign in ("=", "!="):
        met = compare(np.isnan(numbers), True)
    elif (value := number(wanted)) is None:
        raise InputError(f"Put a number after {sign}, such as {name} {sign} 2.5.")
    else:
        met = compare(numbers, value)
    return met


def _column_called(table: Table, name: str) -> int:
    """By its name, or by any part of the name that no other column has."""
    if (own := find_column(table, name)) is not None:
        return len(LEADING) + own
    titles = [title.casefold() for title in (*LEADING, *table.names)]
    if name.casefold() in titles:
        return titles.index(name.casefold())
    near = [at for at, title in enumerate(titles) if name.casefold() in title]
    if len(near) != 1:
        fault = "Several columns have" if near else "No column has"
        raise InputError(f"{fault} “{name}” in the name. Type it as the header shows it.")
    return near[0]


def _holds(table: Table, text: str, among: Bools) -> Bools:
    text, candidates = text.casefold(), np.flatnonzero(among)
    found = np.zeros(len(among), bool)
    for part in chunks(len(candidates), len(table.columns), "Searching rows"):
        lines = table.cells(candidates[part])
        found[candidates[part]] = [text in "\n".join(line).casefold() for line in lines]
    return found
