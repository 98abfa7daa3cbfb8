"""What each column is, and so whether it starts ticked."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from weakref import WeakKeyDictionary

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.jobs.points.prepare.lookup import find_columns
from kmeans_studio.jobs.points.prepare.vocabulary import (
    AMOUNT,
    CATEGORY,
    CLUSTER,
    IDENTIFIER,
    OFTEN_IDENTIFIER,
    PLURAL,
    names_date,
    subject,
    words_of,
)
from kmeans_studio.jobs.points.settings import Settings

MAX_LEVELS = 100


class Role(StrEnum):
    """Each value is the reason shown beside the column."""

    MEASURE = "number"
    IDENTIFIER = "identifier"
    DATE = "date or time"
    TEXT = "text"
    CATEGORY = "category"
    CODE = "category code"
    CONSTANT = "constant"
    EMPTY = "mostly empty"
    GAPPY = "many gaps"
    CLUSTER = "earlier cluster"


@dataclass(frozen=True)
class ColumnRole:
    name: str
    role: Role
    ticked: bool
    usable: bool
    """Whether it can be ticked at all."""
    one_hot: bool
    """Whether ticking it makes a coordinate of each of its values."""
    missing: int = 0
    """Missing cells, for a column of numbers."""
    skewed: bool = False
    """Whether a log transform is worth offering."""

    @property
    def reason(self) -> str:
        """Why it does not start ticked; empty if it does."""
        return "" if self.role is Role.MEASURE else self.role.value


_SAMPLE = 20_000

_known: WeakKeyDictionary[Table, tuple[ColumnRole, ...]] = WeakKeyDictionary()


def column_roles(table: Table, settings: Settings) -> tuple[ColumnRole, ...]:
    """One for each column. It never fails, and is instant after the first call for a table."""
    if table not in _known:
        _known[table] = _automatic(table)
    roles = _known[table]
    if settings.columns is None:
        return roles
    ticked = set(find_columns(table, settings.columns))
    return tuple(
        role if role.ticked == (at in ticked) else replace(role, ticked=at in ticked)
        for at, role in enumerate(roles)
    )


def has_roles(table: Table) -> bool:
    """Whether `column_roles` would be instant."""
    return table in _known


def is_standardised(table: Table, settings: Settings) -> bool:
    return table.understood.format != "array" if settings.scale is None else settings.scale


def _automatic(table: Table) -> tuple[ColumnRole, ...]:
    roles = [_describe(table, column) for column in table.columns]
    if not any(role.ticked for role in roles):
        # A table of nothing but small codes, such as answers of yes or no, has them as its data.
        for spare in (Role.CODE, Role.EMPTY, Role.CONSTANT):
            chosen = [
                r.role is spare and r.usable and c.kind == "number"
                for r, c in zip(roles, table.columns, strict=True)
            ]
            if any(chosen):
                roles = [
                    replace(role, role=Role.MEASURE, ticked=True, one_hot=False) if pick else role
                    for role, pick in zip(roles, chosen, strict=True)
                ]
                break
    return tuple(_spare_rows(table, roles))


def _spare_rows(table: Table, roles: list[ColumnRole]) -> list[ColumnRole]:
    """Untick the columns with most gaps for as long as together they would cost most rows."""
    complete, kept = np.ones(table.row_count, bool), 0
    for at in sorted(range(len(roles)), key=lambda at: roles[at].missing):
        numbers = table.columns[at].numbers
        if not roles[at].ticked or numbers is None:
            continue
        if roles[at].missing:
            both = complete & ~np.isnan(numbers)
            if kept >= 2 and 2 * both.sum() < table.row_count:
                roles[at] = replace(roles[at], role=Role.GAPPY, ticked=False)
                continue
            complete = both
        kept += 1
    return roles


def _describe(table: Table, column: Column) -> ColumnRole:
    progress.report()
    # Under a header of several rows, "id" may follow a group's name or precede a unit.
    parts = [words_of(part) for part in (column.name, *column.headings)]
    words = next((part for part in parts if IDENTIFIER.fullmatch(part)), parts[0])
    if column.numbers is None:
        role, few = _text_role(column, words)
        return ColumnRole(column.name, role, False, few, True)
    gaps = np.isnan(column.numbers)
    missing = int(gaps.sum())
    known = column.numbers[~gaps] if missing else column.numbers
    if table.understood.format == "array" and 2 * missing <= table.row_count:
        role = Role.MEASURE
    else:
        role = _number_role(table, column, known, words)
    one_hot = role in (Role.CODE, Role.CLUSTER)
    usable = len(known) > 0 or role is Role.MEASURE
    skewed = not one_hot and _is_skewed(known[:: len(known) // _SAMPLE + 1])
    return ColumnRole(column.name, role, role is Role.MEASURE, usable, one_hot, missing, skewed)


def _text_role(column: Column, words: str) -> tuple[Role, bool]:
    distinct, count = len({text.strip() for text in column.sample}), len(column.sample)
    few = 0 < distinct <= MAX_LEVELS and (distinct < count or count < 10)
    if CLUSTER.fullmatch(words):
        return Role.CLUSTER, few
    if column.kind == "date":
        return Role.DATE, few
    if IDENTIFIER.fullmatch(words):
        return Role.IDENTIFIER, few
    if distinct == 1 and count > 1:
        return Role.CONSTANT, few
    return Role.CATEGORY if few and 2 * distinct <= count else Role.TEXT, few


def _number_role(table: Table, column: Column, known: Floats, words: str) -> Role:
    if CLUSTER.fullmatch(words):
        return Role.CLUSTER
    if 2 * len(known) < table.row_count:
        return Role.EMPTY
    low, high = known.min(), known.max()
    if low == high:
        return Role.CONSTANT
    sample = known[:: len(known) // _SAMPLE + 1]
    if names_date(words, low, high):
        return Role.DATE
    if low < 0 or (sample % 1).any():
        return Role.MEASURE
    words = subject(words)
    if _is_identifier(table, column, known, words):
        return Role.IDENTIFIER
    distinct = len(np.unique(sample))
    if CATEGORY.fullmatch(words) and not AMOUNT.search(words):
        if distinct <= 30 and 2 * distinct <= len(known):
            return Role.CODE
        if words.endswith("code"):
            return Role.IDENTIFIER
    # Four values or more are as likely a rating or a count, which are measurements.
    tally = high > 1 and ((sample == 0).mean() > 0.9 or PLURAL.fullmatch(words))
    if high <= 3 and distinct <= 3 and len(known) >= 10 and not (tally or AMOUNT.search(words)):
        return Role.CODE
    return Role.MEASURE


def _is_identifier(table: Table, column: Column, known: Floats, words: str) -> bool:
    amount = AMOUNT.search(words.removesuffix(" num")) is not None
    if column.name == "#" or words.endswith(" id") or (IDENTIFIER.fullmatch(words) and not amount):
        # A price index or a number of things repeats or wanders; a row's index or number does not.
        if not re.search(r"\b(index|number|key)$|^no$", words):
            return True
        counts_up = (np.diff(known) == 1).mean() > 0.5
        return bool(counts_up or (not words.endswith(" index") and _look_issued(known)))
    padded = sum(re.fullmatch(r"0\d+", text) is not None for text in column.sample)
    if padded and len({len(text) for text in column.sample}) == 1 and len(column.sample[0]) > 2:
        return True
    first = column is table.columns[0] and len(table.columns) > 2
    if amount or len(known) < (5 if first else 20) or len(table.columns) == 1:
        return False
    low, high = known.min(), known.max()
    digits = len(f"{low:.0f}") if len(f"{low:.0f}") == len(f"{high:.0f}") else 0
    if OFTEN_IDENTIFIER.fullmatch(words) and (digits >= 4 or (first and _look_issued(known))):
        return True
    if first and words == "column 1" and table.understood.header_rows:
        return _look_issued(known)
    # Card and phone numbers all have one length, which quantities that large hardly ever do.
    return bool(high - low == len(known) - 1 or digits >= 10) and _all_differ(known)


def _look_issued(known: Floats) -> bool:
    return bool(known.min() >= 1000) or _all_differ(known)


def _all_differ(known: Floats) -> bool:
    return len(np.unique(known)) == len(known)


def _is_skewed(sample: Floats) -> bool:
    if len(sample) < 8 or sample.min() < 0 or sample.max() == sample.min():
        return False
    gaps = sample / sample.max()
    gaps -= gaps.mean()
    return bool((gaps**3).mean() > 1.5 * gaps.std() ** 3)
