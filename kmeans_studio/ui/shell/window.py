"""The main window: lays out the parts, and passes the document's changes to those on screen."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDropEvent,
    QIcon,
    QKeyEvent,
)
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTableView,
    QWidget,
)

from kmeans_studio.jobs.mode import modes_for
from kmeans_studio.ui.model import preferences
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.model.player import Goal
from kmeans_studio.ui.shell import loading
from kmeans_studio.ui.shell.menus import Command, Commands
from kmeans_studio.ui.shell.opener import Opener
from kmeans_studio.ui.shell.panels.centres import CentresPanel
from kmeans_studio.ui.shell.panels.lecture import Caption, Note
from kmeans_studio.ui.shell.panels.restarts import RestartsPanel
from kmeans_studio.ui.shell.panels.run_bar import RunBar
from kmeans_studio.ui.shell.panels.sidebar import RAIL_WIDTH, Sidebar
from kmeans_studio.ui.shell.panels.status import StatusLine
from kmeans_studio.ui.shell.recovery import Recovery, abandoned
from kmeans_studio.ui.shell.saving import Saver
from kmeans_studio.ui.shell.welcome import Welcome
from kmeans_studio.ui.shell.workspace_stack import WorkspaceStack
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import column, restyle
from kmeans_studio.ui.widgets.grid import Grid
from kmeans_studio.ui.widgets.workspace import Panel, Workspace

_LEAST_SIZE = QSize(980, 520)
_LEAST_VIEW = 610
_FIRST_SIZE = QSize(1320, 820)
# The title bar and borders, whose size is unknown until the window is shown.
_FRAME = QSize(8, 36)


class MainWindow(QMainWindow):
    opened = Signal()
    """Work that arrived is on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.set_theme(None)
        self.setWindowIcon(QIcon(theme.resource("icon.svg")))
        self.setAcceptDrops(True)
        self.setMinimumSize(_LEAST_SIZE)
        document = self.document = Document(self)
        self.workspace: Workspace | None = None
        self._noted: tuple[str, ...] = ()
        self._may_close = False
        self.saver = Saver(document, self)
        self.recovery = Recovery(document, self.saver)
        self.opener = Opener(document, self.saver, self)
        self.run_bar = RunBar(document, self)
        self.status_line = StatusLine(document, self)
        self.banner = self.status_line.banner
        self.sidebar = Sidebar(document)
        self.centres, self.restarts = CentresPanel(document), RestartsPanel(document)
        self.note, self.caption = Note(document), Caption()
        self.commands = Commands(self, document, self.saver, self.opener, self._own_commands())
        self.commands.build_menus(self.run_bar, self.status_line.cancel)
        self.welcome = Welcome(self.commands.named["open"], document.workers.views)
        self._lay_out()
        self._connect()
        self._restore()
        self._list_recent()
        self._refresh(Change.ALL)

    def _own_commands(self) -> list[Command]:
        return [
            Command("copy", "&Copy", self.copy, "content-copy", "Ctrl+C"),
            Command("paste", "&Paste", self.paste, "content-paste", "Ctrl+V"),
            Command("note", "Add a &note", self.note.edit, "note-text-outline"),
            Command("present", "P&resent", self.toggle_presenting, "presentation", "F11"),
            Command("switch", "Switch Compress and Seg&ment", self.switch_mode, "", "Ctrl+M"),
            Command("next_panel", "Go to the next &panel", self.sidebar.cycle, "", "F6"),
            Command("focus_view", "Go to the &view", self.focus_view, "", "Shift+F6"),
        ]

    @property
    def presenting(self) -> bool:
        return not self.caption.isHidden()

    def toggle_presenting(self) -> None:
        """The full screen, with only the view, the run bar and a caption, all drawn large."""
        on = not self.presenting
        self.caption.setVisible(on)
        for part in (self.commands.bar, self.sidebar):
            part.setVisible(not on)
        self._make_room_for_messages()
        # A hidden menu bar would take its shortcuts with it.
        self.menuBar().setMaximumHeight(0 if on else self.maximumHeight())
        full = Qt.WindowState.WindowFullScreen
        self.setWindowState(self.windowState() | full if on else self.windowState() & ~full)
        self.banner.make_way()
        if on and self.banner.isHidden():
            self.banner.tell("Press S to step, Space to run, and Esc to leave the full screen.")
        theme.magnify(on)
        restyle(self._studio, "presenting", on)
        self.note.field.style().polish(self.note.field)
        self.document.announce(Change.THEME)
        self.focus_view()

    def switch_mode(self) -> None:
        """Between Compress and Segment, each coming back as it was left."""
        state = self.document.state
        others = (
            [mode for mode in modes_for(state.source) if mode is not state.mode] if state else []
        )
        if state and others and self._views.ready(others[0], self.switch_mode):
            switched = state.switched_to(others[0])
            self.document.commit(f"Switch to {switched.mode.title()}", switched, Goal.END)

    def offer_recovery(self) -> None:
        """If a crash or a logout left unsaved work behind."""
        self.document.workers.opening.submit(abandoned, self._offer_recovery)

    def set_theme(self, choice: str | None) -> None:
        """None applies the remembered choice."""
        if choice:
            preferences.remember(theme=choice)
        theme.apply(preferences.recall().theme)
        if self.centralWidget():
            self.document.announce(Change.THEME)

    def copy(self) -> None:
        focused = QApplication.focusWidget()
        if isinstance(focused, Grid):
            focused.copy()
        elif self.workspace and self.workspace.copy() is False:
            self.centres.refresh(Change.ALL)
            self.centres.table.copy()

    def paste(self) -> None:
        """A list in brackets is centroids for the work on screen. Anything else opens."""
        text = QApplication.clipboard().text()
        listed = "[" in text[:80] or ("(" in text[:80] and "\t" not in text)
        if not (listed and self.centres.place_all(text)):
            self.opener.paste()

    def focus_view(self) -> None:
        if self.workspace:
            self.workspace.main_view().setFocus()

    def event(self, event: QEvent) -> bool:
        # Space runs, except where the keyboard needs it to press, tick or open something.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            pressable = isinstance(self.focusWidget(), QAbstractButton | QTableView | QComboBox)
            if pressable and event.key() == Qt.Key.Key_Space:
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.banner.hide()
            if self.presenting:
                self.toggle_presenting()
        super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        data = event.mimeData()
        if event.source() is None and (loading.local_paths(data) or data.hasImage()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.welcome.set_hot(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.welcome.set_hot(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.welcome.set_hot(False)
        paths = loading.local_paths(event.mimeData())
        if not (paths and self.workspace and self.workspace.intercept(paths)):
            self.opener.content(event.mimeData())
        # Accepting a proposed move would have the file manager delete the original.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        exports = self.document.workers.exports
        if not self._may_close:
            self.opener.after_asking(self._allow_closing)
        if self._may_close and exports.jobs:
            self.banner.tell(f"{exports.jobs[0].doing}. The window closes when that is done.")
        if not self._may_close or exports.jobs:
            event.ignore()
            return
        if self.presenting:
            self.toggle_presenting()
        geometry, speed = bytes(self.saveGeometry().data()), self.run_bar.speed.value()
        preferences.remember(geometry=geometry, extra_width=self._extra_width, speed=speed)
        self.recovery.discard()
        self.document.workers.close()

    def _offer_recovery(self, found: tuple[Path, str] | None) -> None:
        def discard() -> None:
            self.document.workers.opening.submit(partial(copy.unlink, missing_ok=True))
            self.offer_recovery()

        if found:
            copy, name = found
            self.banner.ask(f"k-means Studio closed before your work on {name} was saved.")
            self.banner.offer("Recover", partial(self.opener.recover, copy))
            self.banner.offer("Discard", discard)

    def _make_room_for_messages(self) -> None:
        telling = not self.banner.isHidden()
        self.status_line.story.setVisible(not telling)
        self.status_line.status.setVisible(not (self.presenting or self.document.state is None))
        self.status_line.setVisible(telling or not self.presenting)

    def _allow_closing(self) -> None:
        self._may_close = True

    def _close_if_waiting(self) -> None:
        if self._may_close:
            self.close()

    def _lay_out(self) -> None:
        self._views = WorkspaceStack(self.document, self.sidebar)
        self._views.export_asked.connect(self.saver.export)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        self._splitter.addWidget(self._views)
        self._splitter.addWidget(self.sidebar)
        self._splitter.setStretchFactor(0, 1)
        self._studio = QWidget()
        layout = column(
            self.commands.bar, self.note, self._splitter, self.caption, self.run_bar, spacing=0
        )
        layout.setStretchFactor(self._splitter, 1)
        self._studio.setLayout(layout)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self._studio)
        self.setCentralWidget(self._pages)
        self.setStatusBar(self.status_line)

    def _connect(self) -> None:
        document, opener, welcome = self.document, self.opener, self.welcome
        document.changed.connect(self._refresh)
        document.told.connect(self.banner.tell)
        document.refused.connect(self._refuse)
        self.banner.toggled.connect(self._make_room_for_messages)
        document.workers.exports.idle.connect(self._close_if_waiting)
        opener.arrived.connect(self._open)
        opener.remedy.connect(self.banner.offer)
        opener.recent_changed.connect(self._list_recent)
        welcome.lesson_chosen.connect(opener.lesson)
        welcome.sample_chosen.connect(opener.sample)
        welcome.file_chosen.connect(self._open_recent)
        self.saver.saved.connect(self._show_title)
        self.commands.theme_chosen.connect(self.set_theme)
        document.history.indexChanged.connect(self.banner.forget_error)
        self.run_bar.entered.connect(self.focus_view)
        for command in (self.run_bar.step, self.run_bar.run):
            command.triggered.connect(self.banner.make_way)
        self.sidebar.switched.connect(self._size_sidebar)
        self._splitter.splitterMoved.connect(self._remember_sidebar)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def _restore(self) -> None:
        known = preferences.recall()
        self.resize((self.screen().availableSize() - _FRAME).boundedTo(_FIRST_SIZE))
        self.restoreGeometry(known.geometry)
        self._extra_width = known.extra_width
        if known.speed is not None:
            self.run_bar.speed.setValue(known.speed)

    def _follow_system(self) -> None:
        self.set_theme(None)

    def _refuse(self, message: str) -> None:
        self._may_close = False
        self.banner.refuse(message)

    def _open_recent(self, path: Path) -> None:
        self.opener.files([path])

    def _list_recent(self) -> None:
        self.welcome.list_recent(self.opener.recent())

    def _open(self, arrival: loading.Arrival | None) -> None:
        if arrival and not self._views.ready(arrival.state.mode, partial(self._open, arrival)):
            return
        self.banner.hide()
        self._noted = ()
        if arrival is None:
            if self.presenting:
                self.toggle_presenting()
            self.saver.begin(None, None)
            self.document.open(None)
            self.offer_recovery()
            return
        clean = None if arrival.recovered else arrival.state.work(arrival.results)
        self.saver.begin(clean, arrival.home)
        self.recovery.discard()
        self.recovery.replaces = arrival.recovered
        self.document.open(arrival.state, arrival.goal, arrival.results)
        if arrival.notes:
            self.banner.tell(" ".join(arrival.notes))
        if arrival.many and self.workspace:
            self.workspace.take_many(list(arrival.many))
        self.note.show_if_written()
        self.opened.emit()

    def _refresh(self, change: Change) -> None:
        if Change.OPENED in change:
            self._mount()
        self.run_bar.refresh()
        self.status_line.refresh()
        self.caption.say(self.status_line.status.text(), self.status_line.story.text())
        self.note.refresh()
        self.commands.refresh()
        if self.workspace:
            self.workspace.refresh(change)
            self.sidebar.refresh(change)
        self._show_title()
        problem = self.document.problem
        if Change.PROBLEM in change and problem:
            news = [note for note in problem.notes if note not in self._noted]
            self._noted = problem.notes
            if news and not self.banner.isVisible():
                self.banner.tell(" ".join(news))

    def _mount(self) -> None:
        state = self.document.state
        self.sidebar.clear()
        if self.workspace:
            self.workspace.clear()
        self.workspace = None
        if state:
            workspace = self.workspace = self._views.built[state.mode]
            self._views.setCurrentWidget(workspace)
            panels = [*workspace.panels, self.centres, self.restarts]
            self.sidebar.offer(panels, workspace.first_panel() or self.centres)
        self.commands.mount(self.workspace)
        self._pages.setCurrentWidget(self._studio if state else self.welcome)
        self._make_room_for_messages()
        self._size_sidebar()
        self.focus_view()

    def _show_title(self) -> None:
        state, path = self.document.state, self.saver.path
        name = path.name if path else state.source.origin.name if state else ""
        self.setWindowTitle(f"{'• ' * self.saver.unsaved}{name}{' — ' * bool(name)}k-means Studio")

    def _usual_width(self, panel: Panel) -> int:
        return min(panel.preferred_width + RAIL_WIDTH, self.width() - _LEAST_VIEW)

    def _size_sidebar(self) -> None:
        if panel := self.sidebar.current:
            width = min(self._usual_width(panel) + self._extra_width, self.sidebar.maximumWidth())
            self._splitter.setSizes([self.width() - width, width])

    def _remember_sidebar(self) -> None:
        if (panel := self.sidebar.current) and not self.sidebar.folded:
            self._extra_width = self.sidebar.width() - self._usual_width(panel)
