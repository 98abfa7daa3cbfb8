"""Every cell of a file as it was, in whichever store suits its source."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats, Ints
from kmeans_studio.files.tables.options import Decimal
from kmeans_studio.files.tables.spelling import number_text

UNREAD = np.inf
"""Among bare numbers, a cell that is not empty and needs a closer look."""
TEXT = np.dtypes.StringDType()

_CHUNK_CELLS = 40_000


def chunks(rows: int, width: int = 1, doing: str = "") -> Iterator[slice]:
    """Runs of rows short enough that none holds the GIL for long, reporting progress."""
    step = max(1, _CHUNK_CELLS // max(width, 8))
    for start in range(0, rows, step):
        progress.report(doing, start / rows)
        yield slice(start, min(start + step, rows))


class Cells(ABC):
    """A grid of `height` records by `width` places. Any thread may read it."""

    height: int
    width: int

    @abstractmethod
    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        """One list for each of `places`. Numbers and dates keep their types, if they have any."""

    @abstractmethod
    def bare_numbers(self, places: Sequence[int], decimal: Decimal) -> Floats:
        """(places, height) the numbers that are quick to read; NaN where empty, else `UNREAD`."""

    def text(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[str]]:
        return [list(map(_text, column)) for column in self.values(records, places)]

    def rows(self, records: Ints) -> list[tuple[str, ...]]:
        return list(zip(*self.text(records, range(self.width)), strict=True))


def _text(value: object) -> str:
    match value:
        case str():
            return value
        case float():
            return number_text(value) if value == value else ""
        case bool():
            return str(value).upper()
        case None:
            return ""
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


class ColumnCells(Cells):
    """Columns of numbers (masked where empty), of text, or of a spreadsheet's mixed objects."""

    def __init__(self, columns: Sequence[Array], height: int) -> None:
        self._columns = columns
        self.height, self.width = height, len(columns)

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        return [_python_values(self._columns[place][records]) for place in places]

    def bare_numbers(self, places: Sequence[int], decimal: Decimal) -> Floats:
        numbers = np.empty((len(places), self.height))
        for row, place in zip(numbers, places, strict=True):
            column = self._columns[place]
            if column.dtype.kind in "biuf":
                row[:] = np.ma.filled(column.astype(np.float64), np.nan)
                continue
            for part in chunks(self.height):
                row[part] = [
                    cell if type(cell) in (float, int) else UNREAD if cell != "" else np.nan
                    for cell in column[part].tolist()
                ]
        return numbers


def _python_values(column: Array) -> list[object]:
    if column.dtype.kind == "f" and column.itemsize < 8:
        # By way of text, so that a single-precision 0.1 is not shown as 0.10000000149.
        column = np.ma.filled(column, np.nan).astype(TEXT).astype(np.float64)
    values: list[object] = column.tolist()
    return values
