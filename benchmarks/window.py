"""The window under load: how long each job takes, and the longest stall of the GUI thread.

With NUMBA_CACHE_DIR set to an empty folder, it times a first run, compiling included.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, QSettings, Qt, QTimer
from PySide6.QtTest import QTest

from benchmarks.measure import DATA, best_time, print_table
from kmeans_studio.ui import dialogs
from kmeans_studio.ui.app import launch

Row = tuple[str, str, str]
LEFT = Qt.MouseButton.LeftButton


class Bench:
    def __init__(self, folder: Path) -> None:
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
        dialogs.save_file = lambda _parent, _title, name, _filters: folder / name
        dialogs.ask_to_save = lambda *_: "discard"
        self.folder, self.window = folder, launch()
        sys.excepthook = sys.__excepthook__
        self.document = self.window.document
        self.document.refused.connect(lambda message: print("refused:", message, file=sys.stderr))
        self.window.resize(1280, 720)
        self.window.run_bar.speed.setValue(10)
        self.watch("", lambda: None)

    def watch(self, name: str, *acts: Callable[[], object]) -> Row:
        """Do each act a frame apart, then wait for quiet, while a 2 ms timer notes every gap."""
        loop, timer, todo = QEventLoop(), QTimer(interval=2), list(acts)
        began = last = acted = time.perf_counter()
        worst = 0.0

        def tick() -> None:
            nonlocal last, worst, acted
            now = time.perf_counter()
            worst, last = max(worst, now - last), now
            if now - acted < 0.016:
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


def points(bench: Bench) -> Iterator[Row]:
    np.save(bench.folder / "million.npy", np.random.default_rng(0).normal(size=(1_000_000, 2)))
    window, player = bench.window, bench.document.player
    yield bench.open("1M points: open", bench.folder / "million.npy")
    view, memory = window.workspace.view, psutil.Process()
    bench.set_k("", 100)
    bench.watch("", window.run_bar.random.trigger, window.workspace.regions.trigger)
    before = memory.memory_info().rss
    yield bench.watch("1M points: run 300 iterations at K=100, with regions", player.play)
    grown = (memory.memory_info().rss - before) / 1e6
    yield (
        f"1M points: memory gained over {player.snapshot.iteration} iterations",
        f"{grown:.0f} MB",
        "",
    )
    yield bench.watch(
        "1M points: scrub 40 times", *(lambda n=n: player.seek(n * 14) for n in range(40))
    )
    yield bench.drag("1M points: pan", QPoint(90, 20))
    yield bench.watch("1M points: zoom 30 times", *[lambda: view.box.scaleBy((0.97, 0.97))] * 30)
    middle = view.centroids.at[np.hypot(*view.centroids.at.T).argmin()]
    yield bench.drag("1M points: drag a centroid", view.to_pixel(*middle).toPoint())
    yield bench.export("1M points: export the figure", "Figure")
    bench.watch("", window.workspace.regions.trigger, view.fit)
    yield from recolouring(bench)


def recolouring(bench: Bench) -> Iterator[Row]:
    import pyqtgraph as pg

    from kmeans_studio.ui.points.scene import compose

    view = bench.window.workspace.view
    order, labels = view.shown.order, view.shown.labels

    def ours() -> None:
        view.shown = compose(order)
        view.viewport().grab()

    peer = pg.PlotWidget()
    peer.resize(view.size())
    item = pg.ScatterPlotItem(view.projection.x, view.projection.y, size=2, pen=None)
    peer.addItem(item)
    brushes = np.array([pg.mkBrush(colour) for colour in order.colours], object)

    def theirs() -> None:
        item.setBrush(brushes[labels])
        peer.grab()

    mine, other = best_time(ours, 10), best_time(theirs, 2)
    verdict = (
        f"{mine * 1000:.0f} ms, {other / mine:.0f}x ScatterPlotItem's {other:.2f} s (target 50x)"
    )
    peer.deleteLater()
    yield "1M points: recolour and paint a frame", verdict, ""


def table(bench: Bench) -> Iterator[Row]:
    random = np.random.default_rng(1)
    rows = (
        random.normal(size=(1_000_000, 10))
        + random.normal(0, 3, (6, 10))[random.integers(6, size=1_000_000)]
    )
    header = ",".join("abcdefghij")
    np.savetxt(bench.folder / "million.csv", rows, "%.4f", ",", header=header, comments="")
    yield bench.open("Mall customers: open", DATA / "tables/clean/Mall_Customers.csv")
    yield bench.open("1M x 10 CSV: open", bench.folder / "million.csv")
    bench.set_k("", 6)
    yield bench.watch("1M x 10 CSV: run the search at K=6", bench.document.player.play)
    for title in ("Choose K", "Profiles", "Rows"):
        yield bench.watch(f"1M x 10 CSV: {title}", lambda title=title: bench.panel(title))
    yield bench.export("1M x 10 CSV: export it labelled")
    yield bench.export("1M x 10 CSV: export the report", "Report")
    yield bench.watch("1M x 10 CSV: save the work", bench.window.saver.save)


def photos(bench: Bench) -> Iterator[Row]:
    yield bench.open("0.4 MP photo: open and compress", DATA / "kodak/kodim05.png")
    with Image.open(DATA / "photos/Hokkaido.jpg") as image:
        image.resize((3264, 2448)).save(bench.folder / "eight.jpg", quality=92)
    for size, path in (("8", bench.folder / "eight.jpg"), ("24", DATA / "photos/Louvre_24MP.jpg")):
        yield bench.open(f"{size} MP photo: open and compress", path)
        yield bench.set_k(f"{size} MP photo: change K to 256", 256)
        plain = replace(bench.document.state.recipe.settings, dither="ordered")
        yield bench.watch(
            f"{size} MP photo: change the dither",
            lambda s=plain: bench.document.edit("", settings=s),
        )
        yield bench.export(f"{size} MP photo: export")
    yield bench.watch("24 MP photo: switch to Segment", bench.window.switch_mode)


def scans(bench: Bench) -> Iterator[Row]:
    yield bench.open("MRI slice: open and segment", DATA / "mri/png/BrainT1Slice.png")
    brain = DATA / "mri/nifti/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"
    yield bench.open("8.7M voxels: open and segment", brain)
    yield bench.set_k("8.7M voxels: change K", 6)
    yield bench.export("8.7M voxels: export")


def many_files(bench: Bench) -> Iterator[Row]:
    others = DATA / "tables/clean/penguins.csv", DATA / "mri/nifti/example4d.nii.gz"
    paths = [path for photo in sorted(DATA.glob("kodak/*.png")) for path in (photo, *others)] * 2
    held, stalls = [], []
    for path in paths[:112]:
        stalls.append(int(bench.open("", path)[2].split()[0]))
        held.append(psutil.Process().memory_info().rss / 1e6)
    growth = f"{np.mean(held[12:24]):.0f} MB, then {np.mean(held[-12:]):.0f} MB"
    yield "100 files in turn: memory at the first and last dozen", growth, f"{max(stalls)} ms"


def main() -> None:
    parts = {part.__name__: part for part in (photos, scans, table, points, many_files)}
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder))
        rows = (row for name in sys.argv[1:] or parts for row in parts[name](bench))
        print_table(("in the window", "takes", "longest stall (target 100 ms)"), rows)
        print_table(("", "", ""), [bench.watch("quit", bench.window.close)])


if __name__ == "__main__":
    main()
