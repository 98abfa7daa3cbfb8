"""What each column is, and so whether it starts ticked."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from weakref import WeakKeyDictionary

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.jobs.points.prepare.dates import holds_dates
from kmeans_studio.jobs.points.prepare.distribution import sample_of, valleys
from kmeans_studio.jobs.points.prepare.features import MAX_LEVELS, raw_values
from kmeans_studio.jobs.points.prepare.lookup import find_columns
from kmeans_studio.jobs.points.prepare.relations import independent
from kmeans_studio.jobs.points.prepare.vocabulary import (
    AMOUNT,
    CATEGORY,
    CLUSTER,
    IDENTIFIER,
    OFTEN_IDENTIFIER,
    PLURAL,
    SURVEY_RECORD,
    YES_NO,
    names_date,
    subject,
    words_of,
)
from kmeans_studio.jobs.points.settings import Settings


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
    RECORD = "survey record"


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
    yes_no: bool = False
    """Whether it holds only yes and no, in words or as 1 and 0, and is ticked as one number."""
    unrelated: bool = False
    """Whether it has no groups of its own, and is independent of the other columns."""

    @property
    def reason(self) -> str:
        """Why it may not start ticked; empty for a measurement that does."""
        if self.unrelated:
            return "unrelated"
        return "" if self.role is Role.MEASURE else "yes/no" if self.yes_no else self.role.value


_SAMPLE = 20_000
_Roles = tuple[ColumnRole, ...]

_known: WeakKeyDictionary[Table, dict[bool, _Roles]] = WeakKeyDictionary()
"""A table's roles, without and with the automatic steps."""


def column_roles(table: Table, settings: Settings) -> _Roles:
    """One for each column. It never fails, and is instant after the first call for a table."""
    if table not in _known:
        described = _described(table)
        plain = tuple(_spare_rows(table, _with_fallback(table, described)))
        automatic = plain
        if table.understood.format != "array":
            answered = _spare_rows(table, _with_fallback(table, _with_answers(table, described)))
            automatic = tuple(_without_unrelated(table, answered))
        _known[table] = {False: plain, True: automatic}
    roles = _known[table][is_automatic(table, settings)]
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


def is_automatic(table: Table, settings: Settings) -> bool:
    """Whether skew, outliers, unrelated columns and yes/no columns are seen to unasked."""
    as_given = settings.raw or settings.log or table.understood.format == "array"
    return not as_given and is_standardised(table, settings)


def _described(table: Table) -> list[ColumnRole]:
    roles = [_describe(table, column) for column in table.columns]
    records = [bool(SURVEY_RECORD.fullmatch(_words(column))) for column in table.columns]
    if sum(records) < 3:
        return roles
    return [
        replace(role, role=Role.RECORD, ticked=False) if record and role.ticked else role
        for role, record in zip(roles, records, strict=True)
    ]


def _with_fallback(table: Table, roles: list[ColumnRole]) -> list[ColumnRole]:
    """A table of nothing but small codes, or even constants, has them as its data."""
    for spare in (Role.CODE, Role.EMPTY, Role.CONSTANT):
        if any(role.ticked for role in roles):
            break
        roles = [
            replace(role, role=Role.MEASURE, ticked=True, one_hot=False)
            if role.role is spare and role.usable and column.kind == "number"
            else role
            for role, column in zip(roles, table.columns, strict=True)
        ]
    return roles


def _with_answers(table: Table, roles: list[ColumnRole]) -> list[ColumnRole]:
    """Yes/no columns and three-point scales count where they outnumber the measurements."""
    roles, answers = list(roles), []
    for at, (role, column) in enumerate(zip(roles, table.columns, strict=True)):
        if role.role in (Role.MEASURE, Role.CODE, Role.CATEGORY) and _is_yes_no(table, at):
            missing = int(np.isnan(raw_values(table, at, one_hot=False)).sum())
            roles[at] = replace(role, yes_no=True, one_hot=False, missing=missing)
        small = roles[at].yes_no or role.role is Role.CODE
        if small and not CATEGORY.fullmatch(subject(_words(column))):
            answers.append(at)
    measurements = sum(role.ticked and not role.yes_no for role in roles)
    if len(answers) > measurements and (len(answers) > 2 or not measurements):
        for at in answers:
            kind = roles[at].role if roles[at].yes_no else Role.MEASURE
            roles[at] = replace(roles[at], role=kind, ticked=True, one_hot=False)
    return roles


def _is_yes_no(table: Table, index: int) -> bool:
    column = table.columns[index]
    if column.numbers is not None:
        parts = column.numbers[:100], column.numbers
        return all(((part == 0) | (part == 1) | np.isnan(part)).all() for part in parts)
    # The sample spares reading the whole of every other category.
    return all(text.strip().casefold() in YES_NO for text in column.sample) and all(
        level.casefold() in YES_NO for level in table.categories(index)[1]
    )


def _spare_rows(table: Table, roles: list[ColumnRole]) -> list[ColumnRole]:
    """Untick the columns with most gaps for as long as together they would cost most rows."""
    roles, complete, kept = list(roles), np.ones(table.row_count, bool), 0
    for at in sorted(range(len(roles)), key=lambda at: roles[at].missing):
        if not roles[at].ticked:
            continue
        if roles[at].missing:
            both = complete & ~np.isnan(raw_values(table, at, one_hot=False))
            if kept >= 2 and 2 * both.sum() < table.row_count:
                roles[at] = replace(roles[at], role=Role.GAPPY, ticked=False)
                continue
            complete = both
        kept += 1
    return roles


def _without_unrelated(table: Table, roles: list[ColumnRole]) -> list[ColumnRole]:
    """Untick what would only blur the answer, provided that something else has one to give."""
    ticked = [at for at, role in enumerate(roles) if role.ticked]
    if not ticked:
        return roles
    rows = sample_of(table.row_count, len(ticked))
    sample = np.column_stack([raw_values(table, at, one_hot=False)[rows] for at in ticked])
    sample = sample[~np.isnan(sample).any(1)]
    alone, related = independent(sample)
    unrelated = [ticked[at] for at in np.flatnonzero(alone) if not valleys(sample[:, at]).size]
    if not related and len(unrelated) == alone.sum():
        return roles
    # The user asked for what a customer's orders add up to.
    unrelated = [at for at in unrelated if table.columns[at].meaning != "measure"]
    return [
        replace(role, ticked=False, unrelated=True) if at in unrelated else role
        for at, role in enumerate(roles)
    ]


def _words(column: Column) -> str:
    """Under a header of several rows, "id" may follow a group's name or precede a unit."""
    parts = [words_of(part) for part in (column.name, *column.headings)]
    telling = (p for p in parts if IDENTIFIER.fullmatch(p) or SURVEY_RECORD.fullmatch(p))
    return next(telling, parts[0])


def _describe(table: Table, column: Column) -> ColumnRole:
    progress.report()
    words = _words(column)
    if column.numbers is None:
        role, few = _text_role(column, words)
        # Ticking a date turns it into days.
        return ColumnRole(column.name, role, False, few or holds_dates(column), True)
    gaps = np.isnan(column.numbers)
    missing = int(gaps.sum())
    known = column.numbers[~gaps] if missing else column.numbers
    if table.understood.format == "array" and 2 * missing <= table.row_count:
        role = Role.MEASURE
    elif column.kind == "date":
        role = Role.DATE
    elif column.meaning and 2 * missing <= table.row_count and np.ptp(known):
        role = Role.MEASURE
    else:
        role = _number_role(table, column, known, words)
    one_hot = role in (Role.CODE, Role.CLUSTER)
    usable = len(known) > 0 or role is Role.MEASURE
    return ColumnRole(column.name, role, role is Role.MEASURE, usable, one_hot, missing)


def _text_role(column: Column, words: str) -> tuple[Role, bool]:
    distinct, count = len({text.strip() for text in column.sample}), len(column.sample)
    few = 0 < distinct <= MAX_LEVELS and (distinct < count or count < 10)
    if CLUSTER.fullmatch(words):
        return Role.CLUSTER, few
    if column.kind == "date":
        return Role.DATE, few
    if IDENTIFIER.fullmatch(words) or column.meaning == "identifier":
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
    if first and not table.understood.header_rows and _dwarfs(table, known):
        return True
    # Card and phone numbers all have one length, which quantities that large hardly ever do.
    return bool(high - low == len(known) - 1 or digits >= 10) and _all_differ(known)


def _look_issued(known: Floats) -> bool:
    return bool(known.min() >= 1000) or _all_differ(known)


def _all_differ(known: Floats) -> bool:
    return len(np.unique(known)) == len(known)


def _dwarfs(table: Table, known: Floats) -> bool:
    """Whether these are long, unrounded numbers that seldom repeat, beside far smaller ones."""
    known = known[:_SAMPLE]
    others = [each.numbers[:_SAMPLE] for each in table.columns[1:] if each.numbers is not None]
    typical = np.median(known)
    if typical < 1e5 or any((1000 * np.abs(each) > typical).mean() > 0.5 for each in others):
        return False
    return bool(len(np.unique(known)) > 0.9 * len(known) and (known % 10 == 0).mean() < 0.3)
