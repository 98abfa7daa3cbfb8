"""From order lines to one row for each customer: recency, frequency and monetary value."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from typing import NamedTuple

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.engine.kernels.fields import summarise
from kmeans_studio.engine.kernels.jit import map_chunks
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import TEXT, ColumnCells, chunks
from kmeans_studio.files.tables.read import reread
from kmeans_studio.files.tables.spelling import is_blank
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.targets import free_name
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.prepare import dates
from kmeans_studio.jobs.points.prepare.derivation import RFM, Derivation, Orders, Total
from kmeans_studio.jobs.points.prepare.long_file import Cellwise, scan
from kmeans_studio.jobs.points.prepare.lookup import require_columns

Totals = dict[str, Array]
"""(customers,) arrays."""
PerLine = tuple[Array, Ints | slice]
"""Values, and each line's place among them."""

_EXTRA_NAMES = {"sum": "total", "count": "count of"}
_DAY_ZERO = date(1970, 1, 1)
_SORTED_LETTERS = 64
_RUN = 1 << 16


class _Summary(NamedTuple):
    """(customers,) each. All but `lines` pass over missing values."""

    lines: Floats
    filled: Floats
    negative: Floats
    total: Floats
    least: Floats
    most: Floats


@dataclass(frozen=True)
class _Lines:
    table: Table
    """The file, as far as it had to be loaded."""
    cells: dict[Column, Cellwise]
    receipts: Array | None
    """(lines,) uint64, the same for the lines of an order, and 0 where none is named."""
    names: Array
    """(customers,) as the file spells them, blanks and marks for a missing value included."""
    owners: Ints
    """(lines,) places in `names`. A line that is left out has the place after the last."""

    def summary(self, *factors: PerLine) -> _Summary:
        """Of the product of `factors`, which is worked out a run at a time to stay in the cache."""
        rows = np.tile([0, 0, 0, 0, 0, np.inf, -np.inf], (len(self.names) + 1, 1))
        for run in (slice(start, start + _RUN) for start in range(0, len(self.owners), _RUN)):
            progress.report("Adding up orders")
            values = (v[run] if isinstance(at, slice) else v.take(at[run]) for v, at in factors)
            summarise(self.owners[run], reduce(np.multiply, values), rows)
        lines, filled, negative, total, lost, least, most = rows[:-1].T
        # Adding zero turns -0 into 0.
        return _Summary(lines, filled, negative, (total + lost).round(8) + 0.0, least, most)

    def pairs(self, keys: Array, *, repeats: bool = False) -> tuple[Ints, Ints]:
        """Each line's customer and key, unless that is 0, sorted; once only, unless `repeats`."""
        # A hash loses the bits that the customer takes, which leaves 38 or more.
        bits = 64 - len(self.names).bit_length()
        mask = (1 << bits) - 1

        def pack(start: int, stop: int) -> Array:
            own, owners = keys[start:stop].astype(np.uint64), self.owners[start:stop]
            pairs: Array = (owners.astype(np.uint64) << bits | own & mask)[own != 0]
            return pairs if repeats else pairs[_starts(pairs)]

        pairs = np.concatenate(map_chunks(pack, len(keys), _RUN))
        pairs.sort()
        pairs = pairs if repeats else pairs[_starts(pairs)]
        return (pairs >> bits).view(np.int64), (pairs & mask).view(np.int64)

    def tally(self, owners: Ints) -> Floats:
        return np.bincount(owners, minlength=len(self.names) + 1)[:-1].astype(float)


def _starts(values: Array) -> Bools:
    """Where each run of equal values starts."""
    return np.concatenate([np.ones(len(values[:1]), bool), values[1:] != values[:-1]])


def customers(table: Table, wanted: Derivation) -> tuple[Table, Derivation]:
    """The table of customers, and `wanted` with its reference date and period filled in."""
    assert wanted.orders
    orders = wanted.orders
    for read in (_scanned, _loaded):
        if lines := read(table, orders):
            day = lines.cells[_columns(lines.table, orders)[1]]
            when = dates.moments(day.table, day.column).astype("M8[D]")
            days = np.where(np.isnat(when), np.nan, when.astype(float))
            dated, known = lines.summary((days, day.rows)), _named(lines.names, table)
            # A customer with no date at all may be a total or a note, which loading leaves out.
            if dated.filled[known].all():
                break
    assert lines
    if not dated.filled[known].any():
        raise InputError(
            f"No line has both a customer in {orders.customer} and a date in {orders.date}. "
            "Choose other columns."
        )
    span = np.array([dated.least[known].min(), dated.most[known].max()])
    period = dates.period_of(span.astype("M8[D]"))
    as_of = wanted.reference(period)
    until = (as_of - _DAY_ZERO).days
    if as_of < period[0]:
        raise InputError(f"The first order is of {period[0]}. Choose a later date than {as_of}.")
    if as_of < period[1]:
        late = (days > until)[day.rows]
        lines = replace(lines, owners=np.where(late, len(lines.names), lines.owners))
        dated = lines.summary((days, day.rows))
    totals = _totals(lines, orders)
    totals["dated"] = dated.filled
    totals["recency"] = np.where(dated.filled, until - dated.most, np.nan)
    known &= totals["lines"] > 0
    notes = _notes(totals, known, orders, len(lines.owners), as_of)
    if (first := dates.day_first(day.table, day.column)) is not None:
        notes.append(f"The dates in {orders.date} have their {'day' if first else 'month'} first.")
    totals = {name: values[known] for name, values in totals.items()}
    done = replace(wanted, as_of=as_of, period=period, day_first=first)
    return _as_table(lines.table, orders, totals, notes), done


def _scanned(head: Table, orders: Orders) -> _Lines | None:
    customer, day, amounts, order = _columns(head, orders)
    # A customer's number is only a name.
    customer = replace(customer, numbers=None)
    wanted = dict.fromkeys([customer, day, *amounts, *_extras(head, orders)])
    # The scan drops the minutes, by which a count of distinct dates would go.
    if day in _extras(head, orders) or not (found := scan(head, [*wanted], day, order)):
        return None
    return _owned(head, *found, customer)


def _loaded(table: Table, orders: Orders) -> _Lines:
    table = reread(table, table.reading)
    customer, _, _, order = _columns(table, orders)
    receipts = None
    for codes, texts in table.texts([customer, order] if order else [customer])[1:]:
        receipts = np.where(codes == (texts.index("") if "" in texts else -1), 0, codes + 1)
    cells = {column: Cellwise(table, column, slice(None)) for column in table.columns}
    return _owned(table, cells, receipts, customer)


def _owned(
    table: Table, cells: dict[Column, Cellwise], receipts: Array | None, customer: Column
) -> _Lines:
    who = cells[customer]
    [(codes, names)] = who.table.texts([who.column])
    owners = codes if isinstance(who.rows, slice) else who.rows
    return _Lines(table, cells, receipts, _texts(names), owners)


def _totals(lines: _Lines, orders: Orders) -> Totals:
    amounts = _columns(lines.table, orders)[2]
    spent = lines.summary(*(_numbers(lines.cells[column]) for column in amounts))
    totals = {"customer": lines.names, "lines": spent.lines, "monetary": spent.total}
    totals |= {"priced": spent.filled, "returns": spent.negative, "frequency": spent.lines}
    if lines.receipts is not None:
        totals["frequency"] = lines.tally(lines.pairs(lines.receipts)[0])
    for at, column in enumerate(_extras(lines.table, orders)):
        totals[f"extra{at}"] = _extra(lines, lines.cells[column], orders.extras[at][1])
    return totals


def _extra(lines: _Lines, cells: Cellwise, how: Total) -> Array:
    if how in ("sum", "mean"):
        each = lines.summary(_numbers(cells))
        count = np.where(each.filled, each.filled, np.nan)
        return each.total if how == "sum" else (each.total / count).round(10)
    codes, levels = cells.table.categories(cells.table.columns.index(cells.column))
    owners, keys = lines.pairs((codes + 1)[cells.rows], repeats=how != "distinct")
    if how != "commonest":
        return lines.tally(owners)
    starts = np.flatnonzero(_starts(owners) | _starts(keys))
    # A tie goes to the first value in sorted order.
    ranked = starts[np.lexsort((-np.diff(starts, append=len(keys)), owners[starts]))]
    best, commonest = ranked[_starts(owners[ranked])], np.zeros(len(lines.names) + 1, int)
    commonest[owners[best]] = keys[best]
    if cells.column.numbers is None:
        return _texts(("", *levels))[commonest[:-1]]
    return _texts(("nan", *levels))[commonest[:-1]].astype(float)


def _columns(lines: Table, orders: Orders) -> tuple[Column, Column, list[Column], Column | None]:
    """The customer's, the date's, the amount's, and the order's."""
    customer, day = _find(lines, (orders.customer, orders.date))
    order = _find(lines, (orders.order,))[0] if orders.order else None
    return customer, day, _find(lines, orders.amount), order


def _extras(lines: Table, orders: Orders) -> list[Column]:
    return _find(lines, tuple(name for name, _ in orders.extras))


def _find(lines: Table, names: tuple[str, ...]) -> list[Column]:
    return [lines.columns[at] for at in require_columns(lines, names)]


def _numbers(cells: Cellwise) -> PerLine:
    if (column := cells.column).numbers is None:
        raise InputError(f"{column.name} holds text, which can't be added up. Choose numbers.")
    return column.numbers, cells.rows


def _texts(texts: Sequence[str]) -> Array:
    array = np.empty(len(texts), TEXT)
    for part in chunks(len(texts)):
        array[part] = texts[part]
    return array


def _named(names: Array, lines: Table) -> Bools:
    """Which of the names are a customer's, and no mark for a missing value."""
    known = ~np.isin(names, np.array(lines.reading.missing, TEXT))
    # Every mark for a missing value is short, and none ends in a digit.
    short = np.flatnonzero((np.strings.str_len(names) < 10) & ~np.strings.isdigit(names))
    for at in short[np.strings.rstrip(names[short], "0123456789") == names[short]].tolist():
        known[at] &= not is_blank(names[at])
    return known


def _notes(totals: Totals, known: Bools, orders: Orders, lines: int, as_of: date) -> list[str]:
    used, dated, priced, returns = (
        int(totals[name][known].sum()) for name in ("lines", "dated", "priced", "returns")
    )
    worth = f"worth {totals['monetary'][~known].sum():,.0f}"
    counted = (
        (lines - int(totals["lines"].sum()), f"Left out, as later than {as_of}"),
        (totals["lines"][~known].sum(), f"Left out, with no {orders.customer} ({worth})"),
        (used - dated, f"Counted, but with no date in {orders.date}"),
        (used - priced, "Counted, but with no amount"),
        (returns, "Returns, which subtract"),
    )
    return [
        f"{used:,} lines make {count(int(known.sum()), 'customer')}, as of {as_of}: recency from "
        f"{orders.date}, frequency from {orders.order or 'the lines'}, and monetary value from "
        f"{' × '.join(orders.amount)}.",
        *(f"{what}: {count(int(n), 'line')}." for n, what in counted if n),
    ]


def _sorted(names: Array) -> Array:
    """The order of the names: by value if all are numbers."""
    lengths = np.strings.str_len(names)
    # numpy sorts numbers, and text of a fixed width, without holding the GIL.
    for kind in (float, f"U{min(lengths.max(), _SORTED_LETTERS)}"):
        with suppress(ValueError):
            keys = np.concatenate([names[part].astype(kind) for part in chunks(len(names))])
            break
    rows = np.argsort(lengths, kind="stable")
    return rows[np.argsort(keys[rows], kind="stable")]


def _as_table(lines: Table, orders: Orders, totals: Totals, notes: list[str]) -> Table:
    """Sorted by customer, and exported in the dialect of `lines`."""
    customer, _, amounts, _ = _columns(lines, orders)
    rows = _sorted(totals["customer"])
    named = {name: totals[name] for name in RFM}
    for at, (name, how) in enumerate(orders.extras):
        title = f"{_EXTRA_NAMES.get(how, how)} {name}"
        named[free_name(title, named.__contains__)] = totals[f"extra{at}"]
    named = {free_name(customer.name, named.__contains__): totals["customer"], **named}
    grid = ColumnCells([each[rows] for each in named.values()], len(rows))
    samples = grid.text(np.arange(0, len(rows), len(rows) // 300 + 1), range(grid.width))
    columns = []
    for place, (name, sample) in enumerate(zip(named, samples, strict=True)):
        column = Column(name, place, "text", sample=tuple(filter(None, sample)))
        if (numbers := grid.typed_numbers(place)) is not None:
            column = replace(column, kind="number", numbers=numbers.astype(float), plain=True)
            column = column if name.startswith("commonest ") else replace(column, meaning="measure")
        columns.append(column if place else replace(column, meaning="identifier"))
    # A note on a column that plays no part, such as the C of a cancelled invoice, would puzzle.
    idle = {note for column in lines.columns if column not in amounts for note in column.notes}
    return Table(
        lines.origin,
        tuple(columns),
        grid,
        np.arange(len(rows)),
        replace(lines.understood, skip_rows=0, header_rows=0),
        lines.reading,
        (*(note for note in lines.notes if note not in idle), *notes),
        lines.pasted,
        base=lines,
    )
