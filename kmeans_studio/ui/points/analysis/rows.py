"""Every row with its cluster and distance: to sort, filter, select and leave out."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit

from kmeans_studio.arrays import Bools, Ints
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis.row_filter import matching
from kmeans_studio.jobs.points.analysis.rows import (
    ROW,
    Rows,
    arrange,
    as_text,
    measure_rows,
    with_left_out,
)
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.points.analysis.row_grid import RowGrid
from kmeans_studio.ui.points.selection import Selection
from kmeans_studio.ui.widgets.controls import ElidedLabel, button, column, label, row, tip
from kmeans_studio.ui.widgets.workspace import Panel

_GROUPS = ("All rows", "Selected", "Left out")
_ALL, _SELECTED, _LEFT_OUT = range(len(_GROUPS))
_MOST_CLUSTERS_LISTED = 50
_TYPING_MS = 250
_FILTER_HINT = (
    "Text to find in any cell, or a condition such as age > 60, region = north or distance > 2.\n"
    "Part of a column's name is enough. Join several with a semicolon."
)


def _listing(
    rows: Rows, group: int, selected: Bools | None, query: str, by: int, descending: bool
) -> tuple[Rows, Ints]:
    among = np.ones(len(rows.labels), bool)
    if group == _SELECTED:
        among = ~among if selected is None else selected
    elif group == _LEFT_OUT:
        among = ~rows.used
    elif group != _ALL:
        among = rows.labels == group - len(_GROUPS)
    return rows, arrange(rows, matching(rows, query, among), by, descending=descending)


class RowsPage(Panel):
    def __init__(self, document: Document, selection: Selection) -> None:
        super().__init__(document)
        self._selection = selection
        self._asked: tuple[object, object] | None = None
        self._rows: Rows | None = None
        self.group = QComboBox(minimumContentsLength=11)
        self.group.setAccessibleName("Which rows to show")
        self.group.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.group.addItems(_GROUPS)
        self.group.activated.connect(self._list)
        self.filter = QLineEdit(clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter rows")
        self.filter.setPlaceholderText("Filter: any text, or such as distance > 2")
        self.filter.setToolTip(tip(_FILTER_HINT))
        self.filter.setAcceptDrops(False)
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_MS)
        self._typing.timeout.connect(self._list)
        self.filter.textEdited.connect(self._typed)
        self.filter.returnPressed.connect(self._list)
        self.fault = label("", "warning", wrap=True)
        self.fault.hide()
        self.grid = RowGrid(document.workers.views)
        self.grid.horizontalHeader().sortIndicatorChanged.connect(self._list)
        self.grid.picked.connect(self._pick)
        self.grid.copy_asked.connect(self._copy)
        self.tally = ElidedLabel("muted")
        self.leave_out = button("Leave out", partial(self._move, out=True), icon="eye-off-outline")
        self.leave_out.setToolTip(
            "Cluster again without the selected rows, or else the filtered ones"
        )
        self.put_back = button("Put back", partial(self._move, out=False), icon="restore")
        self.put_back.setToolTip(
            "Cluster again with the selected left-out rows, or else all of them"
        )
        foot = row(self.tally, self.put_back, self.leave_out)
        foot.setStretchFactor(self.tally, 1)
        self.setLayout(column(row(self.group, self.filter), self.fault, self.grid, foot, margin=12))
        selection.changed.connect(self._follow_selection)
        self._follow_selection()

    def refresh(self, change: Change) -> None:
        document = self.document
        problem, result = document.problem_as(PointsProblem), document.result
        if problem is None:
            if document.trouble:
                self._forget()
            return
        # While a run is under way the last result stays listed, so that the table holds still.
        stays = document.player.pending and self._asked and self._asked[0] is problem
        if not stays and self._asked != (problem, result):
            self._asked = (problem, result)
            document.workers.analysis.cancel("row order")
            work = partial(measure_rows, problem, result)
            document.workers.analysis.submit(work, self._measured, key="rows", doing="Listing rows")
        if Change.LOOKS in change:
            self._show_looks()

    def clear(self) -> None:
        self._forget()
        self._start_afresh()

    def _forget(self) -> None:
        for key in ("rows", "row order"):
            self.document.workers.analysis.cancel(key)
        self._asked = self._rows = None
        self._show((None, np.zeros(0, np.intp)))

    def _start_afresh(self) -> None:
        self.filter.clear()
        self.group.setCurrentIndex(_ALL)
        self.grid.horizontalHeader().setSortIndicator(ROW, Qt.SortOrder.AscendingOrder)

    def _measured(self, rows: Rows) -> None:
        if self._rows and self._rows.table is not rows.table:
            self._rows = None
            self._start_afresh()
        self._rows = rows
        self._list()

    def _typed(self) -> None:
        self._typing.start()

    def _list(self, *_: object) -> None:
        self._typing.stop()
        if (rows := self._rows) is None:
            return
        header = self.grid.horizontalHeader()
        by = header.sortIndicatorSection()
        descending = header.sortIndicatorOrder() is Qt.SortOrder.DescendingOrder
        asked = (
            self.group.currentIndex(),
            self._selected(rows),
            self.filter.text(),
            by,
            descending,
        )
        work = partial(_listing, rows, *asked)
        self.document.workers.analysis.submit(
            work, self._show, key="row order", failed=self._refuse, doing="Listing rows"
        )

    def _refuse(self, message: str) -> None:
        self._show((self._rows, np.zeros(0, np.intp)))
        self.fault.setText(message)
        self.fault.show()

    def _show(self, listing: tuple[Rows | None, Ints]) -> None:
        self.fault.hide()
        self.grid.load(*listing)
        self._show_looks()
        self._show_selection()

    def _show_looks(self) -> None:
        model = self.grid.rows
        snapshot = model.rows and model.rows.snapshot
        if snapshot is None:
            model.looks = Presentation.plain(0)
        elif snapshot is self.document.snapshot:
            model.looks = self.document.presentation
        titles = [model.looks.title(at) for at in range(len(model.looks.names))]
        chosen = self.group.currentIndex()
        self.group.clear()
        self.group.addItems([*_GROUPS, *titles[:_MOST_CLUSTERS_LISTED]])
        self.group.setCurrentIndex(chosen if chosen < self.group.count() else _ALL)
        if chosen >= self.group.count():
            self._list()
        self.grid.fit_clusters()
        self.grid.viewport().update()

    def _selected(self, rows: Rows | None) -> Bools | None:
        mask = self._selection.mask
        return mask if rows and mask is not None and len(mask) == len(rows.labels) else None

    def _pick(self, mask: Bools | None) -> None:
        self.grid.rows.selected = mask
        self._selection.set(mask)

    def _follow_selection(self) -> None:
        """Rows boxed on the plot are scattered through the table, so list them alone."""
        mask, group = self._selection.mask, self.group.currentIndex()
        from_plot = mask is not self.grid.rows.selected
        if from_plot and (mask is not None or group == _SELECTED):
            self.filter.clear()
            self.group.setCurrentIndex(_ALL if mask is None else _SELECTED)
            self._list()
        self._show_selection()

    def _show_selection(self) -> None:
        self.grid.show_selection(self._selected(self.grid.rows.rows))
        self._offer()

    def _movable(self, rows: Rows, *, out: bool) -> Bools:
        """The rows that Leave out, or Put back, would move."""
        selected = self._selected(rows)
        if not out:
            chosen = rows.left_out if selected is None else rows.left_out & selected
            return chosen if chosen.any() else rows.left_out
        if selected is None:
            selected, order = np.zeros_like(rows.used), self.grid.rows.order
            selected[order] = len(order) < len(selected)
        return selected & rows.used

    def _offer(self) -> None:
        rows, listed = self.grid.rows.rows, len(self.grid.rows.order)
        for control, verb in ((self.leave_out, "Leave out"), (self.put_back, "Put back")):
            moved = (
                np.count_nonzero(self._movable(rows, out=control is self.leave_out)) if rows else 0
            )
            control.setText(f"{verb} {count(int(moved), 'row')}" if moved else verb)
            control.setEnabled(bool(moved))
        self.put_back.setVisible(self.put_back.isEnabled())
        total = len(rows.labels) if rows else 0
        self.tally.setText(f"{listed:,} of " * (listed < total) + count(total, "row"))

    def _move(self, *, out: bool) -> None:
        if (rows := self.grid.rows.rows) and rows.problem is self.document.problem:
            work = partial(with_left_out, rows, self._movable(rows, out=out), out=out)
            done = partial(self._rerun, "Leave out rows" if out else "Put back rows")
            self.document.workers.views.submit(work, done, key="leave out")

    def _rerun(self, verb: str, left_out: tuple[int, ...]) -> None:
        settings = replace(self.document.settings_as(Settings), left_out=left_out)
        self._selection.set(None)
        self.document.edit(verb, settings=settings, goal=Goal.END)

    def _copy(self) -> None:
        model = self.grid.rows
        if model.rows:
            work = partial(as_text, model.rows, model.order, model.selected, model.looks)
            done = QApplication.clipboard().setText
            self.document.workers.tasks.submit(work, done, key="copy", doing="Copying rows")
