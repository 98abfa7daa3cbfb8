"""The cells of delimited text, kept as the file's own lines and split when asked for."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import IO, TYPE_CHECKING

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.layout import is_filled
from kmeans_studio.files.tables.spelling import is_missing_number, number

if TYPE_CHECKING:
    from _csv import Reader

_BLOCK = 1 << 18
csv.field_size_limit(2**31 - 1)


class LineCells(Cells):
    """Takes the memory of the file, and lets an export repeat each line as it was."""

    def __init__(self, stream: IO[str], separator: str, lines: int, enough: int | None) -> None:
        """`lines` is about how many there are, for the progress bar. It stops after `enough`."""
        self.separator = separator
        self._spaced = separator == " "
        self._loose_quotes = self._spaced
        self._blocks: list[tuple[str, Ints]] = []
        self.height = 0
        lengths = [np.zeros(0, np.int32)]
        while not (enough and self.height >= enough) and (block := stream.readlines(_BLOCK)):
            progress.report("Reading", min(1, self.height / max(lines, 1)))
            text = "".join(block)
            if '"' in text:
                self._loose_quotes |= not self.height and f'{separator} "' in text
                block, counts = self._whole_records(block, stream)
                text = "".join(block)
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

    def _reader(self, lines: Iterator[str] | list[str], *, strict: bool = False) -> "Reader":
        source = (
            (line.replace("\t", " ").strip(" \r\n") for line in lines) if self._spaced else lines
        )
        return csv.reader(
            source, delimiter=self.separator, skipinitialspace=self._loose_quotes, strict=strict
        )

    def _whole_records(self, block: list[str], rest: IO[str]) -> tuple[list[str], list[int]]:
        """Records and their lengths. A cell may hold line breaks, and run on past the block."""
        size, done = len(block), 0
        records, lengths = list[str](), list[int]()

        def more() -> Iterator[str]:
            for line in iter(rest.readline, ""):
                block.append(line)
                yield line
            raise csv.Error

        reader = self._reader(chain(block[:], more()))
        try:
            while done < size:
                lengths.append(len(next(reader)))
                lines = block[done : reader.line_num]
                if len(lines) > 1:
                    # A stray quote runs on to the next one, which a strict reader notices.
                    list(self._reader(lines, strict=True))
                records.append("".join(lines))
                done = reader.line_num
        except csv.Error:
            raise InputError(
                f"a quote in row {self.height + len(records) + 1:,} is never closed "
                f"({block[done].strip()[:60]}). Close it, or remove it."
            ) from None
        return records, lengths

    def _split(self, lines: list[str]) -> list[list[str]]:
        if '"' not in "".join(lines):
            return [line.split(None if self._spaced else self.separator) for line in lines]
        return list(self._reader(lines))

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


def align_row_names(grid: LineCells, header: int) -> None:
    """R writes no header cell above its row names, which would shift every name by one."""
    body = np.arange(header + 1, min(grid.height, header + 50))
    body = body[grid.lengths[body] > 1]
    if not len(body) or (grid.lengths[body] != grid.lengths[header] + 1).any():
        return
    firsts, lasts = grid.text(body, [0, int(grid.lengths[header])])
    counted = all(text.isdigit() for text in firsts) and sorted(firsts, key=int) == list(firsts)
    named = all(number(text) is None for text in firsts)
    if (counted or named) and len(set(firsts)) == len(body) and all(map(is_filled, lasts)):
        grid.indent(header)


def check_overflow(grid: LineCells, header: int, data: Bools, numbers: dict[int, Floats]) -> None:
    """Refuse a row whose numbers were pushed along by a separator that was not quoted."""
    width = int(grid.lengths[header])
    long = np.flatnonzero(data & (grid.lengths > width))
    named = [place for place in numbers if place < width]
    for part in chunks(len(long), grid.width):
        for record, row in zip(long[part], grid.rows(long[part]), strict=True):
            if not any(map(is_filled, row[width:])):
                continue
            wordy = any(
                np.isnan(numbers[p][record]) and not is_missing_number(row[p]) for p in named
            )
            if (
                wordy
                or any(number(text) is not None for text in row[width:])
                or (width - 1 not in numbers and number(row[width - 1]) is not None)
            ):
                raise InputError(
                    f"row {record + 1:,} has {grid.lengths[record]} cells, but the header has "
                    f"{width} ({grid.lines(record[None])[0][:60]}). Put quotes around any cell "
                    "that holds the separator, or set the separator."
                )
