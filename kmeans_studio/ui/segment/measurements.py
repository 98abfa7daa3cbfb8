"""The table of clusters: name, colour, size, and the mean, deviation and range of their values."""

import math
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QComboBox, QHeaderView, QWidget

from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.result import Measurements, Segmentation
from kmeans_studio.jobs.segment.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.segment.options import clean_up_button, edit_settings
from kmeans_studio.ui.widgets import dialogs
from kmeans_studio.ui.widgets.controls import action, column, label, row, tip, tool
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.symbols import swatch
from kmeans_studio.ui.widgets.workspace import Panel

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole


def _short(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def in_handy_units(scan: Scan, power: int) -> tuple[float, str]:
    """What to multiply millimetres to a `power` by, and the unit then: a microscope's is µm."""
    small = scan.geometry.spacing[2] < 0.1
    return 1000 ** (power * small), ("µm" if small else "mm") + ("", "²", "³")[power - 1]


class _Clusters(QAbstractTableModel):
    def __init__(self, document: Document, parent: Panel) -> None:
        super().__init__(parent)
        self._document = document
        self._titles: list[str] = []
        self._cells: list[list[str]] = []
        self.looks = Presentation.plain(0)
        self.numbers: list[int] = []
        """Each row's cluster."""

    def fill(self, titles: list[str], rows: dict[int, list[str]], looks: Presentation) -> None:
        cells = list(rows.values())
        reshaped = titles != self._titles or len(cells) != len(self._cells)
        if reshaped:
            self.beginResetModel()
        self._titles, self._cells, self.looks, self.numbers = titles, cells, looks, list(rows)
        if reshaped:
            self.endResetModel()
        elif cells:
            self.dataChanged.emit(self.index(0, 0), self.index(len(cells) - 1, len(titles) - 1))

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self._cells)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Vertical or section >= len(self._titles):
            return None
        if role == _Role.TextAlignmentRole:
            return _alignment(section)
        return self._titles[section] if role == _Role.DisplayRole else None

    def flags(self, index: _Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags if index.column() else flags | Qt.ItemFlag.ItemIsEditable

    def data(self, index: _Index, role: int = 0) -> Any:
        at, across = self.numbers[index.row()] - 1, index.column()
        match role:
            case _Role.TextAlignmentRole:
                return _alignment(across)
            case _Role.DisplayRole:
                return self._cells[index.row()][across - 1] if across else self.looks.title(at)
            case _Role.EditRole if not across:
                return self.looks.names[at]
            case _Role.DecorationRole if not across:
                return swatch(self.looks.colours[at], 0)
            case _Role.ToolTipRole if not across:
                return tip(f"{self.looks.title(at)}\nDouble-click to rename it.")
        return None

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        if (at := self.numbers[index.row()] - 1) < len(self._document.presentation.names):
            self._document.mark(at, name=str(value).strip())
        return True


def _alignment(across: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if across else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


class MeasurementsPanel(Panel):
    title = "Clusters"
    icon = "ruler"
    preferred_width = 430

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._model = _Clusters(document, self)
        self._shown: tuple[Segmentation, Measurements] | None = None
        self.table = Grid("Measurements", self)
        self.table.setObjectName("measurements")
        self.table.setModel(self._model)
        self.table.horizontalHeader().setMaximumSectionSize(160)
        self.channel = QComboBox()
        self.channel.setAccessibleName("Channel measured")
        self.channel.activated.connect(self._fill)
        self.channel.hide()
        self.recolour = action(
            self,
            "Colour",
            self._recolour,
            icon="palette-outline",
            hint="Recolour the selected cluster",
        )
        copy = action(self, "Copy", self.table.copy, icon="content-copy", hint="Copy the table")
        self.merge = action(
            self, "Merge", self._merge, icon="set-merge", hint="Label the selected clusters as one"
        )
        self.table.selectionModel().selectionChanged.connect(self._offer_merge)
        tools = (tool(self.merge), tool(self.recolour), tool(copy))
        heading = row(label("Clusters", "heading"), self.channel, None, *tools)
        self.flaws, self.clean_up = label("", "muted", wrap=True), clean_up_button(document)
        self.suggestion = QWidget()
        advice = row(self.flaws, self.clean_up)
        advice.setStretch(0, 1)
        self.suggestion.setLayout(advice)
        self.suggestion.hide()
        self.setLayout(column(heading, self.table, self.suggestion, margin=12))

    def refresh(self, change: Change) -> None:
        problem, snapshot = self.document.problem_as(SegmentProblem), self.document.snapshot
        if change & (Change.SNAPSHOT | Change.PROBLEM):
            if problem is None or snapshot is None:
                self.clear()
                return
            result = Segmentation(problem, snapshot.centers)
            work = partial(getattr, result, "measurements")
            self.document.workers.analysis.submit(work, partial(self._show, result), key=self)
            if snapshot.stop:
                self.document.workers.analysis.submit(result.flaws, self._suggest, key=self.flaws)
        elif Change.LOOKS in change:
            self._fill()

    def clear(self) -> None:
        self.document.workers.analysis.cancel(self)
        self.document.workers.analysis.cancel(self.flaws)
        self._shown = None
        self._model.fill([], {}, Presentation.plain(0))
        self.recolour.setEnabled(False)
        self._offer_merge()
        self.suggestion.hide()

    def _suggest(self, flaws: list[str]) -> None:
        self.flaws.setText(f"This looks {' and '.join(flaws)}.")
        self.suggestion.setVisible(bool(flaws))

    def _selected(self) -> set[int]:
        return {self._model.numbers[index.row()] for index in self.table.selectedIndexes()}

    def _offer_merge(self) -> None:
        several = len(self._selected()) > 1
        merged = bool(self._shown and len(self._shown[0].numbers) < self._shown[0].k)
        self.merge.setText("Unmerge" if merged and not several else "Merge")
        self.merge.setEnabled(several or merged)

    def _merge(self) -> None:
        if self._shown and len(numbers := self._selected()) > 1:
            settings = self.document.settings_as(Settings).merging(numbers, self._shown[0].k)
            self.document.edit("Merge clusters", settings=settings)
        else:
            edit_settings(self.document, "Unmerge clusters", merged=())

    def _show(self, result: Segmentation, measured: Measurements) -> None:
        self._shown = (result, measured)
        columns = result.problem.columns
        if columns != tuple(map(self.channel.itemText, range(self.channel.count()))):
            self.channel.clear()
            self.channel.addItems(columns)
        self.channel.setVisible(len(columns) > 1)
        self._fill()

    def _fill(self, *_: object) -> None:
        looks = self.document.presentation
        if self._shown is None or len(looks.names) != self._shown[0].k:
            return
        (result, measured), channel = self._shown, self.channel.currentIndex()
        scan = result.problem.scan
        size = scan.voxel_size()
        factor, unit = in_handy_units(scan, 3 - scan.flat)
        statistics = (measured.means, measured.deviations, measured.lows, measured.highs)
        rows = {
            number: [
                f"{measured.counts[number - 1]:.0f}",
                f"{measured.percents[number - 1]:.1f}",
                *([_short(measured.extents[number - 1] * size[0] * factor)] if size else []),
                *(_short(values[number - 1, channel]) for values in statistics),
            ]
            for number in result.numbers
        }
        extent = ["Pixels" if scan.flat else "Voxels", "%", *([unit] if size else ())]
        self._model.fill(["Name", *extent, "Mean", "SD", "Min", "Max"], rows, looks)
        self.recolour.setEnabled(True)
        self._offer_merge()
        header = self.table.horizontalHeader()
        header.resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        spare = max(0, self.table.viewport().width() - header.length()) // header.count()
        for section in range(header.count()):
            header.resizeSection(section, header.sectionSize(section) + spare)

    def _recolour(self) -> None:
        at = self._model.numbers[max(0, self.table.currentIndex().row())] - 1
        looks = self._model.looks
        colour = dialogs.pick_colour(self, f"Colour of cluster {at + 1}", looks.colours[at])
        if colour and at < len(self.document.presentation.names):
            self.document.mark(at, colour=colour)
