"""The window's actions, and the menus and top bar that show them."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QFrame, QMainWindow, QMenu, QToolButton, QWidget

from kmeans_studio.jobs.mode import Mode, modes_for
from kmeans_studio.jobs.samples.catalogue import LESSONS, SAMPLES
from kmeans_studio.ui.model import preferences
from kmeans_studio.ui.model.document import Change, Document
from kmeans_studio.ui.shell.help import show_about, show_shortcuts
from kmeans_studio.ui.shell.opener import Opener
from kmeans_studio.ui.shell.panels.run_bar import RunBar
from kmeans_studio.ui.shell.saving import Saver
from kmeans_studio.ui.widgets import theme
from kmeans_studio.ui.widgets.controls import (
    ElidedLabel,
    Segmented,
    action,
    caption,
    divider,
    finish_typing,
    row,
    tool,
)
from kmeans_studio.ui.widgets.workspace import Workspace

_THEMES = {"system": "Follow the &system", "light": "&Light", "dark": "&Dark"}


class Command(NamedTuple):
    name: str
    text: str
    slot: Callable[[], object]
    icon: str = ""
    keys: str = ""


class Commands(QObject):
    theme_chosen = Signal(str)

    def __init__(
        self,
        window: QMainWindow,
        document: Document,
        saver: Saver,
        opener: Opener,
        own: Iterable[Command],
    ) -> None:
        """`own` are the commands on the window's own parts."""
        super().__init__(window)
        self._window, self._document, self._saver, self._opener = window, document, saver, opener
        self._workspace: Workspace | None = None
        history = document.history
        table: tuple[tuple[str, str, Callable[[], object], str, str], ...] = (
            ("open", "&Open…", opener.ask, "folder-open-outline", "Ctrl+O"),
            ("open_folder", "Open &folder…", opener.ask_folder, "", "Ctrl+Shift+O"),
            ("home", "&Close", opener.close_work, "home-outline", "Ctrl+W"),
            ("save", "&Save", saver.save, "content-save-outline", "Ctrl+S"),
            ("save_as", "Save &as…", partial(saver.save, ask=True), "", "Ctrl+Shift+S"),
            ("export", "&Export…", self._export_first, "export-variant", "Ctrl+E"),
            ("apply", "A&pply saved work to a file…", opener.ask_to_apply, "", ""),
            ("quit", "&Quit", window.close, "", "Ctrl+Q"),
            ("undo", "&Undo", history.undo, "undo", "Ctrl+Z"),
            ("redo", "&Redo", history.redo, "redo", "Ctrl+Shift+Z Ctrl+Y"),
            ("from_zero", "Count from &0, as courses do", self._renumber, "", ""),
            ("shortcuts", "&Keyboard shortcuts", self._show_shortcuts, "keyboard-outline", "F1"),
            ("about", "&About k-means Studio", partial(show_about, window), "", ""),
            *own,
        )
        self.named: dict[str, QAction] = {}
        for name, text, slot, icon, keys in table:
            self.named[name] = action(window, text, slot, icon=icon, keys=tuple(keys.split()))
            self.named[name].setObjectName(name)
        self.named["from_zero"].setCheckable(True)
        self.named["home"].setToolTip("Close this work, and go to the lessons and samples")
        self.export_menu = QMenu("E&xport as", window)
        self.export_menu.aboutToShow.connect(self._list_exports)
        self._recent = QMenu("Open &recent", window)
        self._recent.aboutToShow.connect(self._list_recent)
        self._menus: dict[str, QMenu] = {}
        self._switch: QWidget | None = None
        self.bar = self._build_bar()

    def refresh(self) -> None:
        document, named = self._document, self.named
        state, history = document.state, document.history
        modes = modes_for(state.source) if state else ()
        for name, enabled in (
            *(("home", state), ("copy", state), ("next_panel", state), ("focus_view", state)),
            *(("save", state), ("save_as", state), ("note", state), ("present", state)),
            *(("undo", history.canUndo()), ("redo", history.canRedo())),
            *(("export", document.result), ("switch", len(modes) > 1)),
        ):
            named[name].setEnabled(bool(enabled))
        for name, verb in (("undo", history.undoText()), ("redo", history.redoText())):
            named[name].setText(f"&{name.title()} {verb[:1].lower()}{verb[1:]}".strip())
            named[name].setIconText(name.title())
            named[name].setToolTip(named[name].text().replace("&", ""))
        named["note"].setText("Show the &note" if state and state.write_up.notes else "Add a &note")
        self.export_menu.setEnabled(document.snapshot is not None)
        self._export_button.setEnabled(document.snapshot is not None)
        self._export_button.setToolTip("" if document.snapshot else "Press Run first")
        for mode, choice in self.modes.buttons.items():
            choice.setVisible(mode in modes)
        self.modes.setVisible(len(modes) > 1)
        self._show_switch(self._workspace.switch if self._workspace else None)
        if state:
            self.modes.select(state.mode)
            self._name.setText(state.source.origin.name)

    def _show_switch(self, switch: QWidget | None) -> None:
        """A workspace's own, where the modes are."""
        if switch is not self._switch:
            if self._switch:
                self._switch.hide()
            if switch:
                self._middle.addWidget(switch)
                switch.show()
            self._switch = switch

    def mount(self, workspace: Workspace | None) -> None:
        self._workspace, commands = workspace, workspace.commands if workspace else []
        # Its entries hold the data that they would write.
        self.export_menu.clear()
        menu = self._menus["Tools"]
        for old in menu.actions():
            menu.removeAction(old)
        menu.addActions(commands)
        menu.menuAction().setVisible(bool(commands))

    def build_menus(self, run: RunBar, cancel: QAction) -> None:
        window = self._window
        samples, themes = QMenu("Open a sa&mple", window), QMenu("&Theme", window)
        for lesson in LESSONS:
            samples.addAction(
                action(window, f"Lesson: {lesson.title}", partial(self._opener.lesson, lesson))
            )
        samples.addSeparator()
        samples.addActions(
            [action(window, name, partial(self._opener.sample, name)) for name in SAMPLES]
        )
        group = QActionGroup(self)
        for choice, title in _THEMES.items():
            command = action(window, title, partial(self.theme_chosen.emit, choice), checkable=True)
            command.setChecked(choice == preferences.recall().theme)
            themes.addAction(group.addAction(command))
        menus: dict[str, tuple[str | QAction | QMenu | None, ...]] = {
            "File": (
                *("open", "open_folder", self._recent, samples, None, "save", "save_as", "apply"),
                *(None, "export", self.export_menu, None, "home", "quit"),
            ),
            "Edit": ("undo", "redo", None, "copy", "paste", None, "note"),
            "Run": (
                *(run.run, run.pause, run.step, run.back, run.reset, run.half_steps, None),
                *(run.random, run.improve, run.more, run.fewer, None, cancel),
            ),
            "Tools": (),
            "View": (
                "present",
                "from_zero",
                None,
                "switch",
                "next_panel",
                "focus_view",
                None,
                themes,
            ),
            "Help": ("shortcuts", "about"),
        }
        for title, entries in menus.items():
            menu = self._menus[title] = QMenu(f"&{title}", window)
            window.menuBar().addMenu(menu)
            for entry in entries:
                if entry is None:
                    menu.addSeparator()
                elif isinstance(entry, QMenu):
                    menu.addMenu(entry)
                else:
                    menu.addAction(self.named[entry] if isinstance(entry, str) else entry)

    def _build_bar(self) -> QFrame:
        named = self.named
        self._name = ElidedLabel("heading")
        self.modes = Segmented({mode: mode.title() for mode in Mode})
        self.modes.chosen.connect(self._choose_mode)
        for mode, choice in self.modes.buttons.items():
            choice.setToolTip(mode.description.purpose)
        self._export_button = QToolButton()
        self._export_button.setText("Export")
        self._export_button.setIcon(theme.icon("export-variant", "on_accent"))
        self._export_button.setProperty("role", "primary")
        self._export_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._export_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self._export_button.setMenu(self.export_menu)
        left = row(tool(named["home"], text=False), tool(named["open"]), divider(), self._name)
        left.setStretchFactor(self._name, 1)
        right = row(None, *(tool(named[name], text=False) for name in ("undo", "redo")), divider())
        right.addWidget(tool(named["save"]))
        right.addWidget(self._export_button)
        self._middle = row(self.modes)
        layout = row(left, self._middle, right, margin=6, spacing=12)
        layout.setStretch(0, 1)
        layout.setStretch(2, 1)
        bar = QFrame()
        bar.setObjectName("top")
        bar.setLayout(layout)
        return bar

    def _choose_mode(self) -> None:
        state = self._document.state
        if state and self.modes.value is not state.mode:
            self.named["switch"].trigger()

    def _renumber(self) -> None:
        self._document.first_number = 0 if self.named["from_zero"].isChecked() else 1
        self._document.announce(Change.LOOKS)

    def _export_first(self) -> None:
        if offered := self._saver.exports(self._workspace):
            self._saver.export(offered[0])

    def _list_exports(self) -> None:
        finish_typing()
        self.export_menu.clear()
        saver = self._saver
        for export in saver.exports(self._workspace):
            entry = action(
                self.export_menu, caption(export.title) + "…", partial(saver.export, export)
            )
            self.export_menu.addAction(entry)

    def _list_recent(self) -> None:
        self._recent.clear()
        opener = self._opener
        for path in opener.recent():
            self._recent.addAction(
                action(self._recent, caption(path.name), partial(opener.files, [path]))
            )
        self._recent.addSeparator()
        self._recent.addAction(action(self._recent, "Clear this list", opener.forget_recent))

    def _show_shortcuts(self) -> None:
        menus = {title: menu.actions() for title, menu in self._menus.items()}
        workspace = self._workspace
        show_shortcuts(self._window, menus, workspace.view_keys if workspace else {})
