"""The status line: the iteration, its story, and progress with Cancel for long work."""

import time

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from kmeans_studio.jobs import narration
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.model.workers import Job, Worker
from kmeans_studio.ui.shell.panels.banner import Banner
from kmeans_studio.ui.widgets.controls import ElidedLabel, action, label, named, row, tool

# Quicker work would only flash a bar.
_PATIENCE_S = 0.3
_BAR_STEPS = 1000


class StatusLine(QStatusBar):
    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent, sizeGripEnabled=False)
        self._document = document
        self.status = label("", "heading")
        self.status.setObjectName("status")
        self.story = ElidedLabel("muted")
        self.story.setObjectName("story")
        self.banner = Banner()
        self._doing = label("", "muted")
        self._bar = named(QProgressBar(textVisible=False), "Progress")
        self._bar.setFixedWidth(130)
        self.cancel = action(self, "Cancel", self._cancel, icon="close", keys=("Esc",))
        self.cancel.setObjectName("cancel")
        self.activity = QWidget()
        self.activity.setLayout(row(self._doing, self._bar, tool(self.cancel)))
        line = QWidget()
        layout = row(self.status, self.story, self.banner, self.activity, spacing=12)
        layout.addStrut(34)
        layout.setContentsMargins(8, 0, 8, 0)
        layout.setStretchFactor(self.story, 1)
        layout.setStretchFactor(self.banner, 1)
        line.setLayout(layout)
        self.addWidget(line, 1)
        self._poll = QTimer(self, interval=100)
        self._poll.timeout.connect(self._show_activity)
        self._poll.start()
        self._show_activity()

    def refresh(self) -> None:
        status, story = self._words()
        self.status.setText(status)
        self.story.setText(story)

    def _words(self) -> tuple[str, str]:
        document, player = self._document, self._document.player
        state, snapshot = document.state, document.snapshot
        if state is None:
            return "", ""
        if state.source.origin.kind == "generated" and getattr(state.source, "row_count", 1) == 0:
            return "No points yet", "Drag to paint some, or choose a shape under Presets."
        if document.trouble:
            return "Not ready", document.trouble
        if snapshot is None:
            if document.problem is None or player.pending:
                return "Starting…", ""
            return "Ready", "Press Run, or Step to go one iteration at a time."
        earlier = next(filter(player.visible, range(player.position - 1, -1, -1)), None)
        before = None if earlier is None else player.timeline[earlier]
        member = None if state.mode is Mode.COMPRESS else state.mode.description.member
        story = " ".join((*snapshot.notes, narration.last_step(snapshot, before, member)))
        emptied = any(each.relocated for each in player.timeline[: player.position])
        if emptied and snapshot.stop and not state.searches and not snapshot.relocated:
            story += " On the way, an empty cluster was moved to the worst-served point."
        return narration.standing(snapshot, state.mode.description.member), story

    def _longest(self) -> tuple[Worker, Job] | None:
        long_ago = time.monotonic() - _PATIENCE_S
        for worker in self._document.workers.all:
            for job in worker.jobs:
                if job.doing and not job.cancelled and job.started and job.started < long_ago:
                    return worker, job
        return None

    def _show_activity(self) -> None:
        busy = self._longest()
        self.activity.setVisible(busy is not None)
        self.cancel.setEnabled(busy is not None)
        if busy:
            job = busy[1]
            self._doing.setText(job.doing[:60] + "…")
            self._bar.setRange(0, 0 if job.fraction is None else _BAR_STEPS)
            self._bar.setValue(round((job.fraction or 0) * _BAR_STEPS))

    def _cancel(self) -> None:
        if busy := self._longest():
            worker, job = busy
            if worker is self._document.workers.engine:
                self._document.cancel()
                return
            job.cancel()
            self._document.told.emit(f"Cancelled: {job.doing[:1].lower()}{job.doing[1:]}.")
