"""A picture that can be zoomed and panned, together with any others that share its camera."""

import math
from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QBrush,
    QColor,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from kmeans_studio.ui.widgets.controls import action
from kmeans_studio.ui.widgets.image_raster import Raster, checkerboard, paint_raster, paint_tag

TOP_LEFT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
ARROWS: dict[int, QPointF] = {
    Qt.Key.Key_Left: QPointF(-1, 0),
    Qt.Key.Key_Right: QPointF(1, 0),
    Qt.Key.Key_Up: QPointF(0, -1),
    Qt.Key.Key_Down: QPointF(0, 1),
}
ZOOM_STEP = math.sqrt(2)

_LARGEST_PIXEL = 64
_PAN_STEP = 48


class Camera(QObject):
    """Zoom and pan, as shares of the picture, so that views of any size or resolution agree."""

    moved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.zoom = 1.0
        """1 fits the picture in the view."""
        self.centre = QPointF(0.5, 0.5)

    def look(self, zoom: float, centre: QPointF) -> None:
        self.zoom, self.centre = zoom, centre
        self.moved.emit()

    def fit(self) -> None:
        self.look(1.0, QPointF(0.5, 0.5))


class ImageView(QWidget):
    """Wheel, pinch, + and - zoom; dragging and the arrows pan; 0 fits; 1 shows actual pixels."""

    hovered = Signal(QPoint)
    """The column and row under the pointer."""
    left = Signal()
    """The pointer is no longer over the picture."""
    clicked = Signal(QPoint)
    """A click that was no drag, or Enter, which means the pixel in the middle of the view."""

    def __init__(
        self, parent: QWidget, camera: Camera | None = None, *, zoomable: bool = True
    ) -> None:
        super().__init__(parent)
        self.camera = camera or Camera(self)
        self.raster: Raster | None = None
        self.overlay: Raster | None = None
        self.caption = ""
        self.backdrop: QColor | None = None
        """What shows through the picture, in place of a checkerboard."""
        self._zoomable = zoomable
        self._pressed: QPointF | None = None
        self._dragging = False
        self.camera.moved.connect(self._repaint)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(64, 64)

    def set_raster(self, raster: Raster | None) -> None:
        self.raster = raster
        self.update()

    def set_overlay(self, overlay: Raster | None) -> None:
        """A see-through layer of any resolution, stretched over the picture."""
        self.overlay = overlay
        self.update()

    def set_caption(self, caption: str) -> None:
        self.caption = caption
        self.update()

    def picture_rect(self) -> QRectF:
        """Where the whole picture lies in the view's coordinates, hidden parts included."""
        if self.raster is None:
            return QRectF()
        scale = self._fitted() * self.camera.zoom
        width, height = self.raster.width * scale, self.raster.height * self.raster.aspect * scale
        left = _edge(self.width(), width, self.camera.centre.x())
        top = _edge(self.height(), height, self.camera.centre.y())
        return QRectF(left, top, width, height)

    def shown_rect(self) -> QRectF:
        """The part of the view that the picture covers."""
        return self.picture_rect().intersected(QRectF(self.rect()))

    def pixel_at(self, position: QPointF) -> QPoint | None:
        if self.raster is None:
            return None
        share = self._share_at(position)
        if not (0 <= share.x() < 1 and 0 <= share.y() < 1):
            return None
        return QPoint(int(share.x() * self.raster.width), int(share.y() * self.raster.height))

    def position_of(self, pixel: QPoint) -> QPointF:
        """The middle of a pixel, in the view's coordinates."""
        whole = self.picture_rect()
        columns, rows = (self.raster.width, self.raster.height) if self.raster else (1, 1)
        x, y = (pixel.x() + 0.5) / columns, (pixel.y() + 0.5) / rows
        return whole.topLeft() + QPointF(x * whole.width(), y * whole.height())

    def magnification(self) -> float:
        """Screen pixels across one pixel of the picture."""
        return self._fitted() * self.camera.zoom * self.devicePixelRatioF()

    def zoom_by(self, factor: float, about: QPointF | None = None) -> None:
        if self.raster is None or not self._zoomable:
            return
        middle = QRectF(self.rect()).center()
        about = middle if about is None else about
        actual = self.camera.zoom / self.magnification()
        zoom = min(max(self.camera.zoom * factor, min(1, actual)), max(1, _LARGEST_PIXEL * actual))
        shift = (self._share_at(middle) - self._share_at(about)) * (self.camera.zoom / zoom)
        self.camera.look(zoom, self._share_at(about) + shift)

    def show_actual_pixels(self) -> None:
        self.zoom_by(1 / self.magnification())

    def backdrop_brush(self) -> QBrush:
        return checkerboard(self.palette()) if self.backdrop is None else QBrush(self.backdrop)

    def paint_picture(self, painter: QPainter, raster: Raster, whole: QRectF) -> None:
        """Everything over the backdrop. Subclasses may show more than one picture."""
        area = self.shown_rect()
        self.paint_layer(painter, raster, whole, area)
        if self.overlay:
            paint_raster(painter, self.overlay, whole, area)
        paint_tag(painter, self.caption, area, TOP_LEFT)

    def paint_layer(self, painter: QPainter, raster: Raster, whole: QRectF, area: QRectF) -> None:
        """The picture alone, under the overlay."""
        paint_raster(painter, raster, whole, area)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.raster is None:
            return
        whole = self.picture_rect()
        with QPainter(self) as painter:
            under = whole.adjusted(0.5, 0.5, -0.5, -0.5).intersected(QRectF(self.rect()))
            painter.fillRect(under, self.backdrop_brush())
            self.paint_picture(painter, self.raster, whole)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.setAccepted(self._zoomable)
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._pressed, self._dragging = event.position(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and self._zoomable:
            travel = event.position() - self._pressed
            if self._dragging or travel.manhattanLength() >= QApplication.startDragDistance():
                self._pressed, self._dragging = event.position(), True
                self._pan(-travel)
        elif (pixel := self.pixel_at(event.position())) is not None:
            self.hovered.emit(pixel)
        else:
            self.left.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_click = self._pressed is not None and not self._dragging
        self._pressed = None
        if was_click:
            self._click(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        self.left.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        match event.key():
            case Qt.Key.Key_Return | Qt.Key.Key_Enter:
                self._click(QRectF(self.rect()).center())
            case _ if not self._zoomable:
                event.ignore()
            case Qt.Key.Key_Plus | Qt.Key.Key_Equal:
                self.zoom_by(ZOOM_STEP)
            case Qt.Key.Key_Minus:
                self.zoom_by(1 / ZOOM_STEP)
            case Qt.Key.Key_0:
                self.camera.fit()
            case Qt.Key.Key_1:
                self.show_actual_pixels()
            case key if key in ARROWS:
                self._pan(ARROWS[key] * _PAN_STEP)
            case _:
                event.ignore()

    def _click(self, position: QPointF) -> None:
        if (pixel := self.pixel_at(position)) is not None:
            self.clicked.emit(pixel)

    def _pan(self, travel: QPointF) -> None:
        if self.raster is not None:
            middle = QRectF(self.rect()).center()
            self.camera.look(self.camera.zoom, self._share_at(middle + travel))

    def _repaint(self) -> None:
        self.update()

    def _fitted(self) -> float:
        if self.raster is None:
            return 1
        tall = self.raster.height * self.raster.aspect
        return min(self.width() / self.raster.width, self.height() / tall)

    def _share_at(self, position: QPointF) -> QPointF:
        whole = self.picture_rect()
        inside = position - whole.topLeft()
        return QPointF(inside.x() / whole.width(), inside.y() / whole.height())


def _edge(room: int, length: float, centre: float) -> int:
    """Where a picture starts along one axis: centred if it fits, and otherwise leaving no gap."""
    if length <= room:
        return round((room - length) / 2)
    return round(min(0, max(room - length, room / 2 - centre * length)))


def zoom_commands(parent: QWidget, view: Callable[[], ImageView]) -> list[QAction]:
    """Out, in, fit and actual pixels, for whichever `view` is showing."""
    table = (
        ("Zoom out", lambda: view().zoom_by(1 / ZOOM_STEP), "magnify-minus-outline", "Ctrl+-"),
        ("Zoom in", lambda: view().zoom_by(ZOOM_STEP), "magnify-plus-outline", "Ctrl++ Ctrl+="),
        ("Zoom to fit", lambda: view().camera.fit(), "fit-to-screen-outline", "Ctrl+0"),
        ("Actual pixels", lambda: view().show_actual_pixels(), "numeric-1-box-outline", "Ctrl+1"),
    )
    return [
        action(parent, text, slot, icon=icon, keys=tuple(keys.split()))
        for text, slot, icon, keys in table
    ]
