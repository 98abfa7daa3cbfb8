"""A field for a scan's own values, whatever their magnitude."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from kmeans_studio.files.tables.spelling import number


class ValueField(QLineEdit):
    """A spin box's fixed decimals would not do: a diffusion map runs to 0.003, and a PET to 1e6."""

    entered = Signal()
    """The user typed another number, or cleared the field; read `value`."""

    def __init__(self, name: str, hint: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setToolTip(hint)
        self.value: float | None = None
        self.editingFinished.connect(self._read)

    def show_value(self, value: float | None) -> None:
        self.value = value
        if not (self.hasFocus() and self.isModified()):
            self.setText("" if value is None else f"{value:.6g}")
            self.setCursorPosition(0)

    def _read(self) -> None:
        if not self.isModified():
            return
        self.setModified(False)
        text = self.text().strip()
        value = number(text)
        if text and value is None:
            self.show_value(self.value)
        else:
            self.value = value
            self.entered.emit()
