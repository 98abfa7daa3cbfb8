"""A picture view for slices: the wheel turns pages, and the right button sets window and level."""

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPolygonF, QWheelEvent
from PySide6.QtWidgets import QWidget

from kmeans_studio.ui.widgets.image import Camera, ImageView
from kmeans_studio.ui.widgets.image_raster import Raster, paint_raster, paint_tag

_Align = Qt.AlignmentFlag
_EDGES = (
    _Align.AlignLeft | _Align.AlignVCenter,
    _Align.AlignRight | _Align.AlignVCenter,
    _Align.AlignTop | _Align.AlignHCenter,
    _Align.AlignBottom | _Align.AlignHCenter,
)
_NOTCH = 120
_INK = "#ffd666"


class SliceView(ImageView):
    paged = Signal(int)
    """Slices to move by."""
    shaded = Signal(QPointF)
    """The travel of a drag with the right button."""
    drawn = Signal(list)
    """The pixels along a region that was drawn."""

    def __init__(self, name: str, parent: QWidget, camera: Camera) -> None:
        super().__init__(parent, camera)
        self.setAccessibleName(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.has_pages = False
        self.letters = ""
        self.readout = ""
        self._wheel = 0
        self._draws = False
        self._stroke: list[QPoint] = []
        self._shading_from: QPointF | None = None

    def set_readout(self, text: str) -> None:
        self.readout = text
        self.update()

    def set_drawing(self, on: bool) -> None:
        """Whether a drag draws a region, instead of panning."""
        self._draws, self._stroke = on, []
        self.setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)

    def paint_picture(self, painter: QPainter, raster: Raster, whole: QRectF) -> None:
        area = QRectF(self.rect())
        painter.fillRect(area, Qt.GlobalColor.black)
        for layer in filter(None, (raster, self.overlay)):
            paint_raster(painter, layer, whole, area)
        painter.setPen(QPen(QColor(_INK), 2))
        painter.drawPolygon(QPolygonF([self.position_of(pixel) for pixel in self._stroke]))
        paint_tag(painter, self.caption, area, _Align.AlignTop | _Align.AlignLeft)
        for letter, edge in zip(self.letters, _EDGES, strict=False):
            for shift, ink in ((1, "#000000"), (0, _INK)):
                painter.setPen(QColor(ink))
                painter.drawText(area.adjusted(7, 4, -7, -4).translated(shift, shift), edge, letter)
        paint_tag(painter, self.readout, area, _Align.AlignBottom | _Align.AlignLeft)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not self.has_pages or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        # A touchpad sends fractions of a notch.
        self._wheel += event.angleDelta().y()
        if notches := int(self._wheel / _NOTCH):
            self._wheel -= notches * _NOTCH
            self.paged.emit(notches)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.RightButton:
            self._shading_from = event.position()
        elif self._draws:
            self._extend(event.position())
            return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._stroke:
            self._extend(event.position())
        elif self._shading_from is None:
            super().mouseMoveEvent(event)
        else:
            self.shaded.emit(event.position() - self._shading_from)
            self._shading_from = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._shading_from = None
        stroke, self._stroke = self._stroke, []
        if len(stroke) > 2:
            self.drawn.emit(stroke)
        self.update()
        super().mouseReleaseEvent(event)

    def _extend(self, position: QPointF) -> None:
        """A stroke that leaves the picture follows its edge."""
        inside = self.picture_rect().adjusted(0.01, 0.01, -0.01, -0.01)
        x = min(max(position.x(), inside.left()), inside.right())
        y = min(max(position.y(), inside.top()), inside.bottom())
        pixel = self.pixel_at(QPointF(x, y))
        if pixel is not None and self._stroke[-1:] != [pixel]:
            self._stroke.append(pixel)
            self.update()
