"""Points: the scatter with its tools, and the panels of the teacher and the analyst."""

from collections.abc import Callable
from functools import partial
from typing import cast

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QBoxLayout, QWidget

from kmeans_studio.files.svg import Figure
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.exports import Offer, offers
from kmeans_studio.jobs.points.clustering import presented
from kmeans_studio.jobs.points.exports import EXPORTS
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.scatter.projection import Projection, holding_still, project
from kmeans_studio.jobs.points.scatter.regions import has_regions
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.points.analysis.choose_k import ChooseKPanel
from kmeans_studio.ui.points.analysis.compare import ComparePanel, SideBySide
from kmeans_studio.ui.points.analysis.rows import RowsPage
from kmeans_studio.ui.points.analysis.segments import SegmentsPage
from kmeans_studio.ui.points.lesson import OrdersLesson
from kmeans_studio.ui.points.pages import PLOT, ROWS, SEGMENTS, Pages
from kmeans_studio.ui.points.prepare.columns import ColumnsPanel
from kmeans_studio.ui.points.prepare.orders import OrdersPanel
from kmeans_studio.ui.points.prepare.reading import ReadingPanel
from kmeans_studio.ui.points.prepare.values import ValuesPanel
from kmeans_studio.ui.points.scatter.axes import AxesChooser
from kmeans_studio.ui.points.scatter.gestures import ScatterView, Tool
from kmeans_studio.ui.points.scatter.recording import Recording
from kmeans_studio.ui.points.scatter.shapes import ShapesPanel, is_drawn
from kmeans_studio.ui.points.selection import RowCard, Selection
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    Toolbar,
    action,
    column,
    label,
    row,
    slider,
    tool,
)
from kmeans_studio.ui.widgets.figures import run_animation
from kmeans_studio.ui.widgets.workspace import Panel, Workspace, guarded

_TOOLS = {
    Tool.CENTROIDS: ("Centroids", "target", "C"),
    Tool.SELECT: ("Select", "selection-drag", "V"),
    Tool.PAINT: ("Paint", "brush", "P"),
    Tool.ERASE: ("Erase", "eraser", "E"),
}
_VIEW_KEYS = {
    "Move the crosshair": "Arrows",
    "Use the tool there": "Enter",
    "Select the next centroid": "N",
    "Move it": "Shift+Arrows",
    "Remove it": "Del",
    "Zoom": "+ or -",
}


class PointsWorkspace(Workspace):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.selection = Selection(self)
        self.view = ScatterView(document, self.selection)
        self._framed: object = None
        self._guarded = False
        self.view_keys = _VIEW_KEYS
        self._make_commands()
        self.axes = AxesChooser()
        self.axes.chosen.connect(self._project)
        self.brush = slider("Brush size", 8, 90, self.view.brush_radius, "Brush size")
        self.brush.setMaximumWidth(90)
        self.brush.valueChanged.connect(self._set_brush)
        self.hint = ElidedLabel("muted")
        self.scaling = label(role="muted")
        self.scaling.setObjectName("scaling")
        self._buttons = {each: tool(command) for each, command in self.tools.items()}
        left, right = self._buttons.values(), (tool(self.regions), tool(self.clear_centroids))
        tools = row(
            *left,
            self.brush,
            self.axes,
            None,
            *right,
            tool(self.fit, text=False),
            margin=5,
            spacing=3,
        )
        self._bar = Toolbar(tools, *left, *right)
        foot = row(self.hint, self.scaling, margin=6, spacing=12)
        foot.setStretchFactor(self.hint, 1)
        self.plots = SideBySide(self.view)
        plot = QWidget()
        plot.setLayout(column(self._bar, self.plots, foot, spacing=0))
        self.pages = Pages(
            plot,
            {
                SEGMENTS: partial(SegmentsPage, document),
                ROWS: partial(RowsPage, document, self.selection),
            },
        )
        self.pages.currentChanged.connect(self._on_turned)
        self.switch = self.pages.switch
        self.commands.append(action(self, "Next page", self.pages.switch.cycle, keys=("Ctrl+Tab",)))
        self.card = RowCard(document, self.selection, self.view)
        self.card.listing_asked.connect(partial(self.pages.turn_to, ROWS))
        self.view.box.sigResized.connect(self.card.place)
        self.commands.append(action(self, "One row for each customer…", self._offer_orders))
        self.setLayout(column(self.pages, spacing=0))

    def add_panels(self) -> None:
        document = self.document
        self.shapes = ShapesPanel(document)
        self.columns = ColumnsPanel(document)
        self.reading = ReadingPanel(document)
        self.choose_k = ChooseKPanel(document)
        self.compare = ComparePanel(document, self.plots)
        self.orders, self.values = OrdersPanel(document), ValuesPanel(document)
        self.panels = [
            *(self.shapes, self.orders, self.columns, self.values, self.reading),
            *(self.choose_k, self.compare),
        ]
        deeds = self.orders.make_customers, self._find_segments, self._export_report
        self.lesson = OrdersLesson(document, *deeds)
        cast("QBoxLayout", self.layout()).insertWidget(0, self.lesson)

    def _make_commands(self) -> None:
        group = QActionGroup(self)
        self.tools: dict[Tool, QAction] = {}
        for each, (title, icon, key) in _TOOLS.items():
            use = partial(self._use, each)
            self.tools[each] = group.addAction(
                action(self, title, use, icon=icon, keys=(key,), hint=each.value, checkable=True)
            )
        self.regions = action(
            self,
            "Regions",
            self._toggle_regions,
            icon="vector-polygon",
            keys=("G",),
            checkable=True,
        )
        self.clear_centroids = action(
            self,
            "Clear",
            partial(self.document.place, "Clear centroids", []),
            icon="close-circle-outline",
            keys=("X",),
            hint="Remove every centroid",
        )
        self.fit = action(
            self, "Zoom to fit", self.view.fit, icon="fit-to-screen-outline", keys=("Ctrl+0",)
        )
        self.commands = [*self.tools.values(), self.regions, self.clear_centroids, self.fit]

    def refresh(self, change: Change) -> None:
        document, view = self.document, self.view
        if Change.THEME in change:
            view.restyle()
        if change & (Change.SOURCE | Change.OPENED):
            self._show_source(opened=Change.OPENED in change)
        if Change.PROBLEM in change:
            self._project()
        if view.projection and view.projection.problem is document.problem:
            moment = view.moment
            if change & (Change.SNAPSHOT | Change.LOOKS) or (moment and self._half_steps_toggled()):
                view.show_moment(glide=Change.SNAPSHOT in change)
            elif Change.THEME in change:
                view.request()
        self.clear_centroids.setEnabled(document.snapshot is not None)
        if change & (Change.SNAPSHOT | Change.LOOKS) and not document.player.pending:
            self.card.refresh()
        if guarded(document) and not self._guarded and view.tool is Tool.CENTROIDS:
            self._use(Tool.SELECT)
        self._guarded |= guarded(document)
        if (
            Change.OPENED in change
            and (state := document.state)
            and (state.run.held or state.named)
        ):
            self.pages.turn_to(SEGMENTS)
        self.pages.refresh(change)
        self.lesson.refresh(change)

    def clear(self) -> None:
        self._framed = self.view.chosen = None
        self.view.set_projection(None, reframe=True)
        self.selection.set(None)
        self.axes.forget()
        self._guarded = False
        self.pages.clear()

    def main_view(self) -> QWidget:
        page = self.pages.currentWidget()
        if isinstance(page, RowsPage):
            return page.grid
        return page if isinstance(page, SegmentsPage) else self.view

    def first_panel(self) -> Panel | None:
        table = self.document.source_as(Table)
        if table and is_drawn(self.document) and not table.row_count:
            return self.shapes
        if self.orders.wanted():
            return self.orders
        if table and len(table.understood.sheets) > 1:
            return self.reading
        plain_plane = table is None or (len(table.columns) <= 2 and not self.document.trouble)
        return None if plain_plane else self.columns

    def exports(self) -> list[Offer]:
        document = self.document
        if not (document.state and document.result and (shown := document.shown)):
            return []
        outcome = presented(shown, document.presentation, document.state.write_up)
        offered = offers(EXPORTS, outcome)
        if recording := self._recording():
            offered.append(run_animation(recording.projection.problem, recording.frames))
        return offered

    def figure(self) -> Callable[[], Figure] | None:
        recording = self._recording()
        return recording.figure if recording else None

    def _recording(self) -> Recording | None:
        player, projection = self.document.player, self.view.projection
        if not (projection and player.snapshot and projection.problem is self.document.problem):
            return None
        return Recording(
            projection,
            player.timeline[: player.position + 1],
            [stop for stop in player.stops() if stop <= player.position],
            self.document.presentation,
            self.regions.isChecked() and has_regions(projection),
        )

    def _on_turned(self) -> None:
        page, document = self.pages.switch.value, self.document
        self.wants_room.emit(page != PLOT)
        begun = document.snapshot or document.player.pending
        if page == SEGMENTS and document.state and not (begun or document.trouble):
            document.player.play()

    def _offer_orders(self) -> None:
        self.orders.asked = True
        if self.orders.wanted():
            self.document.announce(Change.SOURCE)
            self.reveal.emit(self.orders)
        else:
            self.document.told.emit("Open a table of orders first.")

    def _find_segments(self) -> None:
        self.pages.turn_to(SEGMENTS)
        self.document.player.play()

    def _export_report(self) -> None:
        for offer in self.exports():
            if ".html" in offer.suffixes:
                self.export_asked.emit(offer)

    def _half_steps_toggled(self) -> bool:
        shown = self.view.shown
        return shown is not None and shown.order.with_spokes != self.document.player.half_steps

    def _show_source(self, *, opened: bool) -> None:
        table, drawn = self.document.source_as(Table), is_drawn(self.document)
        for each in (Tool.PAINT, Tool.ERASE):
            self._buttons[each].setVisible(drawn)
            self.tools[each].setEnabled(drawn)
        self.selection.set(None)
        empty = table is not None and drawn and not table.row_count
        self._use(Tool.PAINT if empty else Tool.CENTROIDS if opened else self.view.tool)

    def _project(self) -> None:
        document, problem = self.document, self.document.problem_as(PointsProblem)
        if problem is None:
            table = document.source_as(Table)
            empty = table is not None and is_drawn(document) and not table.row_count
            self.view.message = "Drag to paint points" if empty else document.trouble
            self.view.set_projection(None, reframe=self._framed is None)
            self.view.dry()
            self._framed = (table.origin.name, ("x", "y")) if table and empty else self._framed
            self.scaling.clear()
            self.axes.hide()
            return
        if still := holding_still(self.view.projection, problem):
            self._show_projection(still, hold=True)
            return
        work = partial(project, problem, self.axes.wish)
        document.workers.views.submit(work, self._show_projection, key="projection")

    def _show_projection(self, projection: Projection, *, hold: bool = False) -> None:
        problem = projection.problem
        frame = (problem.source.origin.name, projection.titles)
        bent = self.view.projection is not None and self.view.projection.units != projection.units
        reread = not is_drawn(self.document) and (
            self.view.projection is None or self.view.projection.bounds != projection.bounds
        )
        self.view.message = ""
        reframe = not hold and (frame != self._framed or bent or reread)
        self.view.set_projection(projection, reframe=reframe)
        self._framed = frame
        self.axes.show_for(projection)
        self._bar.fit()
        self.regions.setEnabled(has_regions(projection))
        self.regions.setToolTip(
            "Shade the part of the plot nearest to each centroid (G)"
            if has_regions(projection)
            else "Regions need a plot of all the clustered columns, with no log"
        )
        scaling = "standardised" if problem.standardised else "not standardised"
        skipped = f", {problem.skipped:,} left out" if problem.skipped else ""
        self.scaling.setText(f"{len(problem.rows):,} points{skipped} · {scaling}")

    def _use(self, chosen: Tool) -> None:
        self.view.tool = chosen
        self.tools[chosen].setChecked(True)
        self.brush.setVisible(chosen in (Tool.PAINT, Tool.ERASE))
        self._bar.fit()
        self.hint.setText(chosen.value)
        self.view.viewport().update()

    def _set_brush(self, radius: int) -> None:
        self.view.brush_radius = radius

    def _toggle_regions(self) -> None:
        self.view.with_regions = self.regions.isChecked()
        self.view.request()
