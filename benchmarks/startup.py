"""Start-up: the window beside a bare pyqtgraph window, --help, and the very first run."""

import os
import sys
import tempfile

from benchmarks.measure import DATA, print_table, whole_process

BARE = """
import PySide6.QtWidgets, pyqtgraph
app = pyqtgraph.mkQApp()
window = pyqtgraph.PlotWidget()
window.resize(1320, 820)
window.show()
"""
OURS = """
import kmeans_studio.__main__, kmeans_studio.cli.main
from kmeans_studio.ui.shell.app import launch
window = launch()
"""
UNTIL_PAINTED = """
import os, PySide6.QtTest
PySide6.QtTest.QTest.qWaitForWindowExposed(window)
window.repaint()
os._exit(0)
"""
STUDIO = (sys.executable, "-m", "kmeans_studio")


def fastest(*command: object, repeats: int = 7) -> float:
    return min(whole_process(command)[0] for _ in range(repeats))


def rows(folder: str):
    bare, ours = (fastest(sys.executable, "-c", code + UNTIL_PAINTED) for code in (BARE, OURS))
    yield "window painted", f"{ours:.2f} s, {ours / bare:.2f}x a bare one (target 1.5x)", ""
    yield "`--help`", f"{fastest(*STUDIO, '--help'):.2f} s", ""
    fit = "import kmeans_studio as ks, numpy; ks.fit(numpy.random.rand(300, 2), 3)"
    jobs = {
        "`cluster`, 200 rows": (
            *STUDIO,
            "cluster",
            DATA / "tables/clean/Mall_Customers.csv",
            "-k",
            5,
        ),
        "`compress`, 0.4 MP": (
            *STUDIO,
            "compress",
            DATA / "kodak/kodim05.png",
            "-o",
            folder,
            "--force",
        ),
        "`segment`, one slice": (*STUDIO, "segment", DATA / "mri/png/BrainT1Slice.png", "-k", 4),
        "Python: import and `fit`, 300 points": (sys.executable, "-c", fit),
    }
    for number, (name, command) in enumerate(jobs.items()):
        os.environ["NUMBA_CACHE_DIR"] = f"{folder}/cache{number}"
        first = fastest(*command, repeats=1)
        yield name, f"{fastest(*command, repeats=3):.2f} s", f"{first:.1f} s"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("whole process", "takes", "very first run, compiling"), rows(scratch))
