"""The centre of the window: the plot, the segments or the rows."""

from collections.abc import Callable, Mapping

from PySide6.QtWidgets import QStackedWidget, QWidget

from kmeans_studio.ui.model.document import Change
from kmeans_studio.ui.widgets.controls import Segmented
from kmeans_studio.ui.widgets.workspace import Panel

PLOT, SEGMENTS, ROWS = "Plot", "Segments", "Rows"


class Pages(QStackedWidget):
    """A page is built when first wanted. Out of sight it does no work, and catches up later."""

    def __init__(self, plot: QWidget, builders: Mapping[str, Callable[[], Panel]]) -> None:
        super().__init__()
        self.addWidget(plot)
        self.switch = Segmented({title: title for title in (PLOT, *builders)})
        self.switch.chosen.connect(lambda: self.turn_to(self.switch.value))
        self._builders, self._pages = builders, {PLOT: plot}
        self._missed: dict[Panel, Change] = {}

    def turn_to(self, title: str) -> None:
        if title not in self._pages:
            page = self._pages[title] = self._builders[title]()
            self._missed[page] = Change.ALL
            self.addWidget(page)
        self.switch.select(title)
        self.setCurrentWidget(self._pages[title])
        self.refresh(Change(0))

    def refresh(self, change: Change) -> None:
        for page, missed in self._missed.items():
            self._missed[page] = missed | change
            if page is self.currentWidget() and (missed | change):
                self._missed[page] = Change(0)
                page.refresh(missed | change)

    def clear(self) -> None:
        for page in self._missed:
            page.clear()
        self.turn_to(PLOT)
