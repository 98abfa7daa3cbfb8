"""Opens a table, whatever its format."""

import gzip
import io
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from kmeans_studio.errors import InputError
from kmeans_studio.files.arrays import StoredArray, read_array
from kmeans_studio.files.atomic import write_bytes
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading as guarded
from kmeans_studio.files.tables import ARRAY_SUFFIXES
from kmeans_studio.files.tables.options import Reading
from kmeans_studio.files.tables.table import Table, table_from_array
from kmeans_studio.files.tables.text import survey, text_cells
from kmeans_studio.files.tables.understand import understand

AUTOMATIC = Reading()


def read_table(path: Path, reading: Reading = AUTOMATIC) -> Table:
    with guarded(path, "a table"):
        if path.suffix.lower() in ARRAY_SUFFIXES:
            return table_from_stored(read_array(path, reading.sheet), reading)
        opener = partial(_open, path)
        found, lines = survey(opener, reading)
        return understand(text_cells(opener, found, lines), Origin.of(path), reading, found)


def _open(path: Path) -> IO[bytes]:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # type: ignore[return-value]


def table_from_stored(stored: StoredArray, reading: Reading = AUTOMATIC) -> Table:
    """The array of a .mat or .npy file, as points."""
    table = table_from_array(stored.array, stored.origin, stored.names)
    found = replace(table.understood, sheets=stored.variables, sheet=stored.variable)
    return replace(table, understood=found, reading=reading)


def table_from_text(text: str, reading: Reading = AUTOMATIC) -> Table:
    """Cells pasted from a spreadsheet, or any delimited text."""
    opener = partial(io.BytesIO, text.encode(errors="replace"))
    try:
        found, lines = survey(opener, replace(reading, encoding="utf-8"))
        grid = text_cells(opener, found, lines)
        table = understand(grid, Origin("Pasted cells", "pasted"), reading, found)
    except InputError as error:
        raise InputError(f"Can't use the pasted text: {error}") from error
    return replace(table, pasted=text)


def write_pasted(table: Table, target: Path) -> None:
    """Save pasted cells as a text file (name it .tsv) that `read_table` reads the same way."""
    assert table.pasted is not None
    text = (
        table.pasted if table.pasted.isascii() else "\ufeff" + table.pasted.removeprefix("\ufeff")
    )
    write_bytes(target, text.encode(errors="replace"))


def reread(table: Table, reading: Reading) -> Table:
    """`table` under another reading; itself if that is the one that it has."""
    if reading == table.reading:
        return table
    if table.pasted is not None:
        return table_from_text(table.pasted, reading)
    return read_table(table.origin.paths[0], reading) if table.origin.paths else table
