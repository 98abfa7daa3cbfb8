"""Each trait's mean in each cluster, coloured by how far it is from that of all rows."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QWidget

from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.analysis.profiles import Trait, heat
from kmeans_studio.ui.widgets.controls import tip
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.symbols import swatch

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_MOST_ROWS_SHOWN = 60
_MOST_MEASURED = 100
_NAME_WIDTH = 120


class _Traits(QAbstractTableModel):
    """A column of names, one for each cluster, and one for all rows."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.traits: list[Trait] = []
        self.looks = Presentation.plain(0)
        self.ids: list[int] = []

    def rowCount(self, parent: _Index | None = None) -> int:
        return len(self.traits)

    def columnCount(self, parent: _Index | None = None) -> int:
        return len(self.ids) + 2

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        cluster = section - 1
        if orientation is Qt.Orientation.Vertical:
            return None
        if not 0 <= cluster < len(self.ids):
            return ("All" if section else "") if role == _Role.DisplayRole else None
        if role == _Role.DecorationRole:
            return swatch(self.looks.colours[cluster], self.ids[cluster])
        if role == _Role.ToolTipRole:
            return tip(self.looks.title(cluster))
        return str(section) if role == _Role.DisplayRole else None

    def data(self, index: _Index, role: int = 0) -> Any:
        trait, cluster = self.traits[index.row()], index.column() - 1
        if cluster < 0:
            if role == _Role.ToolTipRole:
                return tip(trait.name)
            return trait.name if role == _Role.DisplayRole else None
        overall = cluster == len(self.ids)
        if role == _Role.DisplayRole:
            return trait.text(trait.overall if overall else trait.means[cluster])
        if role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == _Role.BackgroundRole and not overall:
            red, green, blue, opacity = heat(trait.contrasts[cluster])
            return QColor(red, green, blue, round(255 * opacity))
        if role == _Role.ToolTipRole and not overall:
            gap = f"{trait.contrasts[cluster]:+.1f} standard deviations from all rows"
            return tip(f"{self.looks.title(cluster)}\n{trait.name}: {gap}")
        return None


class HeatMap(Grid):
    """As tall as its rows, within reason, so that only the panel scrolls."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._traits = _Traits(self)
        self.setModel(self._traits)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.horizontalHeader().setMinimumSectionSize(30)
        self._name_width = self._cell_width = 0
        self.horizontalScrollBar().rangeChanged.connect(self._fit_height)

    def display(self, traits: list[Trait], looks: Presentation, ids: list[int]) -> None:
        model, measure = self._traits, self.fontMetrics().horizontalAdvance
        model.beginResetModel()
        model.traits, model.looks, model.ids = traits, looks, ids
        model.endResetModel()
        first = traits[:_MOST_MEASURED]
        texts = [trait.text(mean) for trait in first for mean in trait.means[:8]]
        self._cell_width = max(map(measure, ["0000", *texts])) + 14
        self._name_width = max((measure(trait.name) for trait in first), default=0) + 16
        self._fit_columns()
        self._fit_height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Long names give way to the numbers, and the numbers share what is left."""
        room, cells = self.viewport().width(), self._traits.columnCount() - 1
        names = min(self._name_width, max(_NAME_WIDTH, room - cells * self._cell_width))
        each = max(self._cell_width, (room - names) // cells)
        self.horizontalHeader().setDefaultSectionSize(each)
        self.setColumnWidth(0, max(names, room - cells * each))

    def _fit_height(self, *_: object) -> None:
        rows = min(len(self._traits.traits), _MOST_ROWS_SHOWN)
        bar = self.horizontalScrollBar()
        height = rows * self.verticalHeader().defaultSectionSize() + 2 * self.frameWidth()
        height += bar.sizeHint().height() if bar.maximum() else 0
        self.setFixedHeight(height + self.horizontalHeader().sizeHint().height())
