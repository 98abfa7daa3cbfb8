"""The rotatable cloud of a picture's colours, with the centroids and their trails. No OpenGL."""

import math
from functools import partial
from itertools import pairwise, starmap

import numpy as np
from PySide6.QtCore import QEasingCurve, QEvent, QLineF, QPointF, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import (
    QColor,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QShowEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from kmeans_studio.arrays import Bools, Bytes, Floats
from kmeans_studio.ui.compress.cloud_scene import CORNERS, Scene, locate, splat
from kmeans_studio.ui.compress.preview import Frame, Preview
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.image import ARROWS, ZOOM_STEP

_TURN_PER_PIXEL = 0.01
_KEY_PIXELS = 15
_REACH = 12
_FEW = 32
_TEXT_ROOM = 26
_FAINT = np.uint32(0x2CFFFFFF)
_HINT = "Drag to turn. Click the picture to place a centroid."


def _polyline(places: Floats) -> list[QPointF]:
    return [QPointF(x, y) for x, y in places[:, :2].tolist()]


class CloudView(QWidget):
    def __init__(self, preview: Preview, parent: QWidget) -> None:
        super().__init__(parent, accessibleName="Colour cloud")
        self._preview = preview
        self.scene: Scene | None = None
        self.trails: list[Floats] = []
        self.members: Bools | None = None
        """The points of the lit centroid."""
        self.probe: tuple[Floats, int] | None = None
        """The pixel that is under the pointer in the picture, and its centroid."""
        self.yaw, self.pitch, self.zoom = 0.5, 0.3, 1.0
        self._frame: Frame | None = None
        self._held: QPointF | None = None
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0)
        self._glide.setEasingCurve(QEasingCurve.Type.InOutQuad)
        self._glide.valueChanged.connect(self._repaint)
        self._from: Floats | None = None
        self._drawn: tuple[object, QImage] | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(200, 160)
        preview.changed.connect(self._follow)
        preview.pointed.connect(self._follow)

    def project(self, upright: Floats) -> Floats:
        """(..., 3) to x and y in the view, and nearness."""
        cy, sy, cp, sp = (f(turn) for turn in (self.yaw, self.pitch) for f in (math.cos, math.sin))
        rotation = np.array([[cy, 0, sy], [-sy * sp, -cp, cy * sp], [-sy * cp, sp, cy * cp]])
        scale = self.zoom * min(1.1 * self.width(), self.height() - 2 * _TEXT_ROOM) / 2
        middle = np.array([self.width(), self.height(), 0]) / 2
        places: Floats = np.einsum("...j,ij->...i", upright, rotation * scale) + middle
        return places

    def centroids(self) -> Floats:
        """(k, 3) upright, part of the way there while they glide."""
        ends = np.array([trail[-1] for trail in self.trails]).reshape(-1, 3)
        if self._from is None or self._glide.state() != QVariantAnimation.State.Running:
            return ends
        between: Floats = self._from + (ends - self._from) * self._glide.currentValue()
        return between

    def point_at(self, colour: Bytes | None, index: int = 0) -> None:
        """Mark a pixel of the picture and its centroid, or none."""
        self.probe = None
        if colour is not None and self.scene:
            self.probe = (self.scene.upright(locate(self.scene.problem, colour[None]))[0], index)
        self._follow()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        preview, frame = self._preview, self._preview.frame
        views = preview.document.workers.views
        if frame is None or self.isHidden():
            preview.forget("cloud", "members")
            self.scene = self._frame = self.members = self.probe = self._drawn = None
            self.trails = []
        elif self.scene is None or self.scene.problem.dataset is not frame.problem.dataset:
            work = partial(Scene.of, frame.problem)
            preview.ask(views, "cloud", (frame.problem.dataset,), work, self._on_scene)
        else:
            if self._frame is None or frame.snapshot is not self._frame.snapshot:
                self._move_to(self.scene, frame)
            self._frame = frame
            if (lit := self._lit()) is None:
                preview.forget("members")
                self._on_members(None)
            else:
                members = partial(self.scene.members, frame.snapshot, lit)
                preview.ask(views, "members", (frame, lit), members, self._on_members)
        self.update()

    def _lit(self) -> int | None:
        return self.probe[1] if self.probe else self._preview.lit

    def _move_to(self, scene: Scene, frame: Frame) -> None:
        player = self._preview.document.player
        known = self._frame.snapshot.ids.tolist() if self._frame else []
        was = dict(zip(known, self.centroids(), strict=False))
        history = [frame.snapshot]
        if frame.snapshot in player.timeline:
            history[:0] = player.timeline[: player.timeline.index(frame.snapshot)]
        self.trails = scene.trails(
            [each for each in history[:-1] if each.phase.whole] + history[-1:]
        )
        ends = zip(frame.snapshot.ids.tolist(), self.trails, strict=True)
        self._from = np.array([was.get(each, trail[-1]) for each, trail in ends])
        self.probe = None
        self._glide.stop()
        if player.glide_ms:
            self._glide.setDuration(player.glide_ms)
            self._glide.start()

    def _on_scene(self, scene: Scene) -> None:
        self.scene, self._frame, self.members, self.trails = scene, None, None, []
        self._drawn = None
        self._follow()

    def _on_members(self, members: Bools | None) -> None:
        if members is not self.members:
            self.members, self._drawn = members, None
            self.update()

    def _repaint(self) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        look = theme.current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(look.border))
            painter.setBrush(QColor(look.surface))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            if self.scene and self._frame:
                painter.setClipRect(self.rect().adjusted(1, _TEXT_ROOM, -1, -_TEXT_ROOM))
                self._paint_cube(painter, self.scene)
                self._paint_points(painter, self.scene)
                self._paint_centroids(painter, self._frame)
                painter.setClipping(False)
                space = "RGB" if self.scene.problem.settings.textbook else "a perceptual space"
                inner = self.rect().adjusted(10, 8, -10, -8)
                painter.setPen(QColor(look.muted))
                painter.drawText(inner, f"The pixels as points in {space}")
                painter.drawText(
                    inner, Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap, _HINT
                )

    def _paint_cube(self, painter: QPainter, scene: Scene) -> None:
        for edge in self.project(scene.upright(scene.edges)):
            painter.drawPolyline(_polyline(edge))
        corners = _polyline(self.project(scene.upright(scene.corners)))
        for corner, rgb in zip(corners, CORNERS.tolist(), strict=True):
            painter.setBrush(QColor(*rgb))
            painter.drawRect(QRectF(corner.x() - 3, corner.y() - 3, 6, 6))

    def _paint_points(self, painter: QPainter, scene: Scene) -> None:
        pose = (self.yaw, self.pitch, self.zoom, self.size(), self.devicePixelRatioF())
        if self._drawn is None or self._drawn[0] != pose:
            self._drawn = (pose, self._draw_points(scene))
        painter.drawImage(QRectF(self.rect()), self._drawn[1])

    def _draw_points(self, scene: Scene) -> QImage:
        ratio = self.devicePixelRatioF()
        places, colours = self.project(scene.upright(scene.points)) * ratio, scene.colours
        if self.members is not None:
            colours = np.where(self.members, colours, colours & _FAINT)
            places[self.members, 2] += 1e9
        height, width = round(self.height() * ratio), round(self.width() * ratio)
        canvas = splat(places, colours, (height, width), round(2 * ratio))
        image = QImage(canvas.data, width, height, 4 * width, QImage.Format.Format_ARGB32)
        return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)

    def _paint_centroids(self, painter: QPainter, frame: Frame) -> None:
        look, lit = theme.current(), self._lit()
        places = self.project(self.centroids())
        heads, ink = _polyline(places), QColor(look.text)
        painter.setPen(QPen(ink, 1))
        marks = _polyline(self.project(np.concatenate(self.trails)))
        joins: list[QLineF] = []
        at = 0
        for trail, head in zip(self.trails, heads, strict=True):
            joins += starmap(QLineF, pairwise([*marks[at : at + len(trail) - 1], head]))
            at += len(trail)
        painter.drawLines(joins)
        if self.probe and lit is not None and lit < len(heads):
            (pixel,) = _polyline(self.project(self.probe[0][None]))
            painter.setPen(QPen(QColor(look.accent), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawLine(pixel, heads[lit])
            painter.drawEllipse(pixel, 3, 3)
        colours, many = frame.result.palette[:, :3].tolist(), len(heads) > _FEW
        if not many:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(look.surface))
            for head in heads:
                painter.drawEllipse(head, 8.5, 8.5)
        painter.setPen(QPen(ink, 1 if many else 1.5))
        for index in sorted(range(len(heads)), key=lambda at: (at == lit, places[at, 2])):
            size = (3.5 if many else 6) + 3 * (index == lit)
            if index == lit:
                painter.setPen(QPen(QColor(look.accent), 3))
            painter.setBrush(QColor(*colours[index]))
            painter.drawEllipse(heads[index], size, size)

    def _centroid_at(self, position: QPointF) -> int | None:
        gaps = np.hypot(*(self.project(self.centroids())[:, :2] - (position.x(), position.y())).T)
        return int(gaps.argmin()) if len(gaps) and gaps.min() <= _REACH else None

    def _turn(self, travel: QPointF) -> None:
        self.yaw += travel.x() * _TURN_PER_PIXEL
        self.pitch = min(math.pi / 2, max(-math.pi / 2, self.pitch + travel.y() * _TURN_PER_PIXEL))
        self.update()

    def _zoom_by(self, factor: float) -> None:
        self.zoom = min(8, max(0.2, self.zoom * factor))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._held = event.position()
        elif event.button() == Qt.MouseButton.RightButton:
            index = self._centroid_at(event.position())
            if index is not None and len(self.trails) > 1:
                self._preview.document.remove({index})

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            self._preview.hover(self._centroid_at(event.position()))
        else:
            self._turn(event.position() - self._held)
            self._held = event.position()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None

    def leaveEvent(self, event: QEvent) -> None:
        self._preview.hover(None)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 240))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self._turn(ARROWS[event.key()] * _KEY_PIXELS)
        elif event.text() in ("+", "=", "-"):
            self._zoom_by(1 / ZOOM_STEP if event.text() == "-" else ZOOM_STEP)
        else:
            event.ignore()
