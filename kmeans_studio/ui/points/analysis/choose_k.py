"""Sweeps K, plots the elbow and the silhouette, and adopts the K that is clicked."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from kmeans_studio.files.svg import round_ticks
from kmeans_studio.jobs.points.analysis.sweep import DEFAULT_MAX_K, Sweep, sweep_k
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.limits import MAX_SWEEP_K
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import button, column, label, restyle, row, spin, tip
from kmeans_studio.ui.widgets.plot import Plot
from kmeans_studio.ui.widgets.workspace import Panel

if TYPE_CHECKING:
    from kmeans_studio.ui.model.workers import Job

_QUICK_VALUES = 200_000
"""Up to this many numbers, a sweep is over in a moment, so it starts unasked."""
_INVITATION = "Tries each K in turn, and compares the fits with data that has no clusters."


class _Curve(Plot):
    """A value at each K, with a ring at the recommended K and a line at the one in use."""

    picked = Signal(int)

    def __init__(self, name: str, tick: str) -> None:
        super().__init__(name)
        self._tick, self._last = tick, 2
        self._in_use = pg.InfiniteLine()
        self._line, self._reference = pg.PlotCurveItem(), pg.PlotCurveItem()
        self._marks, self._ring = pg.ScatterPlotItem(size=7), pg.ScatterPlotItem(size=16)
        for item in (self._in_use, self._reference, self._line, self._ring, self._marks):
            self.addItem(item)
        self.getAxis("left").setWidth(42)
        self.setMinimumHeight(110)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("Click a K to use it. The ring marks the recommended one.")

    def draw(self, sweep: Sweep, values: Sequence[float], references: Sequence[float] = ()) -> None:
        """The last of the values belongs to the sweep's last K."""
        colours, last = theme.current(), sweep.ks[-1]
        self._last, ks = last, list(range(last + 1 - len(values), last + 1))
        self.restyle()
        dashed = self.pen(colours.muted, 1.5, Qt.PenStyle.DashLine)
        self._reference.setData(ks[: len(references)], list(references), pen=dashed, antialias=True)
        self._line.setData(ks, list(values), pen=self.pen(colours.accent, 2), antialias=True)
        self._marks.setData(ks, list(values), pen=None, brush=colours.accent)
        ring = pg.mkPen(colours.text, width=1.5)
        self._ring.setData([sweep.k], [values[ks.index(sweep.k)]], pen=ring, brush=None)
        self._in_use.setPen(self.pen(colours.accent_soft, 14))
        low, high = min(0, *values, *references), 1.12 * max(0.1, *values, *references)
        self.box.setRange(
            xRange=(0.5, last + 0.5), yRange=(low - 0.06 * high, 1.06 * high), padding=0
        )
        whole = [(k, f"{k:.0f}") for k in round_ticks(1, last, 13) if k == int(k)]
        self.getAxis("bottom").setTicks([whole])
        self.getAxis("left").setTicks(
            [[(y, format(y, self._tick)) for y in round_ticks(low, high, 5)]]
        )

    def sizeHint(self) -> QSize:
        """The side bar would scroll to give pyqtgraph the 480 pixels that it asks for."""
        return QSize(200, 110)

    def mark(self, k: int) -> None:
        self._in_use.setPos(k)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            x = self.box.mapSceneToView(self.mapToScene(event.position().toPoint())).x()
            self.picked.emit(min(max(round(x), 2), self._last))


class ChooseKPanel(Panel):
    title = "Choose K"
    icon = "chart-line"
    preferred_width = 380
    tall = True

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._tried: PointsProblem | None = None
        self._job: Job | None = None
        self._failure = ""
        self.max_k = spin("Largest K to try", 2, MAX_SWEEP_K)
        self.max_k.setValue(DEFAULT_MAX_K)
        self.max_k.valueChanged.connect(self._sweep_if_quick)
        self.start = button("Sweep", self._sweep_or_stop)
        self.verdict, self.reason = label(wrap=True), label(wrap=True)
        self.use = button("", self._adopt_recommended, primary=True)
        self.runners_up = [button("", partial(self._adopt_runner_up, at)) for at in range(2)]
        for each in self.runners_up:
            each.setToolTip("A runner-up. You can also click any K on a curve.")
        self.silhouette, self.elbow = _Curve("Silhouette", ".2g"), _Curve("Elbow", ".0%")
        self._sampling = label("", "muted", wrap=True)
        self._results = QWidget()
        self._results.setLayout(
            column(
                self.reason,
                row(self.use, *self.runners_up, None),
                row(
                    label("Silhouette", "heading"), None, label("dashed: with no clusters", "muted")
                ),
                self.silhouette,
                row(label("Elbow", "heading"), None, label("cost, as a share of K = 1", "muted")),
                self.elbow,
                self._sampling,
            )
        )
        for curve in (self.silhouette, self.elbow):
            curve.picked.connect(self._adopt)
        controls = row(label("Try K from 2 to"), self.max_k, None, self.start)
        layout = column(controls, self.verdict, self._results, None, margin=12)
        layout.setStretchFactor(self._results, 1000)
        self.setLayout(layout)
        # A hidden panel is not refreshed, but its sweep must still not outlive the problem.
        document.changed.connect(self._drop_stale)
        self._show()

    @property
    def sweep(self) -> Sweep | None:
        return self.document.sweep

    def refresh(self, change: Change) -> None:
        self._drop_stale()
        if self._tried is None and self.sweep is None:
            self._sweep_if_quick()
        if change & (Change.PROBLEM | Change.THEME):
            self._show()
        self._mark_k()

    def clear(self) -> None:
        if self._job:
            self._job.cancel()
        self._tried, self._job, self._failure = None, None, ""
        self._show()

    def _drop_stale(self, *_: object) -> None:
        if self._tried and self._tried is not self.document.problem:
            self.clear()

    def _sweep_if_quick(self, *_: object) -> None:
        problem = self.document.problem_as(PointsProblem)
        if problem and problem.values.size <= _QUICK_VALUES:
            self._sweep()

    def _sweep_or_stop(self) -> None:
        if self._job:
            self._job.cancel()
        else:
            self._sweep()

    def _sweep(self) -> None:
        problem, state = self.document.problem_as(PointsProblem), self.document.state
        if problem is None or state is None:
            return

        def ended() -> None:
            if self._job is job:
                self._job = None
                self._show()

        self._tried, self._failure = problem, ""
        job = self._job = self.document.workers.tasks.submit(
            partial(sweep_k, problem, state.recipe.run, self.max_k.value()),
            lambda found: (
                self.document.keep_sweep(found[0]) if self.document.problem is problem else None
            ),
            key="sweep",
            failed=partial(setattr, self, "_failure"),
            ended=ended,
            doing="Choosing K",
        )
        self._show()

    def _show(self) -> None:
        sweep = self.sweep
        self.start.setText("Stop" if self._job else "Sweep")
        self.start.setEnabled(self.document.problem is not None)
        waiting = "Trying each K…" if self._job else _INVITATION
        self.verdict.setText(self._failure or (sweep.finding if sweep else waiting))
        restyle(
            self.verdict, "role", "warning" if self._failure else "heading" if sweep else "muted"
        )
        self._results.setVisible(sweep is not None)
        if sweep:
            self.silhouette.draw(sweep, sweep.silhouettes, sweep.references)
            self.elbow.draw(sweep, sweep.relative_costs)
            self.reason.setText(sweep.reason)
            self.reason.setToolTip(tip("\n".join(sweep.stability_lines)))
            self.use.setText(f"Use K = {sweep.k}")
            for each, k in zip_longest(self.runners_up, sweep.runners_up):
                each.setText(f"or {k}")
                each.setVisible(k is not None)
            self._sampling.setText(sweep.sampling)
            self._sampling.setVisible(bool(sweep.sampling))
            self._mark_k()

    def _mark_k(self) -> None:
        if state := self.document.state:
            for curve in (self.silhouette, self.elbow):
                curve.mark(state.run.k)

    def _adopt_recommended(self) -> None:
        if self.sweep:
            self._adopt(self.sweep.k)

    def _adopt_runner_up(self, place: int) -> None:
        if self.sweep:
            self._adopt(self.sweep.runners_up[place])

    def _adopt(self, k: int) -> None:
        if self.sweep:
            self.document.edit("Choose K", run=self.sweep.adopt(k), goal=Goal.END)
