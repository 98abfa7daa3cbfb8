"""Writes CSV and xlsx in which text never becomes a formula."""

import datetime
import math
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.tables.spelling import Percent, is_formula

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL = 1_048_576, 16_384, 32_767

_NUMBER_FORMATS = {
    Percent: "0.0#%",
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_SIGN = re.compile(r"(^|\0)\s*[-+=@]").search


class CsvFields:
    """Turns text into fields, and counts those that got an apostrophe."""

    def __init__(self, separator: str = ",") -> None:
        self.guarded = 0
        self._needs_quotes = re.compile(f'["\r\n{re.escape(separator)}]').search
        self._blank = '""' if separator == " " else ""

    def __call__(self, text: str) -> str:
        safe = "'" + text if is_formula(text) else text
        self.guarded += safe != text
        if self._needs_quotes(safe):
            return '"' + safe.replace('"', '""') + '"'
        return safe or self._blank

    def each(self, texts: Sequence[str]) -> Iterable[str]:
        """Most runs of cells need nothing done, which one search of them all shows."""
        joined = "\0".join(texts)
        risky = self._blank or self._needs_quotes(joined) or _SIGN(joined)
        return map(self, texts) if risky else texts


def guard_notes(guarded: int) -> list[str]:
    """What to tell the user about `guarded` cells."""
    cells = "1 cell" if guarded == 1 else f"{guarded:,} cells"
    return [f"{cells} got a leading apostrophe, so as not to run as a formula."] * bool(guarded)


def is_workbook(target: Path) -> bool:
    """Whether the name asks for xlsx rather than text. Any other format is refused."""
    suffix = target.suffix.lower()
    if suffix not in (".xlsx", ".csv", ".tsv", ".txt", ".tab", ".dat", ".data"):
        raise InputError(f"Can't write a table as {target.name}. End its name in .csv or .xlsx.")
    return suffix == ".xlsx"


def write_rows(target: Path, rows: Iterable[Sequence[object]], inputs: Iterable[Path] = ()) -> int:
    """Write text and numbers as .csv, .tsv or .xlsx. None and NaN are empty cells.

    Returns how many cells got an apostrophe, for `guard_notes`.
    """
    if is_workbook(target):
        write_workbook(target, rows, inputs)
        return 0
    separator = "\t" if target.suffix.lower() == ".tsv" else ","
    field = CsvFields(separator)
    cells = (("" if cell is None or cell != cell else str(cell) for cell in row) for row in rows)
    text = "".join(separator.join(map(field, row)) + "\n" for row in cells)
    with writing(target, inputs) as scratch:
        # Excel needs the byte order mark to see that text is UTF-8.
        scratch.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig", "replace"))
    return field.guarded


def write_workbook(
    target: Path, rows: Iterable[Sequence[object]], inputs: Iterable[Path], sheet: str | None = None
) -> None:
    with writing(target, inputs) as scratch, workbook(scratch) as book:
        page = book.add_worksheet(re.sub(r"[][:*?/\\']", " ", sheet)[:31] if sheet else None)
        styles = time_styles(book)
        page.set_column(0, 40, 14)
        for down, row in enumerate(rows):
            progress.report()
            if any(write_cell(page, down, across, cell, styles) for across, cell in enumerate(row)):
                raise too_large(target)


def too_large(target: Path) -> InputError:
    return InputError(
        f"Can't write {target.name}: a sheet holds {SHEET_ROWS:,} rows, {SHEET_COLUMNS:,} columns "
        f"and {SHEET_CELL:,} characters in a cell. Export as CSV instead."
    )


def time_styles(book: Any) -> dict[type, object]:
    return {kind: book.add_format({"num_format": code}) for kind, code in _NUMBER_FORMATS.items()}


def write_cell(
    page: Any, down: int, across: int, cell: Any, styles: dict[type, object], style: object = None
) -> object:
    """True if the cell does not fit in a sheet."""
    if cell is None or cell != cell or cell == "":
        return page.write_blank(down, across, None, style)
    if isinstance(cell, Percent):
        return page.write_number(down, across, cell.points / 100, styles[Percent])
    if isinstance(cell, str):
        if cell.startswith("<r>") and cell.endswith("</r>"):
            # XlsxWriter takes such text for its own rich-text markup, and writes it unescaped.
            return page.write_rich_string(down, across, cell[0], cell[1], cell[2:])
        return page.write_string(down, across, cell, style)
    if isinstance(cell, bool):
        return page.write_boolean(down, across, cell, style)
    if type(cell) in styles:
        return page.write_datetime(down, across, cell, styles[type(cell)])
    if math.isinf(cell):
        return page.write_string(down, across, str(cell), style)
    return page.write_number(down, across, cell, style)


@contextmanager
def workbook(path: Path) -> Iterator[Any]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        book = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            yield book
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error
        finally:
            for page in book.worksheets():
                page.row_data_fh.close()
