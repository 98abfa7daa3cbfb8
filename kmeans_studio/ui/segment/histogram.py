"""The histogram, whose centres and background level drag, and the cost beside the optimum's."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Phase, Stop
from kmeans_studio.files.svg import round_ticks
from kmeans_studio.jobs.narration import figure
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.segment.problem import SegmentProblem
from kmeans_studio.jobs.segment.settings import Settings
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.segment.frame import Frame
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import ElidedLabel

_BACKGROUND = -1
"""Stands for the background's handle where others are a centre's index."""
_REACH = 7
_KNOB = 5
_HINT = (
    "Heights are square roots of the counts. Dashes are the thresholds between clusters.\n"
    "Drag a centre to move it, click to add one, right-click to remove one."
)


class Histogram(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("histogram")
        self.setAccessibleName("Histogram")
        self.setMouseTracking(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMinimumWidth(200)
        self._document = document
        self.frame: Frame | None = None
        self.handles: dict[int, float] = {}
        """The value of each centre, and of the background's level."""
        self._held: int | None = None
        self._moved = False

    def show_frame(self, frame: Frame | None) -> None:
        self.frame = frame if frame and frame.bins else None
        if self._held is None or self.frame is None:
            self._held, self.handles = None, self._handles()
        self.setToolTip(_HINT if self._editable() else _HINT.partition(".")[0] + ".")
        self.update()

    def x_of(self, value: float) -> float:
        (low, high), box = self._range(), self._box()
        return box.left() + box.width() * min(max((value - low) / (high - low), 0), 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.current()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours.border))
            painter.setBrush(QColor(colours.surface))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            if self.frame:
                self._paint_bars(painter, self.frame)
                self._paint_ticks(painter)
                self._paint_axis(painter, self.frame)
                self._paint_marks(painter, self.frame)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        near, centers = self._handle_at(event.position()), self._document.centers()[0]
        if event.button() == Qt.MouseButton.LeftButton and near is not None:
            self._held, self._moved = near, False
        elif not (self._editable() and self._up_to_date()):
            return
        elif event.button() == Qt.MouseButton.LeftButton:
            self._document.place("Add centroid", [*centers, [self._value_at(event.position())]])
        elif event.button() == Qt.MouseButton.RightButton and near not in (None, _BACKGROUND):
            self._document.remove({near})

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None:
            over = self._handle_at(event.position()) is not None
            self.setCursor(Qt.CursorShape.SizeHorCursor if over else Qt.CursorShape.ArrowCursor)
        else:
            self.handles[self._held], self._moved = self._value_at(event.position()), True
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        held, self._held = self._held, None
        if held is None or not self._moved:
            return
        value, centers = self.handles[held], self._document.centers()[0]
        if held == _BACKGROUND:
            settings = replace(self._document.settings_as(Settings), threshold=value)
            self._document.edit("Change the background's level", settings=settings)
        elif self._up_to_date() and held < len(centers):
            centers[held] = [value]
            self._document.place("Move centroid", centers)

    def _editable(self) -> bool:
        voxels = self.frame and self.frame.subject.voxels
        return bool(voxels and voxels.channels == 1)

    def _up_to_date(self) -> bool:
        return self._document.problem is not None and len(self._document.problem.columns) == 1

    def _handles(self) -> dict[int, float]:
        if self.frame is None:
            return {}
        subject, handles = self.frame.subject, {}
        if (result := subject.result) and not subject.scan.colour:
            handles = dict(enumerate(result.problem.to_original(result.centers)[:, 0].tolist()))
        settings = self._document.settings_as(Settings)
        if settings.ignore_background:
            found = subject.voxels.background if subject.voxels else None
            found = self._range()[subject.scan.inverted] if found is None else found
            handles[_BACKGROUND] = found if settings.threshold is None else settings.threshold
        return handles

    def _handle_at(self, position: QPointF) -> int | None:
        gaps = {
            handle: abs(self.x_of(value) - position.x())
            for handle, value in self.handles.items()
            if handle == _BACKGROUND or self._editable()
        }
        near = min(gaps, key=gaps.__getitem__, default=None)
        return near if near is not None and gaps[near] <= _REACH else None

    def _range(self) -> tuple[float, float]:
        edges = self.frame.bins.edges if self.frame and self.frame.bins else (0, 1)
        return float(edges[0]), float(edges[-1])

    def _box(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(line + 8, 18, -12, -line - 4)

    def _value_at(self, position: QPointF) -> float:
        """Rounded to what a pointer can aim at."""
        (low, high), box = self._range(), self._box()
        share = min(max((position.x() - box.left()) / box.width(), 0), 1)
        return round(low + share * (high - low), 2 - int(np.floor(np.log10(high - low))))

    def _paint_bars(self, painter: QPainter, frame: Frame) -> None:
        assert frame.counts is not None
        box, totals = self._box(), frame.counts.sum(axis=0)
        # The background's spike would flatten all else, so the tallest bar may run off the top.
        ceiling = max(1, min(totals.max(), 2 * np.sort(totals)[-2:][0] or totals.max()))
        scale = box.height() * np.sqrt(np.minimum(totals / ceiling, 1)) / np.maximum(totals, 1)
        tops = box.bottom() - frame.counts.cumsum(axis=0) * scale
        lefts = np.rint(np.linspace(box.left(), box.right(), len(totals) + 1))
        inks = [QColor(ink) for ink in (theme.current().faint, *frame.subject.presentation.colours)]
        for label, at in np.argwhere(frame.counts).tolist():
            height = frame.counts[label, at] * scale[at]
            bar = QRectF(lefts[at], tops[label, at], lefts[at + 1] - lefts[at], height)
            painter.fillRect(bar, inks[label])

    def _paint_ticks(self, painter: QPainter) -> None:
        box = self._box()
        painter.setPen(QColor(theme.current().muted))
        for value in round_ticks(*self._range(), most=max(2, int(box.width() / 55))):
            text = f"{value:.6g}"
            width = self.fontMetrics().horizontalAdvance(text)
            left = min(max(self.x_of(value) - width / 2, 3), self.width() - width - 3)
            painter.drawText(QPointF(left, box.bottom() + self.fontMetrics().ascent() + 2), text)

    def _paint_axis(self, painter: QPainter, frame: Frame) -> None:
        painter.save()
        painter.rotate(-90)
        side = QRectF(-self.height(), 3, self.height(), self.fontMetrics().height())
        counted = "Pixels" if frame.subject.scan.flat else "Voxels"
        painter.drawText(side, Qt.AlignmentFlag.AlignCenter, f"{counted} (√ scale)")
        painter.restore()

    def _paint_marks(self, painter: QPainter, frame: Frame) -> None:
        box, colours, result = self._box(), theme.current(), frame.subject.result
        painter.setPen(QPen(QColor(colours.muted), 1, Qt.PenStyle.DashLine))
        for value in result.bands.thresholds.tolist() if result and result.bands else ():
            painter.drawLine(QLineF(self.x_of(value), box.top(), self.x_of(value), box.bottom()))
        own, merged = (
            frame.subject.presentation.colours,
            result.merged[1:].tolist() if result else [],
        )
        inks = {at: own[number - 1] for at, number in enumerate(merged)}
        inks[_BACKGROUND] = colours.accent
        for handle, value in self.handles.items():
            x = self.x_of(value)
            knob = QRectF(x - _KNOB, box.top() - 2 * _KNOB - 2, 2 * _KNOB, 2 * _KNOB)
            painter.setPen(QPen(QColor(colours.accent if handle < 0 else colours.text), 1.3))
            painter.setBrush(QColor(inks.get(handle, colours.faint)))
            painter.drawLine(QLineF(x, knob.bottom(), x, box.bottom()))
            if handle == _BACKGROUND:
                painter.drawRect(knob)
            else:
                painter.drawEllipse(knob)


_SAME_COST = 1e-9


def _lowest_cost(problem: SegmentProblem, k: int) -> float:
    return solve(problem.dataset, problem.plan(Run(k))).inertia


class OptimumLabel(ElidedLabel):
    def __init__(self, document: Document) -> None:
        super().__init__("muted")
        self.setObjectName("optimum")
        self.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._document = document
        self._costs: dict[int, float | None] = {}
        """By K. None while it is being found."""

    def forget(self) -> None:
        self._costs = {}
        self.setText("")

    def refresh(self) -> None:
        problem, snapshot = self._document.problem_as(SegmentProblem), self._document.snapshot
        if not (problem and problem.levels and snapshot) or snapshot.phase is Phase.SEED:
            self.setText("")
            return
        k, cost = len(snapshot.centers), snapshot.inertia
        if snapshot.stop is Stop.OPTIMAL:
            self._costs[k] = cost
        elif k not in self._costs:
            self._costs[k] = None
            work = partial(_lowest_cost, problem, k)
            self._document.workers.analysis.submit(work, partial(self._learn, k))
        lowest, text = self._costs[k], f"Cost {figure(cost)}"
        if lowest is not None and cost <= lowest * (1 + _SAME_COST):
            text += ", the optimum"
        elif lowest is not None:
            text += f", optimum {figure(lowest)}"
        self.setText(text)

    def _learn(self, k: int, cost: float) -> None:
        self._costs[k] = cost
        self.refresh()
