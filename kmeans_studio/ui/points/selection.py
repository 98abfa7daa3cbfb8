"""The rows that are selected, shared by the plot and the row table, and a card that shows them."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QCursor
from PySide6.QtWidgets import QFrame, QWidget

from kmeans_studio.arrays import Bools
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.svg import shorten
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis.rows import listed_cells, readable
from kmeans_studio.jobs.points.prepare.roles import Role
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets.controls import action, button, column, label, row, tool

_MARGIN, _FRAME_HEIGHT = 12, 110


class Selection(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.mask: Bools | None = None
        """Over all the table's rows, left-out ones too. Replace it; never change it in place."""

    def set(self, mask: Bools | None) -> None:
        self.mask = mask if mask is not None and mask.any() else None
        self.changed.emit()


def _describe(
    problem: PointsProblem, snapshot: Snapshot | None, looks: Presentation, mask: Bools, most: int
) -> tuple[str, list[str], list[str]]:
    """A title and, for a single row, the names and cells of its `most` telling columns."""
    chosen, table = np.flatnonzero(mask), problem.source
    if len(chosen) > 1:
        return count(len(chosen), "row"), [], []
    title = f"Row {chosen[0] + 1:,}"
    if snapshot and (segment := problem.row_labels(snapshot)[chosen[0]]) >= 0:
        title += f" · {shorten(looks.title(segment), 220)}"
    rank = [(role.role is not Role.IDENTIFIER, not role.ticked) for role in problem.roles]
    shown = sorted(sorted(range(len(rank)), key=rank.__getitem__)[:most])
    [cells] = listed_cells(table, chosen, shown)
    return title, [table.names[at] for at in shown], list(map(readable, cells))


class RowCard(QFrame):
    """Floats in a corner of the plot while rows are selected."""

    listing_asked = Signal()

    def __init__(self, document: Document, selection: Selection, plot: QWidget) -> None:
        super().__init__(plot)
        self._document, self._selection, self._plot = document, selection, plot
        self.setObjectName("rowCard")
        self.title, self.names, self.cells = label("", "heading"), label("", "muted"), label()
        self.cells.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.show_rows = button("Show in Rows", self.listing_asked.emit, icon="table")
        close = tool(
            action(self, "Deselect", partial(selection.set, None), icon="close"), text=False
        )
        cells = row(self.names, self.cells, None, spacing=12)
        self.setLayout(
            column(row(self.title, None, close), cells, self.show_rows, margin=10, spacing=4)
        )
        self._leftward = False
        selection.changed.connect(self._follow)
        self.hide()

    def refresh(self) -> None:
        document, mask = self._document, self._selection.mask
        problem = document.problem_as(PointsProblem)
        if problem is None or mask is None or len(mask) != problem.source.row_count:
            document.workers.views.cancel(self)
            self.hide()
            return
        lines = max(1, (self._plot.height() - _FRAME_HEIGHT) // self.fontMetrics().lineSpacing())
        work = partial(_describe, problem, document.result, document.presentation, mask, lines)
        document.workers.views.submit(work, self._show, key=self)

    def place(self) -> None:
        self.adjustSize()
        self.move(
            _MARGIN if self._leftward else self._plot.width() - self.width() - _MARGIN, _MARGIN
        )

    def _follow(self) -> None:
        """It keeps to the side away from the click."""
        self._leftward = 2 * self._plot.mapFromGlobal(QCursor.pos()).x() > self._plot.width()
        self.refresh()

    def _show(self, described: tuple[str, list[str], list[str]]) -> None:
        title, names, cells = described
        self.title.setText(title)
        for lines, texts in ((self.names, names), (self.cells, cells)):
            lines.setText("\n".join(shorten(" ".join(text.split()), 260) for text in texts))
            lines.setVisible(bool(texts))
        self.show()
        self.place()
