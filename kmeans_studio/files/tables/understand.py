"""From a grid of cells to a table: names, rows of data, and the kind of each column."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.layout import Row, column_names, find_header, is_filled
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.margins import find_data
from kmeans_studio.files.tables.numbers import (
    Evidence,
    Parsed,
    find_stand_ins,
    mostly_numbers,
    parse_column,
)
from kmeans_studio.files.tables.options import Decimal, Reading, Understood
from kmeans_studio.files.tables.ragged import align_row_names, check_overflow
from kmeans_studio.files.tables.spelling import (
    is_blank,
    is_date,
    is_missing_number,
    number,
    number_text,
)
from kmeans_studio.files.tables.table import Column, Table, check_row_count

_SAMPLE_CELLS = 10_000


def understand(
    grid: Cells, origin: Origin, reading: Reading, found: Understood, names: Row | None = None
) -> Table:
    """`found` is what the format's reader knows. `names` are given where the format has them."""
    skip, depth = (0, 0) if names else find_header(grid, reading)
    first = min(skip + depth, grid.height)
    if depth == 1 and isinstance(grid, LineCells) and skip < grid.height:
        align_row_names(grid, skip)
    header = [names] if names else grid.rows(np.arange(min(skip, first), first))
    samples = _samples(grid, first)
    numeric = [place for place, texts in enumerate(samples) if _may_be_numbers(texts, reading)]
    decimals, doubts = _decimal_marks({p: samples[p] for p in numeric}, reading, found)
    parsed = _parse(grid, first, decimals, reading)
    label = next((p for p, texts in enumerate(samples) if p not in parsed and texts), None)
    counted = {p: c.numbers for p, c in parsed.items() if not np.isnan(c.numbers[first:]).all()}
    data, notes = (
        (np.ones(grid.height, bool), [])
        if names
        else find_data(grid, first, header, counted, label)
    )
    records = np.flatnonzero(data)
    if not len(records):
        raise InputError("it has no rows of data. Check that it is the right file or sheet.")
    check_row_count(len(records))
    if depth and isinstance(grid, LineCells):
        check_overflow(grid, skip + int(grid.lengths[skip:first].argmax()), data, counted)
    strays = {place: _strays(grid, place, c, data, first) for place, c in parsed.items()}
    places = [
        place
        for place in range(grid.width)
        if any(is_filled(row[place]) for row in header[-1:]) or _is_used(grid, place, parsed, data)
    ]
    columns = []
    for place, name in zip(places, column_names(header, places), strict=True):
        sample = tuple(text for text in samples[place] if not is_blank(text))
        numbers = parsed[place].numbers[records] if place in parsed else None
        if numbers is not None and mostly_numbers(int(np.isfinite(numbers).sum()), strays[place]):
            columns.append(
                Column(
                    name,
                    place,
                    "number",
                    numbers,
                    sample,
                    decimal=decimals[place],
                    plain=parsed[place].plain,
                )
            )
            notes += _column_notes(name, strays[place], doubts.get(place), decimals[place])
        else:
            dated = sum(map(is_date, sample)) > 0.8 * len(sample)
            columns.append(Column(name, place, "date" if dated else "text", sample=sample))
    if reading.stand_ins:
        notes += _blank_stand_ins(columns)
    marks = sum((column.marks for column in parsed.values()), Counter[str]())
    commas = any(decimals[place] == "," for place in counted)
    found = replace(
        found,
        skip_rows=skip,
        header_rows=depth,
        decimal=reading.decimal or ("," if commas else "."),
        missing=tuple(mark for mark, _ in marks.most_common(8) if is_filled(mark)),
    )
    return Table(origin, tuple(columns), grid, records, found, reading, tuple(notes))


def _parse(
    grid: Cells, first: int, decimals: dict[int, Decimal], reading: Reading
) -> dict[int, Parsed]:
    """The columns that turn out to hold more numbers than words, by place."""
    parsed = {}
    for decimal in set(decimals.values()):
        places = [place for place, mark in decimals.items() if mark == decimal]
        for place, bare in zip(places, grid.bare_numbers(places, decimal), strict=True):
            progress.report()
            column = parse_column(grid, place, bare, first, decimal, reading.missing)
            if not column.strays or np.isfinite(bare).sum() > column.strays.total():
                parsed[place] = column
    return dict(sorted(parsed.items()))


def _samples(grid: Cells, first: int) -> list[list[str]]:
    """For each place, filled cells from all over the table."""
    count = min(grid.height - first, max(30, _SAMPLE_CELLS // max(grid.width, 1)))
    picks = np.random.default_rng(0).choice(grid.height - first, count, replace=False)
    columns = grid.text(first + np.sort(picks), range(grid.width))
    return [list(filter(is_filled, texts)) for texts in columns]


def _may_be_numbers(sample: Sequence[str], reading: Reading) -> bool:
    others = [text for text in sample if number(text) is None]
    words = sum(not is_missing_number(t) and t.strip() not in reading.missing for t in others)
    return words <= len(sample) - len(others)


def _decimal_marks(
    samples: dict[int, list[str]], reading: Reading, found: Understood
) -> tuple[dict[int, Decimal], dict[int, str]]:
    """Each column's mark; and for those where it is a guess, a cell that shows the doubt."""
    if reading.decimal:
        return dict.fromkeys(samples, reading.decimal), {}
    evidence = {place: Evidence.of(sample) for place, sample in samples.items()}
    votes = Counter(each.mark for each in evidence.values() if each.mark)
    usual = votes.most_common(1)[0][0] if votes else None
    # One column's 987 beside 1,234 speaks for the others too.
    witness = max(evidence.values(), key=lambda e: (bool(e.doubtful), e.hundreds), default=None)
    marks: dict[int, Decimal] = {}
    doubts = {}
    for place, each in evidence.items():
        marks[place] = each.mark or usual or (witness or each).guess(found.separator)
        ordinary = marks[place] == "." and found.separator != ";" and "." in each.doubtful
        if each.doubtful and not (each.mark or usual or ordinary):
            doubts[place] = each.doubtful
    return marks, doubts


def _strays(grid: Cells, place: int, column: Parsed, data: np.ndarray, first: int) -> Counter[str]:
    """The column's stray cells, less those in notes, totals and repeated headers."""
    if not column.strays:
        return column.strays
    [texts] = grid.text(first + np.flatnonzero(~data[first:]), [place])
    return column.strays - Counter(text.strip() for text in texts)


def _is_used(grid: Cells, place: int, parsed: dict[int, Parsed], data: np.ndarray) -> bool:
    if column := parsed.get(place):
        if not np.isnan(column.numbers[data]).all():
            return True
        if not column.strays and not any(map(is_filled, column.marks)):
            return False
    records = np.flatnonzero(data)
    return any(
        any(map(is_filled, grid.text(records[part], [place])[0]))
        for part in chunks(len(records), 50)
    )


def _column_notes(
    name: str, strays: Counter[str], doubtful: str | None, decimal: Decimal
) -> Iterable[str]:
    if strays:
        count, example = strays.total(), next(iter(strays))[:40]
        cells = (
            "1 cell is not a number and counts"
            if count == 1
            else (f"{count:,} cells are not numbers and count")
        )
        yield f"In {name}, {cells} as missing, such as “{example}”."
    if doubtful:
        yield (
            f"In {name}, “{doubtful}” is ambiguous and was read as "
            f"{number_text(number(doubtful, decimal) or 0.0)}. If that is wrong, set the decimal mark."
        )


def _blank_stand_ins(columns: list[Column]) -> list[str]:
    numeric = {at: c.numbers for at, c in enumerate(columns) if c.numbers is not None}
    cells, homes = Counter[float](), dict[float, list[str]]()
    for (at, numbers), values in zip(
        numeric.items(), find_stand_ins(list(numeric.values())), strict=True
    ):
        columns[at] = replace(columns[at], stand_ins=values)
        for value in values:
            hits = numbers == value
            numbers[hits] = np.nan
            cells[value] += int(hits.sum())
            homes.setdefault(value, []).append(columns[at].name)
    return [
        f"{number_text(value)} lies far outside the other values, so it counts as missing: "
        f"{cells[value]:,} cells in {', '.join(names) if len(names) < 4 else f'{len(names)} columns'}."
        for value, names in homes.items()
    ]
