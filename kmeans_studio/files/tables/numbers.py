"""Whole columns of numbers: their stray cells and their stand-ins."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.decimals import Verdict
from kmeans_studio.files.tables.options import Decimal, ReadOptions
from kmeans_studio.files.tables.spelling import (
    Percent,
    is_formula,
    is_missing_number,
    number,
    number_text,
    qualified_number,
)

_WIDE = 400
"""Beyond this many columns, runs of ever fewer rows would be all overhead."""
_NINES = re.compile(r"-?99+(\.9+)?|-9")
_CODE = re.compile(r"-(888+|777+|32768|32767)")
_ROUND = re.compile(r"-[1-9]00+")


def mostly_numbers(numbers: int, strays: Counter[str]) -> bool:
    """A few odd cells, or one odd word again and again, do not make a column text."""
    odd = strays.total()
    return numbers >= 9 * odd or (len(strays) <= 3 and numbers > odd)


class Parsed:
    """One column, read a run of cells at a time."""

    def __init__(self, height: int, decimal: Verdict, reading: ReadOptions) -> None:
        self.numbers = np.full(height, np.nan)
        """One for each record of the grid, NaN where there is none."""
        self.decimal = decimal
        self.marks = Counter[str]()
        self.strays = Counter[str]()
        """Cells that are neither numbers nor known marks."""
        self.qualified = Counter[str]()
        """Cells such as `5.0 e` and `<0.1`, which count as their numbers."""
        self._missing, self._legacy = reading.missing, reading.legacy
        self._blanks: set[object] = set()

    @property
    def plain(self) -> bool:
        return not self.strays and not any(map(is_formula, self.marks))

    def read(self, part: slice, cells: Sequence[object]) -> None:
        values = self._bare(cells)
        if values is None:
            mark = self.decimal.mark
            values = np.array([_value(cell, mark) for cell in cells], np.float64)
        gaps = np.flatnonzero(~np.isfinite(values))
        values[gaps] = np.nan
        rescued = {}
        for cell, count in Counter([cells[at] for at in gaps.tolist()]).items():
            text = str(cell).strip()
            if text in self._missing or is_missing_number(text):
                self._blanks.add(cell)
                self.marks[text] += count
            elif self._legacy or (value := qualified_number(text, self.decimal.mark)) is None:
                self.strays[text] += count
            else:
                rescued[cell] = value
                self.qualified[text] += count
        if rescued:
            values[gaps] = [rescued.get(cells[at], np.nan) for at in gaps.tolist()]
        self.numbers[part] = values

    def _bare(self, cells: Sequence[object]) -> Floats | None:
        """The quick way, for cells that are all bare numbers or marks that were met before."""
        if self._blanks:
            cells = ["nan" if cell in self._blanks else cell for cell in cells]
        if self.decimal.mark == ",":
            cells = [c.replace(".", "?").replace(",", ".") if type(c) is str else c for c in cells]
        try:
            # msgspec rounds as `float` does, in a third of the time.
            return np.fromiter(msgspec.convert(cells, list[float], strict=False), float, len(cells))
        except msgspec.ValidationError:
            return None

    def blank_numeric_marks(self) -> None:
        for mark in self._missing:
            value = number(mark, self.decimal.mark)
            if value is not None and (hits := self.numbers == value).any():
                self.numbers[hits] = np.nan
                self.marks[mark] += int(hits.sum())


def _value(cell: object, decimal: Decimal) -> object:
    if isinstance(cell, str):
        return cell.points if isinstance(cell, Percent) else number(cell, decimal)
    return cell if type(cell) in (float, int) else None


def parse_columns(
    grid: Cells, first: int, decimals: Mapping[int, Verdict], reading: ReadOptions
) -> dict[int, Parsed]:
    """By place, the columns that hold more numbers than words from the record `first` on."""
    parsed, untyped = {}, []
    for place, decimal in decimals.items():
        progress.report()
        column = parsed[place] = Parsed(grid.height, decimal, reading)
        if (typed := grid.typed_numbers(place)) is None:
            untyped.append(place)
        else:
            column.numbers = np.ma.filled(typed.astype(np.float64), np.nan)
            column.numbers[np.isinf(column.numbers)] = np.nan
    rows = grid.height - first if untyped else 0
    for run in chunks(rows, min(grid.width, _WIDE), "Reading numbers"):
        part = slice(first + run.start, first + run.stop)
        columns = grid.values(np.arange(part.start, part.stop), untyped)
        for place, cells in zip(untyped, columns, strict=True):
            parsed[place].read(part, cells)
    for column in parsed.values():
        column.blank_numeric_marks()
    return {
        place: column
        for place, column in parsed.items()
        if not column.strays or np.isfinite(column.numbers).sum() > column.strays.total()
    }


def find_stand_ins(columns: Sequence[Floats], legacy: bool) -> list[tuple[float, ...]]:
    """For each column, the values such as -999 that lie far outside it and recur in the table."""
    suspects = [_suspects(numbers) for numbers in columns]
    uses, homes = Counter[float](), Counter[float]()
    for found in suspects:
        sure = {value: count for value, (count, far) in found.items() if far}
        uses.update(sure)
        homes.update(sure.keys())

    def is_plain(value: float) -> bool:
        # A round -100 is as likely a refund, unless it is all over the table.
        if _ROUND.fullmatch(number_text(value)) and not legacy:
            return homes[value] >= 2 and uses[value] >= 10
        return uses[value] >= 2

    return [tuple(filter(is_plain, found)) for found in suspects]


def _suspects(numbers: Floats) -> dict[float, tuple[int, bool]]:
    """Extremes that look like codes and stand apart: how often, and whether beyond doubt."""
    progress.report()
    found: dict[float, tuple[int, bool]] = {}
    for extreme in (np.fmin, np.fmax):
        value = float(extreme.reduce(numbers, initial=np.nan))
        text = number_text(value)
        nines = _NINES.fullmatch(text) is not None
        if not (nines or _CODE.fullmatch(text) or _ROUND.fullmatch(text)):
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
