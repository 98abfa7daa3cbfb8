"""A kept result, or a column of known classes, beside the result on screen."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QImage, QPainter, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QComboBox, QWidget

from kmeans_studio.arrays import Floats
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs import narration
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.analysis.compare import Comparison, Grouping, compare
from kmeans_studio.jobs.points.prepare.roles import Role
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.scatter.dots import Dots, draw_dots
from kmeans_studio.jobs.points.scatter.moment import UNASSIGNED
from kmeans_studio.jobs.points.scatter.projection import Window
from kmeans_studio.jobs.work.model import Result
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.points.scatter import painting
from kmeans_studio.ui.points.scatter.canvas import Canvas
from kmeans_studio.ui.points.scatter.scene import RenderRequest
from kmeans_studio.ui.widgets.controls import ElidedLabel, button, column, label, named, row
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.plot import Plot
from kmeans_studio.ui.widgets.symbols import premultiplied
from kmeans_studio.ui.widgets.workspace import Panel

_CLASS_ROLES = (Role.CATEGORY, Role.CODE, Role.CLUSTER)
_MOST_TABULATED = 30


def describe(result: Result) -> str:
    run, problem = result.run, result.problem
    assert isinstance(problem, PointsProblem)
    start = "placed start" if run.placed else f"{run.start} start, seed {run.seed}"
    scaling = "standardised" if problem.standardised else "not standardised"
    cost = narration.figure(result.snapshot.inertia)
    return f"K = {len(result.snapshot.centers)}, {scaling}, {start}, cost {cost}"


@dataclass(frozen=True, eq=False)
class _Drawing:
    image: QImage
    window: Window
    means: Floats
    """(groups, 2) the middle of each group on the plot; NaN for an empty one."""
    colours: list[str]
    markers: list[int]
    names: tuple[str, ...]


def _draw(live: RenderRequest, comparison: Comparison) -> _Drawing:
    """The reference's groups, at the live plot's points and in its colours."""
    assert live.moment
    projection, reference = live.colouring.projection, comparison.reference
    colours, markers = comparison.styles(tuple(live.colours), live.moment.snapshot.ids.tolist())
    rows, groups = projection.problem.rows, len(reference.names)
    labels = reference.labels[rows] % (groups + 1)
    differing = np.flatnonzero(comparison.differing[rows])
    dots = Dots(labels, [*colours, UNASSIGNED], [*markers, 0], differing, live.ink)
    image = premultiplied(draw_dots(projection, dots, live.window, live.size, live.density))
    sums = [
        np.bincount(labels, weights, groups)[:groups] for weights in (projection.x, projection.y)
    ]
    sizes = np.bincount(labels, minlength=groups)[:groups, None]
    means = np.column_stack(sums) / np.where(sizes, sizes, np.nan)
    return _Drawing(image, live.window, means, colours, markers, reference.names)


class ReferencePlot(Plot):
    """It shows whatever part of the plane the live plot does."""

    def __init__(self, live: Canvas) -> None:
        super().__init__("The grouping that is compared with")
        self._live = live
        self.drawing: _Drawing | None = None
        self.comparison: Comparison | None = None
        self.box.disableAutoRange()
        live.composed.connect(self._follow)

    def show_comparison(self, comparison: Comparison | None) -> None:
        self.comparison = comparison
        self._live.ringed = comparison.differing if comparison else None
        self._live.request()

    def drawForeground(self, painter: QPainter, _: QRectF | QRect) -> None:
        if (drawn := self.drawing) is None:
            return
        axes, present = self.axes, np.flatnonzero(~np.isnan(drawn.means[:, 0])).tolist()
        painter.save()
        painter.setClipRect(QRectF(axes.left, axes.top, axes.width, axes.height).toAlignedRect())
        painting.paint_image(painter, axes, drawn.window, drawn.image)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painting.paint_centroids(
            painter,
            axes.place(drawn.means[present]),
            [drawn.markers[at] for at in present],
            [drawn.colours[at] for at in present],
            [drawn.names[at] or str(at + self._live.document.first_number) for at in present],
        )
        painter.restore()

    def _follow(self) -> None:
        live, comparison = self._live, self.comparison
        order = live.shown.order if live.shown else None
        if not (order and order.moment and comparison and live.projection):
            return
        same_k = len(order.moment.snapshot.ids) == comparison.overlap.shape[1]
        if same_k and order.colouring.projection.problem is comparison.problem:
            self.getAxis("left").setWidth(live.getAxis("left").width())
            self.set_titles(*live.projection.titles)
            work = partial(_draw, order, comparison)
            live.document.workers.views.submit(work, self._show, key=self, interrupt=False)

    def _show(self, drawing: _Drawing) -> None:
        self.drawing = drawing
        self.box.setRange(xRange=drawing.window[:2], yRange=drawing.window[2:], padding=0)
        self.viewport().update()


class SideBySide(QWidget):
    """The live plot, and to its left the reference while there is one."""

    def __init__(self, live: Canvas) -> None:
        super().__init__()
        self.reference = ReferencePlot(live)
        self.kept, self.now = ElidedLabel("heading"), ElidedLabel("heading")
        self.summary = ElidedLabel()
        self._heading = QWidget()
        self._heading.setObjectName("comparison")
        self._heading.setLayout(column(row(self.kept, self.now), self.summary, margin=6, spacing=2))
        plots = row(self.reference, live, spacing=0)
        plots.setStretch(0, 1)
        plots.setStretch(1, 1)
        self.setLayout(column(self._heading, plots, spacing=0))
        self.set_comparing(False)

    def set_comparing(self, comparing: bool) -> None:
        self._heading.setVisible(comparing)
        self.reference.setVisible(comparing)
        if not comparing:
            self.reference.drawing = None
            self.reference.show_comparison(None)


class ComparePanel(Panel):
    title = "Compare"
    icon = "compare"
    preferred_width = 300

    def __init__(self, document: Document, plots: SideBySide) -> None:
        super().__init__(document)
        self.plots = plots
        self._reference: tuple[Grouping, Table] | None = None
        self._compared: object = None
        self.keep = button("Keep this result", self.keep_result, icon="pin-outline", primary=True)
        self.stop = button("Stop comparing", self.clear)
        self.classes = named(QComboBox(placeholderText="Choose a column"), "Known classes")
        self.classes.activated.connect(self._use_classes)
        self._classes_title = label("Or compare with known classes", "heading")
        self._counts = QStandardItemModel(self)
        self.counts = Grid("Rows shared by each group and each cluster", self)
        self.counts.setModel(self._counts)
        self.counts.setEditTriggers(Grid.EditTrigger.NoEditTriggers)
        how = "Then change the start, K or the scaling, and see both side by side."
        layout = column(
            *(row(self.keep, self.stop, None), label(how, "muted", wrap=True)),
            *(self._classes_title, self.classes, self.counts, None),
            margin=12,
        )
        layout.setStretchFactor(self.counts, 1000)
        self.setLayout(layout)
        # The plots stay side by side while another panel is in use.
        document.changed.connect(self._follow)
        self.clear()

    def refresh(self, change: Change) -> None:
        problem = self.document.problem_as(PointsProblem)
        self.keep.setEnabled(self.document.result is not None)
        if Change.PROBLEM in change and problem:
            chosen = self.classes.currentText()
            self.classes.clear()
            for at, role in enumerate(problem.roles):
                if role.role in _CLASS_ROLES or role.yes_no:
                    self.classes.addItem(role.name, at)
            self.classes.setCurrentIndex(self.classes.findText(chosen))
            for each in (self.classes, self._classes_title):
                each.setVisible(self.classes.count() > 0)

    def clear(self) -> None:
        self.document.workers.analysis.cancel(self)
        self.document.workers.views.cancel(self.plots.reference)
        self._reference = self._compared = None
        self.classes.setCurrentIndex(-1)
        self.plots.set_comparing(False)
        self.stop.hide()
        self.counts.hide()

    def keep_result(self) -> None:
        shown, problem = self.document.shown, self.document.problem_as(PointsProblem)
        if shown and problem:
            self.classes.setCurrentIndex(-1)
            title, names = f"Kept: {describe(shown)}", self.document.presentation.names
            self._adopt(lambda: Grouping(title, problem.row_labels(shown.snapshot), names))

    def _use_classes(self) -> None:
        if problem := self.document.problem_as(PointsProblem):
            self._adopt(partial(Grouping.of_column, problem.source, self.classes.currentData()))
            if self.document.snapshot is None:
                self.document.player.play()

    def _adopt(self, make: Callable[[], Grouping]) -> None:
        table = self.document.source_as(Table)

        def adopt(grouping: Grouping) -> None:
            if table:
                self._reference, self._compared = (grouping, table), None
                self.plots.kept.setText(grouping.title)
                self.plots.set_comparing(True)
                self.stop.show()
                self._follow(Change.SNAPSHOT)

        self.document.workers.tasks.submit(make, adopt, key=self)

    def _follow(self, change: Change) -> None:
        document, problem = self.document, self.document.problem_as(PointsProblem)
        if self._reference is None:
            return
        reference, table = self._reference
        if Change.THEME in change:
            self.plots.reference.restyle()
        source = problem.source if problem else table
        if source.origin is not table.origin or not np.array_equal(source.records, table.records):
            self.clear()
            document.told.emit("These are other points, so the comparison has ended.")
        elif not (problem and (shown := document.shown) and document.result):
            self._compared = None
            self._say("Press Run to compare." if document.snapshot is None else "")
        elif self._compared != (shown.snapshot, document.presentation, document.first_number):
            self._compared = shown.snapshot, document.presentation, document.first_number
            document.workers.analysis.submit(
                partial(compare, reference, problem, shown.snapshot),
                partial(self._show, describe(shown), document.presentation),
                key=self,
                failed=self._say,
            )

    def _say(self, sentence: str) -> None:
        self.document.workers.analysis.cancel(self)
        self.plots.summary.setText(sentence)
        self.plots.now.setText("Now")
        self.counts.hide()
        if self.plots.reference.comparison:
            self.plots.reference.show_comparison(None)

    def _show(self, title: str, presentation: Presentation, comparison: Comparison) -> None:
        self.plots.now.setText(f"Now: {title}")
        self.plots.summary.setText(comparison.summary)
        self.plots.reference.show_comparison(comparison)
        self._counts.clear()
        self.counts.setVisible(max(comparison.overlap.shape) <= _MOST_TABULATED)
        if not self.counts.isHidden():
            first = self.document.first_number
            clusters = [name or f"Now {at}" for at, name in enumerate(presentation.names, first)]
            self._counts.setHorizontalHeaderLabels(["", *clusters])
            for at, name in enumerate(comparison.reference.names):
                cells = [name or f"Kept {at + first}", *(f"{n:,}" for n in comparison.overlap[at])]
                self._counts.appendRow([QStandardItem(cell) for cell in cells])
            self.counts.spread_columns()
