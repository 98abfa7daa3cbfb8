"""Every cell of a file as it was, in whichever store suits its source."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools, Floats, Ints
from kmeans_studio.files.tables.options import Decimal

_CHUNK_CELLS = 100_000
_TEXT = np.dtypes.StringDType()


def chunks(rows: int, width: int = 1, doing: str = "") -> Iterator[slice]:
    """Runs of rows short enough that none holds the GIL for long, reporting progress."""
    step = max(1, _CHUNK_CELLS // max(width, 2))
    for start in range(0, rows, step):
        progress.report(doing, start / rows)
        yield slice(start, min(start + step, rows))


class Cells(ABC):
    """A grid of `height` records by `width` places. Any thread may read it."""

    height: int
    width: int

    @abstractmethod
    def text(self, records: Ints, places: Sequence[int]) -> list[list[str]]:
        """One list for each of `places`."""

    @abstractmethod
    def bare_numbers(self, place: int, decimal: Decimal) -> tuple[Floats, Bools]:
        """The numbers that are quick to read, else NaN; and which of the rest are not empty."""

    def rows(self, records: Ints) -> list[tuple[str, ...]]:
        return list(zip(*self.text(records, range(self.width)), strict=True))

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        """Like `text`, but numbers and dates keep their types where the source has types."""
        return self.text(records, places)

    def joined(self, part: slice, places: Sequence[int], separator: str) -> list[str]:
        """For each record of `part`, the text of `places` with `separator` between."""
        texts = self.text(np.arange(part.start, part.stop), places)
        return [separator.join(row) for row in zip(*texts, strict=True)]


class NumberCells(Cells):
    def __init__(self, array: Array) -> None:
        self._array = array
        self.height, self.width = array.shape

    def text(self, records: Ints, places: Sequence[int]) -> list[list[str]]:
        return [self._array[records, place].astype(_TEXT).tolist() for place in places]

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        return [self._array[records, place].tolist() for place in places]

    def bare_numbers(self, place: int, decimal: Decimal) -> tuple[Floats, Bools]:
        return self._array[:, place].astype(np.float64), np.zeros(self.height, bool)


class TextCells(Cells):
    """Rows of any lengths, packed into blocks: a quarter of the memory of Python's strings."""

    def __init__(self, rows: Iterable[list[str]]) -> None:
        self._blocks: list[Array] = []
        self.width = 0
        lengths: list[int] = []
        rows = iter(rows)
        while block := list(islice(rows, _CHUNK_CELLS // self.width + 1 if self.width else 16)):
            lengths += map(len, block)
            width = max(1, *lengths[-len(block) :])
            padded = [
                row if len(row) == width else row + [""] * (width - len(row)) for row in block
            ]
            self._blocks.append(np.array(padded, _TEXT))
            self.width = max(self.width, width)
        self.lengths = np.array(lengths, np.int32)
        self.height = len(lengths)
        self._starts = np.cumsum([0, *map(len, self._blocks)])

    def text(self, records: Ints, places: Sequence[int]) -> list[list[str]]:
        wanted = np.asarray(places, np.intp)
        found = np.full((len(wanted), len(records)), "", object)
        homes = np.searchsorted(self._starts, records, "right") - 1
        for home in np.unique(homes):
            block, at = self._blocks[home], np.flatnonzero(homes == home)
            held = np.flatnonzero(wanted < block.shape[1])
            cells = block[np.ix_(records[at] - self._starts[home], wanted[held])]
            found[np.ix_(held, at)] = cells.T
        texts: list[list[str]] = found.tolist()
        return texts

    def bare_numbers(self, place: int, decimal: Decimal) -> tuple[Floats, Bools]:
        numbers, filled = np.full(self.height, np.nan), np.zeros(self.height, bool)
        for start, block in zip(self._starts, self._blocks, strict=False):
            progress.report()
            if place >= block.shape[1]:
                continue
            at = np.flatnonzero(block[:, place] != "")
            filled[start + at] = True
            texts = block[at, place]
            if decimal == ",":
                texts = np.strings.replace(np.strings.replace(texts, ".", "?"), ",", ".")
            with suppress(ValueError), np.errstate(over="ignore"):
                numbers[start + at] = texts.astype(np.float64)
        return numbers, filled & ~np.isfinite(numbers)
