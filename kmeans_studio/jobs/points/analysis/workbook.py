"""One formatted workbook: the summary, the profiles, the labelled rows and who moved."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from xlsxwriter.worksheet import Worksheet

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.tables.cells import chunks
from kmeans_studio.files.tables.labelled import typed
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import Column, Table
from kmeans_studio.files.tables.write import (
    SHEET_ROWS,
    time_styles,
    too_large,
    workbook,
    write_cell,
)
from kmeans_studio.files.targets import free_name
from kmeans_studio.jobs.points.analysis import exhibits
from kmeans_studio.jobs.points.analysis.exhibits import Cell, Exhibit
from kmeans_studio.jobs.points.analysis.findings import Findings
from kmeans_studio.jobs.points.analysis.rows import measure_rows
from kmeans_studio.jobs.points.prepare.dates import holds_dates, moments
from kmeans_studio.jobs.points.prepare.derive import before_recoding
from kmeans_studio.jobs.points.prepare.roles import Role
from kmeans_studio.jobs.recipe import Run

_MUTED = "#5d6679"
_HEADER = {"bold": True, "bg_color": "#e7eaf0", "text_wrap": True, "valign": "vcenter"}
_LINE_POINTS, _TALLEST_ROW = 15, 409
_PAGE_LETTERS = 240


class _Page(Worksheet):  # type: ignore[misc]
    def _xml_number_element(self, number: float, attributes: list[tuple[str, object]]) -> None:
        """XlsxWriter's own takes a quarter of the time, to escape an address and a style."""
        pairs = ""
        for key, value in attributes:
            pairs += f' {key}="{value}"'
        self.fh.write(f"<c{pairs}><v>{number:.16G}</v></c>")


class _Sheet:
    """Written from the top down, so that a million rows take no memory."""

    def __init__(self, book: Any, name: str, widths: Sequence[float], target: Path) -> None:
        self._book, self._widths, self._target = book, widths, target
        self.page, self.down = book.add_worksheet(name, _Page), 0
        self._times = time_styles(book)
        self._styles: dict[frozenset[tuple[str, object]], Any] = {}
        for across, width in enumerate(widths):
            self.page.set_column(across, across, width)
        self.page.set_landscape()
        self.page.fit_to_pages(math.ceil(sum(widths) / _PAGE_LETTERS), 0)

    def style(self, **traits: object) -> Any:
        if (key := frozenset(traits.items())) not in self._styles:
            self._styles[key] = self._book.add_format(traits)
        return self._styles[key]

    def row(self, values: Iterable[object], styles: Iterable[Any]) -> None:
        for across, (value, style) in enumerate(zip(values, styles, strict=True)):
            if type(value) is float and math.isfinite(value):
                refused = self.page.write_number(self.down, across, value, style)
            else:
                refused = write_cell(self.page, self.down, across, value, self._times, style)
            if refused:
                raise too_large(self._target)
        self.down += 1

    def make_room(self, texts: Iterable[str], widths: Iterable[float], size: int = 11) -> None:
        """Set the next row's height, which LibreOffice never fits, nor Excel for merged cells."""
        lines = max(map(_lines, texts, (width * 11 / size for width in widths)))
        if lines > 1 or size > 11:
            self.page.set_row(self.down, min(_TALLEST_ROW, lines * _LINE_POINTS * size / 11 + 3))

    def text(self, text: str, *, label: str = "", size: int = 11, **traits: object) -> None:
        """A paragraph across the sheet."""
        first, last = int(bool(label)), min(len(self._widths), 12) - 1
        style = self.style(text_wrap=True, valign="top", font_size=size, **traits)
        self.make_room([text], [sum(self._widths[first : last + 1])], size)
        self.page.merge_range(self.down, first, self.down, last, "", style)
        muted = self.style(font_color=_MUTED, valign="top")
        self.row([label, text][not label :], [muted, style][not label :])

    def heading(self, text: str) -> None:
        self.down += bool(self.down)
        self.text(text, size=13, bold=True)

    def cell_style(self, code: str, *, wrap: bool = True, **traits: object) -> Any:
        """For numbers in the format `code` or, if that is empty, for text."""
        side = (
            {"num_format": code, "align": "right"} if code else {"align": "left", "text_wrap": wrap}
        )
        return self.style(valign="vcenter", indent=1, **side, **traits)

    def cells(self, cells: Sequence[Cell], **traits: Any) -> None:
        self.make_room((cell.text for cell in cells), self._widths)
        styles = [self.cell_style(cell.format, **_shading(cell), **traits) for cell in cells]
        blank = (cell.value is None or math.isnan(cell.value) for cell in cells)
        self.row((c.text if no else c.value for c, no in zip(cells, blank, strict=True)), styles)

    def header(self, titles: Sequence[str], numeric: Iterable[bool]) -> None:
        self.make_room(titles, self._widths)
        sides = ("right" if each else "left" for each in numeric)
        self.row(titles, [self.style(**_HEADER, align=side, indent=1) for side in sides])

    def exhibit(self, exhibit: Exhibit) -> None:
        numeric = (bool(cell.format) for cell in _abreast(exhibit.row(0)))
        self.header([cell.text for cell in _abreast(exhibit.header)], numeric)
        for part in chunks(exhibit.height, doing="Writing"):
            for at in range(part.start, part.stop):
                self.cells(_abreast(exhibit.row(at)))


def _lines(text: str, width: float) -> int:
    """A column's width is counted in digits, and capitals are wider."""
    room = max(1, int((width - 2) / (1.25 if text[:3].isupper() else 1.05)))
    return sum(
        len(line) <= room or len(textwrap.wrap(line, room)) or 1 for line in text.split("\n")
    )


def _abreast(cells: Sequence[Cell]) -> list[Cell]:
    return [each for cell in cells for each in (cell, cell.under) if each]


def _shading(cell: Cell) -> dict[str, Any]:
    if not (cell.fill and cell.fill[3]):
        return {}
    # In steps, since each colour takes one of a workbook's 64,000 formats.
    *ink, opacity = *cell.fill[:3], round(cell.fill[3] * 40) / 40
    return {"bg_color": "#" + bytes(round(255 - (255 - each) * opacity) for each in ink).hex()}


def write_workbook(target: Path, findings: Findings, run: Run) -> list[str]:
    """Returns notes for the user."""
    if target.suffix.lower() != ".xlsx":
        raise InputError(f"Can't write a workbook as {target.name}. End its name in .xlsx.")
    moves, notes = findings.moves, []
    with writing(target, findings.problem.inputs) as scratch, workbook(scratch) as book:
        book.set_properties({"title": findings.title})
        _summary(book, findings, run, target)
        _profiles(book, findings, target)
        if findings.problem.source.row_count < SHEET_ROWS:
            _rows(book, findings, target)
        else:
            notes.append("A sheet can't hold so many rows. Export the labelled table as CSV.")
        if moves and len(moves.was) < SHEET_ROWS:
            sheet = _Sheet(book, "Moves", [22] * 3, target)
            sheet.exhibit(exhibits.movers(findings, moves))
            _as_list(sheet, 3)
    return notes


def _as_list(sheet: _Sheet, width: int) -> None:
    sheet.page.freeze_panes(1, 0)
    sheet.page.repeat_rows(0)
    sheet.page.autofilter(0, 0, sheet.down - 1, width - 1)


def _summary(book: Any, findings: Findings, run: Run, target: Path) -> None:
    segments, changes = exhibits.segments(findings), findings.changes
    sheet = _Sheet(
        book, "Summary", [24, *[14] * (len(_abreast(segments.header)) - 5), 44, 44, 12, 12], target
    )
    sheet.page.hide_gridlines(2)
    sheet.text(findings.title, size=18, bold=True)
    for warning in changes.warnings if changes else ():
        sheet.text(warning, font_color="#9a5b00")
    for headline in findings.headlines():
        sheet.text(headline)
    if notes := findings.write_up.notes.strip():
        sheet.heading("Notes")
        sheet.text(notes)
    sheet.heading("Segments")
    sheet.exhibit(segments)
    sheet.text(exhibits.segments_key(findings), font_color=_MUTED)
    if changes and changes.moved:
        moved = _Sheet(book, "Migration", [24, *[16] * (findings.k + 1)], target)
        moved.heading(f"Who moved since {changes.since}")
        moved.exhibit(exhibits.migration(findings))
    sheet.heading("Settings")
    for title, value in exhibits.method(findings, run).items():
        sheet.text(textwrap.shorten(value, 2000), label=title)


def _profiles(book: Any, findings: Findings, target: Path) -> None:
    groups, names = findings.k + 1, (len(trait.name) for trait in findings.profiles.traits)
    widths = [min(60, max(16, max(names, default=0) * 1.3 + 4)), 14, *[11] * 2 * groups]
    sheet = _Sheet(book, "Profiles", widths, target)
    sheet.page.hide_gridlines(2)
    sheet.page.freeze_panes(2, 1)
    titles = [cell.text for cell in exhibits.profiles(findings, clustered=True).header[1:]]
    centred = sheet.style(**_HEADER, align="center", left=1, left_color="#ffffff")
    sheet.make_room(titles, [22] * groups)
    for at in range(groups):
        sheet.page.merge_range(0, 2 + 2 * at, 0, 3 + 2 * at, "", centred)
    sheet.row(
        ["", "", *(text for title in titles for text in (title, ""))], [centred] * len(widths)
    )
    sheet.header(
        ["Column", "Separation", *["Mean", "Median"] * groups], map(bool, range(len(widths)))
    )
    for clustered in (True, False):
        rows = exhibits.profiles(findings, clustered=clustered).rows
        if rows and not clustered:
            sheet.down += 1
            sheet.cells([Cell("Not clustered")], bold=True)
        for row in rows:
            progress.report()
            sheet.cells([each for cell in row for each in (cell, cell.under or Cell())])
    sheet.down += 1
    sheet.row([exhibits.PROFILE_KEY], [sheet.style(font_color=_MUTED)])


@dataclass(frozen=True)
class _Field:
    """A column of the sheet of rows."""

    title: str
    cells: Callable[[slice], Iterable[object]]
    format: str = ""
    """Empty for text and codes."""
    letters: int = 0
    """In its longest cell, as far as is known."""


def _rows(book: Any, findings: Findings, target: Path) -> None:
    table = before_recoding(findings.problem.source)
    pairs = zip(table.columns, findings.problem.roles, strict=True)
    fields = [*(_own(table, column, role.role) for column, role in pairs), *_added(findings, table)]
    widths = [min(50, max(12, 1.3 * len(each.title) + 5, each.letters + 3)) for each in fields]
    sheet = _Sheet(book, "Rows", widths, target)
    sheet.header([each.title for each in fields], [bool(each.format) for each in fields])
    styles = [sheet.cell_style(each.format, wrap=False) for each in fields]
    for part in chunks(table.row_count, 1, "Writing"):
        for row in zip(*(each.cells(part) for each in fields), strict=True):
            progress.report()
            sheet.row(row, styles)
    _as_list(sheet, len(fields))


def _added(findings: Findings, table: Table) -> Iterator[_Field]:
    rows, names = measure_rows(findings.problem, findings.snapshot), findings.presentation.names
    taken = {name.lower() for name in table.names}

    def field(name: str, values: Array, code: str = "", letters: int = 0) -> _Field:
        title = free_name(name, taken.__contains__, "_")
        return _Field(title, lambda part: values[part].tolist(), code, letters)

    yield field("cluster", np.where(rows.labels < 0, np.nan, rows.labels + 1), "0")
    if any(names):
        longest = max(map(len, names))
        yield field("cluster_name", np.array([*names, ""], object)[rows.labels], "", longest)
    if findings.write_up.distances:
        yield field("distance", rows.distances, "0.000")


def _own(table: Table, column: Column, role: Role) -> _Field:
    """A measurement is a number however it was written. A code keeps its leading zeros."""

    def cells(part: slice) -> Sequence[object]:
        return table.grid.values(table.records[part], [column.place])[0]

    def measured(cell: object) -> object:
        value = number(cell, column.decimal) if type(cell) is str else None
        return cell if value is None else value

    name, letters = column.name, max(map(len, column.sample[:50]), default=0)
    if column.numbers is not None and role in (Role.MEASURE, Role.GAPPY, Role.EMPTY):
        code = _number_format(column.numbers)
        return _Field(name, lambda part: map(measured, cells(part)), code, min(letters, 14))
    if column.numbers is not None:
        return _Field(name, lambda part: (typed(cell, column) for cell in cells(part)), "", letters)
    if (dates := _dates(table, column)) is None:
        return _Field(name, cells, "", letters)
    return _Field(
        name, lambda part: _dated(cells(part), dates[part]), "General", len(str(dates[0]))
    )


def _dates(table: Table, column: Column) -> Array | None:
    """(rows,) dates that are written as text, unless their day and month are in doubt."""
    if not holds_dates(column):
        return None
    try:
        found = moments(table, column)
    except InputError:
        return None
    # A spreadsheet's calendar is wrong before March 1900.
    found = np.where(found >= np.datetime64("1900-03-01"), found, np.datetime64("NaT"))
    days = found.astype("M8[D]")
    return days if np.array_equal(days, found, equal_nan=True) else found


def _dated(cells: Sequence[object], dates: Array) -> Iterator[object]:
    return (date or cell for cell, date in zip(cells, dates.tolist(), strict=True))


def _number_format(numbers: Floats) -> str:
    """As many decimals as the values have, up to those that show a typical one to four figures."""
    if not len(sizes := np.abs(numbers[np.abs(numbers) > 0])):
        return "General"
    most = max(2, 3 - int(np.floor(np.log10(np.median(sizes)))))
    if most > 8 or sizes.max() >= 1e15:
        return "General"
    decimals = next((n for n in range(most) if np.allclose(sizes, sizes.round(n), 1e-12, 0)), most)
    return f"#,##0.{'0' * decimals}".rstrip(".")
