"""Does each job on a tiny sample, so that its kernels are ready before the user's first file."""

from collections import deque
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kmeans_studio import progress
from kmeans_studio.engine.run import snapshots
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.picture import Animation, Picture
from kmeans_studio.files.images.pixels import picture_from_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.files.tables.read import read_table
from kmeans_studio.files.tables.text import HEAD_LINES
from kmeans_studio.jobs.compress import problem as compress
from kmeans_studio.jobs.compress import settings as compress_settings
from kmeans_studio.jobs.compress.result import finish, preview
from kmeans_studio.jobs.points import problem as points
from kmeans_studio.jobs.points import settings as points_settings
from kmeans_studio.jobs.points.analysis.sweep import sweep_k
from kmeans_studio.jobs.points.prepare.derivation import Derivation
from kmeans_studio.jobs.points.prepare.order_columns import guess_orders
from kmeans_studio.jobs.points.prepare.orders import customers
from kmeans_studio.jobs.points.scatter.dots import draw_dots
from kmeans_studio.jobs.points.scatter.moment import Colouring
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.points.scatter.regions import regions
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.samples.catalogue import drawn_points
from kmeans_studio.jobs.samples.orders import order_lines
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.jobs.samples.points import PRESETS
from kmeans_studio.jobs.segment import problem as segment
from kmeans_studio.jobs.segment import settings as segment_settings
from kmeans_studio.jobs.segment.result import Segmentation


def warm_up() -> None:
    """The commonest jobs first, since the window stops this when work is opened."""
    jobs = (_points, _segment, _compress, _table, _orders, _textbook, _scans, _animation)
    for done, job in enumerate(jobs):
        progress.report("Preparing the engine", done / len(jobs))
        job()


def _run(problem: Problem, run: Run) -> Snapshot:
    return deque(snapshots(problem.dataset, problem.plan(run)), maxlen=1)[0]


def _picture() -> Picture:
    # With a flat border, as screenshots and many photos have.
    pixels = np.pad(balloons(32), ((8, 8), (8, 8), (0, 0)))
    return picture_from_array(pixels, Origin(""))


def _points() -> None:
    problem = points.prepare(
        drawn_points(PRESETS["blobs"].points(), ""), points_settings.Settings()
    )
    last = _run(problem, points_settings.DEFAULT_RUN)
    last.label()
    plane = project(problem)
    draw_dots(plane, Colouring(plane).dots(None, ()), plane.bounds, (8, 8))
    regions(plane, plane.place(last.centers), plane.bounds)


def _orders() -> None:
    header, lines = order_lines().split("\n", 1)
    with TemporaryDirectory() as folder:
        path = Path(folder, "orders.csv")
        path.write_text(f"{header}\n{lines * (HEAD_LINES // len(lines.splitlines()) + 1)}", "utf-8")
        table = read_table(path, whole=False)
        customers(table, Derivation(guess_orders(table)))


def _segment(source: Scan | Picture | None = None, *, clean: bool = False) -> None:
    source = source or picture_from_array(phantom(32), Origin(""))
    settings = segment_settings.Settings(ignore_background=clean, denoise=clean)
    problem = segment.prepare(source, settings)
    last = _run(problem, segment_settings.DEFAULT_RUN)
    Segmentation(problem, last.centers).measurements  # noqa: B018


def _compress() -> None:
    picture = _picture()
    problem = compress.prepare(picture, compress_settings.Settings())
    last = _run(problem, compress_settings.DEFAULT_RUN)
    preview(problem, last)
    result = finish(problem, last)
    result.error_map()
    result.score_as("png")


def _table() -> None:
    # Enough rows for the search to work on a coreset.
    for rows, max_k in ((60, 3), (50_000, 2)):
        table = drawn_points(PRESETS["uniform"].points(rows), "")
        sweep_k(
            points.prepare(table, points_settings.Settings()), points_settings.DEFAULT_RUN, max_k
        )


def _textbook() -> None:
    problem = compress.prepare(_picture(), compress_settings.Settings(textbook=True))
    finish(problem, _run(problem, compress_settings.TEXTBOOK_RUN))


def _scans() -> None:
    _segment(_picture())
    _segment(clean=True)
    for kind in (np.int16, np.uint16):
        _segment(Scan.of_array(phantom(32).astype(kind), Origin("")))


def _animation() -> None:
    still = _picture()
    frames = Animation(np.stack([still.pixels, still.pixels[::-1]]), (100, 100))
    problem = compress.prepare(
        replace(still, animation=lambda: frames), compress_settings.Settings()
    )
    finish(problem, _run(problem, compress_settings.DEFAULT_RUN)).encode("gif")
