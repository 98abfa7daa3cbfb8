"""A strip for messages, so that none needs a dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from kmeans_studio.ui.widgets.controls import action, button, label, restyle, row, tool

_READING_MS = 4000
_MS_PER_LETTER = 60
_MOST_LETTERS = 700


class Banner(QFrame):
    """Lies over the status line's sentence, where it hides no data and moves nothing."""

    def __init__(self, window: QWidget, under: QWidget) -> None:
        super().__init__(window)
        self.setObjectName("banner")
        self._under = under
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
        for watched in (window, under):
            watched.installEventFilter(self)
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
        self._place()

    def make_way(self) -> None:
        """For the sentence of a step. A question stays."""
        if not self._remedies:
            self.hide()

    def forget_error(self) -> None:
        if self.property("error"):
            self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.Move) and self.isVisible():
            QTimer.singleShot(0, self, self._place)
        return False

    def _show(self, text: str, *, error: bool) -> None:
        self._timer.stop()
        self._remedies = []
        for choice in self._buttons:
            choice.hide()
        self.message.setText(text if len(text) < _MOST_LETTERS else text[:_MOST_LETTERS] + "…")
        restyle(self, "error", error)
        self.show()
        self.raise_()
        self._place()

    def _place(self) -> None:
        window, under = self.window(), self._under
        left = under.mapTo(window, under.rect().topLeft()).x() if under.isVisible() else 4
        width = max(under.width(), window.width() // 2) if under.isVisible() else window.width() - 8
        height = self.heightForWidth(width)
        self.setGeometry(
            min(left, window.width() - width), window.height() - height - 2, width, height
        )

    def _take_remedy(self, at: int) -> None:
        self.hide()
        self._remedies[at]()
