"""The cells of delimited text, kept as the file's own lines and split when asked for."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import IO

import msgspec
import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import UNREAD, Cells, chunks
from kmeans_studio.files.tables.options import Decimal

_BLOCK = 1 << 18
_WIDE = 1000
"""Beyond this many columns, chunks of ever fewer rows would be all overhead."""
csv.field_size_limit(1 << 24)


class LineCells(Cells):
    """Takes the memory of the file, and lets an export repeat each line as it was."""

    def __init__(self, stream: IO[str], separator: str, lines: int) -> None:
        """`lines` is about how many there are, for the progress bar."""
        self.separator = separator
        self._spaced = separator == " "
        self._loose_quotes = self._spaced
        self._blocks: list[tuple[str, Ints]] = []
        self.height = 0
        lengths = [np.zeros(0, np.int32)]
        while block := stream.readlines(_BLOCK):
            progress.report("Reading", min(1, self.height / max(lines, 1)))
            text = "".join(block)
            if '"' in text:
                self._loose_quotes |= not self.height and f'{separator} "' in text
                block = list(self._whole_records(block, stream))
                text = "".join(block)
                counts = list(map(len, self._split(block)))
            elif self._spaced:
                counts = [len(line.split()) for line in block]
            else:
                counts = [count + 1 for count in map(str.count, block, repeat(separator))]
            self._blocks.append((text, np.cumsum([0, *map(len, block)])))
            lengths.append(np.array(counts, np.int32))
            self.height += len(block)
        self.lengths = np.concatenate(lengths)
        """(height,) how many cells each record has."""
        self.width = int(self.lengths.max(initial=1))
        self._starts = np.cumsum(list(map(len, lengths)))

    def _reader(
        self, lines: Iterator[str] | list[str], *, strict: bool = False
    ) -> Iterator[list[str]]:
        source = (
            (line.replace("\t", " ").strip(" \r\n") for line in lines) if self._spaced else lines
        )
        return csv.reader(
            source, delimiter=self.separator, skipinitialspace=self._loose_quotes, strict=strict
        )

    def _whole_records(self, block: list[str], rest: IO[str]) -> Iterator[str]:
        """Join the lines of cells that hold line breaks, reading on if the last one needs it."""
        taken: list[str] = []
        done = 0

        def feed() -> Iterator[str]:
            for line in chain(block, iter(rest.readline, "")):
                taken.append(line)
                yield line

        for _ in self._reader(feed()):
            if len(taken) > 1:
                try:
                    list(self._reader(taken, strict=True))
                except csv.Error:
                    raise InputError(
                        f"a quote in row {self.height + done + 1:,} is never closed "
                        f"({taken[0].strip()[:60]}). Close it, or remove it."
                    ) from None
            yield "".join(taken)
            done += len(taken)
            taken.clear()
            if done >= len(block):
                return

    def _split(self, lines: list[str]) -> list[list[str]]:
        if any('"' in line for line in lines):
            # Each on its own, so that a quote left open cannot swallow the next.
            rows = list(self._reader(lines))
            return rows if len(rows) == len(lines) else [next(self._reader([x])) for x in lines]
        return [line.split(None if self._spaced else self.separator) for line in lines]

    def lines(self, records: Ints) -> list[str]:
        """Without their line ends."""
        homes = np.searchsorted(self._starts, records, "right") - 1
        edges = [0, *(np.flatnonzero(np.diff(homes)) + 1).tolist(), len(records)]
        found: list[str] = []
        for first, last in pairwise(edges if len(records) else ()):
            text, offsets = self._blocks[homes[first]]
            at = records[first:last] - self._starts[homes[first]]
            found += _cut(text, offsets, at)
        return found

    def indent(self, record: int) -> None:
        """Put an empty cell at the start of a record."""
        home = int(np.searchsorted(self._starts, record, "right")) - 1
        text, offsets = self._blocks[home]
        at, cell = record - self._starts[home], '""' + self.separator
        self._blocks[home] = (text[: offsets[at]] + cell + text[offsets[at] :], offsets)
        offsets[at + 1 :] += len(cell)
        self.lengths[record] += 1

    def text(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[str]]:
        lines = self.lines(records)
        lengths = self.lengths[records]
        if lines and lengths.min() == lengths.max() > 0:
            # One split of them all is several times faster than one of each.
            joined, length = self.separator.join(lines), int(lengths[0])
            cells = [] if '"' in joined else joined.split(None if self._spaced else self.separator)
            if len(cells) == length * len(lines):
                return [cells[p::length] if p < length else [""] * len(lines) for p in places]
        rows = self._split(lines)
        if min(map(len, rows), default=self.width) < self.width:
            rows = [row + [""] * (self.width - len(row)) for row in rows]
        return [[row[place] for row in rows] for place in places]

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        return self.text(records, places)

    def bare_numbers(self, places: Sequence[int], decimal: Decimal) -> Floats:
        numbers = np.empty((len(places), self.height))
        for part in chunks(self.height, min(self.width, _WIDE), "Reading numbers"):
            for row, texts in zip(
                numbers, self.text(np.arange(part.start, part.stop), places), strict=True
            ):
                row[part] = _bare_numbers(texts, decimal)
        return numbers


def _cut(text: str, offsets: Ints, wanted: Ints) -> list[str]:
    """The `wanted` records of a block, without their line ends."""
    if (np.diff(wanted) == 1).all():
        run = text[offsets[wanted[0]] : offsets[wanted[-1] + 1]]
        run = run.replace("\r\n", "\n") if "\r" in run else run
        lines = run.split("\n")
        if not lines.pop() and len(lines) == len(wanted) and "\r" not in run:
            return lines
    spans = zip(offsets[wanted].tolist(), offsets[wanted + 1].tolist(), strict=True)
    return [text[start:stop].rstrip("\r\n") for start, stop in spans]


def _bare_numbers(texts: Sequence[str], decimal: Decimal) -> Floats:
    if decimal == ",":
        texts = [text.replace(".", "?").replace(",", ".") for text in texts]
    try:
        # msgspec rounds as `float` does, in a third of the time.
        numbers = np.fromiter(msgspec.convert(texts, list[float], strict=False), float, len(texts))
    except msgspec.ValidationError:
        return np.fromiter(map(_bare_number, texts), float, len(texts))
    return np.where(np.isnan(numbers), UNREAD, numbers)


def _bare_number(text: str) -> float:
    if not text:
        return np.nan
    try:
        value = float(text)
    except ValueError:
        return UNREAD
    return value if value == value and "_" not in text else UNREAD
