"""How live Compress feels: `python -m benchmarks.compress_window`. Needs a Unix."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.measure import DATA, print_table
from kmeans_studio.ui import app
from kmeans_studio.ui.window import MainWindow


def timed(window: MainWindow, act: Callable[[], object]) -> list[str]:
    """Milliseconds to the first new picture, the full picture and the end; and the worst stall."""
    document, loop, timer = window.document, QEventLoop(), QTimer(interval=2)
    earlier = window.workspace and window.workspace.rendition.frame
    start = last = time.perf_counter()
    first = full = stall = 0.0

    def tick() -> None:
        nonlocal start, last, first, full, stall
        now = time.perf_counter()
        stall, last = max(stall, now - last), now
        frame = window.workspace and window.workspace.rendition.frame
        if document.workers.opening.jobs:
            start = now  # Times count from the end of the decode; stalls count throughout.
        elif frame and (frame is not earlier or window.workspace.stage.result.patch):
            first = first or now - start
            full = full or (frame.final and frame is not earlier) * (now - start)
        if document.settled:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    act()
    loop.exec()
    timer.stop()
    return [f"{1000 * each:.0f}" if each else "" for each in (first, full, last - start, stall)]


def session(window: MainWindow, path: Path) -> Iterator[list[str]]:
    yield ["open", *timed(window, lambda: window.opener.files([path]))]
    view = window.workspace
    window.sidebar.show_panel(view.options)
    for name, act in (
        ("K to 32", lambda: window.run_bar.k.setValue(32)),
        ("dither to 50%", lambda: view.options.strength.setValue(50)),
        ("show the cloud", view.show_cloud.trigger),
        ("K to 256", lambda: window.run_bar.k.setValue(256)),
        ("light a swatch", lambda: view.rendition.choose(100)),
        ("error map", view.comparison.buttons["errors"].click),
    ):
        yield [name, *timed(window, act)]
    view.show_cloud.trigger()
    view.comparison.buttons["pair"].click()


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    sys.setswitchinterval(app._SWITCH_INTERVAL_S)
    application = QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        photo = Path(folder, "8MP.jpg")
        Image.open(DATA / "photos/Akihabara.jpg").crop((0, 0, 3264, 2448)).save(photo, quality=92)
        window = MainWindow()
        app.Collector(window)
        window.resize(1280, 720)
        window.show()
        list(session(window, DATA / "kodak/kodim01.png"))
        pictures = {"8 MP": photo, "24 MP": DATA / "photos/Louvre_24MP.jpg"}
        header = ("picture", "action", "first picture, ms", "full picture", "all done")
        rows = ([name, *row] for name, path in pictures.items() for row in session(window, path))
        print_table((*header, "worst stall (target: under 100)"), rows)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"\nPeak memory: {peak:.0f} MB (target: under 1,000)")
        window.document.workers.close()
        application.quit()


if __name__ == "__main__":
    main()
