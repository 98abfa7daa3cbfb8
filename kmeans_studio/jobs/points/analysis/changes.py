"""What changed between saved work and the file that it was applied to: sizes, and who moved."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kmeans_studio.arrays import Array, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import TEXT, chunks
from kmeans_studio.files.tables.table import Table


@dataclass(frozen=True, eq=False)
class Moves:
    """Everyone who has a segment in either file. Segment k stands for having none."""

    column: str
    identifiers: Array
    was: Ints
    now: Ints
    k: int

    @cached_property
    def counts(self) -> Ints:
        """(k + 1, k + 1) from each segment, or new, to each segment, or lapsed."""
        side = self.k + 1
        return np.bincount(self.was * side + self.now, minlength=side**2).reshape(side, side)


@dataclass(frozen=True, eq=False)
class Changes:
    since: str
    """The earlier file's name."""
    sizes: tuple[int, ...]
    """As they were saved."""
    moves: Moves | None = None
    unmatched: str = ""
    """Why there are no moves."""
    warnings: tuple[str, ...] = ()


def match(columns: list[str], k: int, *files: tuple[Table, Ints]) -> Moves:
    """By the first of `columns` that tells rows apart in both the earlier and the later file.

    Each table comes with its (rows,) labels, -1 for a row that has none.
    """
    shared = [name for name in columns if all(name in table.names for table, _ in files)]
    for name in shared:
        each = [_identified(table, name, labels) for table, labels in files]
        if len({keys.dtype for keys, _ in each}) > 1:
            each = [(np.strings.replace(keys.astype(TEXT), ".0", ""), own) for keys, own in each]
        (old, old_labels), (new, new_labels) = each
        identifiers, places = np.unique(np.concatenate([old, new]), return_inverse=True)
        was, now = np.full((2, len(identifiers)), k)
        was[places[: len(old)]], now[places[len(old) :]] = old_labels, new_labels
        if ((was < k).sum(), (now < k).sum()) == (len(old), len(new)):
            return Moves(name, identifiers, was, now, k)
    if shared:
        raise InputError(f"{shared[0]} repeats, so it does not tell who is who.")
    raise InputError("the two files share no identifier, such as a customer number.")


def _identified(table: Table, name: str, labels: Ints) -> tuple[Array, Ints]:
    """The identifiers and labels of the rows that have both."""
    index, rows = table.names.index(name), np.flatnonzero(labels >= 0)
    numbers = table.columns[index].numbers
    # Longer numbers have lost digits.
    if numbers is not None and not (np.abs(numbers) >= 2**53).any():
        rows = rows[~np.isnan(numbers[rows])]
        return numbers[rows], labels[rows]
    keys = np.empty(len(rows), TEXT)
    for part in chunks(len(rows), doing="Matching rows"):
        keys[part] = [text.strip() for (text,) in table.cells(rows[part], [index])]
    return keys[keys != ""], labels[rows[keys != ""]]
