"""What the user's edits do to a table's settings: to its reading, its orders and its values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import reread
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.jobs.points.prepare.answers import answer_key, new_values
from kmeans_studio.jobs.points.prepare.derivation import BLANK, Derivation, Orders, Recoding
from kmeans_studio.jobs.points.prepare.derive import before_recoding, derivation_of, derive
from kmeans_studio.jobs.points.settings import Settings

_T = TypeVar("_T")
_BY_COLUMN = ("log", "also_log", "never_log", "never_cap")
_MOST_LISTED, _ENDS = 200, 20
MOST_ORDERED = 30


def read_again(table: Table, settings: Settings, reading: ReadOptions) -> tuple[Table, Settings]:
    """Ticks, steps and rows left out stay for as long as they mean the same columns and rows."""
    carried = replace(settings, reading=reading, left_out=())
    read = reread(table, reading, whole=settings.derivation.orders is None)
    try:
        fresh = derive(read, carried)
    except InputError:
        if read.names == table.as_read.names:
            return read, carried
        fresh, carried = reread(read, reading), replace(carried, derivation=Derivation())
    names = set(fresh.names)
    ticked = settings.columns if names.issuperset(settings.columns or ()) else None
    same_rows = fresh.understood.sheet == table.understood.sheet and not carried.derivation.orders
    rows = [row for row in settings.left_out if same_rows and row < table.row_count]
    left_out = tuple(np.flatnonzero(np.isin(fresh.records, table.records[rows])).tolist())
    log = tuple(name for name in settings.log if name in names)
    return fresh, replace(carried, columns=ticked, log=log, left_out=left_out)


def with_orders(settings: Settings, orders: Orders | None) -> Settings:
    """What was set for the columns and rows of another table is dropped."""
    before = settings.derivation.orders
    if before and orders and (before.customer, before.extras) == (orders.customer, orders.extras):
        return replace(settings, derivation=replace(settings.derivation, orders=orders))
    kept = settings.derivation if before and orders else Derivation()
    cleared = replace(settings, columns=None, log=(), also_log=(), never_log=(), never_cap=())
    return replace(cleared, left_out=(), derivation=replace(kept, orders=orders))


def with_name(settings: Settings, table: Table, index: int, name: str) -> Settings:
    """An empty `name` brings back the column's own. Its tick and its log go with it."""
    own, old = before_recoding(table).names[index], table.names[index]
    if name in table.names and name != old:
        raise InputError(f"Another column is called {name}. Choose another name.")

    def renamed(names: Iterable[str]) -> tuple[str, ...]:
        return tuple((name or own) if each == old else each for each in names)

    names = with_entries(settings.derivation.names, [own], None if name in ("", own) else name)
    return replace(
        settings,
        columns=settings.columns and renamed(settings.columns),
        derivation=replace(settings.derivation, names=names),
        **{field: renamed(getattr(settings, field)) for field in _BY_COLUMN},  # type: ignore[arg-type]
    )


def with_entries(
    entries: Sequence[tuple[str, _T]], names: Sequence[str], value: _T | None
) -> tuple[tuple[str, _T], ...]:
    """A derivation's `entries`, with `value` for each of these columns, or no entry for None."""
    others = (entry for entry in entries if entry[0] not in names)
    return (*others, *((name, value) for name in names if value is not None))


@dataclass(frozen=True)
class Value:
    text: str
    """As the file has it."""
    rows: int
    new: str | None
    """What it is recoded as."""

    @property
    def counts_as(self) -> str:
        return self.text if self.new is None else self.new


@dataclass(frozen=True)
class ValueList:
    column: str
    alike: tuple[str, ...]
    """The other columns that share its values."""
    values: tuple[Value, ...]
    unlisted: int


def list_values(table: Table, index: int) -> ValueList:
    """Numbers in order, then words, then what is missing. Of many, the commonest and the ends."""
    base = before_recoding(table)
    column = base.columns[index]
    [(codes, texts)] = base.texts([column])
    counts = np.bincount(codes, minlength=len(texts))
    shown = np.argsort(-counts, kind="stable")[:_MOST_LISTED]
    if len(texts) > _MOST_LISTED and column.numbers is not None:
        sizes = np.empty(len(texts))
        sizes[codes] = column.numbers
        ranked = np.argsort(sizes)[: np.isfinite(sizes).sum()]
        odd = np.flatnonzero(np.isnan(sizes))[:_ENDS]
        shown = np.unique(np.concatenate([shown, ranked[:_ENDS], ranked[-_ENDS:], odd]))
    listed = {texts[at]: int(counts[at]) for at in shown.tolist()}
    alike = _alike(base, column, texts)
    for _, others in base.texts(alike):
        listed |= {text: 0 for text in others if text not in listed}
    recoding = dict(derivation_of(table).recodes).get(column.name, ())
    blank, values = base.blanks([*listed]), dict[str, Value]()
    for (text, rows), new in zip(
        listed.items(), new_values(base, [*listed], recoding), strict=True
    ):
        same = values.get(key := answer_key(text), Value(text, 0, new))
        values[key] = replace(
            same, rows=same.rows + rows, new="" if new is None and text in blank else new
        )
    ordered = sorted((each for each in values.values() if each.rows or each.text), key=_place)
    unlisted = len(texts) - len(shown)
    return ValueList(column.name, tuple(each.name for each in alike), tuple(ordered), unlisted)


def _place(value: Value) -> tuple[bool, bool, float, bool, str]:
    size = number(value.counts_as)
    return not value.counts_as, size is None, size or 0, not value.text, value.text.casefold()


def _alike(table: Table, column: Column, texts: Sequence[str]) -> list[Column]:
    """The other columns with mostly the same few values."""

    def shares(others: Sequence[str], most: float) -> bool:
        theirs = {answer_key(text) for text in others[: 4 * MOST_ORDERED]} - {BLANK}
        return len(own & theirs) >= max(2, most * len(own | theirs))

    if len(texts) > MOST_ORDERED:
        return []
    own = {answer_key(text) for text in texts} - {BLANK}
    near = [c for c in table.columns[:2000] if c is not column and shares([*set(c.sample)], 0.3)]
    return [c for c, (_, t) in zip(near, table.texts(near), strict=True) if shares(t, 0.6)]


def numbered(values: Iterable[Value]) -> tuple[Value, ...]:
    """As a scale from 1, in this order. What is missing stays so."""
    points = iter(range(1, 10**6))
    return tuple(replace(v, new=str(next(points))) if v.counts_as else v for v in values)


def as_recoding(values: Iterable[Value]) -> Recoding:
    return tuple((v.text, v.new) for v in values if v.new is not None and (v.text or v.new))
