"""The cells of delimited text, kept as the file's own lines and split when asked for."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import IO

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import UNREAD, Cells, chunks
from kmeans_studio.files.tables.options import Decimal

_BLOCK = 1 << 18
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
                counts = [line.count(separator) + 1 for line in block]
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
            spans = zip(offsets[at].tolist(), offsets[at + 1].tolist(), strict=True)
            found += [text[start:stop].rstrip("\r\n") for start, stop in spans]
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
        rows = self._split(self.lines(records))
        if min(map(len, rows), default=self.width) < self.width:
            rows = [row + [""] * (self.width - len(row)) for row in rows]
        return [[row[place] for row in rows] for place in places]

    def values(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[object]]:
        return self.text(records, places)

    def bare_numbers(self, places: Sequence[int], decimal: Decimal) -> Floats:
        numbers = np.full((len(places), self.height), UNREAD)
        for part in chunks(self.height, self.width, "Reading numbers"):
            records = part.start + np.flatnonzero(self.lengths[part] > max(places))
            lines = self.lines(records)
            if not all(lines):
                records, lines = records[[bool(line) for line in lines]], list(filter(None, lines))
            misread = self._loose_quotes and any('"' in line for line in lines)
            if lines and not misread and decimal != self.separator:
                if decimal == ",":
                    lines = [line.replace(".", "?").replace(",", ".") for line in lines]
                found = self._load(lines, places)
                if len(found) == len(records):
                    numbers[:, records] = found.T
        return numbers

    def _load(self, lines: list[str], places: Sequence[int]) -> Floats:
        delimiter = None if self._spaced else self.separator
        for converter in (None, _bare_number):
            try:
                found: Floats = np.loadtxt(
                    lines,
                    comments=None,
                    delimiter=delimiter,
                    converters=converter,
                    usecols=places,
                    ndmin=2,
                    quotechar='"',
                )
            except ValueError:
                continue
            return found if converter else np.where(np.isnan(found), UNREAD, found)
        return np.empty((0, 0))


def _bare_number(text: str) -> float:
    if not text:
        return np.nan
    try:
        value = float(text)
    except ValueError:
        return UNREAD
    return value if value == value and "_" not in text else UNREAD
