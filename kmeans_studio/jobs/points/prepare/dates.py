"""Dates however they are written, with day and month never swapped in silence."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kmeans_studio.arrays import Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.jobs.points.prepare.vocabulary import names_date, words_of

Moments = NDArray[np.datetime64]

ISO = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
DAY_OR_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_TIME = re.compile(r"(\d\d?):(\d\d)(?::(\d\d))?[.,\d]*\s*([ap]m)?")
_MONTHS = [
    "jan",
    "feb",
    "m[aä]r",
    "apr",
    "ma[iy]",
    "jun",
    "jul",
    "aug",
    "sep",
    "o[ck]t",
    "nov",
    "de[cz]",
]
_BIRTH = re.compile(r".*(birth|\bborn\b|\b[dy]ob\b|geburt|naissance|nacimiento|nascita).*")
_EXCEL_EPOCH = np.datetime64("1899-12-30", "s")
_EPOCH = date(1970, 1, 1)
_NONE = np.iinfo(np.int64).min


def is_birth(column: Column) -> bool:
    return _BIRTH.fullmatch(words_of(column.name)) is not None


def holds_years(column: Column) -> bool:
    return column.numbers is not None and _within(column.numbers, 1800, 2100)


def holds_dates(column: Column) -> bool:
    """Whether it has days, in text or as numbers, or else years of birth. Times of day don't do."""
    if column.numbers is None:
        spelled = (_seconds(text, first) for text in column.sample[:20] for first in (True, False))
        return column.kind == "date" and any(each != _NONE for each in spelled)
    if is_birth(column) and holds_years(column):
        return True
    known = column.numbers[:1000][~np.isnan(column.numbers[:1000])]
    dated = len(known) and known.min() > 2100
    return bool(dated and names_date(words_of(column.name), known.min(), known.max()))


def _within(numbers: Floats, low: float, high: float) -> bool:
    """Whether most are: a slip or two does not change what a column is."""
    return bool(2 * ((numbers >= low) & (numbers <= high)).sum() > (~np.isnan(numbers)).sum())


def moments(table: Table, column: Column) -> Moments:
    """(rows,) a column's dates to the second, as written; NaT where a cell holds none."""
    numbers = column.numbers
    if numbers is not None and column.kind == "number":
        for low, high, start, unit in (
            (10_000, 80_000, _EXCEL_EPOCH, 86_400),
            (1e8, 1e10, np.datetime64(0, "s"), 1),
            (1e11, 1e13, np.datetime64(0, "s"), 0.001),
        ):
            if _within(numbers, low, high):
                fair = np.where((numbers >= low) & (numbers <= high), numbers, np.nan)
                found: Moments = start + (fair * unit).round().astype("m8[s]")
                return found
    first = day_first(table, column)
    codes, texts = column.coded or table.texts([column])[0]
    if numbers is not None and column.kind == "number":
        codes = np.where(np.isnan(numbers), -1, codes)
    seconds = np.full(len(texts) + 1, _NONE)
    for part in chunks(len(texts), doing="Reading dates"):
        seconds[part] = [_seconds(text, bool(first)) for text in texts[part]]
    return seconds.view("M8[s]")[codes]


def day_first(table: Table, column: Column) -> bool | None:
    """Whether 01/02/2024 is in February. None where no date is written so."""
    if not any(map(DAY_OR_MONTH.match, column.sample)):
        return None
    reading, [(_, texts)] = table.reading, table.texts([column])
    shown = _witnesses(texts)
    if reading.day_first is not None and not reading.tentative:
        shown[reading.day_first] = "your setting"
    if True in shown and False in shown:
        raise InputError(
            f"In {column.name}, the day comes first by {shown[True]}, but the month by "
            f"{shown[False]}. Write every date the same way, or set their order anew."
        )
    if shown.keys() == {None}:
        doubt, dated = shown[None], [each for each in table.columns if each.kind == "date"]
        shown = _witnesses(text for each in dated for text in each.sample)
        if (True in shown) == (False in shown):
            # Nobody puts the month first between points.
            if reading.day_first is None and "." not in doubt[:6]:
                raise InputError(
                    f"In {column.name}, {doubt} may have its day or its month first. Say which in "
                    "the File panel, or with --day-first or --month-first."
                )
            return reading.day_first is not False
    return True in shown if shown else None


def _witnesses(texts: Iterable[str]) -> dict[bool | None, str]:
    """A date that must have its day first, one that can't, and (None) one that reads both ways."""
    found: dict[bool | None, str] = {}
    for day in sorted({text[:10] for text in texts}):
        if match := DAY_OR_MONTH.match(day):
            low, high = sorted((int(match[1]), int(match[3])))
            if low < high <= 31 and low <= 12:
                found.setdefault(int(match[1]) > 12 if high > 12 else None, f"“{match[0]}”")
    return found


def _seconds(text: str, day_first: bool) -> int:
    with suppress(ValueError):
        if ISO.match(text):
            moment = datetime.fromisoformat(text).replace(tzinfo=None)
            return int((moment - datetime(1970, 1, 1)).total_seconds())
    text, seconds = text.lower(), 0
    if time := _TIME.search(text):
        hour = int(time[1]) % 12 + 12 * (time[4] == "pm") if time[4] else int(time[1])
        text, seconds = text[: time.start()], 3600 * hour + 60 * int(time[2]) + int(time[3] or 0)
    day = _day(text, day_first)
    return _NONE if day is None else 86_400 * (day - _EPOCH).days + seconds


@lru_cache(maxsize=1 << 14)
def _day(text: str, day_first: bool) -> date | None:
    """A month or a quarter counts from its first day."""
    if packed := re.fullmatch(r"((?:18|19|20)\d\d)(\d\d)(\d\d)?(?:\.0)?", text):
        text = " ".join(packed.groups("1"))
    parts = re.findall(r"\d+", text)[:3]
    named = next(
        (at for at, name in enumerate(_MONTHS, 1) if re.search(rf"(?<![a-z]){name}", text)), 0
    )
    if len(parts) < 2 - bool(named):
        return None
    year = parts.pop(0 if (year_first := len(parts[0]) == 4) else -1)
    rest = list(map(int, parts))
    if named:
        rest.insert(0, named)
    elif "q" in text:
        rest = [3 * rest[0] - 2]
    elif day_first and not year_first:
        rest.reverse()
    month, day = (*rest, 1)[:2]
    century = 0 if len(year) > 2 else 2000 if int(year) <= date.today().year % 100 + 10 else 1900
    try:
        return date(century + int(year), month, day)
    except (ValueError, OverflowError):
        return None


def period_of(days: Moments) -> tuple[date, date]:
    """The first and last of days that are not all NaT."""
    known = days[~np.isnat(days)].astype("M8[D]")
    return known.min().item(), known.max().item()


def own_period(table: Table) -> tuple[date, date]:
    """What a table's dates span, births and the future apart; with none, the eve of its saving."""
    saved = date.fromtimestamp(table.origin.modified / 1e9) if table.origin.paths else date.today()
    eve = np.datetime64(saved, "D") - 1
    found = [np.zeros(0, "M8[D]")]
    for column in table.columns:
        if holds_dates(column) and not is_birth(column):
            with suppress(InputError):
                days = moments(table, column).astype("M8[D]")
                found.append(days[days <= eve + 1])
    days = np.concatenate(found)
    return period_of(days if len(days) else np.array([eve]))
