"""The palette as tiles, each with its share of the pixels."""

from collections.abc import Collection, Sequence

from PySide6.QtCore import (
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSignalBlocker,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from kmeans_studio.jobs.compress.swatches import parse_colours
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.image_raster import checkerboard

_COLOUR, _PINNED = Qt.ItemDataRole.UserRole, Qt.ItemDataRole.UserRole + 1
_Index = QModelIndex | QPersistentModelIndex


def share_text(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.0%}" if share > 0.995 else f"{share:.1%}"


class _Tile(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        metrics = option.fontMetrics
        return QSize(metrics.horizontalAdvance("<0.1%") + 7, metrics.height() + 32)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        look, cell = theme.current(), option.rect
        chip = QRect(cell.left() + 3, cell.top() + 3, cell.width() - 6, 27)
        selected = bool(option.state & QStyle.StateFlag.State_Selected)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(look.accent), 3) if selected else QPen(QColor(look.border)))
        colour = index.data(_COLOUR)
        for brush in [colour] if colour.alpha() == 255 else [checkerboard(option.palette), colour]:
            painter.setBrush(brush)
            painter.drawRoundedRect(chip, 5, 5)
        painter.setPen(QColor(look.text if selected else look.muted))
        below = Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter
        painter.drawText(cell, below, index.data())
        if index.data(_PINNED):
            badge = QRect(chip.right() - 18, chip.top() + 2, 17, 17)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(look.surface))
            painter.drawEllipse(badge)
            theme.icon("pin").paint(painter, badge.adjusted(2, 2, -2, -2))
        painter.restore()


class Swatches(QListWidget):
    """At most one is selected. A second click, or Escape, lets go of it."""

    picked = Signal(object)
    """The selected entry, or None."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Palette")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setWrapping(True)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setUniformItemSizes(True)
        self.setItemDelegate(_Tile(self))
        self.setMinimumHeight(104)
        self.itemSelectionChanged.connect(self._on_selection)

    def fill(self, colours: Sequence[str], shares: Sequence[float], pins: Collection[str]) -> None:
        if self.count() != len(colours):
            self.clear()
            self.addItems([""] * len(colours))
        # One repaint, rather than five signals for each of 256 swatches.
        with QSignalBlocker(self.model()):
            self._describe(colours, shares, pins)
        self.viewport().update()

    def _describe(
        self, colours: Sequence[str], shares: Sequence[float], pins: Collection[str]
    ) -> None:
        for at, rgba in enumerate(parse_colours(colours).tolist()):
            item, pinned = self.item(at), colours[at] in pins
            item.setText(share_text(shares[at]))
            item.setData(_COLOUR, QColor(*rgba))
            item.setData(_PINNED, pinned)
            item.setToolTip(f"{at + 1}: {colours[at]}, {item.text()}{', pinned' * pinned}")
            item.setData(Qt.ItemDataRole.AccessibleTextRole, item.toolTip())

    def select(self, index: int | None) -> None:
        if index is None:
            self.clearSelection()
        else:
            self.setCurrentRow(index)
            self.item(index).setSelected(True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if not index.isValid() or self.selectionModel().isSelected(index):
            self.clearSelection()
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """A hand that shakes during the second click must not select the swatch again."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.clearSelection()
        else:
            super().keyPressEvent(event)

    def _on_selection(self) -> None:
        self.picked.emit(next((index.row() for index in self.selectedIndexes()), None))
