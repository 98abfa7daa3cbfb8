"""The centre of the window: the plot, the segments or the rows."""

from PySide6.QtWidgets import QStackedWidget, QWidget

from kmeans_studio.ui.model.document import Change
from kmeans_studio.ui.widgets.controls import Segmented
from kmeans_studio.ui.widgets.workspace import Panel

PLOT, SEGMENTS, ROWS = TITLES = ("Plot", "Segments", "Rows")


class Pages(QStackedWidget):
    """A page that is out of sight does no work, and catches up when it is shown."""

    def __init__(self, plot: QWidget) -> None:
        super().__init__()
        self.addWidget(plot)
        self.switch = Segmented({title: title for title in TITLES})
        self.switch.chosen.connect(lambda: self.turn_to(self.switch.value))
        self._pages = {PLOT: plot}
        self._missed: dict[Panel, Change] = {}

    def add(self, page: Panel) -> None:
        self._pages[page.title], self._missed[page] = page, Change.ALL
        self.addWidget(page)

    def turn_to(self, title: str) -> None:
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
