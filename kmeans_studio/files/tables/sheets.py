"""Spreadsheets: xlsx, xls and ods."""

import io
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import python_calamine as calamine
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from kmeans_studio import progress
from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import Cells, ColumnCells, chunks
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.sheet_xml import as_shown, formatted_cells, mended
from kmeans_studio.limits import MAX_SHEET_CELLS

_TOO_MANY_CELLS = f"a sheet spans more than {MAX_SHEET_CELLS:,} cells. Save it as CSV."
_MOST_LAID_OUT_CELLS = 500_000
_ENOUGH_NUMBERS = 10


def read_sheet(path: Path, reading: ReadOptions) -> tuple[Cells, DetectedLayout]:
    """By default the first sheet that has numbers, since a workbook may open with a cover."""
    progress.report("Reading")
    # From a stream, calamine goes by the content and not by the name.
    stream = mended(io.BytesIO(path.read_bytes()), percentages=not reading.legacy)
    stream.seek(0)
    try:
        with CalamineWorkbook.from_filelike(stream) as book:
            names, sheet = _choose(book, reading.sheet)
            grid, plain = _cells(sheet), "%" if reading.legacy else ""
            for down, across, code in formatted_cells(stream, sheet.name):
                if down < len(grid) and across < grid.shape[1] and code != plain:
                    grid[down, across] = as_shown(grid[down, across], code)
            _fill_merged(grid, book, sheet.name)
    except calamine.PasswordError:
        raise InputError("it is locked with a password. Save a copy without one.") from None
    except calamine.CalamineError as error:
        raise InputError(_TOO_MANY_CELLS) if "limit exceeded" in str(error) else error from None
    return ColumnCells(list(grid.T), len(grid)), DetectedLayout("sheet", names, sheet.name)


def _choose(book: CalamineWorkbook, name: str | None) -> tuple[tuple[str, ...], CalamineSheet]:
    pages = [page for page in book.sheets_metadata if page.typ == SheetTypeEnum.WorkSheet]
    names = tuple(page.name for page in pages)
    if name is not None and name not in names:
        raise InputError(f"it has no sheet “{name}”. Choose from: {', '.join(names)}.")
    shown = [page.name for page in pages if page.visible == calamine.SheetVisibleEnum.Visible]
    best, most = None, -1
    for candidate in [name] if name is not None else shown or names:
        progress.report("Reading")
        sheet = book.get_sheet_by_name(candidate, load_merged_cells=False)
        rows = islice(sheet.iter_rows(), sheet.start[0] + 200) if sheet.start else ()
        count = sum(type(cell) in (float, int) for row in rows for cell in row)
        best, most = (sheet, count) if sheet.height and count > most else (best, most)
        if most >= _ENOUGH_NUMBERS:
            break
    if best is None:
        what = "its sheets are" if name is None else f"the sheet “{name}” is"
        raise InputError(f"{what} empty. Choose another.")
    return names, best


def _cells(sheet: CalamineSheet) -> Array:
    """Each cell keeps its row and column, counted from A1."""
    bottom, right = sheet.end or (0, 0)
    if (bottom + 1) * (right + 1) > MAX_SHEET_CELLS:
        raise InputError(_TOO_MANY_CELLS)
    grid = np.full((bottom + 1, right + 1), "", object)
    rows: Any = sheet.iter_rows(preserve_errors=True)
    for part in chunks(*grid.shape, "Reading"):
        for down, row in zip(range(part.start, part.stop), rows, strict=False):
            cells = [cell.value if isinstance(cell, CellError) else cell for cell in row]
            grid[down, right + 1 - len(row) :] = cells
    return grid


def _fill_merged(grid: Array, book: CalamineWorkbook, name: str) -> None:
    """A cell that is merged down a column belongs to each of its rows."""
    # Finding them reads the sheet again, and only sheets that are laid out by hand have any.
    if grid.size > _MOST_LAID_OUT_CELLS or not (grid[1:] == "").any():
        return
    with suppress(calamine.MergedCellsNotSupported):
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            if left == right < grid.shape[1] and top < len(grid):
                grid[top : bottom + 1, left] = grid[top, left]
