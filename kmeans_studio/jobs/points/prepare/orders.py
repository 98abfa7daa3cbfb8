"""From order lines to one row for each customer: recency, frequency and monetary value."""

import glob
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date

import duckdb
import numpy as np

from kmeans_studio.arrays import Array, Bools
from kmeans_studio.errors import InputError
from kmeans_studio.files.database import connect, fetch
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.cells import TEXT, ColumnCells, chunks
from kmeans_studio.files.tables.read import is_gzip, reread
from kmeans_studio.files.tables.spelling import is_blank
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.tables.text import HEAD_LINES
from kmeans_studio.files.targets import free_name
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.prepare import dates
from kmeans_studio.jobs.points.prepare.derivation import RFM, Derivation, Orders
from kmeans_studio.jobs.points.prepare.lookup import require_columns

Totals = dict[str, Array]
"""(customers,) arrays, named as in `_TOTALS`."""

# No name or cell of the user's enters a query: columns go by position, and paths are parameters.
_TOTALS = """
    SELECT customer, min(day)::DOUBLE AS first, max(day)::DOUBLE AS last, count(*) AS lines,
        count(day) AS dated, count(amount) AS priced, count_if(amount < 0)::DOUBLE AS returns,
        {frequency} AS frequency, round(coalesce(fsum(amount), 0), 8) AS monetary {extras}
    FROM {lines} {where} GROUP BY customer
"""
_EXTRAS = {
    "sum": ("total {}", "round(coalesce(fsum({0}), 0), 8)"),
    "mean": ("mean {}", "round(fsum({0}) / count({0}), 10)"),
    "count": ("count of {}", "count({0})"),
    "distinct": ("distinct {}", "count(DISTINCT {0})"),
    # DuckDB's mode breaks ties by the order of arrival, so the values are sorted first.
    "commonest": ("commonest {}", "list_mode(list_sort(list({0})))"),
}
_DAY_ZERO = date(1970, 1, 1)
_SORTED_LETTERS = 64
_DOING = "Adding up orders"


def customers(lines: Table, wanted: Derivation) -> tuple[Table, Derivation]:
    """The table of customers, and `wanted` with its reference date and period filled in."""
    assert wanted.orders
    orders = wanted.orders
    lines, totals, first = _totals(lines, orders, None)
    known = _named(totals, lines)
    if not np.isfinite(totals["last"][known]).any():
        raise InputError(
            f"No line has both a customer in {orders.customer} and a date in {orders.date}. "
            "Choose other columns."
        )
    start, end = np.nanmin(totals["first"][known]), np.nanmax(totals["last"][known])
    period = dates.period_of(np.array([start, end]).astype("M8[D]"))
    as_of, every = wanted.reference(period), int(totals["lines"].sum())
    if as_of < period[0]:
        raise InputError(f"The first order is of {period[0]}. Choose a later date than {as_of}.")
    if as_of < period[1]:
        lines, totals, first = _totals(lines, orders, (as_of - _DAY_ZERO).days)
        known = _named(totals, lines)
    notes = _notes(totals, known, orders, every, as_of)
    if first is not None:
        notes.append(f"The dates in {orders.date} have their {'day' if first else 'month'} first.")
    totals = {name: values[known] for name, values in totals.items()}
    totals["recency"] = (as_of - _DAY_ZERO).days - totals["last"]
    done = replace(wanted, as_of=as_of, period=period, day_first=first)
    return _as_table(lines, orders, totals, notes), done


def _totals(lines: Table, orders: Orders, until: int | None) -> tuple[Table, Totals, bool | None]:
    """Also the lines as far as they had to be read, and whether their dates have the day first."""
    if scanned := _scan_file(lines, orders, until):
        return lines, *scanned
    lines = reread(lines, lines.reading)
    customer, day, amounts, order = _columns(lines, orders)
    when = dates.moments(lines, day).astype("M8[D]")
    (codes, names), *ordered = lines.texts([customer, *order])
    arrays: Totals = {
        "customer": codes,
        "day": np.where(np.isnat(when), np.nan, when.astype(float)),
        "amount": np.prod([_numbers(each) for each in amounts], 0),
    }
    for codes, texts in ordered:
        blank = texts.index("") if "" in texts else -1
        arrays["receipt"] = np.where(codes == blank, np.nan, codes)
    extras, levels = "", {}
    for at, (name, how) in enumerate(orders.extras):
        [index], key = require_columns(lines, (name,)), f"extra{at}"
        column = lines.columns[index]
        if column.numbers is None and how not in ("sum", "mean"):
            codes, levels[key] = lines.categories(index)
            arrays[key] = np.where(codes < 0, np.nan, codes)
        else:
            arrays[key] = _numbers(column)
        extras += f", {_EXTRAS[how][1].format(key)}::DOUBLE AS {key}"
    with connect() as connection:
        connection.register("lines", arrays)
        totals = _filled(fetch(connection, _query("lines", orders, until, extras), {}, _DOING))
    totals["customer"] = _texts(names)[totals["customer"]]
    for at, (_, how) in enumerate(orders.extras):
        if how == "commonest" and (key := f"extra{at}") in levels:
            totals[key] = _texts((*levels[key], ""))[np.nan_to_num(totals[key], nan=-1).astype(int)]
    return lines, totals, dates.day_first(lines, day)


def _scan_file(
    lines: Table, orders: Orders, until: int | None
) -> tuple[Totals, bool | None] | None:
    """The same totals straight from a long text file, which is then never held in memory.

    None unless every cell is plain, so that DuckDB reads it as the table's own reader would.
    """
    found, reading = lines.understood, lines.reading
    if found.format != "text" or lines.grid.height < HEAD_LINES or not lines.origin.paths:
        return None
    customer, day, amounts, order = _columns(lines, orders)
    bare = (found.skip_rows, found.header_rows, found.preamble.strip("\ufeff")) == (0, 1, "")
    marked = reading.missing or any(each.stand_ins or each.numbers is None for each in amounts)
    if marked or orders.extras or found.separator == " " or not (bare and _unchanged(lines.origin)):
        return None
    [path] = lines.origin.paths
    types = {f"c{place}": "VARCHAR" for place in range(int(lines.grid.width))}
    if dates.ISO.match("".join(day.sample[:1])):
        types[f"c{day.place}"] = "DATE"
    source = f"""(
        SELECT c{customer.place} AS customer, {{day}} - DATE '1970-01-01' AS day,
            {" * ".join(f"c{each.place}" for each in amounts)} AS amount
            {"".join(f", c{each.place} AS receipt" for each in order)}
        FROM read_csv($path, auto_detect = false, header = true, hive_partitioning = false,
            columns = $types, delim = $separator, quote = '"', escape = '"', nullstr = $missing,
            decimal_separator = $decimal, encoding = $encoding, compression = $compression))"""
    parameters = {
        "path": glob.escape(str(path)),
        "types": types | {f"c{each.place}": "DOUBLE" for each in amounts},
        "separator": found.separator,
        "missing": ["", *filter(is_blank, found.missing)],
        "decimal": amounts[0].decimal,
        "encoding": {"cp1252": "latin-1"}.get(found.encoding, found.encoding),
        "compression": "gzip" if is_gzip(path) else "none",
    }
    passed = []
    for first, expression in _day_expressions(lines, day).items():
        with suppress(duckdb.Error), connect() as connection:
            query = _query(source.format(day=expression), orders, until)
            passed.append((_filled(fetch(connection, query, parameters, _DOING)), first))
    # Where both orders of day and month pass, or neither, the reader has the last word.
    if len(passed) != 1:
        return None
    totals = passed[0][0]
    totals["customer"] = names = _texts(totals["customer"])
    odd = (np.strings.strip(names) != names) | (np.isnan(totals["last"]) & (names != ""))
    return None if odd.any() or not np.isfinite(totals["monetary"]).all() else passed[0]


def _day_expressions(lines: Table, day: Column) -> dict[bool | None, str]:
    """SQL that reads dates spelled like the first, by whether it takes the day to come first."""
    example, cell = "".join(day.sample[:1]), f"c{day.place}"
    if dates.ISO.match(example):
        return {None: cell}
    match, reading = dates.DAY_OR_MONTH.match(example), lines.reading
    if not match or len(match[4]) < 4:
        return {}
    told = reading.day_first is not None and not reading.tentative
    return {
        first: f"strptime(split_part({cell}, ' ', 1), '{match[2].join(parts)}')::DATE"
        for first, parts in ((True, ("%d", "%m", "%Y")), (False, ("%m", "%d", "%Y")))
        if not told or first == reading.day_first
    }


def _unchanged(origin: Origin) -> bool:
    try:
        return Origin.of(*origin.paths) == origin
    except OSError:
        return False


def _query(lines: str, orders: Orders, until: int | None, extras: str = "") -> str:
    # A 64-bit hash tells one customer's orders apart, in a fraction of the memory of their names.
    distinct = "count(DISTINCT if(receipt IS NULL, NULL, hash(receipt)))"
    frequency = distinct if orders.order else "count(*)"
    where = "" if until is None else f"WHERE coalesce(day <= {until}, true)"
    return _TOTALS.format(lines=lines, where=where, frequency=frequency, extras=extras)


def _columns(lines: Table, orders: Orders) -> tuple[Column, Column, list[Column], list[Column]]:
    """The customer's, the date's, the amount's, and the order's if there is one."""

    def find(*names: str | None) -> list[Column]:
        return [lines.columns[at] for at in require_columns(lines, tuple(filter(None, names)))]

    customer, day = find(orders.customer, orders.date)
    return customer, day, find(*orders.amount), find(orders.order)


def _numbers(column: Column) -> Array:
    if column.numbers is None:
        raise InputError(f"{column.name} holds text, which can't be added up. Choose numbers.")
    return column.numbers


def _filled(fetched: Mapping[str, Array]) -> Totals:
    blanks: dict[str, float | str] = {"f": np.nan, "O": ""}
    return {name: np.ma.filled(each, blanks.get(each.dtype.kind)) for name, each in fetched.items()}


def _texts(texts: "Array | tuple[str, ...]") -> Array:
    array = np.empty(len(texts), TEXT)
    for part in chunks(len(texts)):
        array[part] = texts[part]
    return array


def _named(totals: Totals, lines: Table) -> Bools:
    """Which of the totals are a customer's, and not those of lines with none."""
    names = totals["customer"]
    known = ~np.isin(names, np.array(lines.reading.missing, TEXT))
    # Every mark for a missing value is short, and none ends in a digit.
    short = np.strings.str_len(names) < 10
    for at in np.flatnonzero(short & (np.strings.rstrip(names, "0123456789") == names)).tolist():
        known[at] &= not is_blank(names[at])
    return known


def _notes(totals: Totals, known: Bools, orders: Orders, lines: int, as_of: date) -> list[str]:
    used, dated, priced, returns = (
        int(np.nansum(totals[name][known])) for name in ("lines", "dated", "priced", "returns")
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
        named[free_name(_EXTRAS[how][0].format(name), named.__contains__)] = totals[f"extra{at}"]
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
