"""The row table's view. Its selection is the mask that the scatter shares.

Qt's own selection is a list of ranges, which a box around 100,000 scattered rows would choke.
"""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QTableView

from kmeans_studio.arrays import Bools, Ints
from kmeans_studio.jobs.points.analysis.rows import CLUSTER, ROW, Rows, readable
from kmeans_studio.ui.model.workers import Worker
from kmeans_studio.ui.points.analysis.row_model import RowModel
from kmeans_studio.ui.widgets.grid import MOST_FITTED, Grid

_Key = Qt.KeyboardModifier
_WIDEST_COLUMN = 300


class RowGrid(Grid):
    picked = Signal(object)
    """A mask over the table's rows, or None."""
    copy_asked = Signal()

    def __init__(self, worker: Worker) -> None:
        super().__init__("Rows")
        self.rows = RowModel(worker, self)
        self._anchor = 0
        self._kept: Bools | None = None
        self.setModel(self.rows)
        self.setSelectionMode(QTableView.SelectionMode.NoSelection)
        header = self.horizontalHeader()
        header.setSortIndicator(ROW, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.setStyleSheet("QHeaderView::section { padding-right: 12px; }")
        # The header's own click would select a column of a million rows.
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()

    def load(self, rows: Rows | None, order: Ints) -> None:
        """Columns keep their widths while the table stays the same."""
        before, across = self.rows.rows, self.horizontalScrollBar().value()
        widths = [self.columnWidth(at) for at in range(min(self.rows.columnCount(), MOST_FITTED))]
        current = max(ROW, self.currentIndex().column())
        self.rows.load(rows, order)
        self.setCurrentIndex(self.rows.index(0, current))
        self._anchor, self._kept = 0, None
        if rows and not (before and before.table is rows.table):
            # Most cells have not been read, so a few samples stand for them.
            widths = [self._width("Row", [str(len(rows.labels))]), 0, self._width("Distance", [])]
            widths += [
                self._width(column.name, column.sample[:8] or ["-0.0000000"])
                for column in rows.table.columns[:MOST_FITTED]
            ]
        for at, width in enumerate(widths):
            self.setColumnWidth(at, width)
        self.horizontalScrollBar().setValue(across)
        self.scrollToTop()

    def fit_clusters(self) -> None:
        names = [f"MM0 {name}" for name in self.rows.looks.names[:MOST_FITTED]]
        self.setColumnWidth(CLUSTER, self._width("Cluster", ["has a gap", *names]))

    def _width(self, title: str, cells: Sequence[str]) -> int:
        texts = [f"{title} ▾", *(readable(cell)[:40] for cell in cells)]
        return min(max(map(self.fontMetrics().horizontalAdvance, texts)) + 18, _WIDEST_COLUMN)

    def show_selection(self, mask: Bools | None) -> None:
        self.rows.selected = mask
        self.viewport().update()

    def selectAll(self) -> None:
        self._pick(self.rows.order, None)

    def copy(self) -> None:
        self.copy_asked.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        at = self.rowAt(event.position().toPoint().y())
        if event.button() is Qt.MouseButton.LeftButton:
            self._go_to(at, event.modifiers())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        at = self.rowAt(event.position().toPoint().y())
        if event.buttons() & Qt.MouseButton.LeftButton and at not in (-1, self._anchor):
            self._go_to(at, _Key.ShiftModifier)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        before = self.currentIndex().row()
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self.selectAll()
        elif event.key() == Qt.Key.Key_Space:
            self._go_to(before, _Key.ControlModifier)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._sort_by(max(ROW, self.currentIndex().column()))
        else:
            super().keyPressEvent(event)
            if self.currentIndex().row() != before:
                self._go_to(self.currentIndex().row(), event.modifiers() & _Key.ShiftModifier)

    def keyboardSearch(self, search: str) -> None:
        """Qt's would read every row on the GUI thread. The filter does this job."""

    def _sort_by(self, column: int) -> None:
        """As a click on its header does: upwards, then downwards."""
        header, order = self.horizontalHeader(), Qt.SortOrder.AscendingOrder
        if (header.sortIndicatorSection(), header.sortIndicatorOrder()) == (column, order):
            order = Qt.SortOrder.DescendingOrder
        header.setSortIndicator(column, order)

    def _go_to(self, at: int, modifiers: _Key) -> None:
        order, selected = self.rows.order, self.rows.selected
        if at < 0:
            self.picked.emit(None)
        elif modifiers & _Key.ShiftModifier:
            self._pick(order[min(at, self._anchor) : max(at, self._anchor) + 1], self._kept)
        else:
            self._anchor = at
            self._kept = selected if modifiers & _Key.ControlModifier else None
            already = self._kept is not None and self._kept[order[at]]
            self._pick(order[at : at + 1], self._kept, on=not already)

    def _pick(self, indices: Ints, base: Bools | None, *, on: bool = True) -> None:
        if self.rows.rows:
            count = len(self.rows.rows.labels)
            mask = base.copy() if base is not None and len(base) == count else np.zeros(count, bool)
            mask[indices] = on
            self.picked.emit(mask)
