"""From a grid of cells to a table: names, rows of data, and the kind of each column."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables import spelling
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.layout import Row, column_names, find_header
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.margins import find_data
from kmeans_studio.files.tables.numbers import Parsed, blank_stand_ins, parse_columns
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import is_filled, is_missing_number, is_text, number_with
from kmeans_studio.files.tables.table import Column, Table, check_size
from kmeans_studio.limits import MAX_ROWS

_NO_ROWS = "it has no rows of data. Check that it is the right file or sheet."
_SAMPLE_CELLS = 10_000


def understand(
    grid: Cells, origin: Origin, reading: ReadOptions, found: DetectedLayout, names: Row = ()
) -> Table:
    """`found` is what the format's reader knows. `names` are given where the format has them."""
    check_size(min(grid.height, MAX_ROWS), grid.width)
    skip, depth = (0, 0) if names else find_header(grid, reading)
    if (first := skip + depth) >= grid.height:
        raise InputError(_NO_ROWS)
    if depth == 1 and isinstance(grid, LineCells):
        grid.align_row_names(skip)
    header: list[Row] = [names] if names else [*grid.rows(np.arange(skip, first))]
    samples = _samples(grid, first)
    numeric = {p: each for p, each in enumerate(samples) if _may_be_numbers(each, reading, found)}
    parsed = parse_columns(grid, first, numeric, reading, found)
    counted = {p: c.numbers for p, c in parsed.items() if not np.isnan(c.numbers).all()}
    label = next((p for p, texts in enumerate(samples) if p not in parsed and texts), None)
    every = np.ones(grid.height, bool), list[str]()
    data, notes = every if names else find_data(grid, first, header, counted, label)
    if not data.any():
        raise InputError(_NO_ROWS)
    check_size(int(data.sum()))
    if depth and isinstance(grid, LineCells):
        grid.check_overflow(int(grid.lengths[skip:first].max()), data, counted)
    named = {place for row in header[-1:] for place, text in enumerate(row) if is_filled(text)}
    places = [p for p in range(grid.width) if p in named or _is_used(grid, p, parsed.get(p), data)]
    # Under its short names, Qualtrics puts the questions and a row of JSON.
    qualtrics = not reading.legacy and any('{"ImportId"' in "".join(row) for row in header)
    columns, marks, qualified = [], Counter[str](), Counter[str]()
    for place, name in zip(places, column_names(header[: qualtrics or None], places), strict=True):
        progress.report()
        sample = tuple(text for text in samples[place] if not spelling.is_blank(text))
        headings = tuple(row[place].strip() for row in header) if depth > 1 else ()
        column = Column(name, place, "text", sample=sample, headings=headings)
        if place in parsed and (numbered := _as_numbers(column, parsed[place], grid, data, first)):
            column, notes = numbered, [*notes, *numbered.notes]
            marks.update(parsed[place].marks)
            qualified.update(parsed[place].qualified)
        elif sum(map(spelling.is_date, sample[:200])) > 0.8 * len(sample[:200]):
            column = replace(column, kind="date")
        columns.append(column)
    notes += blank_stand_ins(columns, reading.legacy) if reading.stand_ins else ()
    if cell := next(iter(qualified), None):
        notes.append(f"Cells such as “{cell}” count as their numbers ({qualified.total():,}).")
    missing = tuple(mark for mark, _ in marks.most_common(8) if is_filled(mark))
    found = replace(found, skip_rows=skip, header_rows=depth, missing=missing)
    found = replace(found, decimal="," if any(c.decimal == "," for c in columns) else ".")
    said = (*_guess_notes(found, reading, header), *notes)
    return Table(origin, tuple(columns), grid, np.flatnonzero(data), found, reading, said)


def _as_numbers(
    column: Column, each: Parsed, grid: Cells, data: Bools, first: int
) -> Column | None:
    """A few odd cells, or one odd word again and again, do not make a column text."""
    numbers, strays = each.numbers[data], each.strays
    if strays:
        [aside] = grid.text(first + np.flatnonzero(~data[first:]), [column.place])
        strays = strays - Counter(text.strip() for text in aside)
    count, odd = int(np.isfinite(numbers).sum()), strays.total()
    # "<18" and ">60" beside "18-60" are bands, not measurements.
    bands = odd and count == each.qualified.total()
    if bands or not (count >= 9 * odd or (len(strays) <= 3 and count > odd)):
        return None
    plain = not each.strays and not any(map(spelling.is_formula, each.marks | each.qualified))
    column = replace(column, kind="number", numbers=numbers, decimal=each.decimal, plain=plain)
    return replace(column, notes=tuple(each.notes(column.name, strays)))


def _guess_notes(found: DetectedLayout, reading: ReadOptions, header: list[Row]) -> Iterator[str]:
    if not found.encoding.startswith("utf") and not reading.encoding:
        guess = f"The encoding was guessed to be {found.encoding}."
        yield f"{guess} If letters look wrong, set it in the File panel or with --encoding."
    if found.skip_rows and reading.skip_rows is None:
        rows = "1 row" if found.skip_rows == 1 else f"{found.skip_rows} rows"
        yield f"Skipped {rows} above the table. If that is wrong, set the title rows."
    numbered = any(2 * sum(map(is_text, row)) < len(row) for row in header)
    if reading.header_rows is None and found.header_rows + numbered > 1:
        rows = "A row of numbers is" if found.header_rows == 1 else f"{len(header)} rows are"
        yield f"{rows} taken as the header. If that is wrong, set the header rows."


def _samples(grid: Cells, first: int) -> list[list[str]]:
    """For each place, filled cells from all over the table."""
    count = max(30 if grid.width < 2000 else 8, _SAMPLE_CELLS // max(grid.width, 1))
    rows = grid.height - first
    picks = np.sort(np.random.default_rng(0).choice(rows, min(rows, count), replace=False))
    return [[*filter(is_filled, texts)] for texts in grid.text(first + picks, range(grid.width))]


def _may_be_numbers(sample: Sequence[str], reading: ReadOptions, found: DetectedLayout) -> bool:
    marked = (text for text in sample if text.strip() not in reading.missing)
    cells = [text for text in marked if not is_missing_number(text)]
    if found.format == "parquet" and not reading.legacy and reading.decimal != ",":
        # The file says which columns are text. Only plain numbers among them need no guess.
        return all(number_with(text, ".") is not None for text in cells)
    return 2 * sum(map(is_text, cells)) <= len(cells)


def _is_used(grid: Cells, place: int, column: Parsed | None, data: Bools) -> bool:
    if column and not (column.strays or any(map(is_filled, column.marks))):
        return not np.isnan(column.numbers[data]).all()
    records = np.flatnonzero(data)
    runs = (grid.text(records[part], [place])[0] for part in chunks(len(records), 50))
    return any(any(map(is_filled, texts)) for texts in runs)
