"""What was understood of a table's file, with a way to overrule each part."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit

from kmeans_studio.files.tables.options import SEPARATORS, ReadOptions
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.prepare.dates import DAY_OR_MONTH
from kmeans_studio.jobs.points.prepare.derive import derivation_of
from kmeans_studio.jobs.points.prepare.editing import read_again
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import action, column, combo, label, row, tool
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 40, 24
_ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16-le": "UTF-16",
    "cp1252": "Western (1252)",
    "cp1250": "Central European (1250)",
    "cp1251": "Cyrillic (1251)",
    "cp1253": "Greek (1253)",
    "cp1254": "Turkish (1254)",
    "cp1255": "Hebrew (1255)",
    "cp1256": "Arabic (1256)",
    "cp1257": "Baltic (1257)",
    "cp874": "Thai (874)",
    "gb18030": "Simplified Chinese (GBK)",
    "big5": "Traditional Chinese (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (949)",
    "mac-roman": "Mac Roman",
}
# Each field of `ReadOptions` that is a choice: its title, and its usual values.
_CHOICES: dict[str, tuple[str, Mapping[Any, str]]] = {
    "skip_rows": ("Title rows", {count: str(count) for count in range(41)}),
    "header_rows": ("Header rows", {count: str(count) for count in range(9)}),
    "separator": ("Separator", {mark: name.capitalize() for name, mark in SEPARATORS.items()}),
    "decimal": ("Decimal mark", {".": "Point: 1,234.5", ",": "Comma: 1.234,5"}),
    "encoding": ("Encoding", _ENCODINGS),
    "day_first": ("Dates", {True: "Day first: 31/12", False: "Month first: 12/31"}),
}
_OFFERED = {
    "text": tuple(_CHOICES),
    "sheet": ("skip_rows", "header_rows", "decimal", "day_first"),
    "parquet": ("day_first",),
    "array": (),
}


class ReadingPanel(Panel):
    title = "File"
    icon = "file-table-outline"
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.summary = label(role="muted", wrap=True)
        self._form = QFormLayout()
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.sheet, self._sheet_title = combo("Sheet or variable"), label()
        self.sheet.activated.connect(self._on_sheet)
        self._form.addRow(self._sheet_title, self.sheet)
        self.choices = {name: combo(title) for name, (title, _) in _CHOICES.items()}
        for name, box in self.choices.items():
            box.activated.connect(partial(self._on_choice, name))
            self._form.addRow(box.accessibleName(), box)
        self.missing = QLineEdit()
        self.missing.setAccessibleName("Missing marks")
        self.missing.setToolTip(
            "More marks for a missing value, with semicolons between: 0; refused"
        )
        self.missing.editingFinished.connect(self._on_missing)
        self._form.addRow("Missing marks", self.missing)
        self.stand_ins = QCheckBox("Count stand-ins such as -999 as missing")
        self.stand_ins.clicked.connect(self._on_stand_ins)
        self.notes = label(role="warning", wrap=True)
        self._cells = QStandardItemModel(self)
        self.preview = Grid("The first rows of the file", self)
        self.preview.setModel(self._cells)
        self.preview.setEditTriggers(Grid.EditTrigger.NoEditTriggers)
        self.preview.horizontalHeader().hide()
        self.preview.horizontalHeader().setDefaultSectionSize(96)
        self.preview.verticalHeader().show()
        self.preview.setMinimumHeight(110)
        self.automatic = tool(
            action(self, "Automatic", self._read_automatically, hint="Undo every overruling")
        )
        heading = row(label("How the file was read", "heading"), None, self.automatic)
        self.setLayout(
            column(
                heading,
                self.summary,
                self._form,
                self.stand_ins,
                self.notes,
                self.preview,
                margin=12,
            )
        )

    def wanted(self) -> bool:
        table = self.document.source_as(Table)
        if table is None:
            return False
        return table.understood.format != "array" or len(table.understood.sheets) > 1

    def clear(self) -> None:
        self.document.workers.opening.cancel(self)
        self._cells.clear()

    def refresh(self, change: Change) -> None:
        table = self.document.source_as(Table)
        if table is None or not change & (Change.SOURCE | Change.THEME):
            return
        day_first, table = derivation_of(table).day_first, table.as_read
        found, reading = table.understood, table.reading
        numeric = sum(each.numbers is not None for each in table.columns)
        self.summary.setText(
            f"{table.row_count:,}{'' if table.whole else ' or more'} rows and "
            f"{len(table.columns):,} columns, {numeric:,} of numbers."
        )
        self._sheet_title.setText("Variable" if found.format == "array" else "Sheet")
        self.sheet.clear()
        self.sheet.addItems(found.sheets)
        self.sheet.setCurrentText(found.sheet or "")
        self._form.setRowVisible(self.sheet, len(found.sheets) > 1)
        dated = (each.sample[:1] for each in table.columns if each.kind == "date")
        idle = {
            "encoding": table.pasted is not None,
            "day_first": not any(DAY_OR_MONTH.match(text) for texts in dated for text in texts),
        }
        for name, box in self.choices.items():
            _fill(box, _CHOICES[name][1], getattr(found, name, day_first), getattr(reading, name))
            self._form.setRowVisible(box, name in _OFFERED[found.format] and not idle.get(name))
        self.missing.setText("; ".join(reading.missing))
        self.missing.setPlaceholderText(
            f"Found: {'  '.join(found.missing)}" if found.missing else "None found"
        )
        self._form.setRowVisible(self.missing, found.format != "array")
        self.stand_ins.setChecked(reading.stand_ins)
        self.stand_ins.setVisible(not reading.stand_ins or any(c.stand_ins for c in table.columns))
        self.automatic.setEnabled(reading != ReadOptions(reading.sheet))
        self.notes.setText("\n".join(table.notes[:6]))
        self.notes.setVisible(bool(table.notes))
        self._show_cells(table)

    def _show_cells(self, table: Table) -> None:
        """The top of the file: headers in bold, and rows that are not data in grey."""
        found, grid, colours = table.understood, table.grid, theme.current()
        records = np.arange(min(grid.height, _PREVIEW_ROWS))
        texts = grid.text(records, range(min(grid.width, _PREVIEW_COLUMNS)))
        data = set(table.records[:_PREVIEW_ROWS].tolist())
        bold = self.font()
        bold.setBold(True)
        self._cells.clear()
        for record, cells in enumerate(zip(*texts, strict=True)):
            items = [QStandardItem(text[:200]) for text in cells]
            for item in items if record not in data else ():
                if 0 <= record - found.skip_rows < found.header_rows:
                    item.setFont(bold)
                    item.setBackground(QColor(colours.accent_soft))
                else:
                    item.setForeground(QColor(colours.faint))
            self._cells.appendRow(items)

    def _reading(self) -> ReadOptions:
        return self.document.settings_as(Settings).reading

    def _on_sheet(self) -> None:
        table = self.document.source_as(Table)
        if table and self.sheet.currentText() != table.understood.sheet:
            anew = replace(self._reading(), skip_rows=None, header_rows=None)
            self._read(replace(anew, sheet=self.sheet.currentText()))

    def _on_choice(self, name: str, *_: object) -> None:
        self._read(replace(self._reading(), **{name: self.choices[name].currentData()}))

    def _on_missing(self) -> None:
        marks = tuple(filter(None, (mark.strip() for mark in self.missing.text().split(";"))))
        if marks != self._reading().missing:
            self._read(replace(self._reading(), missing=marks))

    def _on_stand_ins(self, checked: bool) -> None:
        self._read(replace(self._reading(), stand_ins=checked))

    def _read_automatically(self) -> None:
        self._read(ReadOptions(self._reading().sheet))

    def _read(self, reading: ReadOptions) -> None:
        """The work on screen stays until the file has been read the new way."""
        table, settings = self.document.source_as(Table), self.document.settings_as(Settings)
        if table is None:
            return

        def adopt(result: tuple[Table, Settings]) -> None:
            if self.document.source_as(Table) is table:
                self.document.edit("Change reading", source=result[0], settings=result[1])

        work = partial(read_again, table, settings, reading)
        self.document.workers.opening.submit(
            work, adopt, key=self, failed=self._on_failed, doing="Reading"
        )

    def _on_failed(self, message: str) -> None:
        self.document.refused.emit(message)
        self.refresh(Change.SOURCE)


def _fill(box: QComboBox, titles: Mapping[Any, str], found: object, chosen: object) -> None:
    """List `titles` under an automatic entry, which says what was found."""
    known = {each: titles.get(each, str(each)) for each in (found, chosen) if each is not None}
    box.clear()
    box.addItem(f"{known[found]} (found)" if chosen is None and known else "Automatic")
    for value, title in (titles := {**titles, **known}).items():
        box.addItem(title, value)
    box.setCurrentIndex(0 if chosen is None else 1 + list(titles).index(chosen))
