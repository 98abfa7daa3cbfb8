"""Small building blocks, so that every panel looks and behaves alike."""

import html
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QBoxLayout,
    QButtonGroup,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from kmeans_studio.ui.widgets import theme

T = TypeVar("T")
W = TypeVar("W", bound=QWidget)
Part = QWidget | QLayout | None
"""None stands for empty room that stretches."""


def tip(text: str) -> str:
    """Text for a tooltip, which would otherwise take a user's `<b>` for markup."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def caption(text: str) -> str:
    """Text for a button or a menu, which would otherwise take `&` for a shortcut."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text. The roles are title, heading, muted and warning."""
    made = QLabel(text, wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    made.setProperty("role", role)
    return made


class ElidedLabel(QLabel):
    """One line of plain text that gives way, instead of widening the window."""

    def __init__(self, role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, box.width())
        with QPainter(self) as painter:
            painter.drawText(box, self.alignment(), text)


def finish_typing() -> None:
    """Buttons and shortcuts leave the focus alone, so what is still being typed is taken here."""
    if isinstance(field := QApplication.focusWidget(), QAbstractSpinBox | QLineEdit):
        field.clearFocus()
        # A cell's editor has now closed.
        (field if field.isVisible() else field.parentWidget() or field).setFocus()


def _after_typing(slot: Callable[[], object]) -> None:
    finish_typing()
    slot()


def action(
    parent: QWidget,
    text: str,
    slot: Callable[[], object] | None = None,
    *,
    icon: str = "",
    keys: tuple[str, ...] = (),
    hint: str = "",
    checkable: bool = False,
) -> QAction:
    made = QAction(text, parent, checkable=checkable)
    made.setShortcuts([QKeySequence(key) for key in keys])
    key = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made.setToolTip((hint or made.iconText()) + (f" ({key})" if key else ""))
    if icon:
        made.setIcon(theme.icon(icon))
    if slot:
        made.triggered.connect(lambda: _after_typing(slot))
    return made


def tool(command: QAction, *, text: bool = True, role: str = "") -> QToolButton:
    """A flat button for an action."""
    made = QToolButton()
    made.setDefaultAction(command)
    made.setAccessibleName(command.iconText())
    made.setProperty("role", role)
    made.setIconSize(QSize(18, 18))
    if text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return made


def button(
    text: str, slot: Callable[[], object], *, icon: str = "", primary: bool = False
) -> QPushButton:
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setProperty("role", "primary" if primary else "")
    if icon:
        made.setIcon(theme.icon(icon, "on_accent" if primary else "text"))
    made.clicked.connect(lambda: _after_typing(slot))
    return made


def named(widget: W, name: str) -> W:
    """Gives a control with no text of its own a name for screen readers."""
    widget.setAccessibleName(name)
    return widget


def slider(name: str, low: int, high: int, value: int, hint: str = "") -> QSlider:
    made = named(QSlider(Qt.Orientation.Horizontal), name)
    made.setRange(low, high)
    made.setValue(value)
    made.setPageStep(max(1, (high - low) // 5))
    made.setToolTip(hint)
    return made


def spin(name: str, low: int, high: int, hint: str = "") -> QSpinBox:
    """Signals once typing ends, not at each digit."""
    made = QSpinBox(minimum=low, maximum=high)
    made.setKeyboardTracking(False)
    made.setAccessibleName(name)
    made.setToolTip(hint)
    return made


def combo(name: str, letters: int = 12) -> QComboBox:
    """As wide as `letters`, however long its entries."""
    made = named(QComboBox(minimumContentsLength=letters), name)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return made


def divider() -> QFrame:
    made = QFrame()
    made.setObjectName("divider")
    made.setFixedSize(1, 22)
    return made


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _fill(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 8) -> QBoxLayout:
    """A panel's own layout takes `margin=12`."""
    return _fill(QVBoxLayout(), parts, margin, spacing)


def _fill(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QWidget):
            layout.addWidget(part)
        else:
            layout.addLayout(part)
    return layout


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects by."""
    widget.setProperty(name, value)
    for each in (widget, *widget.findChildren(QLabel)):
        each.style().polish(each)
    widget.update()


class Toolbar(QFrame):
    """A row whose buttons drop their text, the last first, rather than widen the window."""

    def __init__(self, layout: QBoxLayout, *yielding: QToolButton) -> None:
        super().__init__()
        self._row, self._yielding = layout, yielding
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.fit()

    def fit(self) -> None:
        """Call this after showing or hiding a part."""
        for each in self._yielding:
            each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for each in reversed(self._yielding):
            self._row.invalidate()
            if self._row.sizeHint().width() > self.width():
                each.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)


class Segmented(QFrame, Generic[T]):
    """A few choices side by side, one of them on."""

    chosen = Signal()
    """The user picked another; read `value`."""

    def __init__(self, titles: Mapping[T, str]) -> None:
        super().__init__()
        self.setObjectName("segmented")
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self.buttons: dict[T, QToolButton] = {}
        self._group = QButtonGroup(self)
        for value, title in titles.items():
            choice = self.buttons[value] = QToolButton()
            choice.setText(title)
            choice.setCheckable(True)
            self._group.addButton(choice)
        self.setLayout(row(*self.buttons.values(), margin=2, spacing=2))
        self.select(next(iter(titles)))
        self._group.buttonClicked.connect(self.chosen)

    @property
    def value(self) -> T:
        return next(value for value, choice in self.buttons.items() if choice.isChecked())

    def select(self, value: T) -> None:
        self.buttons[value].setChecked(True)

    def cycle(self) -> None:
        """Pick the next choice, as a click would."""
        order = list(self.buttons)
        self.buttons[order[(order.index(self.value) + 1) % len(order)]].click()
