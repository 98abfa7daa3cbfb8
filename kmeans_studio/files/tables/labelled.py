"""Writes a table back as it was, titles and notes included, with columns added on the right."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.tables import write
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.options import DetectedLayout
from kmeans_studio.files.tables.spelling import is_formula, number_with
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.tables.write import CsvFields

# A sheet would drop a leading zero or plus, a sixteenth digit, a currency or a percent sign.
_SAFE_NUMBER = re.compile(r"(?!-?0\d)-?[\d.,]+([eE][-+]?\d+)?")
_LONG_INTEGER = re.compile(r"-?\d{16,}")


@dataclass(frozen=True)
class Added:
    """The new columns."""

    names: Sequence[str]
    choices: Sequence[Sequence[str | int]]
    """The cells that a row can get."""
    picks: Ints
    """(rows,) each row's choice, or -1 for blanks."""


def write_labelled(target: Path, table: Table, added: Added, inputs: Sequence[Path]) -> list[str]:
    """As xlsx, or as text in the source's own dialect. Returns sentences for the user."""
    tails = [*added.choices, added.names, [""] * len(added.names)]
    picks = np.full(table.grid.height, -1, np.int32)
    picks[table.records] = added.picks
    header: list[str] = []
    if table.understood.header_rows:
        picks[table.understood.skip_rows] = -2
    else:
        header = [""] * table.grid.width + [*added.names]
        for column in table.columns:
            header[column.place] = column.name
    if not write.is_workbook(target):
        return _write_text(target, table, header, tails, picks, inputs)
    if table.grid.height + bool(header) > write.SHEET_ROWS:
        raise write.too_large(target)
    sheet = table.understood.sheet if table.understood.format == "sheet" else None
    write.write_workbook(target, _sheet_rows(table, header, tails, picks), inputs, sheet)
    return []


def _sheet_rows(
    table: Table, header: list[str], tails: Sequence[Sequence[object]], picks: Ints
) -> Iterator[Sequence[object]]:
    grid, found = table.grid, table.understood
    if header:
        yield header
    numeric = [column for column in table.columns if column.numbers is not None]
    body = found.skip_rows + found.header_rows
    for part in chunks(grid.height, grid.width, "Writing"):
        columns = list(grid.values(np.arange(part.start, part.stop), range(grid.width)))
        for column in numeric if found.format != "sheet" else ():
            cells, top = columns[column.place], max(0, body - part.start)
            columns[column.place] = [*cells[:top], *(typed(c, column) for c in cells[top:])]
        for row, pick in zip(zip(*columns, strict=True), picks[part].tolist(), strict=True):
            yield (*row, *tails[pick])


def typed(cell: object, column: Column) -> object:
    """A number, where a sheet can hold it as one without loss."""
    text = str(cell).strip()
    if _LONG_INTEGER.fullmatch(text):
        return text
    if isinstance(cell, str) and _SAFE_NUMBER.fullmatch(text):
        value = number_with(text, column.decimal)
        return cell if value is None else value
    return cell


def _dialect(
    target: Path, table: Table, tails: Sequence[Sequence[object]]
) -> tuple[DetectedLayout, list[str]]:
    found, suffix = table.understood, target.suffix.lower()
    if found.format != "text" or table.pasted is not None:
        # Excel needs the byte order mark to see that text is UTF-8.
        seen = [*table.names, *(text for c in table.columns for text in c.sample), str(tails)]
        found = DetectedLayout("text", preamble="" if "".join(seen).isascii() else "\ufeff")
    usual = "," if (suffix, found.separator) == (".csv", " ") else found.separator
    if (separator := "\t" if suffix == ".tsv" else usual) != found.separator:
        mark = "\ufeff" * ("\ufeff" in found.preamble)
        found = replace(found, separator=separator, preamble=mark)
    try:
        "".join(str(cell) for tail in tails for cell in tail).encode(found.encoding)
    except UnicodeEncodeError:
        note = f"The names don't fit the source's {found.encoding}, so the export is UTF-8."
        return replace(found, encoding="utf-8", preamble="\ufeff" + found.preamble), [note]
    return found, []


def _write_text(
    target: Path,
    table: Table,
    header: list[str],
    tails: Sequence[Sequence[object]],
    picks: Ints,
    inputs: Sequence[Path],
) -> list[str]:
    dialect, notes = _dialect(target, table, tails)
    separator, field = dialect.separator, CsvFields(dialect.separator)
    endings = ["".join(separator + field(str(c)) for c in tail) + dialect.newline for tail in tails]
    formulas = np.array([sum(is_formula(str(cell)) for cell in tail) for tail in tails])
    field.guarded = int(formulas[picks].sum())
    blank = _blank_records(table)
    with (
        writing(target, inputs) as scratch,
        scratch.open("w", encoding=dialect.encoding, newline="") as stream,
    ):
        stream.write(dialect.preamble)
        if header:
            stream.write(separator.join(map(field, header)) + dialect.newline)
        for part in chunks(table.grid.height, table.grid.width, "Writing"):
            lines = _lines(table, np.arange(part.start, part.stop), dialect, field)
            lines = [a + endings[b] for a, b in zip(lines, picks[part].tolist(), strict=True)]
            for record in blank[(blank >= part.start) & (blank < part.stop)].tolist():
                lines[record - part.start] = dialect.newline
            stream.write("".join(lines))
    return notes + write.guard_notes(field.guarded)


def _blank_records(table: Table) -> Ints:
    """Other programs skip a blank line, but take a row of bare commas for a header or for data."""
    grid, top = table.grid, np.arange(table.understood.skip_rows)
    records = top[[not "".join(row).strip() for row in grid.rows(top)]]
    if isinstance(grid, LineCells):
        short = np.flatnonzero(grid.lengths < min(2, grid.width))
        short = short[np.isin(short, table.records, kind="table", invert=True)]
        records = np.union1d(records, short[[not line.strip() for line in grid.lines(short)]])
    return records


def _lines(table: Table, records: Ints, dialect: DetectedLayout, field: CsvFields) -> list[str]:
    grid, separator = table.grid, dialect.separator
    if not isinstance(grid, LineCells) or grid.separator != separator:
        columns: list[Iterable[str]] = []
        for place, texts in enumerate(grid.text(records, range(grid.width))):
            typed = grid.typed_numbers(place) is not None
            if typed and dialect.decimal == ",":
                texts, typed = [text.replace(".", ",") for text in texts], False
            columns.append(texts if typed else field.each(texts))
        return list(map(separator.join, zip(*columns, strict=True)))
    # A line is repeated as it stands, unless it is short or may hold a formula.
    lines = grid.lines(records)
    first, last = np.searchsorted(table.records, [records[0], records[-1] + 1])
    rewrite = np.ones(len(records), bool)
    rewrite[table.records[first:last] - records[0]] = False
    rewrite |= grid.lengths[records] < grid.width
    wordy = [column.place for column in table.columns if not column.plain]
    for texts in grid.text(records, wordy) if wordy else ():
        rewrite |= np.fromiter(map(is_formula, texts), bool, len(texts))
    for at, row in zip(np.flatnonzero(rewrite), grid.rows(records[rewrite]), strict=True):
        if len(row) > grid.lengths[records[at]] or any(map(is_formula, row)):
            lines[at] = separator.join(map(field, row))
    return lines
