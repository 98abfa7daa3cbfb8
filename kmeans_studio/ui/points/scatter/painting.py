"""Paints the scatter's layers, in the view's pixels."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF

from kmeans_studio.arrays import Floats
from kmeans_studio.files.svg import Axes
from kmeans_studio.jobs.points.scatter.markers import SHAPES, leader, place_tags
from kmeans_studio.jobs.points.scatter.projection import Window
from kmeans_studio.jobs.points.scatter.trails import Trails
from kmeans_studio.ui.points.scatter.edits import Stroke
from kmeans_studio.ui.points.scatter.scene import Scene
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.symbols import polygon

_LONGEST_NAME = 200
_CROWD = 30
_THRONG = 256
_BADGE_REACH = 16
_FINE_FROM = 250
# Qt takes long over lines that run far off the screen, as they do when zoomed in.
_FAR = 1e5


def tint(colour: str, alpha: int) -> QColor:
    made = QColor(colour)
    made.setAlpha(alpha)
    return made


def _points(spots: Floats) -> list[QPointF]:
    return [QPointF(x, y) for x, y in spots.clip(-_FAR, _FAR).tolist()]


def _lines(segments: Floats) -> list[QLineF]:
    return [QLineF(*ends) for ends in segments.reshape(-1, 4).clip(-_FAR, _FAR).tolist()]


def paint_image(painter: QPainter, axes: Axes, window: Window, image: QImage) -> None:
    left, right, bottom, top = window
    painter.drawImage(QRectF(*_points(axes.place([(left, top), (right, bottom)]))), image)


def paint_scene(painter: QPainter, axes: Axes, scene: Scene) -> None:
    order = scene.order
    corners = iter(_points(axes.place(np.vstack([np.empty((0, 2)), *scene.cells]))))
    cells = [QPolygonF(list(islice(corners, len(cell)))) for cell in scene.cells]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setPen(Qt.PenStyle.NoPen)
    for cell, colour in zip(cells, order.colours, strict=False):
        painter.setBrush(tint(colour, 28))
        painter.drawPolygon(cell)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    if len(scene.spoke_owners):
        spokes = axes.place(np.stack([scene.spoke_ends, order.centers[scene.spoke_owners]], 1))
        for owner in np.unique(scene.spoke_owners).tolist():
            painter.setPen(QPen(tint(order.colours[owner], 70), 0))
            painter.drawLines(_lines(spokes[scene.spoke_owners == owner]))
    paint_image(painter, axes, order.window, scene.image)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.setPen(QPen(tint(theme.current().text, 70), 0))
    for cell in cells:
        painter.drawPolygon(cell)


def paint_trails(
    painter: QPainter, axes: Axes, trails: Trails, centers: Floats, colours: Sequence[str]
) -> None:
    """The newest segments end at the centroids as drawn, so that a trail grows with the glide."""
    if not len(trails.owners):
        return
    segments = trails.segments.copy()
    segments[: trails.newest, 1] = centers[trails.owners[: trails.newest]]
    segments, ink = axes.place(segments), theme.current().text
    fine, scale = len(segments) > _FINE_FROM, theme.magnification()
    painter.setPen(QPen(tint(ink, 210), 0 if fine else 1.6 * scale))
    painter.drawLines(_lines(segments))
    marks = _points(segments[:, 0])
    if fine:
        painter.setPen(QPen(QColor(ink), 3))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.drawPoints(marks)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        return
    painter.setPen(QPen(QColor(ink), 0))
    for spot, owner in zip(marks, trails.owners.tolist(), strict=True):
        painter.setBrush(QColor(colours[owner]))
        painter.drawEllipse(spot, 3.4 * scale, 3.4 * scale)


@lru_cache(maxsize=1024)
def _badge(colour: str, shape: int, crowded: bool, look: theme.Theme, density: float) -> QPixmap:
    radius, middle = 5.0 if crowded else 8.5, QPointF(_BADGE_REACH, _BADGE_REACH)
    badge = QPixmap(round(2 * _BADGE_REACH * density), round(2 * _BADGE_REACH * density))
    badge.setDevicePixelRatio(density)
    badge.fill(Qt.GlobalColor.transparent)
    with QPainter(badge) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint(look.surface, 0 if crowded else 215))
        painter.drawEllipse(middle, radius * 1.7, radius * 1.7)
        painter.setPen(QPen(QColor(look.text), radius / 4.5 + 0.3 * crowded))
        painter.setBrush(QColor(colour))
        painter.drawPolygon(polygon(shape, radius).translated(middle))
    return badge


def paint_centroids(
    painter: QPainter,
    spots: Floats,
    ids: Sequence[int],
    colours: Sequence[str],
    tags: Sequence[str],
    chosen: int | None = None,
) -> None:
    look, scale = theme.current(), theme.magnification()
    crowded, density = len(ids) > _CROWD, painter.device().devicePixelRatioF() * scale
    painter.save()
    painter.scale(scale, scale)
    spots = spots / scale
    # Hundreds of badges can't be told apart, and take long to make.
    plain = _badge(look.surface, 0, True, look, density) if len(ids) > _THRONG else None
    for index, spot in enumerate(_points(spots)):
        badge = plain or _badge(colours[index], ids[index] % SHAPES, crowded, look, density)
        painter.drawPixmap(spot - QPointF(_BADGE_REACH, _BADGE_REACH), badge)
        if index == chosen:
            painter.setPen(QPen(QColor(look.accent), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(spot, _BADGE_REACH - 1, _BADGE_REACH - 1)
    if ids and not crowded:
        _paint_tags(painter, spots, tags)
    painter.restore()


def _paint_tags(painter: QPainter, spots: Floats, tags: Sequence[str]) -> None:
    look, font, box = theme.current(), painter.font(), painter.clipBoundingRect()
    font.setBold(True)
    painter.setFont(font)
    metrics = painter.fontMetrics()
    texts = [metrics.elidedText(tag, Qt.TextElideMode.ElideRight, _LONGEST_NAME) for tag in tags]
    sizes = np.array(
        [(metrics.horizontalAdvance(text) + 10, metrics.height() + 2) for text in texts]
    )
    low, high = np.array([(box.left(), box.top()), (box.right(), box.bottom())])
    middles = place_tags(spots, sizes, low, high)
    painter.setPen(QColor(look.text))
    for line in map(leader, spots, middles, sizes):
        if line is not None:
            painter.drawLine(QLineF(*line.ravel().tolist()))
    for text, middle, size in zip(texts, middles, sizes, strict=True):
        tag = QRectF(*(middle - size / 2).tolist(), *size.tolist())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint(look.surface, 215))
        painter.drawRoundedRect(tag, 5, 5)
        painter.setPen(QColor(look.text))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def paint_stroke(painter: QPainter, axes: Axes, stroke: Stroke, radius: float) -> None:
    """Stands in for a stroke until the points are drawn again with it."""
    look = theme.current()
    painter.setPen(Qt.PenStyle.NoPen)
    for spots, colour, size in (
        (stroke.erased, look.surface, radius),
        (stroke.added, look.muted, 3.6),
    ):
        painter.setBrush(QColor(colour))
        for spot in _points(axes.place(np.reshape(spots, (-1, 2)))):
            painter.drawEllipse(spot, size, size)


def paint_crosshair(painter: QPainter, spot: QPointF) -> None:
    painter.setPen(QPen(QColor(theme.current().accent), 1.5))
    for arm in (QPointF(9, 0), QPointF(0, 9)):
        painter.drawLine(spot - arm, spot + arm)
