"""The cost at each iteration, and the timeline: click the curve or drag the slider to go back.

In a search the line is the best so far at the true K, and the trials are a fainter one.
"""

from math import nan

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
from kmeans_studio.ui.widgets.controls import ElidedLabel, column, label, row, slider
from kmeans_studio.ui.widgets.plot import Plot

_MOST_MARKS = 40


def _moment(snapshot: Snapshot) -> float:
    return snapshot.iteration - (0.5 if snapshot.phase is Phase.MOVE else 0)


def _standing(snapshot: Snapshot) -> float:
    return snapshot.best.inertia if snapshot.best and snapshot.trial else snapshot.inertia


def _spots(snapshots: list[Snapshot]) -> tuple[list[float], list[float]]:
    return [_moment(each) for each in snapshots], [each.inertia for each in snapshots]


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
        # pyqtgraph leaves out a label that does not fit.
        self.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("8.88e-88") + 10)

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
        self.line, self._marks = pg.PlotCurveItem(), pg.ScatterPlotItem(pen=None, size=5)
        self.trials, self._cursor = pg.PlotCurveItem(), pg.ScatterPlotItem(size=10)
        for item in (self.trials, self.line, self._marks, self._cursor):
            self.plot.addItem(item)
        self.cost = label("", "muted")
        self.slider = slider("Timeline", 0, 0, 0, "Drag to go back through the run")
        self.slider.setObjectName("timeline")
        self.slider.valueChanged.connect(self._scrub)
        self._key = ElidedLabel("muted")
        heading = row(label("Cost by iteration", "heading"), self._key, self.cost)
        heading.setStretchFactor(self._key, 1)
        self._body = QWidget()
        self._body.setLayout(column(heading, self.plot, self.slider, margin=12, spacing=4))
        self._body.setFixedHeight(168)
        self.setLayout(column(self._body))

    def refresh(self, change: Change) -> None:
        player = self._player
        if Change.THEME in change:
            self.plot.restyle()
        if player.snapshot is None and player.pending and Change.OPENED not in change:
            return
        self._stops = player.stops()
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(max(0, len(self._stops) - 1))
            self.slider.setValue(self._stops.index(player.position) if player.snapshot else 0)
        self.slider.setEnabled(len(self._stops) > 1)
        self.plot.positions = [
            at for at in self._stops if player.timeline[at].phase is not Phase.SEED
        ]
        shown = [player.timeline[at] for at in self.plot.positions]
        self._body.setHidden(len(shown) == 1 and shown[0].stop is not None)
        self._draw(shown, [each for each in shown if each is player.snapshot])

    def _draw(self, shown: list[Snapshot], now: list[Snapshot]) -> None:
        """`now` holds the snapshot on screen, if that has a cost."""
        colours = theme.current()
        x, y = [_moment(each) for each in shown], [_standing(each) for each in shown]
        # A wider pen is drawn as a filled outline, which is slow for a long search.
        few = len(x) <= _MOST_MARKS
        self.line.setData(
            x, y, pen=self.plot.pen(colours.accent, 2) if few else colours.accent, antialias=True
        )
        kept = [each for each in shown if few and not each.trial]
        self._marks.setData(*_spots(kept), brush=colours.accent)
        # Each run of trials leaves the line, and comes back to it.
        near = [any(each.trial for each in shown[max(at - 1, 0) : at + 2]) for at in range(len(x))]
        tried = [each.inertia if drawn else nan for each, drawn in zip(shown, near, strict=True)]
        self.trials.setData(
            *(x, tried) if any(near) else ([], []),
            pen=colours.faint,
            connect="finite",
            antialias=True,
        )
        self._key.setText("grey: trials" if any(near) else "")
        trying = any(each.trial for each in now)
        self._cursor.setData(
            *_spots(now), brush=colours.muted if trying else colours.accent, pen=colours.surface
        )
        self.cost.setText("best " * trying + figure(_standing(now[0])) if now else "")
        self._frame(x, y, [each.inertia for each in shown])

    def _frame(self, x: list[float], y: list[float], costs: list[float]) -> None:
        """Hold all `costs`, but label only the ends of the line, `y`."""
        last, low, high = max([*x, 4]), min(costs, default=0), max(costs, default=1)
        low, high = (low, high) if high > low * (1 + 1e-9) else (0, high or 1)
        self.plot.box.setRange(xRange=(0, last), yRange=(low, high), padding=0.09)
        whole = [(at, f"{at:.0f}") for at in round_ticks(0, last, most=5)]
        self.plot.getAxis("bottom").setTicks([whole])
        ends = [min(y), max(y)] if y else []
        if ends and ends[1] - ends[0] < (high - low) / 4:  # The labels would overlap.
            ends.pop()
        self.plot.getAxis("left").setTicks([[(value, _brief(value)) for value in ends]])

    def _scrub(self, index: int) -> None:
        self._player.seek(self._stops[index])
