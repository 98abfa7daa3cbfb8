"""A picture made ready to paint at any zoom."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPalette

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bytes

_SMALLEST_SIDE = 256
_STRIP_PIXELS = 1 << 19


@dataclass(frozen=True, eq=False)
class Raster:
    """Holds ever smaller copies, so that a paint reads few more pixels than the view has."""

    levels: tuple[Bytes, ...]
    """The pixels as given, then each half the size of the last."""
    table: Bytes | None
    """(256, 4) colours of the first level's indices."""
    aspect: float
    width: int
    height: int

    @classmethod
    def of(
        cls,
        pixels: Array,
        table: Bytes | None = None,
        *,
        aspect: float = 1,
        size: tuple[int, int] | None = None,
    ) -> Self:
        """From (H, W) greys or (H, W, 3 or 4) colours, or (H, W) indices into a (k, 3 or 4) table.

        `aspect` is a pixel's height over its width. `size` is the width and height of the picture
        that a smaller preview stands for. This takes about 5 ms a megapixel: call it on a worker.
        """
        levels = [np.ascontiguousarray(pixels, np.uint8)]
        colours = None
        if table is not None:
            colours = np.full((256, 4), 255, np.uint8)
            colours[: len(table), : table.shape[1]] = table
        while max(levels[-1].shape[:2]) > 2 * _SMALLEST_SIDE:
            levels.append(_halve(levels[-1], colours if len(levels) == 1 else None))
        return cls(tuple(levels), colours, aspect, *(size or (pixels.shape[1], pixels.shape[0])))


def _halve(pixels: Bytes, table: Bytes | None) -> Bytes:
    step = 2 * max(1, _STRIP_PIXELS // (2 * pixels.shape[1]))
    strips = []
    for top in range(0, len(pixels), step):
        progress.report()
        strip = Image.fromarray(pixels[top : top + step])
        if table is not None:
            strip.putpalette(table.tobytes(), "RGBA")
            strip = strip.convert("RGB" if table[:, 3].min() == 255 else "RGBA")
        strips.append(np.asarray(strip.reduce(2)))
    return np.concatenate(strips)


_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}
_CHECK = 8
_CRISP_FROM = 1.5


def to_qimage(pixels: Bytes, table: Bytes | None = None) -> QImage:
    """An image that owns a copy of greys, colours, or indices into a (k, 4) table."""
    pixels = np.ascontiguousarray(pixels)
    height, width, depth = np.atleast_3d(pixels).shape
    layout = _FORMATS[depth] if table is None else QImage.Format.Format_Indexed8
    image = QImage(pixels.data, width, height, width * depth, layout).copy()
    if table is not None:
        image.setColorTable(table.take([3, 0, 1, 2], axis=1).view(">u4").ravel().tolist())
    return image


def checkerboard(palette: QPalette) -> QBrush:
    dark = palette.window().color().lightness() < 128
    greys = np.array((72, 96) if dark else (255, 214), np.uint8)
    squares = np.arange(2 * _CHECK) // _CHECK
    return QBrush(to_qimage(greys[squares[:, None] ^ squares]))


def paint_raster(painter: QPainter, raster: Raster, whole: QRectF, clip: QRectF) -> None:
    """Stretch `raster` over `whole`, reading only what shows within `clip`."""
    shown = whole.intersected(clip)
    if shown.isEmpty():
        return
    wanted = whole.width() * painter.device().devicePixelRatioF()
    depth = sum(level.shape[1] >= wanted for level in raster.levels[1:])
    level = raster.levels[depth]
    rows, columns = level.shape[:2]
    across, down = whole.width() / columns, whole.height() / rows
    left = max(0, math.floor((shown.left() - whole.left()) / across) - 1)
    top = max(0, math.floor((shown.top() - whole.top()) / down) - 1)
    right = min(columns, math.ceil((shown.right() - whole.left()) / across) + 1)
    bottom = min(rows, math.ceil((shown.bottom() - whole.top()) / down) + 1)
    image = to_qimage(level[top:bottom, left:right], None if depth else raster.table)
    scale = wanted / columns
    crisp = scale >= _CRISP_FROM or math.isclose(scale, 1)
    corner = whole.topLeft() + QPointF(left * across, top * down)
    painter.save()
    painter.setClipRect(clip)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not crisp)
    target = QRectF(corner.x(), corner.y(), image.width() * across, image.height() * down)
    painter.drawImage(target, image)
    painter.restore()


def paint_tag(painter: QPainter, text: str, area: QRectF, corner: Qt.AlignmentFlag) -> None:
    """A small label in a corner of `area`, legible over any picture."""
    inner = area.adjusted(16, 12, -16, -12)
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, int(inner.width()))
    if not text:
        return
    box = painter.boundingRect(inner, corner, text)
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 20, 28, 190))
    painter.drawRoundedRect(box.adjusted(-8, -3, 8, 3), 6, 6)
    painter.setPen(QColor("white"))
    painter.drawText(inner, corner, text)
    painter.restore()
