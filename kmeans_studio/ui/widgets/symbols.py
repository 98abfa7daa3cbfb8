"""Clusters' markers as Qt shapes, icons and images, so that they differ by more than colour."""

from functools import lru_cache

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPixmap, QPolygonF

from kmeans_studio.arrays import Bytes
from kmeans_studio.jobs.points.scatter.markers import outline


def premultiplied(pixels: Bytes) -> QImage:
    """In the layout that Qt paints fastest."""
    height, width = pixels.shape[:2]
    image = QImage(pixels.data, width, height, QImage.Format.Format_RGBA8888_Premultiplied)
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


def polygon(center_id: int, radius: float) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in (outline(center_id) * radius).tolist()])


@lru_cache(maxsize=512)
def swatch(colour: str, center_id: int = 0) -> QIcon:
    """For legends and tables. Give the centre's id where the scatter shows its marker."""
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(128, 128, 128, 110))
        painter.setBrush(QColor(colour))
        painter.drawPolygon(polygon(center_id, 16).translated(24, 24))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon
