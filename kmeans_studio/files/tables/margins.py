"""Rows among the data that are not data: empty ones, repeated headers, totals and notes."""

import re
from collections.abc import Sequence

import numpy as np

from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.layout import Row
from kmeans_studio.files.tables.spelling import is_filled, is_missing_number

_SUMMARY = re.compile(
    r"\W*((grand|sub|overall)[- ]?)?(totals?|totaal|totale|totalt|sum|summe|suma|somme|gesamt\w*"
    r"|insgesamt|zwischensumme|razem|итого|всего|合计|总计|合計|總計|합계|총계|계|average|avg|mean"
    r"|median|mittelwert|durchschnitt|moyenne|min|max|minimum|maximum|count|std|stdev)"
    r"( (général|general|geral|result|all))?\W*(\(.*\))?",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"\b(sub-?)?total\b|summe|ergebnis|小计|小計|소계", re.IGNORECASE)
_REMARK = re.compile(
    r"(sources?|notes?|quelle|stand|fuente|nota|remarks?|generated|exported)\b.*:"
    r"|.*:$|©|\(\d+ rows?|[-_=`]{3,}$|\x1a",
    re.IGNORECASE,
)
_TAIL = 60


def find_data(
    grid: Cells, first: int, header: Sequence[Row], numbers: dict[int, Floats], label: int | None
) -> tuple[Bools, list[str]]:
    """Which records are data, and sentences on the rest.

    `numbers` holds the numeric columns by place; `label` is the place of the first text column.
    """
    data = np.arange(grid.height) >= first
    counts = np.zeros(grid.height, np.int32)
    for column in numbers.values():
        counts += ~np.isnan(column)
    bare = np.flatnonzero(data & (counts == 0))
    headers = {tuple(row) for row in header}
    for part in chunks(len(bare), grid.width):
        rows = grid.rows(bare[part])
        data[bare[part]] = [any(map(is_filled, row)) and row not in headers for row in rows]
    if not numbers:
        return data, []
    notes, totals = _trim_foot(grid, data, counts, numbers)
    totals += _trim_subtotals(grid, data, numbers, label)
    found = {"totals": totals, "notes below the data": notes}
    return data, [f"Left out {n} row{'s' * (n > 1)} of {what}." for what, n in found.items() if n]


def _trim_foot(
    grid: Cells, data: Bools, counts: Ints, numbers: dict[int, Floats]
) -> tuple[int, int]:
    """Take notes and totals off the end of `data`, and count each."""
    records = np.flatnonzero(data)
    usual = grid.rows(records[: min(_TAIL, len(records) // 2 + 1)])
    fill = np.median([sum(map(is_filled, row)) for row in usual] or [0])
    labels = {_label(row) for row in usual}
    wordiest = max((len(label.split()) for label in labels), default=0)
    leftmost = min((p for row in usual for p, t in enumerate(row) if is_filled(t)), default=0)
    notes = totals = 0
    tail = records[1:][-_TAIL:][::-1]
    rows, held = grid.rows(tail), numbers.items()
    for at, (record, row) in enumerate(zip(tail, rows, strict=True)):
        label, filled = _label(row), sum(map(is_filled, row))
        apart = at > 0 or not data[record - 1]
        data[record] = False
        titled = _SUMMARY.fullmatch(label) and label not in labels
        # On its own, a last row called Max is somebody's.
        if label.lower() in ("max", "min", "count", "sum") and not apart:
            titled = any(_SUMMARY.fullmatch(above) for above in {*map(_label, rows[1:2])} - {label})
        if counts[record] and (titled or _adds_up(row, record, data, numbers)):
            totals += 1
            continue
        words = any(np.isnan(v[record]) and not is_missing_number(row[p]) for p, v in held)
        indented, sparse = not is_filled(row[leftmost]), filled <= fill / 2
        prose = indented or apart or len(label.split()) > wordiest
        stray = (apart and indented) or (prose and not is_missing_number(label))
        is_note = words or (sparse and stray)
        if counts[record]:
            is_note = sparse and (words or not data[record - 1]) and filled > counts[record]
        if not (is_note or (_REMARK.match(label) and not any(map(_REMARK.match, labels)))):
            data[record] = True
            break
        notes += 1
    return notes, totals


def _label(row: Row) -> str:
    return next((text.strip() for text in row if is_filled(text)), "")


def _adds_up(row: Row, record: int, others: Bools, numbers: dict[int, Floats]) -> bool:
    """Whether the record holds the sums of `others`, too often for it to be chance."""
    hits = misses = 0
    for column in numbers.values():
        if misses > 8 + hits:
            return False
        value = column[record]
        if not np.isnan(value) and value != 0:
            known = others & ~np.isnan(column)
            close = np.isclose(column.sum(where=known), value, rtol=1e-3, atol=0)
            hit = bool(close and np.count_nonzero(column[known]) > 1)
            hits, misses = hits + hit, misses + (not hit)
    if _TOTAL.search(" ".join(row)) or _SUMMARY.fullmatch(_label(row)):
        return hits > 0
    # In a short table of bare numbers, 1 + 2 + 3 may well be followed by 6.
    marked = len(row) > len(numbers) or not all(row)
    return hits > misses and int(others.sum()) >= (3 if hits > 1 and marked else 8)


def _trim_subtotals(grid: Cells, data: Bools, numbers: dict[int, Floats], label: int | None) -> int:
    """A total in the first row, and totals of groups. A firm called Total does not add up."""
    records = np.flatnonzero(data)
    suspects = records[:1].tolist()
    # Reports with subtotals are written for people, so they are short.
    if label is not None and 1 < len(records) <= 50_000:
        [texts] = grid.text(records[1:], [label])
        suspects += records[1:][[bool(_TOTAL.search(text)) for text in texts]][:1000].tolist()
    start = found = 0
    for record, row in zip(suspects, grid.rows(np.array(suspects, int)), strict=True):
        others = data.copy()
        others[record] = False
        if record != records[0]:
            others[:start] = others[record:] = False
        if _adds_up(row, record, others, numbers):
            data[record], start, found = False, record, found + 1
    return found
