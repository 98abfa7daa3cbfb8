"""One formatted workbook: the summary, the profiles, the labelled rows and who moved."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array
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


class _Sheet:
    """Written from the top down, so that a million rows take no memory."""

    def __init__(self, book: Any, name: str, widths: Sequence[float], target: Path) -> None:
        self._book, self._widths, self._target = book, widths, target
        self.page, self.down = book.add_worksheet(name), 0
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
            if write_cell(self.page, self.down, across, value, self._times, style):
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

    def cells(self, cells: Sequence[Cell], **traits: object) -> None:
        styles = []
        self.make_room((cell.text for cell in cells), self._widths)
        for cell in cells:
            own = {"num_format": cell.format, "valign": "vcenter", "text_wrap": not cell.format}
            own |= {"align": "right" if cell.format else "left", "indent": 1}
            own |= {"bg_color": _on_white(*cell.fill)} if cell.fill and cell.fill[3] else {}
            styles.append(self.style(**(own | traits)))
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


def _on_white(red: int, green: int, blue: int, opacity: float) -> str:
    # In steps, since each colour takes one of a workbook's 64,000 formats.
    return (
        "#"
        + bytes(round(255 - (255 - c) * round(opacity * 40) / 40) for c in (red, green, blue)).hex()
    )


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


def _rows(book: Any, findings: Findings, target: Path) -> None:
    problem, names = findings.problem, findings.presentation.names
    table, rows = before_recoding(problem.source), measure_rows(problem, findings.snapshot)
    added = {"cluster": np.array([*range(1, findings.k + 1), None])[rows.labels]}
    if any(names):
        added["cluster_name"] = np.array([*names, ""], object)[rows.labels]
    if findings.write_up.distances:
        added["distance"] = rows.distances
    taken = {name.lower() for name in table.names}
    titles = [*table.names, *(free_name(name, taken.__contains__, "_") for name in added)]
    measures = [
        role.role in (Role.MEASURE, Role.GAPPY, Role.EMPTY) and column.numbers is not None
        for role, column in zip(problem.roles, table.columns, strict=True)
    ]
    dated = [_dates(table, column) for column in table.columns]
    formats = [
        _number_format(column) if measure else ""
        for column, measure in zip(table.columns, measures, strict=True)
    ] + ["0.000" if name == "distance" else "" for name in added]
    samples = [column.sample[:50] if column.numbers is None else () for column in table.columns]
    samples += [names if name == "cluster_name" else () for name in added]
    samples = [
        ("0000-00-00 00:00:00",) if when is not None and when.dtype != "M8[D]" else s
        for s, when in zip_longest(samples, dated)
    ]
    widths = [
        min(50, max(12, 1.3 * len(title) + 5, *(len(text) + 3 for text in sample)))
        for title, sample in zip(titles, samples, strict=True)
    ]
    sheet = _Sheet(book, "Rows", widths, target)
    sheet.header(titles, [False] * len(titles))
    styles = [sheet.style(num_format=code) if code else None for code in formats]
    for part in chunks(table.row_count, len(titles), "Writing"):
        cells = table.grid.values(table.records[part], [column.place for column in table.columns])
        own = [
            _typed(texts, column, measure) if when is None else _dated(texts, when[part])
            for texts, column, measure, when in zip(
                cells, table.columns, measures, dated, strict=True
            )
        ]
        for row in zip(*own, *(values[part].tolist() for values in added.values()), strict=True):
            sheet.row(row, styles)
    _as_list(sheet, len(titles))


def _dates(table: Table, column: Column) -> Array | None:
    """(rows,) dates that are written as text, unless their day and month are in doubt."""
    if column.numbers is not None or not holds_dates(column):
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


def _typed(cells: Sequence[object], column: Column, measure: bool) -> Iterator[object]:
    """A measurement is a number however it was written. A code keeps its leading zeros."""
    for cell in cells:
        value = number(cell, column.decimal) if measure and type(cell) is str else None
        yield (
            value if value is not None else cell if column.numbers is None else typed(cell, column)
        )


def _number_format(column: Column) -> str:
    """As many decimals as the values have, up to those that show a typical one to four figures."""
    if (
        column.numbers is None
        or not (sizes := np.abs(column.numbers)[np.abs(column.numbers) > 0]).size
    ):
        return ""
    most = max(2, 3 - int(np.floor(np.log10(np.median(sizes)))))
    if most > 8 or sizes.max() >= 1e15:
        return ""
    decimals = next((n for n in range(most) if np.allclose(sizes, sizes.round(n), 1e-12, 0)), most)
    return f"#,##0.{'0' * decimals}".rstrip(".")
