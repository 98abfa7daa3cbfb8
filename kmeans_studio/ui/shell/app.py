"""Starts the application around the window."""

import gc
import signal
import sys
import traceback
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QCoreApplication, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication

from kmeans_studio.jobs.mode import Mode
from kmeans_studio.ui.shell.window import MainWindow
from kmeans_studio.ui.shell.workspace_stack import workspace_class
from kmeans_studio.ui.widgets import dialogs

# A paint takes the GIL hundreds of times, and by default may wait 5 ms for a busy worker at each.
_SWITCH_INTERVAL_S = 0.0002
_FIRST_PAINT_MS = 100
_COLLECT_EVERY_MS = 500


class CrashReporter(QObject):
    """Shows an unexpected exception, from any thread, and lets the user save."""

    _raised = Signal(str)

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._showing = window, False
        self._seen: set[str] = set()
        self._raised.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def hook(
        self, kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        sys.__excepthook__(kind, error, trace)
        self._raised.emit("".join(traceback.format_exception(kind, error, trace)))

    def _show(self, details: str) -> None:
        # A fault in painting recurs at every frame, and must not bury the window in dialogs.
        if self._showing or details in self._seen:
            return
        self._showing = True
        self._seen.add(details)
        try:
            if dialogs.unexpected_error(self._window, details):
                self._window.saver.save(ask=True)
        finally:
            self._showing = False


class Collector(QObject):
    """Collects cycles on the GUI thread alone, since a worker must never finalise a widget."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        gc.disable()
        self._modules = 0
        self._timer = QTimer(self, interval=_COLLECT_EVERY_MS)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def _collect(self) -> None:
        # What imports and the compiler build lives for ever, and walking it would stall the window.
        if len(sys.modules) != self._modules or gc.get_count()[0] > 50_000:
            self._modules = len(sys.modules)
            gc.freeze()
        else:
            gc.collect()


def _warm_up() -> None:
    for mode in Mode:
        workspace_class(mode)
    from kmeans_studio.jobs.warm_up import warm_up

    warm_up()


def _start_warm_up(window: MainWindow) -> None:
    if window.document.state is None:
        job = window.document.workers.tasks.submit(_warm_up, doing="Preparing the engine")
        # Real work needs the compiler more than warming up the other modes does.
        window.opener.arrived.connect(lambda _: job.cancel())


def _application() -> QCoreApplication:
    return QApplication.instance() or QApplication(["kmeans-studio"])


def launch() -> MainWindow:
    """The window, on screen, in a process that is set up for it."""
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    _application().setApplicationName("k-means Studio")
    window = MainWindow()
    Collector(window)
    sys.excepthook = CrashReporter(window).hook
    signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, window.close))
    window.show()
    return window


def run(files: Sequence[Path]) -> int:
    window = launch()
    window.opener.files(files)
    if files:
        window.opened.connect(window.offer_recovery, Qt.ConnectionType.SingleShotConnection)
    else:
        window.offer_recovery()
        QTimer.singleShot(_FIRST_PAINT_MS, window, partial(_start_warm_up, window))
    return _application().exec()
