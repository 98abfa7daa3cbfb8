"""A virtual table of rows: only the cells in sight are fetched, and on a worker."""

from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, QTimer
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from kmeans_studio.arrays import Bools, Ints
from kmeans_studio.jobs.labels import ClusterLabels, Presentation
from kmeans_studio.jobs.points.analysis.rows import (
    CLUSTER,
    DISTANCE,
    LEADING,
    ROW,
    Rows,
    listed_cells,
    readable,
)
from kmeans_studio.ui.model.workers import Worker
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import tip
from kmeans_studio.ui.widgets.symbols import swatch

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_Place = tuple[int, int]
_Page = list[list[str]]

_PAGE_ROWS, _PAGE_COLUMNS, _PAGES_KEPT, _PAGES_IN_SIGHT = 64, 32, 64, 6
_LONGEST_CELL = 300
_DISTANCE_HINT = (
    "Distance to the row's own centre, in the units that were clustered. "
    "Sort by it: typical rows come first, outliers last."
)


class RowModel(QAbstractTableModel):
    def __init__(self, worker: Worker, parent: QWidget) -> None:
        super().__init__(parent)
        self._worker = worker
        self.rows: Rows | None = None
        self.order: Ints = np.zeros(0, np.intp)
        """The table's row at each position."""
        self.selected: Bools | None = None
        self.looks = Presentation.plain(0)
        self._pages: dict[_Place, _Page] = {}
        self._wanted: list[_Place] = []
        self._fetch_soon = QTimer(self, singleShot=True, interval=0)
        self._fetch_soon.timeout.connect(self._fetch)

    def load(self, rows: Rows | None, order: Ints) -> None:
        self._worker.cancel("cells")
        self.beginResetModel()
        if rows and rows.snapshot and not (self.rows and self.rows.snapshot is rows.snapshot):
            self.looks = ClusterLabels.blank(rows.problem, rows.snapshot).presentation()
        self.rows, self.order, self._pages, self._wanted = rows, order, {}, []
        self.endResetModel()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(LEADING) + len(self.rows.table.columns) if self.rows else 0

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Vertical or not self.rows or section >= self.columnCount():
            return None
        own = section - len(LEADING)
        title = LEADING[section] if own < 0 else self.rows.table.columns[own].name
        if role == _Role.TextAlignmentRole:
            return _alignment(self.rows, section)
        if role == _Role.ToolTipRole:
            return tip(_DISTANCE_HINT if section == DISTANCE else title)
        return title if role == _Role.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> Any:
        if (rows := self.rows) is None:
            return None
        row, across = self.order[index.row()], index.column()
        if role == _Role.DisplayRole:
            if across < len(LEADING):
                return rows.leading_text(row, across, self.looks)
            return self._cell(index.row(), across - len(LEADING))
        if role == _Role.TextAlignmentRole:
            return _alignment(rows, across)
        if role == _Role.BackgroundRole and self.selected is not None and self.selected[row]:
            return QColor(theme.current().accent_soft)
        if role == _Role.ForegroundRole and (across == ROW or not rows.used[row]):
            return QColor(theme.current().muted)
        if role == _Role.DecorationRole and across == CLUSTER and rows.snapshot:
            cluster = rows.labels[row]
            if cluster >= 0:
                return swatch(self.looks.colours[cluster], int(rows.snapshot.ids[cluster]))
        return None

    def _cell(self, position: int, column: int) -> str:
        place = (position // _PAGE_ROWS, column // _PAGE_COLUMNS)
        if page := self._pages.get(place):
            return readable(page[position % _PAGE_ROWS][column % _PAGE_COLUMNS][:_LONGEST_CELL])
        if place not in self._wanted:
            self._wanted = [*self._wanted[1 - _PAGES_IN_SIGHT :], place]
            self._fetch_soon.start()
        return ""

    def _fetch(self) -> None:
        if self.rows and self._wanted:
            work = partial(_read_pages, self.rows, self.order, self._wanted)
            self._worker.submit(work, self._receive, key="cells", interrupt=False)

    def _receive(self, pages: dict[_Place, _Page]) -> None:
        self._pages = dict([*self._pages.items(), *pages.items()][-_PAGES_KEPT:])
        self._wanted = [place for place in self._wanted if place not in pages]
        for down, _ in pages:
            last = min((down + 1) * _PAGE_ROWS, self.rowCount()) - 1
            corner = self.index(last, self.columnCount() - 1)
            self.dataChanged.emit(self.index(down * _PAGE_ROWS, 0), corner)


def _alignment(rows: Rows, column: int) -> Qt.AlignmentFlag:
    own = column - len(LEADING)
    text = column == CLUSTER or (own >= 0 and rows.table.columns[own].numbers is None)
    side = Qt.AlignmentFlag.AlignLeft if text else Qt.AlignmentFlag.AlignRight
    return side | Qt.AlignmentFlag.AlignVCenter


def _read_pages(rows: Rows, order: Ints, places: list[_Place]) -> dict[_Place, _Page]:
    columns = range(len(rows.table.columns))
    return {
        (down, across): listed_cells(
            rows.table,
            order[down * _PAGE_ROWS :][:_PAGE_ROWS],
            columns[across * _PAGE_COLUMNS :][:_PAGE_COLUMNS],
        )
        for down, across in places
    }
