"""Each cluster alone, in a strip of small pictures."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import (
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from kmeans_studio.ui.segment.frame import Frame
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import tip
from kmeans_studio.ui.widgets.image_raster import to_qimage

_Index = QModelIndex | QPersistentModelIndex
_NARROWEST, _WIDEST = 68, 150
_CAPTION = 22


class Gallery(QListWidget):
    chosen = Signal(int)
    """The number of the cluster that was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.frame: Frame | None = None
        self.numbers: list[int] = []
        """Each picture's cluster."""
        self.setObjectName("gallery")
        self.setAccessibleName("Each cluster alone")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setItemDelegate(_Tile(self))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.itemClicked.connect(self._choose)

    def show_frame(self, frame: Frame | None) -> None:
        self.frame = frame
        self.numbers = frame.subject.result.numbers if frame and frame.subject.result else []
        wanted = len(self.numbers)
        if wanted != self.count():
            self.clear()
            self.addItems([""] * wanted)
        for index, number in enumerate(self.numbers):
            item = self.item(index)
            if frame and item.text() != (title := frame.subject.presentation.title(number - 1)):
                item.setText(title)
                item.setToolTip(tip(f"{title}\nClick to enlarge it, and again to go back."))
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.currentItem():
            self._choose(self.currentItem())
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.scheduleDelayedItemsLayout()

    def _choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(self.numbers[self.row(item)])


class _Tile(QStyledItemDelegate):
    def __init__(self, gallery: Gallery) -> None:
        super().__init__(gallery)
        self._gallery = gallery

    def sizeHint(self, option: QStyleOptionViewItem, index: _Index) -> QSize:
        room = self._gallery.viewport().size()
        share = (room.width() - 1) // max(1, self._gallery.count())
        return QSize(min(max(share, _NARROWEST), _WIDEST), room.height())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        frame, at, colours = self._gallery.frame, index.row(), theme.current()
        if frame is None or at >= len(frame.gallery):
            return
        tile = QRectF(option.rect).adjusted(4, 4, -4, -2)
        box = tile.adjusted(0, 0, 0, -_CAPTION)
        image = to_qimage(frame.gallery[at])
        at = self._gallery.numbers[at] - 1
        picture = QRectF(0, 0, image.width(), image.height() * frame.plane.aspect)
        picture.setSize(picture.size().scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio))
        picture.moveCenter(box.center())
        painter.save()
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
        )
        painter.fillRect(box, Qt.GlobalColor.black)
        painter.drawImage(picture, image)
        enlarged = frame.view.alone == at + 1
        if enlarged or option.state & QStyle.StateFlag.State_HasFocus:
            line = Qt.PenStyle.SolidLine if enlarged else Qt.PenStyle.DotLine
            painter.setPen(QPen(QColor(colours.accent), 3 if enlarged else 1, line))
            painter.drawRoundedRect(box.adjusted(-1, -1, 1, 1), 2, 2)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(frame.subject.presentation.colours[at]))
        painter.drawEllipse(QRectF(tile.left(), box.bottom() + _CAPTION / 2 - 4, 10, 10))
        words = QRectF(tile.left() + 14, box.bottom() + 1, tile.width() - 14, _CAPTION)
        title = option.fontMetrics.elidedText(
            index.data(), Qt.TextElideMode.ElideRight, int(words.width())
        )
        if title != index.data() and not frame.subject.presentation.names[at]:
            title = str(at + 1)
        painter.setPen(QColor(colours.text))
        painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, title)
        painter.restore()
