"""Every cell of a file as it was, in whichever store suits its source."""

import datetime
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Ints
from kmeans_studio.files.tables.spelling import number_text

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

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        """Like `text`, but numbers and dates keep their types where the source has types."""
        return self.text(records, places)

    def typed_numbers(self, place: int) -> Array | None:
        """The whole column, where the source holds it as numbers. It may be a masked array."""
        return None

    @abstractmethod
    def text(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[str]]:
        """One list for each of `places`."""

    def rows(self, records: Ints) -> list[tuple[str, ...]]:
        return list(zip(*self.text(records, range(self.width)), strict=True))


def _text(value: object) -> str:
    match value:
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

    def typed_numbers(self, place: int) -> Array | None:
        return self._columns[place] if self._columns[place].dtype.kind in "iuf" else None

    def text(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[str]]:
        return [
            [value if isinstance(value, str) else _text(value) for value in values]
            if self.typed_numbers(place) is None
            else _number_texts(values)
            for place, values in zip(places, self.values(records, places), strict=True)
        ]


def _number_texts(values: Sequence[object]) -> list[str]:
    if math.inf in values or -math.inf in values:
        return list(map(_text, values))
    # msgspec finds the shortest digits as `repr` does, in a tenth of the time.
    listed = msgspec.json.encode(values).decode()[1:-1] + ","
    return listed.replace(".0,", ",").replace("null", "").split(",")[: len(values)]


def _python_values(column: Array) -> list[object]:
    if column.dtype.kind == "f" and column.itemsize < 8:
        # By way of text, so that a single-precision 0.1 is not shown as 0.10000000149.
        column = np.ma.filled(column, np.nan).astype(TEXT).astype(np.float64)
    return list(column.tolist())
