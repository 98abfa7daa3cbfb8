"""The row table's filter."""

import operator
import re

import numpy as np

from kmeans_studio.arrays import Bools
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.analysis.rows import LEADING, Rows
from kmeans_studio.jobs.points.prepare.lookup import find_columns

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"(.+?)\s*({'|'.join(_COMPARISONS)})=?\s*(.*)")


def matching(rows: Rows, query: str, among: Bools) -> Bools:
    """Those `among` that meet all of a query such as "age > 60; region = north; smith".

    A part is a condition on a column, or text to find in any cell.
    """
    found = among.copy()
    for part in filter(None, map(str.strip, query.split(";"))):
        condition = _CONDITION.fullmatch(part)
        found &= _meets(rows, *condition.groups()) if condition else _holds(rows.table, part, found)
    return found


def _meets(rows: Rows, name: str, sign: str, wanted: str) -> Bools:
    column, compare = _column_called(rows.table, name), _COMPARISONS[sign]
    numbers = rows.numbers(column)
    if numbers is None:
        if sign not in ("=", "!="):
            raise InputError(f"“{name}” holds text. Compare it with = or !=.")
        codes, levels = rows.table.categories(column - len(LEADING))
        equal = np.full(len(levels) + 1, not wanted)
        for part in chunks(len(levels)):
            equal[part] = [level.casefold() == wanted.casefold() for level in levels[part]]
        met = compare(equal[codes], True)
    elif not wanted and sign in ("=", "!="):
        met = compare(np.isnan(numbers), True)
    elif (value := number(wanted)) is None:
        raise InputError(f"Put a number after {sign}, such as {name} {sign} 2.5.")
    else:
        met = compare(numbers, value)
    return np.asarray(met, bool)


def _column_called(table: Table, name: str) -> int:
    """By its name, or by any part of the name that no other column has."""
    if (own := find_columns(table, (name,))[0]) is not None:
        return len(LEADING) + own
    titles = [title.casefold() for title in (*LEADING, *table.names)]
    if name.casefold() in titles:
        return titles.index(name.casefold())
    near = [at for at, title in enumerate(titles) if name.casefold() in title]
    if len(near) != 1:
        fault = "Several columns have" if near else "No column has"
        raise InputError(f"{fault} “{name}” in the name. Type it as the header shows it.")
    return near[0]


def _holds(table: Table, text: str, among: Bools) -> Bools:
    text, candidates = text.casefold(), np.flatnonzero(among)
    found = np.zeros(len(among), bool)
    for part in chunks(len(candidates), len(table.columns), "Searching rows"):
        lines = table.cells(candidates[part])
        found[candidates[part]] = [text in "\n".join(line).casefold() for line in lines]
    return found
