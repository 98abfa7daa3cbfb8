"""Carries out a `Derivation`: for the work at hand, and again for the next file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_like, read_table, reread
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.targets import free_name
from kmeans_studio.jobs.points.prepare import dates
from kmeans_studio.jobs.points.prepare.answers import describe_recodings, find_recodings, recoded
from kmeans_studio.jobs.points.prepare.derivation import Derivation, Recoding, Unit
from kmeans_studio.jobs.points.prepare.lookup import find_columns
from kmeans_studio.jobs.points.settings import Settings

_T = TypeVar("_T")
_YEAR = 365.25
_LIKE_PERIODS = 1.15
"""February passes for January, but not for a quarter."""


@dataclass(frozen=True)
class _Record:
    """Kept on a derived table, so that it is made only once."""

    asked: Derivation
    done: Derivation


def open_table(path: Path, settings: Settings) -> Table:
    """The file's table, as far as `derive` needs it read."""
    return read_table(path, settings.reading, whole=settings.derivation.orders is None)


def derive(source: Table, settings: Settings) -> Table:
    """The table to cluster. `source` is the file's own, or any that was derived from it."""
    wanted = settings.derivation
    table = reread(source, settings.reading, whole=wanted.orders is None)
    if table.understood.format == "array":
        return table
    if wanted.orders:
        asked = Derivation(wanted.orders, wanted.as_of, automatic=False, period=wanted.period)
        if not (made := _made_before(source, table, asked)):
            from kmeans_studio.jobs.points.prepare.orders import customers

            made, done = customers(table, asked)
            made = replace(made, step=_Record(asked, done))
        table = made
    if wanted.automatic:
        ticked = _ticked_dates(table, wanted, (*(settings.columns or ()), *settings.log))
        wanted = replace(wanted, dates=tuple((ticked | dict(wanted.dates)).items()))
    return _made_before(source, table, wanted) or _with_columns(table, wanted)


def derivation_of(table: Table) -> Derivation:
    """What was done to make `table`, with every automatic choice spelled out."""
    return table.step.done if isinstance(table.step, _Record) else Derivation(automatic=False)


def before_recoding(table: Table) -> Table:
    """The table whose names and values a derivation's recodes, dates and names refer to."""
    return table.base if table.base and table.grid is table.base.grid else table


def replay(
    source: Path | Table,
    saved: Derivation,
    reading: ReadOptions,
    needed: Sequence[str],
    as_of: date | None = None,
) -> Table:
    """Another file under a model's derivation, from its own reference date or from `as_of`.

    `needed` names the model's columns.
    """
    if reading.day_first is None:
        reading = replace(reading, day_first=saved.day_first)
    wanted = replace(saved, as_of=as_of, period=None) if as_of else saved

    @cache
    def derived(table: Table) -> Table:
        return derive(table, Settings(table.reading, derivation=wanted))

    def fits(table: Table) -> bool:
        return None not in find_columns(derived(table), tuple(needed))

    if isinstance(source, Path):
        source = read_like(source, reading, fits, whole=saved.orders is None)
    elif reading.day_first is not None:
        # A frame has been read already, but its dates have not.
        source = replace(source, reading=replace(reading, tentative=True))
    return derived(source)


def period_warning(saved: Derivation, done: Derivation) -> tuple[str, ...]:
    then, now = _days_of_orders(saved), _days_of_orders(done)
    if max(then, now) <= _LIKE_PERIODS * min(then, now):
        return ()
    return (
        f"The periods differ in length: these orders span {now:,} days, and the saved work's "
        f"{then:,}. Frequency and monetary value grow with the period, so customers change segment "
        "for that reason alone.",
    )


def _days_of_orders(done: Derivation) -> int:
    if not (done.orders and done.period and done.as_of):
        return 0
    return (min(done.as_of, done.period[1]) - done.period[0]).days + 1


def _made_before(source: Table, base: Table, asked: Derivation) -> Table | None:
    for table in filter(None, (source, source.base)):
        record = table.step
        if table.base is base and isinstance(record, _Record) and asked in vars(record).values():
            return table
    return None


def _date_names(name: str) -> dict[str, str]:
    """What a date is called once it is a number, by its unit."""
    return {"days": f"Days since {name}", "years": f"Years since {name}", "age": f"Age from {name}"}


def _ticked_dates(table: Table, wanted: Derivation, ticked: Sequence[str]) -> dict[str, Unit]:
    """The ticked columns that hold dates, under whichever of their names they were ticked."""
    short, found = dict(wanted.names), set(find_columns(table, tuple(ticked)))
    return {
        column.name: "years" if dates.is_birth(column) else "days"
        for at, column in enumerate(table.columns if ticked else ())
        if dates.holds_dates(column)
        and (
            at in found or {short.get(column.name), *_date_names(column.name).values()} & {*ticked}
        )
    }


def _with_columns(table: Table, wanted: Derivation) -> Table:
    """`table` with its answers recoded, its dates counted back and its names shortened."""

    def placed(pairs: Sequence[tuple[str, _T]]) -> dict[Column, _T]:
        found = find_columns(table, tuple(name for name, _ in pairs))
        return {
            table.columns[at]: v for at, (_, v) in zip(found, pairs, strict=True) if at is not None
        }

    recodes, units, names = placed(wanted.recodes), placed(wanted.dates), placed(wanted.names)
    guessed: dict[Column, Recoding] = {}
    if wanted.automatic:
        guessed = find_recodings(table, [c for c in table.columns if c not in recodes])
        for column in filter(dates.is_birth, filter(dates.holds_dates, table.columns)):
            # Unasked, a birth whose day and month are in doubt stays as it is.
            with suppress(InputError):
                dates.day_first(table, column)
                units.setdefault(column, "years")
    recodes = {column: recoding for column, recoding in (guessed | recodes).items() if recoding}
    if not (recodes or units or names):
        return table
    table.texts(list(recodes))
    made = {column: recoded(table, column, recoding) for column, recoding in recodes.items()}
    notes = [note for note in table.notes if not any(note in column.notes for column in made)]
    notes += [*describe_recodings(guessed), *(n for column in made.values() for n in column.notes)]
    done = replace(
        derivation_of(table),
        recodes=tuple((column.name, recoding) for column, recoding in recodes.items()),
        dates=tuple((column.name, unit) for column, unit in units.items()),
        names=wanted.names,
    )
    if units:
        if not done.as_of:
            period = dates.own_period(table)
            done = replace(done, as_of=wanted.reference(period), period=period)
        orders = (dates.day_first(table, column) for column in units)
        done = replace(done, day_first=next((o for o in orders if o is not None), done.day_first))
        for column, unit in units.items():
            made[column] = _counted_back(table, made.get(column, column), unit, done)
        notes.append(f"Dates and ages are counted back from {done.as_of}.")
    taken = {*table.names}
    for column in table.columns:
        new = made.get(column, column)
        if (name := names.get(column, new.name)) != column.name:
            name = free_name(name, taken.__contains__, "_")
            made[column] = replace(new, name=name, headings=(*new.headings, column.name))
            taken.add(name)
    columns = tuple(made.get(column, column) for column in table.columns)
    return replace(
        table, columns=columns, notes=tuple(notes), base=table, step=_Record(wanted, done)
    )


def _counted_back(table: Table, column: Column, unit: Unit, done: Derivation) -> Column:
    assert done.as_of
    age = unit == "years" and dates.is_birth(column)
    if column.numbers is not None and dates.holds_years(column):
        numbers = (done.as_of.year - column.numbers) * (1 if unit == "years" else _YEAR)
    else:
        days = np.datetime64(done.as_of) - dates.moments(table, column).astype("M8[D]")
        numbers = days / np.timedelta64(1, "D") / (_YEAR if unit == "years" else 1)
        # Half a day makes up for the leap years, so that an age goes up on the birthday.
        numbers = np.floor(numbers + 0.5 / _YEAR) if age else numbers
    names = _date_names(column.name)
    headings = (*column.headings, *names.values())
    name = names["age" if age else unit]
    return replace(column, name=name, kind="date", numbers=numbers, headings=headings, stand_ins=())
