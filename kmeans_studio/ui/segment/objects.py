"""The objects in a cluster: their number, and a table that is linked to the picture."""

from dataclasses import replace
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidget

from kmeans_studio.arrays import Array
from kmeans_studio.jobs.segment.report import object_columns
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import DEFAULT_RUN, Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.segment.measurements import in_handy_units
from kmeans_studio.ui.segment.options import edit_settings
from kmeans_studio.ui.widgets.controls import action, button, column, label, named, row, tool
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel

_Index = QModelIndex | QPersistentModelIndex
_TITLES = {"object": "No.", "area_pixels": "Pixels", "volume_voxels": "Voxels"}
_TITLES |= {"x": "x", "y": "y", "z": "z", "diameter_pixels": "Diam.", "diameter_mm": "Diam., "}
_TITLES |= {"area_mm2": "", "volume_mm3": "", "elongation": "Aspect"}
_HINTS = {
    "Diam": "The diameter of a disc or ball of the same size",
    "Aspect": "The longest axis over the shortest",
}
_POWERS = {"diameter_mm": 1, "area_mm2": 2, "volume_mm3": 3}


def _decimals(name: str, values: Array) -> int:
    """The same down a column: enough for three digits of a usual value. Places are whole voxels."""
    usual = np.median(np.abs(values)) if len(values) else 0
    whole = values.dtype.kind == "i" or name in ("x", "y", "z")
    return 0 if whole or not usual else max(0, 2 - int(np.floor(np.log10(usual))))


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._columns: list[tuple[str, Array, int]] = []
        """Titles, values and decimals."""
        self.order: Array = np.arange(0)
        """Each row's object, from 0."""

    def fill(self, result: Segmentation | None) -> None:
        self.beginResetModel()
        self._columns = []
        columns = object_columns(result) if result else {}
        # There is no room for what the picture shows, or for a size twice.
        spare = {"at_edge", *(("area_pixels", "volume_voxels") if "diameter_mm" in columns else ())}
        for name, values in (each for each in columns.items() if each[0] not in spare):
            title = _TITLES.get(name, name.removeprefix("mean_").replace("_", " ").capitalize())
            if result and name in _POWERS:
                factor, unit = in_handy_units(result.problem.scan, _POWERS[name])
                title, values = title + unit, values * factor
            self._columns.append((title, values, _decimals(name, values)))
        self.order = np.arange(len(result.objects) if result else 0)
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self._columns):
            self.beginResetModel()
            rising = np.argsort(self._columns[column][1], kind="stable")
            self.order = rising if order is Qt.SortOrder.AscendingOrder else rising[::-1]
            self.endResetModel()

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.order)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Vertical or section >= len(self._columns):
            return None
        title = self._columns[section][0]
        if role == Qt.ItemDataRole.ToolTipRole:
            return _HINTS.get(title.partition(".")[0])
        return self._look(role) if role else title

    def data(self, index: _Index, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return self._look(role)
        _, values, decimals = self._columns[index.column()]
        return f"{values[self.order[index.row()]]:.{decimals}f}"

    @staticmethod
    def _look(role: int) -> Qt.AlignmentFlag | None:
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return right if role == Qt.ItemDataRole.TextAlignmentRole else None


class ObjectsPanel(Panel):
    title = "Objects"
    icon = "scatter-plot-outline"
    preferred_width = 430
    tall = True

    found = Signal(object)
    """The `Segmentation` whose objects are ready."""
    chosen = Signal(int)
    """The number of the object whose row was picked."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._result: Segmentation | None = None
        self._model = _Rows(self)
        self.table = Grid("Objects", self)
        self.table.setModel(self._model)
        self.table.setSelectionBehavior(Grid.SelectionBehavior.SelectRows)
        self.table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.table.setSortingEnabled(True)
        # Its room in every heading would push the last columns out of sight.
        self.table.horizontalHeader().setSortIndicatorShown(False)
        self.table.selectionModel().currentRowChanged.connect(self._pick)
        self.count = label("Objects", "heading", wrap=True)
        self.cluster = named(QComboBox(), "The objects' cluster")
        self.cluster.activated.connect(self._move)
        self.start = button("Find objects", self._start, primary=True)
        self.stop = action(self, "Stop finding objects", self._stop, icon="close")
        copy = action(self, "Copy", self.table.copy, icon="content-copy", hint="Copy the table")
        about = (
            "Count and measure separate things, such as cells. Specks are dropped, holes are "
            "filled, and those that touch are split."
        )
        self._before, self._after = QWidget(), QWidget()
        self._before.setLayout(
            column(label(about, "muted", wrap=True), row(self.start, None), None)
        )
        choice = row(label("In"), self.cluster, tool(copy), tool(self.stop, text=False))
        choice.setStretch(1, 1)
        self.doubts = label("", "muted", wrap=True)
        self.doubts.hide()
        self._after.setLayout(column(choice, self.doubts, self.table))
        whole = column(self.count, self._before, self._after, margin=12)
        whole.setStretch(1, 1)
        whole.setStretch(2, 1)
        self.setLayout(whole)

    def refresh(self, change: Change) -> None:
        settings, looks = self.document.settings_as(Settings), self.document.presentation
        self._before.setVisible(not settings.objects)
        self._after.setVisible(settings.objects)
        if change & (Change.LOOKS | Change.SNAPSHOT | Change.RECIPE):
            self.cluster.clear()
            self.cluster.addItems(
                ["The brightest cluster", *map(looks.title, range(len(looks.names)))]
            )
            self.cluster.setCurrentIndex(settings.objects_in or 0)

    def clear(self) -> None:
        self.follow(None)

    def follow(self, result: Segmentation | None) -> None:
        """Find the objects of a finished result. The picture shows them, so this may be hidden."""
        result = result if result and result.problem.settings.objects else None
        if result is self._result:
            return
        self._result, worker = result, self.document.workers.analysis
        worker.cancel(self)
        self._model.fill(None)
        self.doubts.hide()
        self.count.setText("Finding objects…" if result else "Objects")
        if result:
            worker.submit(
                lambda: (result.objects, result.doubts_on_objects()),
                lambda found: self._show(result, found[1]),
                key=self,
                failed=self.count.setText,
                ended=lambda: self._end(result),
                doing="Finding objects",
            )

    def select(self, number: int) -> None:
        """Go to an object's row, or to none."""
        rows = np.flatnonzero(self._model.order == number - 1).tolist()
        self.table.setCurrentIndex(self._model.index(rows[0], 0) if rows else QModelIndex())

    def _show(self, result: Segmentation, doubts: list[str]) -> None:
        self.doubts.setText(" ".join(doubts))
        self.doubts.setVisible(bool(doubts))
        self._model.fill(result)
        header = self.table.horizontalHeader()
        self._model.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self.table.spread_columns()
        self.count.setText(f"{len(result.objects):,} object{'s' * (len(result.objects) != 1)}")
        self.found.emit(result)

    def _end(self, result: Segmentation) -> None:
        if result is self._result and self.count.text().endswith("…"):
            self.count.setText("Cancelled. Press Reset, then Run, to find them.")

    def _pick(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(int(self._model.order[index.row()]) + 1)

    def _start(self) -> None:
        if (state := self.document.state) is None:
            return
        run, settings = state.recipe.run, replace(self.document.settings_as(Settings), objects=True)
        if run in (DEFAULT_RUN, replace(DEFAULT_RUN, k=2)) and not settings.merged:
            if run.k != 2 or settings.ignore_background:
                self.document.told.emit(
                    "K is 2: one cluster for the objects, one for the background."
                )
            # A mask's steps were made with the background as it is.
            ignored = settings.ignore_background and bool(settings.mask_steps)
            run, settings = replace(run, k=2), replace(settings, ignore_background=ignored)
        self.document.edit("Find objects", run=run, settings=settings)

    def _stop(self) -> None:
        edit_settings(self.document, "Stop finding objects", objects=False, objects_in=None)

    def _move(self, number: int) -> None:
        edit_settings(self.document, "Change the objects' cluster", objects_in=number or None)
