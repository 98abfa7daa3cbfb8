"""A few columns of a long text file, read on every core without holding the file in memory.

Each line gets only a code for each column. The distinct cells that the codes stand for make a
small table, which is read as any other is, so numbers and dates mean what they always do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BufferedIOBase
from threading import Lock

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Ints
from kmeans_studio.engine.kernels import fields
from kmeans_studio.engine.kernels.jit import cores, map_chunks
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading as guarded
from kmeans_studio.files.tables.cells import ColumnCells
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.numbers import parse_columns
from kmeans_studio.files.tables.read import open_bytes
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.tables.text import HEAD_LINES
from kmeans_studio.limits import MAX_ORDER_LINES

_BLOCK = 1 << 20
_LINES_IN_A_CELL = 50


@dataclass(frozen=True)
class Cellwise:
    """A column's cells, in a table that need have only one row for each distinct cell."""

    table: Table
    column: Column
    rows: Ints | slice
    """Each line's row in it."""


def scan(
    head: Table, columns: Sequence[Column], day: Column, order: Column | None
) -> tuple[dict[Column, Cellwise], Array | None] | None:
    """The `columns` of the whole file that `head` starts, and a hash of each line's `order`.

    The times of `day` are cut to the hour. None if the file is better loaded.
    """
    found = head.understood
    long = isinstance(head.grid, LineCells) and head.grid.height >= HEAD_LINES
    bytewise = long and "\n".encode(found.encoding) == b"\n" and found.newline.endswith("\n")
    if not (bytewise and "\t" <= found.separator != " " and found.separator.isascii()):
        return None
    if not (found.header_rows and _unchanged(head.origin)):
        return None
    [path] = head.origin.paths
    with guarded(path, "a table"), open_bytes(path) as stream:
        scanner = _Scanner(head, stream, columns, day, order)
        map_chunks(lambda *_: scanner.run(), cores(), 1)
    if scanner.irregular:
        return None
    cells = {column: each for column in columns if (each := scanner.cellwise(column))}
    receipts = scanner.receipts[: scanner.lines] if order else None
    return (cells, receipts) if len(cells) == len(columns) else None


def _unchanged(origin: Origin) -> bool:
    try:
        return bool(origin.paths) and Origin.of(*origin.paths) == origin
    except OSError:
        return False


class _Coder:
    """One column: its distinct cells so far, and each line's place among them."""

    def __init__(self) -> None:
        self.cells: list[bytes] = []
        # Memory is taken only as it is written to.
        self.codes = np.empty(MAX_ORDER_LINES, np.int32)
        self._keys, self._slots, self._lock = np.empty(0, np.uint64), np.empty(0, np.int32), Lock()

    def add(self, block: bytearray, spans: Ints, keys: Array, lines: slice) -> None:
        with self._lock:
            count = len(self.cells)
            if count + len(keys) >= len(self._keys):
                known, room = self._keys[:count], 1 << (count + len(keys)).bit_length()
                self._keys, self._slots = np.empty(room, np.uint64), np.full(2 * room, -1, np.int32)
                self._number(known, 0, np.empty(count, np.int32))
            new = self._number(keys, count, self.codes[lines])
            self.cells += [bytes(block[start:stop]) for start, stop in spans[new].tolist()]

    def _number(self, keys: Array, count: int, codes: Ints) -> Ints:
        new = np.empty(len(keys), np.int32)
        return new[: fields.number_keys(keys, self._slots, self._keys, count, codes, new) - count]


class _Scanner:
    """Threads take blocks of the file in turn, so the lines end up in no particular order."""

    def __init__(
        self,
        head: Table,
        stream: BufferedIOBase,
        columns: Sequence[Column],
        day: Column,
        order: Column | None,
    ) -> None:
        assert isinstance(head.grid, LineCells)
        self._head, self._stream, self._day, self._order = head, stream, day, order
        self._coders = {column: _Coder() for column in columns}
        self._reading, self._counting, self._ended = Lock(), Lock(), False
        self.receipts, self.lines = np.empty(MAX_ORDER_LINES, np.uint64), 0
        self.irregular = False
        """Only the table's own reader can make sense of the file, or say what is wrong with it."""
        found = head.understood
        top = np.arange(found.skip_rows + found.header_rows)
        self._width = max(int(head.grid.lengths[top[-1]]), head.columns[-1].place + 1)
        for _ in range(len(top) + "".join([found.preamble, *head.grid.lines(top)]).count("\n")):
            stream.readline()

    def run(self) -> None:
        buffer, separator = bytearray(2 * _BLOCK), ord(self._head.understood.separator)
        ends = np.empty((len(buffer) // self._width + 2, self._width + 1), np.int32)
        try:
            while not self._ended:
                progress.report("Reading")
                with self._reading:
                    block = np.frombuffer(buffer, np.uint8, self._fill(buffer))
                if (count := fields.split(block, separator, ends)) < 0:
                    self.irregular = True
                    return
                lines = self._claim(count)
                spans, keys = np.empty((count, 2), np.int32), np.empty(count, np.uint64)
                for column, coder in self._coders.items():
                    fields.hash_fields(block, ends, column.place, column is self._day, spans, keys)
                    coder.add(buffer, spans, keys, lines)
                if order := self._order:
                    fields.hash_fields(block, ends, order.place, False, spans, self.receipts[lines])
        finally:
            self._ended = True

    def _fill(self, buffer: bytearray) -> int:
        """With the next block of whole lines. Returns its size."""
        size = self._stream.readinto(memoryview(buffer)[:_BLOCK])
        tail = self._stream.readline(_BLOCK // 2)
        if buffer.find(b'"', 0, size) >= 0 or b'"' in tail:
            # After an odd number of quotes, a line break is inside a cell.
            quotes = np.count_nonzero(np.frombuffer(buffer, np.uint8, size) == ord('"'))
            for _ in range(_LINES_IN_A_CELL):
                if (quotes + tail.count(b'"')) % 2:
                    tail += self._stream.readline(_BLOCK // 4 // _LINES_IN_A_CELL)
        if not tail.endswith(b"\n"):
            self._ended = True
            if self._stream.read(1):
                self.irregular = True
        tail += b"\n" + fields.PADDING
        buffer[size : size + len(tail)] = tail
        return size + len(tail)

    def _claim(self, count: int) -> slice:
        with self._counting:
            self.lines += count
            if self.lines > MAX_ORDER_LINES:
                raise InputError(f"it has more than {MAX_ORDER_LINES:,} lines. Split it.")
            return slice(self.lines - count, self.lines)

    def cellwise(self, column: Column) -> Cellwise | None:
        head, place, coder = self._head, column.place, self._coders[column]
        joined = b"\0".join(coder.cells).decode(head.understood.encoding, "replace")
        joined = joined.replace(":", ":00") if column is self._day else joined
        texts = tuple(joined.replace('""', '"').split("\0"))
        if len(texts) != len(coder.cells) or "\ufffd" in joined:
            return None
        rows, own = np.arange(len(texts)), column
        grid = ColumnCells([np.array(texts, object)] * (place + 1), len(texts))
        if column.numbers is not None:
            reading = replace(head.reading, decimal=column.decimal, tentative=False)
            if not (parsed := parse_columns(grid, 0, {place: ()}, reading, head.understood)):
                return None
            numbers = parsed[place].numbers
            numbers[np.isin(numbers, column.stand_ins)] = np.nan
            own = replace(column, numbers=numbers)
        columns = tuple(own if each is column else each for each in head.columns)
        table = replace(head, columns=columns, grid=grid, records=rows, _categories={})
        table = replace(table, _texts={place: (rows, texts)})
        return Cellwise(table, own, coder.codes[: self.lines])
