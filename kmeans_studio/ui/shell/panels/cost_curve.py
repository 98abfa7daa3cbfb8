"""The cost at each iteration, and the timeline: click the curve or drag the slider to go back."""

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QWidget

from kmeans_studio.engine.snapshot import Phase, Snapshot
from kmeans_studio.files.svg import round_ticks
from kmeans_studio.jobs.narration import figure
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Player
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import column, label, row, slider
from kmeans_studio.ui.widgets.plot import Plot

_MOST_MARKS = 40


def _moment(snapshot: Snapshot) -> float:
    return snapshot.iteration - (0.5 if snapshot.phase is Phase.MOVE else 0)


def _brief(cost: float) -> str:
    return (
        f"{cost:,.0f}" if 100 <= cost < 1e5 else f"{cost:.3g}".replace("e+0", "e").replace("+", "")
    )


class _Curve(Plot):
    def __init__(self, player: Player) -> None:
        super().__init__("Cost curve")
        self._player = player
        self.positions: list[int] = []
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip("The sum of squared distances to the centres. Click to go to an iteration.")
        self.getAxis("left").setWidth(52)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        timeline = self._player.timeline
        known = [at for at in self.positions if at < len(timeline)]
        if known and event.buttons() & Qt.MouseButton.LeftButton:
            x = self.box.mapSceneToView(self.mapToScene(event.position().toPoint())).x()
            self._player.seek(min(known, key=lambda at: abs(_moment(timeline[at]) - x)))


class CostCurve(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._player = document.player
        self._stops: list[int] = []
        self.plot = _Curve(self._player)
        self._line, self._marks = pg.PlotCurveItem(), pg.ScatterPlotItem(pen=None, size=5)
        self._cursor = pg.ScatterPlotItem(size=10)
        for item in (self._line, self._marks, self._cursor):
            self.plot.addItem(item)
        self._cost = label("", "muted")
        self.slider = slider("Timeline", 0, 0, 0, "Drag to go back through the run")
        self.slider.setObjectName("timeline")
        self.slider.valueChanged.connect(self._scrub)
        heading = row(label("Cost by iteration", "heading"), None, self._cost)
        self.setLayout(column(heading, self.plot, self.slider, margin=12, spacing=4))
        self.setFixedHeight(168)

    def refresh(self, change: Change) -> None:
        player, colours = self._player, theme.current()
        if Change.THEME in change:
            self.plot.restyle()
        if player.snapshot is None and player.pending and Change.OPENED not in change:
            return
        self._stops = player.stops()
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(0, len(self._stops) - 1))
            self.slider.setValue(self._stops.index(player.position) if player.snapshot else 0)
        self.slider.setEnabled(len(self._stops) > 1)
        costed = [at for at in self._stops if player.timeline[at].phase is not Phase.SEED]
        self.plot.positions = costed
        x = [_moment(player.timeline[at]) for at in costed]
        y = [player.timeline[at].inertia for at in costed]
        # A wider pen is drawn as a filled outline, which is slow for a long search.
        few = len(x) <= _MOST_MARKS
        self._line.setData(
            x, y, pen=self.plot.pen(colours.accent, 2) if few else colours.accent, antialias=True
        )
        self._marks.setData(x if few else [], y if few else [], brush=colours.accent)
        now = [costed.index(player.position)] if player.position in costed else []
        self._cursor.setData(
            [x[at] for at in now], [y[at] for at in now], brush=colours.accent, pen=colours.surface
        )
        self._cost.setText(figure(y[now[0]]) if now else "")
        self._frame(x, y)

    def _frame(self, x: list[float], y: list[float]) -> None:
        last, low, high = max([*x, 4]), min(y, default=0), max(y, default=1)
        low, high = (low, high) if high > low * (1 + 1e-9) else (0, high or 1)
        self.plot.box.setRange(xRange=(0, last), yRange=(low, high), padding=0.09)
        whole = [(at, f"{at:.0f}") for at in round_ticks(0, last, most=5)]
        self.plot.getAxis("bottom").setTicks([whole])
        ends = [(value, _brief(value)) for value in (low, high)]
        self.plot.getAxis("left").setTicks([ends if y else []])

    def _scrub(self, index: int) -> None:
        self._player.seek(self._stops[index])
