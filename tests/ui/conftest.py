"""The real window, with its settings isolated and its dialogs answered from a script."""

import gc
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent, QMimeData, QPointF, QSettings, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from kmeans_studio.jobs.samples.catalogue import LESSONS
from kmeans_studio.ui.shell.window import MainWindow
from kmeans_studio.ui.widgets import dialogs

# The first run compiles the kernels.
PATIENCE_MS = 180_000
DIALOGS = (
    *("open_files", "open_file", "choose_folder", "save_file", "pick_colour"),
    *("confirm", "ask_to_save", "unexpected_error"),
)


class Studio:
    """Does what a user does. Append to `answers` what the next dialogs should return."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window, self.document = qtbot, window, window.document
        self.answers, self.asked = [], []
        self.question = ""

    @property
    def workspace(self):
        return self.window.workspace

    @property
    def status(self):
        return self.window.status_line.status.text()

    @property
    def story(self):
        return self.window.status_line.story.text()

    @property
    def message(self):
        banner = self.window.banner
        return banner.message.text() if banner.isVisible() else ""

    def action(self, name):
        return self.window.findChild(QAction, name)

    def settle(self):
        """Wait until all work has ended and been shown."""
        for _ in range(2):
            self.qtbot.waitUntil(lambda: self.document.settled, timeout=PATIENCE_MS)
            QApplication.processEvents()

    @contextmanager
    def holding(self, worker):
        """Keep a worker busy. An edit drops jobs that have not begun, so wait until this has."""
        begun, released = threading.Event(), threading.Event()
        worker.submit(lambda: (begun.set(), released.wait()))
        try:
            self.qtbot.waitUntil(begun.is_set, timeout=PATIENCE_MS)
            yield
        finally:
            released.set()

    def drop(self, *paths, wait=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        middle = self.window.rect().center()
        rest = (
            Qt.DropAction.CopyAction,
            data,
            Qt.MouseButton.LeftButton,
            Qt.KeyboardModifier.NoModifier,
        )
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(middle), *rest))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(middle), *rest))
        if wait:
            self.settle()

    def click(self, widget, at=None, button=Qt.MouseButton.LeftButton, wait=True):
        self.qtbot.mouseClick(widget, button, pos=widget.rect().center() if at is None else at)
        if wait:
            self.settle()

    def drag(self, widget, *path, release=True):
        self.qtbot.mousePress(widget, Qt.MouseButton.LeftButton, pos=path[0])
        for spot in path[1:]:
            self.qtbot.mouseMove(widget, spot)
        if release:
            self.qtbot.mouseRelease(widget, Qt.MouseButton.LeftButton, pos=path[-1])
        self.settle()

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier, wait=True):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifier)
        if wait:
            self.settle()

    def type_into(self, field, text):
        """Replace a line edit's or a spin box's text, and press Enter."""
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, str(text))
        self.qtbot.keyClick(field, Qt.Key.Key_Return)
        QApplication.processEvents()
        self.window.focus_view()
        self.settle()

    def panel(self, title):
        """Click a button of the side bar, and return its panel."""
        buttons = self.window.sidebar.buttons
        panel = next(each for each in buttons if each.title == title and buttons[each].isVisible())
        self.click(buttons[panel])
        return panel

    def page(self, title):
        """Click Plot, Segments or Rows, and return that page."""
        self.click(self.workspace.switch.buttons[title])
        return self.workspace.pages.currentWidget()

    def rename(self, row, name):
        table = self.panel("Centres").table
        self.click(table.viewport(), table.visualRect(table.model().index(row, 0)).center())
        self.press(Qt.Key.Key_F2)
        self.type_into(QApplication.focusWidget(), name)

    def sample(self, name):
        if card := self.window.welcome.samples.get(name):
            self.click(card)
        else:
            self.lesson([lesson.sample for lesson in LESSONS].index(name))

    def lesson(self, index):
        self.click(self.window.welcome.lessons[index])

    def run(self):
        self.window.focus_view()
        self.press(Qt.Key.Key_F5)

    def export(self, target, title=None):
        """By Ctrl+E, or by the entry of the Export menu whose title starts so."""
        self.answers.append(Path(target))
        if title is None:
            self.press(Qt.Key.Key_E, Qt.KeyboardModifier.ControlModifier)
        else:
            menu = self.window.commands.export_menu
            menu.popup(self.window.geometry().center())
            entry = next(each for each in menu.actions() if each.text().startswith(title))
            self.click(menu, menu.actionGeometry(entry).center())
            self.window.activateWindow()
            self.qtbot.waitUntil(self.window.isActiveWindow)
        return Path(target)

    def save(self, target):
        self.answers.append(Path(target))
        self.action("save_as").trigger()
        self.settle()
        return Path(target)


@pytest.fixture
def studio(qtbot, tmp_path_factory, monkeypatch):
    # As in the app: a collection on a worker, or inside a restyle, would delete widgets under Qt.
    gc.disable()
    folder = str(tmp_path_factory.mktemp("settings"))
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
    window = MainWindow()
    driver = Studio(qtbot, window)

    def answering(name):
        def answer(_parent, text, *_):
            driver.asked.append(name)
            driver.question = text
            assert driver.answers, f"an unexpected dialog: {name}"
            return driver.answers.pop(0)

        return answer

    for name in DIALOGS:
        monkeypatch.setattr(dialogs, name, answering(name))
    window.resize(1280, 720)
    window.run_bar.speed.setValue(window.run_bar.speed.maximum())
    with qtbot.waitActive(window):
        window.show()
        window.activateWindow()
    yield driver
    driver.answers[:] = ["discard"]
    window.close()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=PATIENCE_MS)
    workers = window.document.workers.all
    qtbot.waitUntil(lambda: not any(each.isRunning() for each in workers), timeout=PATIENCE_MS)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
