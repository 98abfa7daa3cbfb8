"""A quick dithering of only what is in sight, shown while a large picture is being finished."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QPainter, QTransform

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.jobs.compress.apply import apply_to
from kmeans_studio.jobs.compress.problem import CompressProblem
from kmeans_studio.ui.widgets.image import ImageView
from kmeans_studio.ui.widgets.image_raster import Raster, checkerboard, paint_raster

_MOST_PIXELS = 500_000


@dataclass(frozen=True, eq=False)
class Patch:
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
            painter.fillRect(place.adjusted(1, 1, -1, -1) & area, checkerboard(self.palette()))
            paint_raster(painter, self.patch.raster, place, area)


def _placing(whole: QRectF, width: int, height: int) -> QTransform:
    return QTransform(whole.width() / width, 0, 0, whole.height() / height, whole.x(), whole.y())
