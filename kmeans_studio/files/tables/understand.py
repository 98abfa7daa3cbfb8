"""From a grid of cells to a table: names, rows of data, and the kind of each column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.decimals import decimal_marks
from kmeans_studio.files.tables.layout import (
    Row,
    column_names,
    find_header,
    is_filled,
    is_import_ids,
)
from kmeans_studio.files.tables.lines import LineCells, align_row_names, check_overflow
from kmeans_studio.files.tables.margins import find_data
from kmeans_studio.files.tables.numbers import (
    Parsed,
    find_stand_ins,
    mostly_numbers,
    parse_columns,
)
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import (
    is_blank,
    is_date,
    is_missing_number,
    is_text,
    number,
    number_text,
    number_with,
)
from kmeans_studio.files.tables.table import Column, Table, check_column_count, check_row_count

_NO_ROWS = "it has no rows of data. Check that it is the right file or sheet."
_SAMPLE_CELLS = 10_000


def understand(
    grid: Cells,
    origin: Origin,
    reading: ReadOptions,
    found: DetectedLayout,
    names: Row | None = None,
) -> Table:
    """`found` is what the format's reader knows. `names` are given where the format has them."""
    check_column_count(grid.width)
    skip, depth = (0, 0) if names else find_header(grid, reading)
    first = skip + depth
    if first >= grid.height:
        raise InputError(_NO_ROWS)
    if depth == 1 and isinstance(grid, LineCells):
        align_row_names(grid, skip)
    header: list[Row] = [names] if names else [*grid.rows(np.arange(skip, first))]
    samples = _samples(grid, first)
    numeric = {
        place: texts
        for place, texts in enumerate(samples)
        if grid.typed_numbers(place) is not None or _may_be_numbers(texts, reading, found)
    }
    parsed = parse_columns(grid, first, decimal_marks(numeric, reading, found), reading)
    counted = {p: c.numbers for p, c in parsed.items() if not np.isnan(c.numbers).all()}
    label = next((p for p, texts in enumerate(samples) if p not in parsed and texts), None)
    data, notes = np.ones(grid.height, bool), list[str]()
    if not names:
        data, notes = find_data(grid, first, header, counted, label)
    if not data.any():
        raise InputError(_NO_ROWS)
    records = np.flatnonzero(data)
    check_row_count(len(records))
    if depth and isinstance(grid, LineCells):
        check_overflow(grid, skip + int(grid.lengths[skip:first].argmax()), data, counted)
    named = {place for row in header[-1:] for place, text in enumerate(row) if is_filled(text)}
    places = [p for p in range(grid.width) if p in named or _is_used(grid, p, parsed.get(p), data)]
    columns = []
    # Under its short names, Qualtrics puts the questions and a row of JSON.
    naming = header[:1] if any(map(is_import_ids, header)) and not reading.legacy else header
    for place, name in zip(places, column_names(naming, places), strict=True):
        progress.report()
        sample = tuple(text for text in samples[place] if not is_blank(text))
        headings = tuple(row[place].strip() for row in header) if depth > 1 else ()
        column = Column(name, place, "text", sample=sample, headings=headings)
        if each := parsed.get(place):
            numbers, strays = each.numbers[records], _strays(grid, place, each, data, first)
            count = int(np.isfinite(numbers).sum())
            # "<18" and ">60" beside "18-60" are bands, not measurements.
            if mostly_numbers(count, strays) and not (strays and count == each.qualified.total()):
                column = replace(column, kind="number", numbers=numbers, plain=each.plain)
                said = tuple(_column_notes(name, strays, each))
                column = replace(column, decimal=each.decimal.mark, notes=said)
                notes += said
        if column.kind == "text" and sum(map(is_date, sample[:200])) > 0.8 * len(sample[:200]):
            column = replace(column, kind="date")
        columns.append(column)
    if reading.stand_ins:
        notes += _blank_stand_ins(columns, reading.legacy)
    notes += _qualified_notes(parsed[c.place] for c in columns if c.numbers is not None)
    marks = Counter[str]()
    for each in parsed.values():
        marks.update(each.marks)
    commas = any(column.decimal == "," for column in columns)
    found = replace(
        found,
        skip_rows=skip,
        header_rows=depth,
        decimal="," if commas else ".",
        missing=tuple(mark for mark, _ in marks.most_common(8) if is_filled(mark)),
    )
    notes = [*_guess_notes(found, reading, header), *notes]
    return Table(origin, tuple(columns), grid, records, found, reading, tuple(notes))


def _guess_notes(found: DetectedLayout, reading: ReadOptions, header: list[Row]) -> Iterable[str]:
    if not found.encoding.startswith("utf") and not reading.encoding:
        yield (
            f"The text is not Unicode, and its encoding was guessed to be {found.encoding}. "
            "If letters look wrong, set it in the File panel or with --encoding."
        )
    if found.skip_rows and reading.skip_rows is None:
        rows = "1 row" if found.skip_rows == 1 else f"{found.skip_rows} rows"
        yield f"Skipped {rows} above the table. If that is wrong, set the title rows."
    numbered = any(2 * sum(number(text) is not None for text in row) > len(row) for row in header)
    if reading.header_rows is None and found.header_rows + numbered > 1:
        rows = "A row of numbers is" if found.header_rows == 1 else f"{len(header)} rows are"
        yield f"{rows} taken as the header. If that is wrong, set the header rows."


def _qualified_notes(columns: Iterable[Parsed]) -> Iterable[str]:
    if cells := sum((column.qualified for column in columns), Counter[str]()):
        yield f"Cells such as “{next(iter(cells))}” count as their numbers ({cells.total():,})."


def _samples(grid: Cells, first: int) -> list[list[str]]:
    """For each place, filled cells from all over the table."""
    count = min(
        grid.height - first,
        max(30 if grid.width < 2000 else 8, _SAMPLE_CELLS // max(grid.width, 1)),
    )
    picks = np.random.default_rng(0).choice(grid.height - first, count, replace=False)
    columns = grid.text(first + np.sort(picks), range(grid.width))
    return [list(filter(is_filled, texts)) for texts in columns]


def _may_be_numbers(sample: Sequence[str], reading: ReadOptions, found: DetectedLayout) -> bool:
    if found.format == "parquet" and not reading.legacy:
        # The file says which columns are text. Only plain numbers among them need no guess.
        others = [text for text in sample if number_with(text, reading.decimal or ".") is None]
        return all(map(is_missing_number, others))
    others = [text for text in sample if is_text(text)]
    words = sum(not is_missing_number(t) and t.strip() not in reading.missing for t in others)
    return words <= len(sample) - len(others)


def _strays(grid: Cells, place: int, column: Parsed, data: Bools, first: int) -> Counter[str]:
    """The column's stray cells, less those in notes, totals and repeated headers."""
    if not column.strays:
        return column.strays
    [texts] = grid.text(first + np.flatnonzero(~data[first:]), [place])
    return column.strays - Counter(text.strip() for text in texts)


def _is_used(grid: Cells, place: int, column: Parsed | None, data: Bools) -> bool:
    if column:
        if not np.isnan(column.numbers[data]).all():
            return True
        if not column.strays and not any(map(is_filled, column.marks)):
            return False
    records = np.flatnonzero(data)
    return any(
        any(map(is_filled, grid.text(records[part], [place])[0]))
        for part in chunks(len(records), 50)
    )


def stray_note(name: str, count: int, example: str) -> str:
    cells = f"{count:,} cells are not numbers and count"
    cells = "1 cell is not a number and counts" if count == 1 else cells
    return f"In {name}, {cells} as missing, such as “{example[:40]}”."


def _column_notes(name: str, strays: Counter[str], column: Parsed) -> Iterable[str]:
    decimal = column.decimal
    if strays:
        yield stray_note(name, strays.total(), next(iter(strays)))
    if decimal.doubtful:
        value = number_text(number(decimal.doubtful, decimal.mark) or 0.0)
        yield (
            f"In {name}, “{decimal.doubtful}” is ambiguous and was read as {value}. "
            "If that is wrong, set the decimal mark."
        )


def _blank_stand_ins(columns: list[Column], legacy: bool) -> list[str]:
    numeric = {at: c.numbers for at, c in enumerate(columns) if c.numbers is not None}
    cells, homes = Counter[float](), dict[float, list[str]]()
    for (at, numbers), values in zip(
        numeric.items(), find_stand_ins(list(numeric.values()), legacy), strict=True
    ):
        columns[at] = replace(columns[at], stand_ins=values)
        for value in values:
            hits = numbers == value
            numbers[hits] = np.nan
            cells[value] += int(hits.sum())
            homes.setdefault(value, []).append(columns[at].name)
    return [
        f"{number_text(value)} lies far outside the other values, so it counts as missing: "
        f"{cells[value]:,} cells in "
        + (f"{', '.join(names)}." if len(names) < 4 else f"{len(names)} columns.")
        for value, names in homes.items()
    ]
