"""Drives the real window, timing each job and the longest stall of the GUI thread."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest

from kmeans_studio.ui.shell.app import launch
from kmeans_studio.ui.widgets import dialogs

Row = tuple[str, str, str]
LEFT = Qt.MouseButton.LeftButton


class Bench:
    def __init__(self, folder: Path) -> None:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
        dialogs.save_file = lambda _parent, _title, stem, suffixes: folder / (stem + suffixes[0])
        dialogs.ask_to_save = lambda *_: "discard"
        self.folder, self.window = folder, launch()
        sys.excepthook = sys.__excepthook__
        self.document = self.window.document
        self.document.refused.connect(lambda message: print("refused:", message, file=sys.stderr))
        self.window.resize(1280, 720)
        self.window.run_bar.speed.setValue(10)
        self.watch("", lambda: None)

    def watch(
        self,
        name: str,
        *acts: Callable[[], object],
        patient: bool = False,
        look: Callable[[float], object] | None = None,
    ) -> Row:
        """Do the acts a frame apart (or, if `patient`, each once the last is on screen) and wait
        for quiet. A 2 ms timer notes every gap, and calls `look` with the time."""
        loop, timer, todo = QEventLoop(), QTimer(interval=2), list(acts)
        began = last = acted = time.perf_counter()
        worst = 0.0

        def tick() -> None:
            nonlocal last, worst, acted
            now = time.perf_counter()
            worst, last = max(worst, now - last), now
            if look:
                look(now)
            if not self.document.settled if patient else now - acted < 0.016:
                return
            if todo:
                acted = now
                todo.pop(0)()
            elif self.document.settled:
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        return name, f"{last - began:.2f} s", f"{worst * 1000:.0f} ms"

    def open(self, name: str, path: Path) -> Row:
        return self.watch(name, lambda: self.window.opener.files([path]))

    def export(self, name: str, title: str = "") -> Row:
        def act() -> None:
            offered = self.window.saver.exports(self.window.workspace)
            self.window.saver.export(next(each for each in offered if each.title.startswith(title)))

        return self.watch(name, act)

    def set_k(self, name: str, k: int) -> Row:
        return self.watch(name, lambda: self.window.run_bar.k.setValue(k))

    def panel(self, title: str):
        if title in ("Segments", "Rows"):
            return self.window.workspace.pages.turn_to(title)
        sidebar = self.window.sidebar
        found = next(
            p for p, tab in sidebar.buttons.items() if p.title == title and tab.isVisible()
        )
        sidebar.show_panel(found)
        return found

    def drag(self, name: str, start: QPoint) -> Row:
        port = self.window.workspace.view.viewport()
        path = [start + QPoint(3 * n, n) for n in range(40)]
        moves = [lambda spot=spot: QTest.mouseMove(port, spot) for spot in path]
        press = lambda: QTest.mousePress(port, LEFT, pos=start)  # noqa: E731
        return self.watch(name, press, *moves, lambda: QTest.mouseRelease(port, LEFT, pos=path[-1]))
