"""A strip for messages, so that none needs a dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy

from kmeans_studio.ui.widgets.controls import action, button, label, restyle, row, tool

_READING_MS = 4000
_MS_PER_LETTER = 60
_MOST_LETTERS = 700


class Banner(QFrame):
    """Takes the place of the status line's sentence, so it covers no data and no control."""

    toggled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.message = label(wrap=True)
        self.message.setObjectName("message")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy, self.alternative = self._buttons = [
            button("Mend", partial(self._take_remedy, at)) for at in range(2)
        ]
        self._remedies: list[Callable[[], object]] = []
        dismiss = tool(action(self, "Dismiss", self.hide, icon="close"), text=False)
        layout = row(self.message, *self._buttons, dismiss)
        layout.setContentsMargins(10, 0, 2, 0)
        layout.setStretchFactor(self.message, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def tell(self, text: str) -> None:
        self._show(text, error=False)
        self._timer.start(_READING_MS + _MS_PER_LETTER * len(text))

    def refuse(self, text: str) -> None:
        """Stays until it is dismissed, or the user has gone on to something that works."""
        self._show(text, error=True)

    def ask(self, text: str) -> None:
        """Stays too, but is no error."""
        self._show(text, error=False)

    def offer(self, verb: str, remedy: Callable[[], object]) -> None:
        """Add a button to the message that is showing. It has room for two."""
        choice = self._buttons[len(self._remedies)]
        self._remedies.append(remedy)
        choice.setText(verb)
        choice.show()
        self._fit()

    def make_way(self) -> None:
        """For the sentence of a step. A question stays."""
        if not self._remedies:
            self.hide()

    def forget_error(self) -> None:
        if self.property("error"):
            self.hide()

    def setVisible(self, visible: bool) -> None:
        super().setVisible(visible)
        self.toggled.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _show(self, text: str, *, error: bool) -> None:
        self._timer.stop()
        self._remedies = []
        for choice in self._buttons:
            choice.hide()
        self.message.setText(text if len(text) < _MOST_LETTERS else text[:_MOST_LETTERS] + "…")
        restyle(self, "error", error)
        self.show()
        self._fit()

    def _fit(self) -> None:
        """A status bar does not ask how high wrapped text is."""
        self.setMinimumHeight(max(0, self.heightForWidth(self.width())))

    def _take_remedy(self, at: int) -> None:
        self.hide()
        self._remedies[at]()
