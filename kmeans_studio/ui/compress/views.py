"""Views of the result: patched where one looks while it is being finished, and under a wipe."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPen, QTransform
from PySide6.QtWidgets import QWidget

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.apply import apply_to
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.ui.widgets.image import ARROWS, TOP_LEFT, Camera, ImageView
from kmeans_studio.ui.widgets.image_raster import Raster, paint_raster, paint_tag

_MOST_PIXELS = 500_000


@dataclass(frozen=True, eq=False)
class Patch:
    """A quick dithering of only what is in sight."""

    raster: Raster
    region: QRect
    """In the picture's pixels."""

    @classmethod
    def of(cls, problem: CompressProblem, snapshot: Snapshot, region: QRect) -> "Patch":
        step = math.ceil(math.sqrt(region.width() * region.height() / _MOST_PIXELS))
        rows = slice(region.top(), region.bottom() + 1, step)
        columns = slice(region.left(), region.right() + 1, step)
        part = Picture(problem.source.origin, np.ascontiguousarray(problem.pixels[rows, columns]))
        result = apply_to(problem.model(snapshot), replace(problem.settings, max_side=None), part)
        return cls(Raster.of(result.indices, result.palette), region)


class PatchedView(ImageView):
    patch: Patch | None = None

    def set_patch(self, patch: Patch | None) -> None:
        self.patch = patch
        self.update()

    def in_sight(self, width: int, height: int) -> QRect:
        """The pixels that show, of a picture of this size."""
        to_pixels, _ = _placing(self.picture_rect(), width, height).inverted()
        return to_pixels.mapRect(self.shown_rect()).toAlignedRect() & QRect(0, 0, width, height)

    def paint_layer(self, painter: QPainter, raster: Raster, whole: QRectF, area: QRectF) -> None:
        super().paint_layer(painter, raster, whole, area)
        if self.patch:
            place = _placing(whole, raster.width, raster.height).mapRect(QRectF(self.patch.region))
            painter.fillRect(place.adjusted(1, 1, -1, -1) & area, self.backdrop_brush())
            paint_raster(painter, self.patch.raster, place, area)


def _placing(whole: QRectF, width: int, height: int) -> QTransform:
    return QTransform(whole.width() / width, 0, 0, whole.height() / height, whole.x(), whole.y())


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
