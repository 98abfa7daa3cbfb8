"""The table of sizes and centres. Typing into it moves a centre."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QLineEdit

from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.recipe import as_centers, parse_centers
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.widgets.controls import action, column, label, named, row, tip, tool
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.symbols import swatch
from kmeans_studio.ui.widgets.workspace import Panel

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_LEADING = ("Cluster", "Size")
_NUMBERING = (
    "Clusters count from 1 here, in labelled tables and in label maps; "
    "Python arrays and palette indices count from 0. View > Count from 0 shows them so, "
    "with colours from 0 to 1."
)


def _number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


class _Centres(QAbstractTableModel):
    def __init__(self, document: Document, parent: Panel) -> None:
        super().__init__(parent)
        self._document = document
        self.columns: tuple[str, ...] = ()
        self._centers: list[list[float]] = []
        self._shapes: list[int] = []
        self._sizes: list[float] = []
        self._looks = Presentation.plain(0)
        self.unit = 1.0
        """What is shown as 1."""

    def reload(self) -> bool:
        """Whether the table's shape changed."""
        document = self._document
        problem, snapshot = document.problem, document.snapshot
        columns = problem.columns if problem else ()
        centers, ids = document.centers() if snapshot else ([], [])
        reshaped = columns != self.columns or len(centers) != len(self._centers)
        if reshaped:
            self.beginResetModel()
        self.columns, self._centers, self._looks = columns, centers, document.presentation
        points = document.state is not None and document.state.mode is Mode.POINTS
        colours = columns[:3] in (("Red", "Green", "Blue"), ("red", "green", "blue")) and not points
        self.unit = 255.0 if colours and document.first_number == 0 else 1.0
        if document.state and document.state.mode is Mode.COMPRESS:
            own = (bytes(round(level) for level in center[:3]).hex() for center in centers)
            self._looks = replace(self._looks, colours=tuple(f"#{each}" for each in own))
        self._shapes = ids if points else [0] * len(ids)
        self._sizes = problem.sizes(snapshot).tolist() if problem and snapshot else []
        if reshaped:
            self.endResetModel()
        elif centers:
            self.dataChanged.emit(self.index(0, 0), self.index(len(centers) - 1, len(columns) + 1))
        return reshaped

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self._centers)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(_LEADING) + len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation is Qt.Orientation.Vertical or section >= self.columnCount():
            return None
        title = (*_LEADING, *self.columns)[section]
        if role == _Role.TextAlignmentRole:
            return self._alignment(section)
        return (
            title
            if role == _Role.DisplayRole
            else tip(title)
            if role == _Role.ToolTipRole
            else None
        )

    def flags(self, index: _Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags if index.column() == 1 else flags | Qt.ItemFlag.ItemIsEditable

    def data(self, index: _Index, role: int = 0) -> Any:
        at, across = index.row(), index.column()
        if role == _Role.TextAlignmentRole:
            return self._alignment(across)
        if role == _Role.DecorationRole and across == 0:
            return swatch(self._looks.colours[at], self._shapes[at])
        if role not in (_Role.DisplayRole, _Role.EditRole):
            return None
        if across == 0:
            name = self._looks.names[at]
            return (
                name
                if role == _Role.EditRole
                else f"{at + self._document.first_number} {name}".strip()
            )
        if across == 1:
            return f"{self._sizes[at]:.0f}"
        return f"{self._centers[at][across - 2] / self.unit:.6f}"

    def setData(self, index: _Index, value: Any, role: int = 0) -> bool:
        if value == self.data(index, _Role.EditRole):
            return False
        if index.column() == 0:
            self._document.mark(index.row(), name=str(value).strip())
        elif (number := _number(str(value))) is None:
            self._document.refused.emit(f"“{value}” is not a number. Type one such as 3.5.")
        else:
            centers = [list(center) for center in self._centers]
            centers[index.row()][index.column() - 2] = number * self.unit
            self._document.place("Move centroid", centers)
        return True

    @staticmethod
    def _alignment(across: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if across else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


class CentresPanel(Panel):
    title = "Centres"
    icon = "target"

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._model = _Centres(document, self)
        self.table = Grid("Sizes and centres", self)
        self.table.setObjectName("centres")
        self.table.setModel(self._model)
        self.table.setToolTip(tip(f"Double-click a cell to change it. {_NUMBERING}"))
        self.table.horizontalHeader().setMaximumSectionSize(220)
        self.entry = named(QLineEdit(), "New centroid's coordinates")
        self.entry.returnPressed.connect(self._add)
        self._copy = action(
            self, "Copy", self.table.copy, icon="content-copy", hint="Copy the table"
        )
        self._remove = action(
            self, "Remove", self._remove_chosen, icon="minus-circle-outline", keys=("Del",)
        )
        self._remove.setToolTip("Remove the selected centroid (Del)")
        self._remove.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.table.addAction(self._remove)
        self.table.selectionModel().selectionChanged.connect(self._offer_removal)
        heading = row(
            label("Sizes and centres", "heading"),
            None,
            tool(self._remove, text=False),
            tool(self._copy),
        )
        self.setLayout(column(heading, self.table, self.entry, margin=12))

    def refresh(self, change: Change) -> None:
        if not change & (Change.SNAPSHOT | Change.PROBLEM | Change.LOOKS):
            return
        if self._model.reload() or Change.LOOKS in change or self.document.player.finished:
            self.table.spread_columns()
        self._copy.setEnabled(self._model.rowCount() > 0)
        self.entry.setEnabled(bool(self._model.columns))
        self.entry.setPlaceholderText(
            f"Type a centroid, or paste a list: {', '.join(self._model.columns[:12])}"
        )
        self._offer_removal()

    def place_all(self, text: str) -> bool:
        """Start from a list such as [[3, 3], [6, 2]] or [3 3; 6 2], if that is what it is."""
        centers, problem = parse_centers(text), self.document.problem
        if not (centers and problem and (state := self.document.state)):
            return False
        if len(problem.columns) == 1 and len(centers) == 1:
            centers = tuple(zip(centers[0]))
        if len(centers[0]) != len(problem.columns):
            self._refuse(problem.columns)
        elif len(centers) > (most := state.mode.description.max_k):
            self.document.refused.emit(f"K can be at most {most:,}. Paste fewer centroids.")
        else:
            self._model.reload()
            placed = as_centers((each * self._model.unit for each in row) for row in centers)
            run = replace(state.recipe.run, k=len(placed), placed=placed, restarts=1)
            self.document.edit("Paste centroids", run=run, goal=Goal.START)
        return True

    def _refuse(self, columns: tuple[str, ...]) -> None:
        self.document.refused.emit(
            f"Type {len(columns)} numbers with commas between them: {', '.join(columns)}."
        )

    def _offer_removal(self) -> None:
        self._remove.setEnabled(self.table.selectionModel().hasSelection())

    def _remove_chosen(self) -> None:
        self.document.remove({index.row() for index in self.table.selectedIndexes()})

    def _add(self) -> None:
        text, wanted = self.entry.text().strip("()[] "), len(self._model.columns)
        # Commas separate coordinates, unless semicolons or spaces already give enough of them.
        words = [word.strip(",") for word in text.replace(";", " ").split()]
        words = words if len(words) == wanted else text.replace(",", " ").split()
        center = [number for word in words if (number := _number(word)) is not None]
        if len(center) == len(words) == wanted:
            center = [value * self._model.unit for value in center]
            self.document.place("Add centroid", [*self.document.centers()[0], center])
        elif not self.place_all(self.entry.text()):
            self._refuse(self._model.columns)
            return
        self.entry.clear()
