"""Opens a table, whatever its format."""

import gzip
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.arrays import StoredArray, read_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading as guarded
from kmeans_studio.files.tables import ARRAY_SUFFIXES
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.table import Table, table_from_array
from kmeans_studio.files.tables.text import HEAD_LINES, read_text
from kmeans_studio.files.tables.typed import read_frame, read_parquet
from kmeans_studio.files.tables.understand import understand

AUTOMATIC = ReadOptions()
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(path: Path, reading: ReadOptions = AUTOMATIC, *, whole: bool = True) -> Table:
    """Unless `whole`, only the first lines of a long text file are read."""
    with guarded(path, "a table"):
        if path.suffix.lower() in ARRAY_SUFFIXES:
            return table_from_stored(read_array(path, reading.sheet), reading)
        origin = Origin.of(path)
        if path.is_dir():
            raise InputError("it is a folder. Choose a file in it.")
        # By content: reporting tools often give a CSV file the name of a spreadsheet.
        with path.open("rb") as stream:
            magic = stream.read(4)
        if magic == b"PAR1":
            grid, names = read_parquet(path, reading.legacy)
            return understand(grid, origin, reading, DetectedLayout("parquet"), names)
        if magic in _WORKBOOKS:
            from kmeans_studio.files.tables.sheets import read_sheet

            grid, found = read_sheet(path, reading)
            return understand(grid, origin, reading, found)
        grid, found = read_text(partial(open_bytes, path), reading, whole=whole)
        table = understand(grid, origin, reading, found)
        return replace(table, whole=whole or grid.height < HEAD_LINES)


def open_bytes(path: Path) -> io.BufferedIOBase:
    """Unpacked, if it is gzip."""
    with path.open("rb") as stream:
        return gzip.open(path) if stream.read(2) == b"\x1f\x8b" else path.open("rb")


def read_like(
    path: Path, saved: ReadOptions, fits: Callable[[Table], bool], *, whole: bool = True
) -> Table:
    """Understand a new file afresh, with what was `saved` for another only settling doubts.

    The saved title and header rows are tried if that gives no table that `fits`.
    """
    hinted = replace(saved, tentative=True)
    afresh = replace(hinted, skip_rows=None, header_rows=None)
    attempts = dict.fromkeys([afresh, hinted, replace(afresh, sheet=None), saved])
    for attempt in attempts if saved != AUTOMATIC else ():
        with suppress(InputError):
            if fits(table := read_table(path, attempt, whole=whole)):
                return table
    return read_table(path, replace(afresh, sheet=None), whole=whole)


def table_from_stored(stored: StoredArray, reading: ReadOptions = AUTOMATIC) -> Table:
    """The array of a .mat or .npy file, as points."""
    table = table_from_array(stored.array, stored.origin, stored.names)
    found = replace(table.understood, sheets=stored.variables, sheet=stored.variable)
    return replace(table, understood=found, reading=reading)


def table_from_frame(frame: object, reading: ReadOptions) -> Table:
    grid, names = read_frame(frame)
    return understand(grid, Origin("frame", "frame"), reading, DetectedLayout("parquet"), names)


def table_from_text(text: str, reading: ReadOptions = AUTOMATIC) -> Table:
    """Cells pasted from a spreadsheet, or any delimited text."""
    opener = partial(io.BytesIO, text.encode(errors="replace"))
    try:
        grid, found = read_text(opener, replace(reading, encoding="utf-8"))
        table = understand(grid, Origin("Pasted cells", "pasted"), reading, found)
    except InputError as error:
        raise InputError(f"Can't use the pasted text: {error}") from error
    return replace(table, pasted=text)


def pasted_bytes(table: Table) -> bytes:
    """Pasted cells as a text file (name it .tsv) that `read_table` reads the same way."""
    text = (table.pasted or "").removeprefix("\ufeff")
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "replace")


def reread(table: Table, reading: ReadOptions, *, whole: bool = True) -> Table:
    """The file's own table under a reading; the one at hand if that will do."""
    table = table.as_read
    if reading == table.reading and (table.whole or not whole):
        return table
    if table.pasted is not None:
        return replace(table_from_text(table.pasted, reading), origin=table.origin)
    return read_table(table.origin.paths[0], reading, whole=whole) if table.origin.paths else table
