"""Two pictures in one view, either side of a line that can be dragged."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QWidget

from kmeans_studio.ui.compress.patch import PatchedView
from kmeans_studio.ui.widgets.image import ARROWS, TOP_LEFT, Camera
from kmeans_studio.ui.widgets.image_raster import Raster, paint_raster, paint_tag

_REACH = 16
_KEY_STEP = 0.05
_TOP_RIGHT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight


class WipeView(PatchedView):
    """The raster shows on the right, and `before` on the left. Shift and an arrow move the line."""

    def __init__(self, parent: QWidget, camera: Camera) -> None:
        super().__init__(parent, camera)
        self.before: Raster | None = None
        self.split = 0.5
        """Where the line is, as a share of the width that the picture takes on screen."""
        self._wiping = False

    def line_x(self) -> int:
        shown = self.shown_rect()
        return round(shown.left() + self.split * shown.width())

    def paint_picture(self, painter: QPainter, raster: Raster, whole: QRectF) -> None:
        shown, x = self.shown_rect(), self.line_x()
        left, right = QRectF(shown), QRectF(shown)
        left.setRight(x)
        right.setLeft(x)
        self.paint_layer(painter, raster, whole, right)
        for layer, area in ((self.before, left), (self.overlay, shown)):
            if layer:
                paint_raster(painter, layer, whole, area)
        paint_tag(painter, "Original", left, TOP_LEFT)
        paint_tag(painter, self.caption, right, _TOP_RIGHT)
        painter.fillRect(QRectF(x - 2, shown.top(), 4, shown.height()), QColor(0, 0, 0, 70))
        painter.fillRect(QRectF(x - 1, shown.top(), 2, shown.height()), QColor("white"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(x, shown.center().y())
        painter.setPen(QColor(0, 0, 0, 90))
        painter.setBrush(QColor("white"))
        painter.drawEllipse(QPointF(), _REACH, _REACH)
        painter.setPen(QPen(QColor("#1d2330"), 2))
        for side in (-1, 1):
            painter.drawPolyline(
                [QPointF(4 * side, -5), QPointF(9 * side, 0), QPointF(4 * side, 5)]
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._wiping = event.button() == Qt.MouseButton.LeftButton and self._near_line(event)
        if not self._wiping:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._wiping or self._near_line(event):
            self.setCursor(Qt.CursorShape.SplitHCursor)
        else:
            self.unsetCursor()
        if self._wiping:
            shown = self.shown_rect()
            self._set_split((event.position().x() - shown.left()) / max(1, shown.width()))
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._wiping = False
        super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._set_split(self.split + _KEY_STEP * ARROWS[event.key()].x())
        else:
            super().keyPressEvent(event)

    def _near_line(self, event: QMouseEvent) -> bool:
        return self.raster is not None and abs(event.position().x() - self.line_x()) <= _REACH

    def _set_split(self, split: float) -> None:
        self.split = min(1, max(0, split))
        self.update()
