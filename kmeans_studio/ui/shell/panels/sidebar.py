"""A rail of buttons, the panel that one of them shows, and the cost curve."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QScrollArea,
    QStackedWidget,
    QToolButton,
    QWidget,
)

from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import column, row
from kmeans_studio.ui.widgets.workspace import Panel

if TYPE_CHECKING:
    from kmeans_studio.ui.shell.panels.cost_curve import CostCurve

RAIL_WIDTH = 68
_BUTTON_EXTRA = 32
"""The least height of a button's icon and padding."""


class Sidebar(QWidget):
    switched = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.current: Panel | None = None
        self.buttons: dict[Panel, QToolButton] = {}
        self._document = document
        self._foldable = False
        self._offered: Sequence[Panel] = ()
        self._pages: dict[Panel, QScrollArea] = {}
        self._missed: dict[Panel, Change] = {}
        self._stack = QStackedWidget()
        self._waiting = QWidget(self)
        self._waiting.hide()
        self._rail = column(None, margin=4, spacing=2)
        rail = QFrame()
        rail.setObjectName("rail")
        rail.setFixedWidth(RAIL_WIDTH)
        rail.setLayout(self._rail)
        self._column = column(self._stack, spacing=0)
        self._column.setStretchFactor(self._stack, 1)
        self._body = QWidget()
        self._body.setLayout(self._column)
        self._body.setMinimumWidth(300)
        self.setLayout(row(self._body, rail, spacing=0))

    @property
    def folded(self) -> bool:
        return self._body.isHidden()

    @cached_property
    def cost_curve(self) -> "CostCurve":
        """Made with the first work, so that the window can appear before pyqtgraph has loaded."""
        from kmeans_studio.ui.shell.panels.cost_curve import CostCurve

        curve = CostCurve(self._document)
        self._column.addWidget(curve)
        return curve

    def offer(self, panels: Sequence[Panel], first: Panel) -> None:
        """Show the panels of newly opened work."""
        self._offered = panels
        for index, panel in enumerate(panels):
            if panel not in self.buttons:
                self._adopt(panel)
            self._rail.insertWidget(index, self.buttons[panel])
            self._missed[panel] = Change.ALL
        self._list_wanted()
        self.show_panel(first)

    def show_panel(self, panel: Panel) -> None:
        self.current = panel
        if panel not in self._pages:
            page = self._pages[panel] = QScrollArea(widgetResizable=True)
            page.setWidget(panel)
            page.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self._stack.addWidget(page)
        self._stack.setCurrentWidget(self._pages[panel])
        self.cost_curve.setVisible(not panel.tall)
        self.fold(False)

    def make_room(self, wanted: bool) -> None:
        """While a page wants the room, a second click on a panel's button folds it again."""
        self._foldable = wanted
        self.fold(wanted)

    def fold(self, folded: bool) -> None:
        """Leave only the rail, or bring the panel back."""
        self._body.setHidden(folded)
        self.setMaximumWidth(RAIL_WIDTH if folded else self.window().maximumWidth())
        for panel, choice in self.buttons.items():
            choice.setChecked(panel is self.current and not folded)
        self._catch_up()
        self.switched.emit()

    def cycle(self) -> None:
        """Show the next panel and put the keyboard in it."""
        wanted = [panel for panel in self._offered if panel.wanted()]
        if self.current in wanted:
            self.show_panel(wanted[(wanted.index(self.current) + 1) % len(wanted)])
            self.current.setFocus()
            self.focusNextChild()
            # A panel that is still filling has no control yet, and the next one is far away.
            if not self.current.isAncestorOf(self.window().focusWidget()):
                self.current.setFocus()

    def refresh(self, change: Change) -> None:
        for panel in self._offered:
            self._missed[panel] |= change
        self._list_wanted()
        if self.current and not self.current.wanted():
            folded = self.folded
            self.show_panel(next(panel for panel in self._offered if panel.wanted()))
            self.fold(folded)
        self._catch_up()
        self.cost_curve.refresh(change)

    def clear(self) -> None:
        for panel in self._offered:
            panel.clear()
        self._offered, self.current = (), None

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_rail()

    def _list_wanted(self) -> None:
        for panel, choice in self.buttons.items():
            choice.setVisible(panel in self._offered and panel.wanted())
        self._fit_rail()

    def _fit_rail(self) -> None:
        """In a low window the buttons drop their words, rather than overlap."""
        shown = sum(not choice.isHidden() for choice in self.buttons.values())
        fits = shown * (self.fontMetrics().height() + _BUTTON_EXTRA) <= self.height()
        style = Qt.ToolButtonStyle
        for choice in self.buttons.values():
            choice.setToolButtonStyle(
                style.ToolButtonTextUnderIcon if fits else style.ToolButtonIconOnly
            )

    def _catch_up(self) -> None:
        if self.current and not self.folded and (change := self._missed[self.current]):
            self._missed[self.current] = Change(0)
            self.current.refresh(change)

    def _adopt(self, panel: Panel) -> None:
        # Laying a panel out is slow, so it waits here until it is first shown.
        panel.setParent(self._waiting)
        choice = self.buttons[panel] = QToolButton()
        choice.setCheckable(True)
        choice.setIconSize(QSize(20, 20))
        choice.setText(panel.title)
        choice.setIcon(theme.icon(panel.icon))
        choice.setToolTip(panel.title)
        choice.setFixedWidth(RAIL_WIDTH - 9)
        choice.clicked.connect(partial(self._on_clicked, panel))

    def _on_clicked(self, panel: Panel, *_: object) -> None:
        if panel is self.current and self._foldable and not self.folded:
            self.fold(True)
        else:
            self.show_panel(panel)
