"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import Cells, ColumnCells, chunks
from kmeans_studio.files.tables.options import Understood
from kmeans_studio.limits import MAX_SHEET_CELLS

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"')
_ENOUGH_NUMBERS = 10


def read_sheet(path: Path, name: str | None) -> tuple[Cells, Understood]:
    """By default the first sheet that has numbers, since a workbook may open with a cover."""
    _check_extent(path)
    progress.report("Reading")
    try:
        # From a stream, calamine goes by the content and not by the name.
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
    except PasswordError:
        raise InputError("it is locked with a password. Save a copy without one.") from None
    with book:
        pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
        names = tuple(page.name for page in pages)
        if name is not None and name not in names:
            raise InputError(f"it has no sheet “{name}”. Choose from: {', '.join(names)}.")
        shown = [page.name for page in pages if page.visible == SheetVisibleEnum.Visible]
        best, most = None, -1
        for candidate in [name] if name is not None else shown or names:
            progress.report("Reading")
            sheet = book.get_sheet_by_name(candidate, load_merged_cells=False)
            if sheet.height and (count := _count_numbers(sheet)) > most:
                best, most = sheet, count
            if most >= _ENOUGH_NUMBERS:
                break
        if best is None:
            what = "its sheets are" if name is None else f"the sheet “{name}” is"
            raise InputError(f"{what} empty. Choose another.")
        return _cells(best), Understood("sheet", names, best.name)


def _count_numbers(sheet: CalamineSheet) -> int:
    rows = islice(sheet.iter_rows(), (sheet.start or (0, 0))[0] + 200)
    return sum(type(cell) in (float, int) for row in rows for cell in row)


def _cells(sheet: CalamineSheet) -> Cells:
    """Each cell keeps its row and column, counted from A1."""
    bottom, right = sheet.end or (0, 0)
    grid = np.full((bottom + 1, right + 1), "", object)
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for part in chunks(*grid.shape, "Reading"):
        for down, row in zip(range(part.start, part.stop), rows, strict=False):
            grid[down, right + 1 - len(row) :] = [
                c.value if isinstance(c, CellError) else c for c in row
            ]
    return ColumnCells(list(grid.T), len(grid))


def _check_extent(path: Path) -> None:
    """calamine takes memory for a sheet's whole rectangle, and aborts the process without it."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if not name.startswith("xl/worksheets/") or not name.endswith(".xml"):
                continue
            with archive.open(name) as part:
                extent = _DIMENSION.search(part.read(4096))
            if extent and _place(extent[3]) * int(extent[4]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"a sheet reaches to {(extent[3] + extent[4]).decode()}, which is more than "
                    f"{MAX_SHEET_CELLS:,} cells. Delete any stray far cells, or save it as CSV."
                )


def _place(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))
