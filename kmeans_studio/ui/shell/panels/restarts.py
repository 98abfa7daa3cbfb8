"""Many random starts, and a gallery of the local minima that they fell into."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.jobs import narration
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import as_centers
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.widgets.controls import button, column, label, named, row, spin
from kmeans_studio.ui.widgets.symbols import premultiplied
from kmeans_studio.ui.widgets.workspace import Panel, guarded

_THUMBNAIL = QSize(132, 92)
_INVITATION = (
    "k-means ends in different places from different starts. Try many, and keep the cheapest."
)


class RestartsPanel(Panel):
    title = "Restarts"
    icon = "view-grid-outline"

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._pictured: Snapshot | None = None
        self._seen: Snapshot | None = None
        self._starts: list[Any] = []
        self.count = spin("Number of starts", 2, 1000, "How many starts to try")
        self.count.setValue(30)
        self.go = button("Run random starts", self._run, icon="dice-multiple-outline")
        self.count.returnPressed.connect(self.go.click)
        self._summary = label(_INVITATION, "muted", wrap=True)
        self.gallery = named(QListWidget(), "Local minima")
        self.gallery.setIconSize(_THUMBNAIL)
        self.gallery.setViewMode(QListWidget.ViewMode.IconMode)
        self.gallery.setMovement(QListWidget.Movement.Static)
        self.gallery.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.gallery.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.gallery.setGridSize(_THUMBNAIL + QSize(16, 2 * self.fontMetrics().height() + 16))
        self.gallery.itemClicked.connect(self._look)
        self.gallery.itemActivated.connect(self._look)
        self.use = button("Use this result", self._replay)
        self.use.hide()
        controls = row(self.count, self.go, None)
        heading = label("Local minima", "heading")
        self.setLayout(column(heading, controls, self._summary, self.gallery, self.use, margin=12))

    def refresh(self, change: Change) -> None:
        problem, snapshot = self.document.problem, self.document.snapshot
        self.go.setEnabled(problem is not None)
        if self._pictured and (problem is None or self._pictured.dataset is not problem.dataset):
            self.clear()
        if problem and snapshot and snapshot.attempts and snapshot is not self._seen:
            self._seen = snapshot
            self._picture(problem, snapshot)

    def _picture(self, problem: Problem, snapshot: Snapshot) -> None:
        self._pictured, size = snapshot, _THUMBNAIL * self.devicePixelRatioF()

        def work() -> list[Any]:
            from kmeans_studio.jobs.minima import gallery

            return gallery(problem, snapshot, (size.width(), size.height()))

        show = partial(self._show, len(snapshot.attempts))
        self.document.workers.analysis.submit(work, show, key=self, doing="Drawing the minima")

    def clear(self) -> None:
        self.document.workers.analysis.cancel(self)
        self._pictured, self._seen, self._starts = None, None, []
        self.use.hide()
        self.gallery.clear()
        self._summary.setText(_INVITATION)

    def _run(self) -> None:
        """Beside a finished result, which stays; with none, the cheapest becomes the result."""
        document = self.document
        if (state := document.state) is None or (problem := document.problem) is None:
            return
        start = "random" if state.run.start == "best" else state.run.start
        run = replace(
            state.recipe.run, k=state.run.k, start=start, placed=(), restarts=self.count.value()
        )
        if not document.player.finished:
            document.edit("Run random starts", run=run, goal=Goal.END)
            return

        def work() -> Snapshot:
            from kmeans_studio.engine.run import solve

            return solve(problem.dataset, problem.plan(run))

        done = partial(self._picture, problem)
        document.workers.analysis.submit(work, done, key=self, doing="Running random starts")

    def _show(self, runs: int, minima: list[Any]) -> None:
        self.gallery.clear()
        self.use.hide()
        self._starts = [minimum.cheapest.start for minimum in minima]
        least = minima[0].cheapest.inertia
        for rank, minimum in enumerate(minima):
            cost, pixmap = (
                minimum.cheapest.inertia,
                QPixmap.fromImage(premultiplied(minimum.picture)),
            )
            pixmap.setDevicePixelRatio(self.devicePixelRatioF())
            icon = QIcon(pixmap)
            icon.addPixmap(pixmap, QIcon.Mode.Selected)
            verdict = f"+{cost / least - 1:.1%}" if rank and least else "cheapest"
            text = f"cost {cost:,.5g}\n{minimum.times} of {runs} · {verdict}"
            item = QListWidgetItem(icon, text, self.gallery)
            item.setTextAlignment(Qt.AlignmentFlag.AlignHCenter)
            item.setSizeHint(self.gallery.gridSize() - QSize(4, 4))
        shown = (
            "The cheapest" if sum(each.times for each in minima) < runs else f"{runs} starts gave"
        )
        told = f"{shown} {narration.count(len(minima), 'different result')}. "
        if guarded(self.document) and (result := self.document.result):
            told += f"Yours costs {result.inertia:,.5g}, and stays unless you choose another."
        else:
            told += "Click one to replay it, then press Improve."
        self._summary.setText(told)

    def _look(self) -> None:
        if guarded(self.document) and self.document.player.finished:
            self.use.show()
        else:
            self._replay()

    def _replay(self) -> None:
        state, problem = self.document.state, self.document.problem
        if state and problem:
            start = problem.to_original(self._starts[self.gallery.currentRow()]).tolist()
            run = replace(state.recipe.run, k=len(start), placed=as_centers(start), restarts=1)
            self.document.edit("Replay a start", run=run, goal=Goal.PLAY)
