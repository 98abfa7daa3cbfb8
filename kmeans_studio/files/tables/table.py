"""A table as loaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike

from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.cells import Cells, ColumnCells, chunks
from kmeans_studio.files.tables.options import Decimal, DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import is_blank, number_text
from kmeans_studio.limits import MAX_COLUMNS, MAX_ROWS, MAX_TABLE_CELLS

Kind = Literal["number", "date", "text"]
Categories = tuple[Ints, tuple[str, ...]]
"""(rows,) codes, -1 where missing, and the values that they stand for."""
_REGION = re.compile(r"(?!YES|TRUE|FALSE|MALE|NO$)[A-Z]{2,5}|(?i:europe|asia.*|latam|africa)")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Unique in its table."""
    place: int
    """Its position in the file, where empty columns count too."""
    kind: Kind
    numbers: Floats | None = None
    """(rows,) for a column of numbers, NaN where missing."""
    sample: tuple[str, ...] = ()
    """Some of its cells that are not blank, from all over the table."""
    stand_ins: tuple[float, ...] = ()
    """Numbers that were taken to mean missing."""
    headings: tuple[str, ...] = ()
    """Its cells in a header of several rows, each of which may serve as its name."""
    decimal: Decimal = "."
    plain: bool = False
    """Whether every cell is a number or blank, so that an export need not look for formulas."""
    notes: tuple[str, ...] = ()
    """Those of the table's notes that are about its cells."""
    meaning: Literal["measure", "scale", "identifier"] | None = None
    """What it is known to be, where a preparation step made it."""
    coded: Categories | None = None
    """Its values, where a step replaced the file's text with other text."""


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of data. Titles, headers, totals and notes stay in `grid`, for the export."""

    origin: Origin
    columns: tuple[Column, ...]
    grid: Cells
    records: Ints
    """(rows,) each row's position in `grid`."""
    understood: DetectedLayout
    reading: ReadOptions = field(default_factory=ReadOptions)
    notes: tuple[str, ...] = ()
    pasted: str | None = None
    """The text of pasted cells, from which they can be read again."""
    whole: bool = True
    """False if only the first lines of a long file were read."""
    base: "Table | None" = None
    """The table that a preparation step made this one from."""
    step: object = None
    """That step's own record of what it did."""
    _categories: dict[Column, Categories] = field(default_factory=dict, repr=False)
    _texts: dict[int, Categories] = field(default_factory=dict, repr=False)

    @property
    def as_read(self) -> "Table":
        """The file's own table, before any step."""
        return self.base.as_read if self.base else self

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def row_count(self) -> int:
        return len(self.records)

    def cells(self, rows: ArrayLike, columns: Sequence[int] | None = None) -> list[tuple[str, ...]]:
        """The text of `rows`, as the file has it. A call takes milliseconds: ask by the page."""
        chosen = self.columns if columns is None else [self.columns[index] for index in columns]
        records = self.records[np.asarray(rows, np.intp)]
        return list(zip(*self.grid.text(records, [c.place for c in chosen]), strict=True))

    def texts(self, columns: Sequence[Column]) -> list[Categories]:
        """Each column's different cells as the file spells them, trimmed. None is missing."""
        places = list({column.place for column in columns} - self._texts.keys())
        seen: list[dict[str, int]] = [{} for _ in places]
        codes = np.empty((len(places), self.row_count), np.int32)
        for part in chunks(self.row_count if places else 0, self.grid.width, "Reading values"):
            for at, texts in enumerate(self.grid.text(self.records[part], places)):
                met, spelled = seen[at], (normalize("NFC", text.strip()) for text in texts)
                codes[at, part] = [met.setdefault(text, len(met)) for text in spelled]
        self._texts.update(zip(places, zip(codes, map(tuple, seen), strict=True), strict=True))
        return [self._texts[column.place] for column in columns]

    def blanks(self, texts: Sequence[str]) -> set[str]:
        """Those of a column's different `texts` that mean missing."""
        blank = set(filter(is_blank, texts))
        # Among the likes of EU and APAC, NA is North America or Namibia.
        coded = [bool(_REGION.fullmatch(text)) for text in texts[:500] if text not in blank]
        if 2 * sum(coded) > len(coded) and not self.reading.legacy:
            blank.discard("NA")
        return blank.union(self.reading.missing)

    def categories(self, index: int) -> Categories:
        """A column's values, sorted."""
        column = self.columns[index]
        if column not in self._categories:
            if column.numbers is None:
                [(codes, texts)] = self.texts([column])
                blank = self.blanks(texts)
                found = column.coded or categorise(codes, ["" if t in blank else t for t in texts])
            else:
                known = ~np.isnan(column.numbers)
                values = np.unique(column.numbers[known])
                codes = np.where(known, np.searchsorted(values, column.numbers), -1)
                found = codes, tuple(map(number_text, values.tolist()))
            self._categories[column] = found
        return self._categories[column]


def categorise(codes: Ints, texts: Sequence[str]) -> Categories:
    """`codes` point into `texts`, in which a value may recur and an empty one is missing."""
    levels = list(dict.fromkeys(filter(None, texts)))
    # Sorting holds the GIL, and nobody reads through a list this long.
    if len(levels) <= 50_000:
        levels.sort()
    ranks = {level: rank for rank, level in enumerate(levels)}
    return np.array([ranks.get(text, -1) for text in texts], np.int32)[codes], tuple(levels)


def check_size(rows: int, columns: int = 1) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"it has more than {MAX_ROWS:,} rows. Split it, or take a sample.")
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Give each point a row.")
    if rows * columns > MAX_TABLE_CELLS:
        raise InputError(f"it has more than {MAX_TABLE_CELLS:,} cells. Save fewer rows or columns.")


def table_from_array(
    points: ArrayLike, origin: Origin, names: Sequence[str] | None = None
) -> Table:
    """(n, d) or (n,) numbers, used as given. Columns are x and y, or x1, x2, x3 and so on."""
    array = np.asarray(points)
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2:
        shape = " x ".join(map(str, array.shape)) or "a single number"
        raise InputError(f"its array is {shape}, not rows by columns. Save it in two dimensions.")
    rows, width = array.shape
    check_size(rows, width)
    if names is None:
        names = ("x", "y") if width == 2 else [f"x{place + 1}" for place in range(width)]
    numbers = np.array(array.T, np.float64, order="C")
    numbers[np.isinf(numbers)] = np.nan
    columns = tuple(Column(name, at, "number", numbers[at]) for at, name in enumerate(names))
    array = array.view(np.uint8) if array.dtype == bool else array
    grid = ColumnCells(list(array.T), rows)
    return Table(origin, columns, grid, np.arange(rows), DetectedLayout("array"))
