"""Follows a table that has changed since its work was saved: the same columns, the same people."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.description import RowDigests
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.prepare.derive import before_recoding, derive
from kmeans_studio.jobs.points.prepare.lookup import find_columns
from kmeans_studio.jobs.points.settings import Model, Settings

_PAGE_CELLS = 200_000


def digest_rows(source: Table, settings: Settings) -> RowDigests:
    """Of the rows left out. A customer is the same whatever they have bought since."""
    table = before_recoding(_derived(source, settings))
    rows = [row for row in settings.left_out if 0 <= row < table.row_count]
    names = table.names[: 1 if table.base else None]
    return RowDigests(names, tuple(_digests(table, rows, range(len(names)))))


def _derived(source: Table, settings: Settings) -> Table:
    try:
        return derive(source, settings)
    except InputError:
        return source


def find_rows(table: Table, saved: RowDigests | None) -> tuple[int, ...]:
    """Where those rows are now. Of several that are alike, the first stand for any."""
    table = before_recoding(table)
    found = find_columns(table, saved.columns) if saved else [None]
    columns = [at for at in found if at is not None]
    if saved is None or len(columns) < len(found):
        return ()
    wanted, rows = Counter(saved.digests), []
    for row, digest in enumerate(_digests(table, range(table.row_count), columns)):
        if wanted[digest]:
            wanted[digest] -= 1
            rows.append(row)
    return tuple(rows)


def follow(
    settings: Settings, saved: RowDigests | None, model: Model | None, table: Table
) -> tuple[Settings, list[str]]:
    """A new column is not clustered unasked, and one that is gone no longer is."""
    ticked = tuple(feature.name for feature in model.features) if model else settings.columns or ()
    table = _derived(table, replace(settings, columns=ticked))

    def present(names: tuple[str, ...]) -> tuple[str, ...]:
        pairs = zip(names, find_columns(table, names), strict=True)
        return tuple(name for name, at in pairs if at is not None)

    columns, left_out = present(ticked), find_rows(table, saved)
    notes = [f"Its column “{name}” is gone." for name in ticked if name not in columns]
    if lost := len(settings.left_out) - len(left_out):
        notes.append(f"{count(lost, 'left-out row')} can't be recognised in it any more.")
    log = present(settings.log)
    return replace(settings, columns=columns or None, log=log, left_out=left_out), notes


def _digests(table: Table, rows: Sequence[int], columns: Sequence[int]) -> Iterator[str]:
    """Numbers count by value, since a spreadsheet respells them when it saves."""
    numbers = [table.columns[at].numbers for at in columns]
    size = _PAGE_CELLS // len(columns) + 1
    for start in range(0, len(rows), size):
        progress.report("Recognising rows", start / len(rows))
        page = list(rows[start : start + size])
        for row, cells in zip(page, table.cells(page, columns), strict=True):
            values = [
                cell.strip() if held is None else float(held[row])
                for cell, held in zip(cells, numbers, strict=True)
            ]
            yield hashlib.blake2b(ascii(values).encode(), digest_size=8).hexdigest()
