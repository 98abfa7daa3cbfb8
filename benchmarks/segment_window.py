"""How Segment's window takes a 512x512x400 volume: `python -m benchmarks.segment_window`."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.measure import print_table
from benchmarks.segment import MAKE
from kmeans_studio.ui import app
from kmeans_studio.ui.window import MainWindow

SLICES_SCROLLED = 40


def timed(window: MainWindow, acts: Sequence[Callable[[], object]]) -> tuple[str, str]:
    """Mean milliseconds until each act is on screen, and the GUI thread's longest stall."""
    waiting, ticks = list(acts), [time.perf_counter()]
    loop, timer = QEventLoop(), QTimer(interval=1)

    def tick() -> None:
        ticks.append(time.perf_counter())
        if window.document.settled:
            (waiting.pop(0) if waiting else loop.quit)()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    stall = max(map(float.__sub__, ticks[1:], ticks))
    return f"{1000 * (ticks[-1] - ticks[0]) / len(acts):.0f}", f"{1000 * stall:.0f}"


def session(window: MainWindow, path: Path) -> Iterator[tuple[str, ...]]:
    yield "open", *timed(window, [partial(window.opener.files, [path])])
    view = window.workspace
    for choice in view.slice_bar.axes.buttons.values():
        timed(window, [choice.click])
        pages = [partial(view.slice_bar.page, 1)] * SLICES_SCROLLED
        yield f"next {choice.text().lower()} slice", *timed(window, pages)
    yield "K to 6", *timed(window, [partial(window.run_bar.k.setValue, 6)])
    window.sidebar.show_panel(view.options)
    yield "ignore the background", *timed(window, [view.options.background.click])
    export = partial(view.exports()[2].write, path.with_name("labels.nii.gz"))
    yield "export", *timed(window, [partial(window.document.workers.exports.submit, export)])
    timed(window, [partial(window.opener.arrived.emit, None)])


def rows(window: MainWindow, folder: Path) -> Iterator[tuple[object, ...]]:
    path = folder / "scan.nii"
    for kind, slices in (("uint16", 50), ("uint16", 400), ("float32", 400)):
        subprocess.run([sys.executable, "-c", MAKE, path, str(slices), kind], check=True)
        for row in session(window, path):
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            # The small volume is there to load the kernels.
            if slices == 400:
                yield kind, *row, peak


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    sys.setswitchinterval(app._SWITCH_INTERVAL_S)
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        studio = MainWindow()
        app.Collector(studio)
        studio.resize(1280, 720)
        studio.show()
        targets = ("worst stall (target: under 100)", "peak MB so far (16-bit: under 1,500)")
        print_table(("volume", "action", "ms", *targets), rows(studio, Path(scratch)))
        studio.close()
