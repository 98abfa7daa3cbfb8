"""The scatter plot: shows the document's moment, gliding to each new one."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEasingCurve, QPointF, QRect, QRectF, Qt, QVariantAnimation, Signal
from PySide6.QtGui import QColor, QPainter

from kmeans_studio.arrays import Bools, Floats
from kmeans_studio.jobs.points.scatter.moment import Colouring, Moment
from kmeans_studio.jobs.points.scatter.projection import CANVAS, Projection, Window
from kmeans_studio.jobs.points.scatter.regions import has_regions
from kmeans_studio.jobs.points.scatter.trails import NO_TRAILS, trails
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.points.scatter import painting
from kmeans_studio.ui.points.scatter.scene import RenderRequest, Scene, compose
from kmeans_studio.ui.points.selection import Selection
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.plot import Plot

# What can be painted within a frame. Exports have the whole trail.
_TRAIL_SEGMENTS = 900
_LONGEST_GLIDE_MS = 600


@dataclass(eq=False)
class Centroids:
    """As drawn."""

    at: Floats
    ids: list[int]
    colours: tuple[str, ...]
    names: tuple[str, ...] = ()


class Canvas(Plot):
    composed = Signal()

    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__("Scatter plot", box=pg.ViewBox(enableMenu=False))
        self.document, self.selection = document, selection
        self.colouring: Colouring | None = None
        self.moment: Moment | None = None
        self.shown: Scene | None = None
        self.centroids = Centroids(np.empty((0, 2)), [], ())
        self.trails = NO_TRAILS
        self.chosen: int | None = None
        """The id of the selected centroid."""
        self.dragged: int | None = None
        """The index of the centroid in hand."""
        self.ringed: Bools | None = None
        """Rows that stand out while none is selected."""
        self.with_regions = False
        self.message = ""
        self._glide_from = self._glide_to = self.centroids.at
        self._glide = QVariantAnimation(self, startValue=0.0, endValue=1.0)
        self._glide.setEasingCurve(QEasingCurve.Type.InOutCubic)
        self._glide.valueChanged.connect(self._on_glide)
        self.box.disableAutoRange()
        self.box.sigRangeChanged.connect(self.request)
        self.box.sigResized.connect(self.request)
        selection.changed.connect(self.request)

    @property
    def projection(self) -> Projection | None:
        return self.colouring.projection if self.colouring else None

    @property
    def extent(self) -> Window:
        axes = self.axes
        return (*axes.x_range, *axes.y_range)

    def restyle(self) -> None:
        super().restyle()
        self.getAxis("left").setWidth(64 * theme.magnification() ** 0.6)

    def to_plot(self, pixel: QPointF) -> tuple[float, float]:
        spot = self.box.mapSceneToView(pixel)
        return spot.x(), spot.y()

    def to_pixel(self, x: float, y: float) -> QPointF:
        return QPointF(*self.axes.place((x, y)).tolist())

    def set_projection(self, projection: Projection | None, *, reframe: bool) -> None:
        self.document.workers.views.cancel(self)
        self.colouring = Colouring(projection) if projection else None
        self.shown = None if reframe or projection is None else self.shown
        self.set_titles(*(projection.titles if projection else ("", "")))
        self.show_moment(glide=False)
        if reframe:
            self.fit()

    def fit(self) -> None:
        projection = self.projection
        left, right, bottom, top = projection.framing(self.centroids.at) if projection else CANVAS
        aspect = projection.aspect if projection else 1
        self.box.setAspectLocked(aspect is not None, aspect or 1)
        # Deeper zoom would run out of digits.
        least = (
            max(abs(a), abs(b)) * 1e-12 + (b - a) * 1e-6 for a, b in ((left, right), (bottom, top))
        )
        self.box.setLimits(**dict(zip(("minXRange", "minYRange"), least, strict=True)))
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.06)

    def show_moment(self, *, glide: bool = True) -> None:
        player, projection, drawn = self.document.player, self.projection, self.centroids
        snapshot = player.snapshot
        self._glide.stop()
        self.dragged = None
        if (
            projection is None
            or snapshot is None
            or projection.problem is not self.document.problem
        ):
            self.moment, self.trails = None, NO_TRAILS
            self.centroids = Centroids(np.empty((0, 2)), [], ())
            self.request()
            return
        self.moment = Moment.at(player.timeline, player.position, half_steps=player.half_steps)
        self.trails = trails(
            player.timeline[: player.position + 1], projection.place, _TRAIL_SEGMENTS
        )
        at, ids = projection.place(snapshot.centers), snapshot.ids.tolist()
        looks = self.document.presentation
        self.centroids = Centroids(at, ids, looks.colours, looks.names)
        was = dict(zip(drawn.ids, drawn.at, strict=True))
        self._glide_to = at
        self._glide_from = np.array(
            [was.get(center, spot) for center, spot in zip(ids, at, strict=True)]
        )
        if glide and player.glide_ms > 40 and not np.array_equal(self._glide_from, at):
            self.centroids.at = self._glide_from
            self._glide.setDuration(min(round(player.glide_ms * 0.85), _LONGEST_GLIDE_MS))
            self._glide.start()
        self.request()

    def hold(self, index: int, x: float, y: float) -> None:
        """Draw a centroid at the pointer."""
        self._glide.stop()
        at = self._glide_to.copy()
        at[index] = x, 0 if self.projection and len(self.projection.axes) == 1 else y
        self.centroids.at, self.dragged = at, index
        self.request()

    def request(self, *_: object) -> None:
        self.viewport().update()
        axes, density = self.axes, self.devicePixelRatioF()
        if self.colouring is None or min(axes.width, axes.height) < 2:
            return
        order = RenderRequest(
            self.colouring,
            self.moment,
            self.centroids.colours,
            self.centroids.at,
            self.dragged,
            self.ringed if self.selection.mask is None else self.selection.mask,
            self.extent,
            (round(axes.width * density), round(axes.height * density)),
            density * theme.magnification(),
            theme.current().text,
            self.with_regions and has_regions(self.colouring.projection),
            self.document.player.half_steps,
        )
        work = partial(compose, order)
        self.document.workers.views.submit(work, self._on_composed, key=self, interrupt=False)

    def drawForeground(self, painter: QPainter, _: QRectF | QRect) -> None:
        axes, drawn = self.axes, self.centroids
        box = QRectF(axes.left, axes.top, axes.width, axes.height)
        painter.save()
        painter.setClipRect(box.toAlignedRect())
        if self.shown:
            painting.paint_scene(painter, axes, self.shown)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painting.paint_trails(painter, axes, self.trails, drawn.at, drawn.colours)
        self.paint_gesture(painter)
        chosen = drawn.ids.index(self.chosen) if self.chosen in drawn.ids else None
        spots = axes.place(drawn.at)
        first = self.document.first_number
        tags = [f"{at + first} {name}".strip() for at, name in enumerate(drawn.names)]
        painting.paint_centroids(painter, spots, drawn.ids, drawn.colours, tags, chosen)
        painter.setPen(QColor(theme.current().muted))
        painter.setFont(self.font())
        centred = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        painter.drawText(box.adjusted(60, 0, -60, 0), centred, self.message)
        painter.restore()

    def paint_gesture(self, painter: QPainter) -> None:
        """Whatever the pointer is in the middle of."""

    def _on_composed(self, scene: Scene) -> None:
        self.shown = scene
        self.viewport().update()
        self.composed.emit()

    def _on_glide(self, share: float) -> None:
        if self._glide.state() is QVariantAnimation.State.Running:
            self.centroids.at = self._glide_from * (1 - share) + self._glide_to * share
            self.request()
