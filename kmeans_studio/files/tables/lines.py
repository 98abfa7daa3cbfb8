"""The cells of delimited text, kept as the file's own lines and split when asked for."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import IO, Any

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import Cells, chunks
from kmeans_studio.files.tables.spelling import is_filled, is_missing_number, number
from kmeans_studio.files.tables.table import check_size
from kmeans_studio.limits import MAX_ROWS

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
            check_size(min(self.height, MAX_ROWS), max(counts))
        self.lengths = np.concatenate(lengths)
        """(height,) how many cells each record has."""
        self.width = int(self.lengths.max(initial=1))
        self._starts = np.cumsum(list(map(len, lengths)))

    def _reader(self, lines: Iterator[str] | list[str], *, strict: bool = False) -> Any:
        if self._spaced:
            lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
        loose = self._loose_quotes
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=loose, strict=strict)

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

    def lines(self, records: Ints) -> list[str]:
        """Without their line ends."""
        homes = np.searchsorted(self._starts, records, "right") - 1
        edges = [0, *(np.flatnonzero(np.diff(homes)) + 1).tolist(), len(records)]
        found: list[str] = []
        for first, last in pairwise(edges if len(records) else ()):
            text, offsets = self._blocks[homes[first]]
            found += _cut(text, offsets, records[first:last] - self._starts[homes[first]])
        return found

    def align_row_names(self, header: int) -> None:
        """R writes no header cell above its row names, which would shift every name by one."""
        body = np.arange(header + 1, min(self.height, header + 50))
        body = body[self.lengths[body] > 1]
        if not len(body) or (self.lengths[body] != self.lengths[header] + 1).any():
            return
        firsts, lasts = self.text(body, [0, int(self.lengths[header])])
        counted = all(map(str.isdigit, firsts)) and sorted(firsts, key=int) == list(firsts)
        named = all(number(text) is None for text in firsts)
        if (counted or named) and len(set(firsts)) == len(body) and all(map(is_filled, lasts)):
            home = int(np.searchsorted(self._starts, header, "right")) - 1
            text, offsets = self._blocks[home]
            at, cell = header - self._starts[home], '""' + self.separator
            self._blocks[home] = (text[: offsets[at]] + cell + text[offsets[at] :], offsets)
            offsets[at + 1 :] += len(cell)
            self.lengths[header] += 1

    def check_overflow(self, width: int, data: Bools, numbers: dict[int, Floats]) -> None:
        """Refuse a row whose numbers were pushed along by a separator that was not quoted."""
        long = np.flatnonzero(data & (self.lengths > width))
        for part in chunks(len(long), self.width):
            for record, row in zip(long[part], self.rows(long[part]), strict=True):
                words = (row[p] for p, v in numbers.items() if p < width and np.isnan(v[record]))
                spilt = row[width - (width - 1 not in numbers) :]
                if any(map(is_filled, row[width:])) and not (
                    all(map(is_missing_number, words)) and all(number(t) is None for t in spilt)
                ):
                    raise InputError(
                        f"row {record + 1:,} has {self.lengths[record]} cells, but the header has "
                        f"{width} ({self.lines(record[None])[0][:60]}). Put quotes around any cell "
                        "that holds the separator, or set the separator."
                    )

    def text(self, records: Ints, places: Sequence[int]) -> Sequence[Sequence[str]]:
        lines, lengths = self.lines(records), self.lengths[records]
        if lines and lengths.min() == lengths.max() > 0:
            # One split of them all is several times faster than one of each.
            joined, length = self.separator.join(lines), int(lengths[0])
            cells = [] if '"' in joined else joined.split(None if self._spaced else self.separator)
            if len(cells) == length * len(lines):
                return [cells[p::length] if p < length else [""] * len(lines) for p in places]
        rows = list(self._reader(lines))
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
