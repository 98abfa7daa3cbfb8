"""A picture view for slices: the wheel turns pages, and the right button sets window and level."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QWheelEvent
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


class SliceView(ImageView):
    paged = Signal(int)
    """Slices to move by."""
    shaded = Signal(QPointF)
    """The travel of a drag with the right button."""

    def __init__(self, name: str, parent: QWidget, camera: Camera) -> None:
        super().__init__(parent, camera)
        self.setAccessibleName(name)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.has_pages = False
        self.letters = ""
        self.readout = ""
        self._wheel = 0
        self._shading_from: QPointF | None = None

    def set_readout(self, text: str) -> None:
        self.readout = text
        self.update()

    def paint_picture(self, painter: QPainter, raster: Raster, whole: QRectF) -> None:
        area = QRectF(self.rect())
        painter.fillRect(area, Qt.GlobalColor.black)
        for layer in filter(None, (raster, self.overlay)):
            paint_raster(painter, layer, whole, area)
        paint_tag(painter, self.caption, area, _Align.AlignTop | _Align.AlignLeft)
        for letter, edge in zip(self.letters, _EDGES, strict=False):
            for shift, ink in ((1, "#000000"), (0, "#ffd666")):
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
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._shading_from is None:
            super().mouseMoveEvent(event)
        else:
            self.shaded.emit(event.position() - self._shading_from)
            self._shading_from = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._shading_from = None
        super().mouseReleaseEvent(event)
