"""A strip for messages, so that none needs a dialog."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPoint, Qt, QTimer
from PySide6.QtWidgets import QFrame, QWidget

from kmeans_studio.ui.widgets.controls import action, button, label, restyle, row, tool

_READING_MS = 4000
_MS_PER_LETTER = 60
_BELOW_TOOLBAR = 50
_MOST_LETTERS = 700


class Banner(QFrame):
    """Floats over a view, so that the view keeps its size and zoom."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("banner")
        self._under = parent
        self.message = label(wrap=True)
        self.message.setObjectName("message")
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.remedy, self.alternative = self._buttons = [
            button("Mend", partial(self._take_remedy, at)) for at in range(2)
        ]
        self._remedies: list[Callable[[], object]] = []
        dismiss = tool(action(self, "Dismiss", self.hide, icon="close"), text=False)
        layout = row(self.message, *self._buttons, dismiss)
        layout.setContentsMargins(14, 6, 6, 6)
        layout.setStretchFactor(self.message, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.hide)
        parent.installEventFilter(self)
        self.hide()

    def float_over(self, view: QWidget) -> None:
        self._under.removeEventFilter(self)
        self._under = view
        view.installEventFilter(self)
        self.raise_()
        self._place()

    def tell(self, text: str) -> None:
        self._show(text, error=False)
        self._timer.start(_READING_MS + _MS_PER_LETTER * len(text))

    def make_way(self) -> None:
        """Take a passing message off the view now. An error stays."""
        if self._timer.isActive():
            self.hide()

    def refuse(self, text: str) -> None:
        """Stays until it is dismissed."""
        self._show(text, error=True)

    def ask(self, text: str) -> None:
        """Stays too, but is no error."""
        self._show(text, error=False)

    def offer(self, verb: str, remedy: Callable[[], object]) -> None:
        """Add a button to the message that is showing, which then stays. It has room for two."""
        self._timer.stop()
        choice = self._buttons[len(self._remedies)]
        self._remedies.append(remedy)
        choice.setText(verb)
        choice.show()
        self._place()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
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
        room = self._under.width()
        wanted = self.fontMetrics().horizontalAdvance(self.message.text()) + 76
        wanted += sum(each.sizeHint().width() + 6 for each in self._buttons[: len(self._remedies)])
        width = min(wanted, room - 48, 760)
        corner = self._under.mapTo(self.window(), QPoint((room - width) // 2, _BELOW_TOOLBAR))
        self.setGeometry(corner.x(), corner.y(), width, self.heightForWidth(width))

    def _take_remedy(self, at: int) -> None:
        self.hide()
        self._remedies[at]()
