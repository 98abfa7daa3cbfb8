"""The scatter under the mouse and the keyboard."""

from enum import Enum
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen

from kmeans_studio.jobs.points.scatter.projection import rows_within
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.points.scatter import painting
from kmeans_studio.ui.points.scatter.canvas import Canvas
from kmeans_studio.ui.points.scatter.edits import Brush, Stroke, put_centroid
from kmeans_studio.ui.points.selection import Selection
from kmeans_studio.ui.widgets import theme

_Key = Qt.Key
_GRIP = 14
_SLOP = 4
_KEY_STRIDE = 12
_DAB_SPACING = 0.4
_POINTS_PER_DAB = 4
_ARROWS = {
    _Key.Key_Left: (-1, 0),
    _Key.Key_Right: (1, 0),
    _Key.Key_Up: (0, -1),
    _Key.Key_Down: (0, 1),
}
_ZOOMS = {_Key.Key_Plus: 0.8, _Key.Key_Equal: 0.8, _Key.Key_Minus: 1.25}


class Tool(Enum):
    CENTROIDS = "Click to place a centroid, drag to move it, right-click to remove it."
    SELECT = "Click a point to see its row, or drag a box around several."
    PAINT = "Drag to paint points."
    ERASE = "Drag to erase points."


class ScatterView(Canvas):
    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__(document, selection)
        self.tool = Tool.CENTROIDS
        self.brush_radius = 28
        self._pressed: QPointF | None = None
        self._pointer: QPointF | None = None
        self._travelled = self._by_keys = False
        self._gripped: int | None = None
        self._stroke: Stroke | None = None
        self._wet: list[Stroke] = []
        self._drying: list[Stroke] = []
        self._brush = Brush(document, self._drying.append)
        self._random = np.random.default_rng(0)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleDescription("Arrow keys move a crosshair, and Enter clicks there.")
        self.composed.connect(self.dry)

    def dry(self) -> None:
        """Stop painting strokes that the points now show."""
        projection, state = self.projection, self.document.state
        if projection is None or state is None or projection.problem.source is state.source:
            self._wet = [stroke for stroke in self._wet if stroke not in self._drying]
            self._drying.clear()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        spot, axes = event.position(), self.axes
        self.setFocus()
        self._by_keys = False
        if not QRectF(axes.left, axes.top, axes.width, axes.height).contains(spot):
            return
        if event.button() == Qt.MouseButton.LeftButton:
            self._press(spot)
        elif event.button() == Qt.MouseButton.RightButton and self._pressed is None:
            self._remove(self._centroid_at(spot))
        self._pointer = spot

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        spot, last = event.position(), self._pointer or event.position()
        self._by_keys = False
        if self._pressed is not None:
            self._travelled |= QLineF(self._pressed, spot).length() > _SLOP
        if self._stroke:
            self._paint_towards(spot)
            return
        self._pointer = spot
        dragging = self._pressed is not None and self._travelled
        if dragging and self._gripped in self.centroids.ids:
            self.hold(self.centroids.ids.index(self._gripped), *self.to_plot(spot))
        elif (
            dragging and self.tool is Tool.CENTROIDS
        ) or event.buttons() & Qt.MouseButton.MiddleButton:
            self.box.translateBy(np.subtract(self.to_plot(last), self.to_plot(spot)).tolist())
        elif self.tool is not Tool.CENTROIDS:
            self.viewport().update()
        over = self.tool is Tool.CENTROIDS and self._centroid_at(spot) is not None
        self.viewport().setCursor(
            Qt.CursorShape.OpenHandCursor if over else Qt.CursorShape.CrossCursor
        )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._release(event.position())

    def leaveEvent(self, event: QEvent) -> None:
        if self._pressed is None and not self._by_keys:
            self._pointer = None
            self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, ids = _Key(event.key()), self.centroids.ids
        if key in _ARROWS:
            self._nudge(QPointF(*_ARROWS[key]) * _KEY_STRIDE, event.modifiers())
        elif key in (_Key.Key_Return, _Key.Key_Enter):
            self._press(self._crosshair())
            self._release(self._crosshair())
        elif key in (_Key.Key_Delete, _Key.Key_Backspace) and ids:
            hovered = None if self._pointer is None else self._centroid_at(self._pointer)
            self._remove(next(each for each in (hovered, self.chosen, ids[-1]) if each in ids))
        elif key == _Key.Key_N and ids:
            index = (ids.index(self.chosen) + 1) % len(ids) if self.chosen in ids else 0
            self.chosen, self._pointer = ids[index], self.to_pixel(*self.centroids.at[index])
        elif key in _ZOOMS:
            self.box.scaleBy((_ZOOMS[key],) * 2)
        else:
            event.ignore()
        self.viewport().update()

    def paint_gesture(self, painter: QPainter) -> None:
        for stroke in self._wet:
            painting.paint_stroke(painter, self.axes, stroke, self.brush_radius)
        if self._pointer is None:
            return
        accent = theme.current().accent
        painter.setPen(QPen(QColor(accent), 1))
        painter.setBrush(painting.tint(accent, 26))
        if self.tool in (Tool.PAINT, Tool.ERASE):
            painter.drawEllipse(self._pointer, self.brush_radius, self.brush_radius)
        elif self.tool is Tool.SELECT and self._pressed is not None:
            painter.drawRect(QRectF(self._pressed, self._pointer).normalized())
        if self._by_keys:
            painting.paint_crosshair(painter, self._pointer)

    def _press(self, spot: QPointF) -> None:
        self._pressed, self._travelled, self._gripped = spot, False, None
        if self.tool is Tool.CENTROIDS:
            self._gripped = self.chosen = self._centroid_at(spot)
            if self._gripped is not None and self.document.player.running:
                self.document.player.seek(self.document.player.position)
        elif self.tool is not Tool.SELECT:
            corner = self.to_plot(spot + QPointF(self.brush_radius, -self.brush_radius))
            across, up = np.subtract(corner, self.to_plot(spot)).tolist()
            self._stroke, self.message = Stroke((across, up)), ""
            self._wet.append(self._stroke)
            self._dab(spot)
        self.viewport().update()

    def _release(self, spot: QPointF) -> None:
        pressed, self._pressed, projection = self._pressed, None, self.projection
        if pressed is None:
            return
        travelled = self._travelled or QLineF(pressed, spot).length() > _SLOP
        if self._stroke:
            self._paint_towards(spot)
            self._brush.apply(self._stroke)
            self._stroke = None
        elif projection and self.tool is Tool.SELECT:
            reach = QPointF(_GRIP, _GRIP) / 2
            box = (
                QRectF(pressed, spot).normalized()
                if travelled
                else QRectF(spot - reach, spot + reach)
            )
            (left, top), (right, bottom) = (
                self.to_plot(box.topLeft()),
                self.to_plot(box.bottomRight()),
            )
            work = partial(rows_within, projection, (left, right, bottom, top), one=not travelled)
            self.document.workers.views.submit(work, self.selection.set, key="select")
        elif projection and travelled == (self._gripped is not None):
            put_centroid(self.document, projection, self.to_plot(spot), self._gripped)
        self.viewport().update()

    def _paint_towards(self, spot: QPointF) -> None:
        path = QLineF(spot if self._pointer is None else self._pointer, spot)
        spacing = self.brush_radius * _DAB_SPACING
        for dab in range(1, int(path.length() / spacing) + 1):
            self._dab(path.pointAt(dab * spacing / path.length()))

    def _dab(self, spot: QPointF) -> None:
        if self._stroke and self.tool is Tool.ERASE:
            self._stroke.erased.append(self.to_plot(spot))
        elif self._stroke:
            scatter = self._random.normal(0, 0.42, (_POINTS_PER_DAB, 2)).clip(-1, 1)
            self._stroke.added += map(
                tuple, (self.to_plot(spot) + scatter * self._stroke.radii).tolist()
            )
        self._pointer = spot
        self.viewport().update()

    def _crosshair(self) -> QPointF:
        axes, self._by_keys = self.axes, True
        if self._pointer is None:
            self._pointer = QPointF(axes.left + axes.width / 2, axes.top + axes.height / 2)
        return self._pointer

    def _nudge(self, stride: QPointF, modifiers: Qt.KeyboardModifier) -> None:
        spot, axes, ids = self._crosshair(), self.axes, self.centroids.ids
        if modifiers & Qt.KeyboardModifier.ShiftModifier and self.projection and self.chosen in ids:
            index = ids.index(self.chosen)
            self._pointer = self.to_pixel(*self.centroids.at[index]) + stride
            target = self.to_plot(self._pointer)
            self.hold(index, *target)
            put_centroid(self.document, self.projection, target, self.chosen, merge=True)
        elif QRectF(axes.left, axes.top, axes.width, axes.height).contains(spot + stride):
            self._pointer = spot + stride
        else:
            self.box.translateBy(
                np.subtract(self.to_plot(spot + stride), self.to_plot(spot)).tolist()
            )

    def _centroid_at(self, spot: QPointF) -> int | None:
        gaps = np.hypot(*(self.axes.place(self.centroids.at) - (spot.x(), spot.y())).T)
        return self.centroids.ids[int(gaps.argmin())] if len(gaps) and gaps.min() <= _GRIP else None

    def _remove(self, center_id: int | None) -> None:
        ids = self.document.centers()[1]
        if center_id in ids:
            self.chosen = None
            self.document.remove({ids.index(center_id)})
