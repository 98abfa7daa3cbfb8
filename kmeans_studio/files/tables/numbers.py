"""Whole columns of numbers: their stray cells and their stand-ins."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.decimals import Verdict
from kmeans_studio.files.tables.formulas import is_formula
from kmeans_studio.files.tables.spelling import is_missing_number, number, number_text

_NINES = re.compile(r"-?99+(\.9+)?|-9")
_ROUND = re.compile(r"-([1-9]00+|888+|777+|32768|32767)")


def mostly_numbers(numbers: int, strays: Counter[str]) -> bool:
    """A few odd cells, or one odd word again and again, do not make a column text."""
    odd = strays.total()
    return numbers >= 9 * odd or (len(strays) <= 3 and numbers > odd)


@dataclass(frozen=True, eq=False)
class Parsed:
    numbers: Floats
    """One for each record of the grid, NaN where there is none."""
    marks: Counter[str]
    strays: Counter[str]
    """Cells that are neither numbers nor known marks."""
    decimal: Verdict
    plain: bool


def parse_column(
    grid: Cells, place: int, numbers: Floats, first: int, decimal: Verdict, missing: tuple[str, ...]
) -> Parsed:
    """Finish a column's bare `numbers`, in place, from the record `first` on."""
    numbers[:first] = np.nan
    odd = np.isinf(numbers)
    records = np.flatnonzero(odd)
    marks, strays = Counter[str](), Counter[str]()
    for part in chunks(len(records), 10):
        [texts] = grid.text(records[part], [place])
        values = [number(text, decimal.mark) for text in texts]
        numbers[records[part]] = np.array(values, np.float64)
        unread = Counter(text.strip() for text, v in zip(texts, values, strict=True) if v is None)
        for text, count in unread.items():
            (marks if text in missing or is_missing_number(text) else strays)[text] += count
    for mark in missing:
        if (value := number(mark, decimal.mark)) is not None and (hits := numbers == value).any():
            numbers[hits] = np.nan
            marks[mark] += int(hits.sum())
    del marks[""]
    return Parsed(numbers, marks, strays, decimal, not strays and not any(map(is_formula, marks)))


def find_stand_ins(columns: Sequence[Floats]) -> list[tuple[float, ...]]:
    """For each column, the values such as -999 that lie far outside it and recur in the table."""
    suspects = [_suspects(numbers) for numbers in columns]
    uses = Counter[float]()
    for found in suspects:
        uses.update({value: count for value, (count, far) in found.items() if far})
    return [tuple(value for value in found if uses[value] >= 2) for found in suspects]


def _suspects(numbers: Floats) -> dict[float, tuple[int, bool]]:
    """Extremes that look like codes and stand apart: how often, and whether beyond doubt."""
    found: dict[float, tuple[int, bool]] = {}
    for extreme in (np.fmin, np.fmax):
        value = float(extreme.reduce(numbers, initial=np.nan))
        nines = _NINES.fullmatch(number_text(value)) is not None
        if not nines and not _ROUND.fullmatch(number_text(value)):
            continue
        rest = numbers[(numbers != value) & ~np.isnan(numbers) & ~np.isin(numbers, list(found))]
        count = int((numbers == value).sum())
        if not len(rest):
            found[value] = (count, False)
            continue
        low, lower, upper, high = np.percentile(rest, [0, 25, 75, 100])
        gap = max(low - value, value - high)
        varied = len(np.unique(rest[:: len(rest) // 1000 + 1])) >= 3
        if value < 0 <= low:
            far = gap > (upper - lower) / 2 or (nines and value <= -99)
            found[value] = (count, varied and bool(far))
        elif gap > (high - low) * (2 if value > 0 else 1) and (value > 0) == (value > high):
            priced = value > 0 and (rest.round() % 10 == 9).mean() > 0.5
            # Beside prices of 49, 99 and 199, one of 999 is a price.
            found |= {} if priced else {value: (count, varied)}
    return found
