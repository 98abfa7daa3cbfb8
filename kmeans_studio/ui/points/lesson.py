"""The strip that leads from the sample of orders to a report."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame

from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.samples.catalogue import ORDERS
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets.controls import action, button, label, row, tool

_STEPS = (
    ("Each row is a line of an order, but it is customers that you want to group.", "Add them up"),
    ("Each customer now has a recency, a frequency and a monetary value.", "Find segments"),
    (
        "Read what sets each apart, and name them: Loyal, Lapsed… Then hand it over.",
        "Export report…",
    ),
)


class OrdersLesson(QFrame):
    """The step follows from the work, so it is the same whichever controls got it there."""

    def __init__(self, document: Document, *deeds: Callable[[], object]) -> None:
        """`deeds` do each step."""
        super().__init__()
        self.setObjectName("lesson")
        self._document, self._deeds = document, deeds
        self._step, self._closed = 0, False
        self.count, self.words = label(role="heading"), label(wrap=True)
        self.next = button("", lambda: self._deeds[self._step](), primary=True)
        close = tool(action(self, "Close the lesson", self._close, icon="close"), text=False)
        layout = row(self.count, self.words, self.next, close, margin=8, spacing=10)
        layout.setStretchFactor(self.words, 1)
        self.setLayout(layout)
        self.hide()

    def refresh(self, change: Change) -> None:
        document, table = self._document, self._document.source_as(Table)
        self._closed &= Change.OPENED not in change
        sample = table is not None and not table.origin.paths and table.origin.name == ORDERS
        self.setVisible(sample and not self._closed)
        if not sample:
            return
        grouped = document.settings_as(Settings).derivation.orders is not None
        self._step = grouped + (grouped and bool(document.result and document.result.stop))
        self.count.setText(f"Step {self._step + 1} of {len(_STEPS)}")
        self.words.setText(_STEPS[self._step][0])
        self.next.setText(_STEPS[self._step][1])

    def _close(self) -> None:
        self._closed = True
        self.hide()
