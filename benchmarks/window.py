"""The window under load: how long each job takes, and the longest stall of the GUI thread.

Name parts to run only those: `python -m benchmarks.window photos points`.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from PySide6.QtCore import QPoint

from benchmarks.driver import Bench, Row
from benchmarks.measure import DATA, best_time, print_table
from benchmarks.segment import MAKE
from kmeans_studio.jobs.samples.catalogue import LESSONS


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

    from kmeans_studio.ui.points.scatter.scene import compose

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
    for title in ("Choose K", "Segments", "Rows"):
        yield bench.watch(f"1M x 10 CSV: {title}", lambda title=title: bench.panel(title))
    yield bench.export("1M x 10 CSV: export it labelled")
    yield bench.export("1M x 10 CSV: export the report", "Report")
    yield bench.watch("1M x 10 CSV: save the work", bench.window.saver.save)


def previewed(bench: Bench, name: str, act: Callable[[], object]) -> Row:
    """Also how long after the decode, or the change, the first new picture is up."""
    window, times = bench.window, {"since": time.perf_counter()}
    earlier = window.workspace.preview.frame

    def look(now: float) -> None:
        frame = window.workspace.preview.frame
        if bench.document.workers.opening.jobs:
            times["since"] = now
        elif frame and (frame is not earlier or window.workspace.stage.result.patch):
            times.setdefault("first", now - times["since"])

    _, takes, stall = bench.watch(name, act, look=look)
    return name, f"{takes}; first picture in {times['first']:.2f} s", stall


def photos(bench: Bench) -> Iterator[Row]:
    window = bench.window
    yield bench.open("0.4 MP photo: open and compress", DATA / "kodak/kodim05.png")
    with Image.open(DATA / "photos/Hokkaido.jpg") as image:
        image.resize((3264, 2448)).save(bench.folder / "eight.jpg", quality=92)
    view = window.workspace
    for size, path in (("8", bench.folder / "eight.jpg"), ("24", DATA / "photos/Louvre_24MP.jpg")):
        for name, act in (
            ("open and compress", partial(window.opener.files, [path])),
            ("change the dither", partial(view.options.strength.setValue, 50)),
            ("change K to 256", partial(window.run_bar.k.setValue, 256)),
        ):
            window.sidebar.show_panel(view.options)
            yield previewed(bench, f"{size} MP photo: {name}", act)
        yield bench.watch(f"{size} MP photo: show the colour cloud", view.show_cloud.trigger)
        yield bench.export(f"{size} MP photo: export")
        bench.watch("", view.show_cloud.trigger)
    yield "24 MP photo: peak memory (target 1,000 MB)", peak_memory(), ""
    yield bench.watch("24 MP photo: switch to Segment", window.switch_mode)


def scans(bench: Bench) -> Iterator[Row]:
    yield bench.open("MRI slice: open and segment", DATA / "mri/png/BrainT1Slice.png")
    slices, path = bench.window.workspace.slice_bar, bench.folder / "scan.nii"
    for kind in ("uint16", "float32"):
        name = f"512x512x400 {kind}"
        subprocess.run([sys.executable, "-c", MAKE, path, "400", kind], check=True)
        yield bench.open(f"{name}: open and segment", path)
        turns = [
            (axis.click, *[partial(slices.page, 1)] * 40) for axis in slices.axes.buttons.values()
        ]
        yield bench.watch(f"{name}: 40 slices on each axis", *chain(*turns), patient=True)
        yield bench.set_k(f"{name}: change K", 6)
        yield bench.export(f"{name}: export the labels", "Label map alone")
        yield f"{name}: peak memory (16-bit target 1,500 MB)", peak_memory(), ""
        bench.watch("", bench.window.opener.close_work)


def peak_memory() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6:,.0f} MB"


def huge(bench: Bench) -> Iterator[Row]:
    block = np.random.default_rng(2).gamma(2, 9, (100_000, 4)).round(2).tolist()
    lines = "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in block)
    (bench.folder / "long.csv").write_text("a,b,c,d\n" + lines * 100)
    np.save(bench.folder / "wide.npy", np.random.default_rng(3).normal(size=(500, 5000)))
    with Image.open(DATA / "photos/Louvre_24MP.jpg") as image:
        image.resize((12_000, 8000)).save(bench.folder / "large.jpg")
    del block, lines
    for name, file in (("10M x 4 CSV", "long.csv"), ("500 x 5,000 array", "wide.npy")):
        yield bench.open(f"{name}: open", bench.folder / file)
        yield bench.watch(f"{name}: run the search", bench.document.player.play)
        panels = (partial(bench.panel, title) for title in ("Centres", "Segments", "Rows"))
        yield bench.watch(f"{name}: Centres, Segments and Rows", *panels, patient=True)
        yield bench.export(f"{name}: export it labelled")
    np.save(bench.folder / "plane.npy", np.random.default_rng(4).random((50_000, 2)))
    bench.open("", bench.folder / "plane.npy")
    bench.set_k("", 1000)
    yield bench.watch("50,000 points: run the search at K=1,000", bench.document.player.play)
    yield bench.open("96 MP photo: open and compress", bench.folder / "large.jpg")
    yield bench.export("96 MP photo: export")


def first_run(bench: Bench) -> Iterator[Row]:
    for lesson in LESSONS:
        yield bench.watch(
            f"very first run: {lesson.title}", partial(bench.window.opener.lesson, lesson)
        )
    yield bench.open("very first run: a photo, dithered", DATA / "kodak/kodim05.png")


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
    parts = {
        part.__name__: part for part in (photos, scans, table, points, huge, many_files, first_run)
    }
    if len(sys.argv) != 2:
        # A process each, so that every part meets a cold window and has its own peak memory.
        for name in sys.argv[1:] or parts:
            subprocess.run([sys.executable, "-m", "benchmarks.window", name], check=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        if sys.argv[1] == "first_run":
            os.environ["NUMBA_CACHE_DIR"] = folder
        bench = Bench(Path(folder))

        def rows() -> Iterator[Row]:
            yield from parts[sys.argv[1]](bench)
            yield bench.watch("quit", bench.window.close)

        print_table(("in the window", "takes", "longest stall (target 100 ms)"), rows())


if __name__ == "__main__":
    main()
