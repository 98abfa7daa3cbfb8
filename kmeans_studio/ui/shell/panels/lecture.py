"""For a class: the note that saved work carries, and the caption of the full screen."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from kmeans_studio.ui.model.document import Document
from kmeans_studio.ui.widgets.controls import action, column, label, named, restyle, row, tool

_MOST_NOTE_LINES = 6
_LETTER_WIDTH = 19
"""Of the caption's usual type, which has room for two lines."""


class Note(QFrame):
    """Above the view, and open at first whenever the work has one."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("note")
        self._document = document
        hint = "A note for whoever opens this work, such as an exercise. It is saved with it."
        self.field = named(QPlainTextEdit(placeholderText=hint, tabChangesFocus=True), "Note")
        self.field.textChanged.connect(self._on_typed)
        self.field.document().documentLayout().documentSizeChanged.connect(self._fit)
        close = tool(action(self, "Hide the note", self.hide, icon="close"), text=False)
        layout = row(self.field, close, margin=4)
        layout.setAlignment(close, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)
        self._fit()
        self.hide()

    def edit(self) -> None:
        self.show()
        self.field.setFocus()

    def refresh(self) -> None:
        text = self._document.state.write_up.notes if self._document.state else ""
        if text != self.field.toPlainText():
            with QSignalBlocker(self.field):
                self.field.setPlainText(text)

    def show_if_written(self) -> None:
        self.refresh()
        self.setVisible(bool(self.field.toPlainText().strip()))

    def _fit(self) -> None:
        lines = min(max(1, round(self.field.document().size().height())), _MOST_NOTE_LINES)
        self.field.setFixedHeight(lines * self.field.fontMetrics().lineSpacing() + 12)

    def _on_typed(self) -> None:
        if state := self._document.state:
            self._document.describe(replace(state.write_up, notes=self.field.toPlainText()))


class Caption(QFrame):
    """The status line's words, for the back row. Its height is fixed, so the view holds still."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("caption")
        self.standing, self.sentence = label(role="muted"), label(wrap=True)
        self.sentence.setObjectName("sentence")
        self.standing.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)
        layout = column(self.standing, self.sentence, margin=8, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFixedHeight(136)
        self.hide()

    def say(self, standing: str, sentence: str) -> None:
        self.standing.setText(standing)
        self.sentence.setText(sentence)
        long = len(sentence) * _LETTER_WIDTH > 2 * self.width()
        if long != self.sentence.property("long"):
            restyle(self.sentence, "long", long)
