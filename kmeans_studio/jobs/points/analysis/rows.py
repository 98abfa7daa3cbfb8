"""The row table's contents: each row's cluster and distance, in any order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.spelling import number_text
from kmeans_studio.files.tables.write import CsvFields
from kmeans_studio.jobs.labels import Presentation

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.files.tables.table import Table
    from kmeans_studio.jobs.points.problem import PointsProblem

LEADING = ("Row", "Cluster", "Distance")
"""The columns that come before the table's own."""
ROW, CLUSTER, DISTANCE = range(len(LEADING))

_LONG_DECIMALS = re.compile(r"-?\d{1,15}\.\d{8,}(e-\d+)?")
_SORTED_LETTERS = 24
_MOST_CELLS_COPIED = 1_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Each array has an entry for every row of the table."""

    problem: PointsProblem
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

    def leading_text(self, row: int, column: int, presentation: Presentation) -> str:
        """A cell of one of the columns that come before the table's own."""
        cluster = self.labels[row]
        if column == ROW:
            return str(row + 1)
        if column == DISTANCE:
            distance = self.distances[row]
            return (
                "" if cluster < 0 else format(distance, ".0f" if 999 < distance < 1e12 else "#.4g")
            )
        if cluster >= 0:
            return f"{cluster + 1} {presentation.names[cluster]}".strip()
        return "" if self.used[row] else "left out" if self.left_out[row] else "has a gap"


def listed_cells(table: Table, rows: Ints, columns: Sequence[int]) -> list[list[str]]:
    """As the file has them, but a date that was turned into days or an age shows that number."""
    lines = list(map(list, table.cells(rows, columns)))
    for place, column in enumerate(table.columns[at] for at in columns):
        if column.kind == "date" and column.numbers is not None:
            for line, value in zip(lines, column.numbers[rows].tolist(), strict=True):
                line[place] = "" if np.isnan(value) else number_text(value)
    return lines


def readable(cell: str) -> str:
    """A computed number's long tail of decimals, cut to six figures. Copies and exports keep it."""
    if not _LONG_DECIMALS.fullmatch(cell):
        return cell
    value = float(cell)
    return f"{value:.2f}" if abs(value) >= 1000 else f"{value:#.6g}"


def measure_rows(problem: PointsProblem, snapshot: Snapshot | None) -> Rows:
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


def with_left_out(rows: Rows, moved: Bools, *, out: bool) -> tuple[int, ...]:
    """The setting `left_out`, once the `moved` rows are left out or put back."""
    if out and not (rows.used & ~moved).any():
        raise InputError("That would leave out every row. Select fewer.")
    return tuple(np.flatnonzero(np.where(moved, out, rows.left_out)).tolist())


def as_text(rows: Rows, order: Ints, selected: Bools | None, presentation: Presentation) -> str:
    """The selected rows of `order`, or all of them, for pasting into a spreadsheet."""
    order = order if selected is None else order[selected[order]]
    titles, field = (*LEADING, *rows.table.names), CsvFields("\t")
    if len(order) * len(titles) > _MOST_CELLS_COPIED:
        raise InputError("That is too many rows to copy. Select fewer, or export the table.")
    lines = ["\t".join(map(field, titles))]
    for part in chunks(len(order), len(titles)):
        page = listed_cells(rows.table, order[part], range(len(rows.table.columns)))
        for row, cells in zip(order[part], page, strict=True):
            leading = [rows.leading_text(row, at, presentation) for at in range(len(LEADING))]
            lines.append("\t".join(map(field, (*leading, *cells))))
    return "\n".join(lines) + "\n"
