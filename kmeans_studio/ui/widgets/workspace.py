"""What a mode gives the window: a central view, side panels, exports and a figure."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from kmeans_studio.files.svg import Figure
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.exports import Offer
from kmeans_studio.ui.model.document import Change, Document


def guarded(document: Document) -> bool:
    """Whether this is an analysis rather than a demonstration, so that a click only looks."""
    table = document.source_as(Table)
    return any(document.presentation.names) or (table is not None and len(table.columns) > 2)


class Panel(QWidget):
    """A page of the side bar. It scrolls when it does not fit, and refreshes only while shown."""

    title = ""
    icon = ""
    """A qtawesome name from the `mdi6` set, without the prefix."""
    preferred_width = 340
    tall = False
    """Whether it takes the cost curve's room too."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.document = document

    def refresh(self, change: Change) -> None:
        """Show the document as it is now. `change` gathers all since the last call."""

    def clear(self) -> None:
        """The work is closed: let go of its data, and cancel own jobs."""

    def wanted(self) -> bool:
        """Whether the side bar offers this panel for the work on screen."""
        return True


class Workspace(QWidget):
    """A mode's central view: `ui/<mode>/workspace.py` has one. It is built once and reused."""

    reveal = Signal(object)
    """Emit one of `panels` to have the side bar show it."""
    export_asked = Signal(object)
    """Emit one of `exports()` to have it written, as from the menu."""
    wants_room = Signal(bool)
    """Emit True to have the side bar fold to its rail, and False to have it back."""

    def __init__(self, document: Document, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.document = document
        self.panels: list[Panel] = []
        """The side bar lists them in order, then Centres and Restarts."""
        self.commands: list[QAction] = []
        """They join the Tools menu and the shortcut sheet, and work only while this is shown."""
        self.switch: QWidget | None = None
        """Between its own pages, for the top bar."""
        self.view_keys: Mapping[str, str] = {}
        """For the shortcut sheet: what the view itself does, and at which keys."""

    def add_panels(self) -> None:
        """Called a frame after the constructor, for panels that would make that one pause long."""

    def refresh(self, change: Change) -> None:
        """Called only while this mode is on screen. The problem and snapshot may be None."""

    def clear(self) -> None:
        """Other work is about to be shown: let go of this work's data, and cancel own jobs."""

    def main_view(self) -> QWidget:
        """What takes the keyboard. As a focus proxy, it would make Tab skip the tools before it."""
        return self

    def first_panel(self) -> Panel | None:
        """The panel to show for newly opened work. None is Centres."""
        return self.panels[0] if self.panels else None

    def exports(self) -> list[Offer]:
        """Asked afresh each time, when `document.result` is set. Export (Ctrl+E) is the first."""
        return []

    def figure(self) -> Callable[[], Figure] | None:
        """Captures the view, and returns what draws it as a titled figure on the export worker."""
        return None

    def intercept(self, paths: list[Path]) -> bool:
        """Take dropped files that add to this work (a palette), instead of replacing it."""
        return False

    def take_many(self, paths: list[Path]) -> None:
        """Several files or a folder were opened, and the first readable one is now on screen."""
        self.document.told.emit("One file opens at a time here, so this is the first of them.")

    def copy(self) -> bool | None:
        """Edit > Copy, when no table or field has the focus. False copies the centres."""
        return False
