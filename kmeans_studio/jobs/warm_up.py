"""Does each job on a tiny sample, so that its kernels are ready before the user's first file."""

from collections import deque

from kmeans_studio import progress
from kmeans_studio.engine.run import snapshots
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.pixels import picture_from_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.compress import problem as compress
from kmeans_studio.jobs.compress import settings as compress_settings
from kmeans_studio.jobs.compress.result import finish, preview
from kmeans_studio.jobs.points import problem as points
from kmeans_studio.jobs.points import settings as points_settings
from kmeans_studio.jobs.points.scatter.dots import draw_dots
from kmeans_studio.jobs.points.scatter.moment import Colouring
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.points.scatter.regions import regions
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.samples.catalogue import drawn_points
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.jobs.samples.points import PRESETS
from kmeans_studio.jobs.segment import problem as segment
from kmeans_studio.jobs.segment import settings as segment_settings
from kmeans_studio.jobs.segment.result import Segmentation


def warm_up() -> None:
    for done, job in enumerate((_points, _segment, _compress)):
        progress.report("Preparing the engine", done / 3)
        job()


def _run(problem: Problem, run: Run) -> Snapshot:
    return deque(snapshots(problem.dataset, problem.plan(run)), maxlen=1)[0]


def _points() -> None:
    problem = points.prepare(
        drawn_points(PRESETS["blobs"].points(), ""), points_settings.Settings()
    )
    last = _run(problem, points_settings.DEFAULT_RUN)
    last.label()
    plane = project(problem)
    draw_dots(plane, Colouring(plane).dots(None, ()), plane.bounds, (8, 8))
    regions(plane, plane.place(last.centers), plane.bounds)


def _segment() -> None:
    picture = picture_from_array(phantom(32), Origin(""))
    problem = segment.prepare(picture, segment_settings.Settings())
    last = _run(problem, segment_settings.DEFAULT_RUN)
    Segmentation(problem, last.centers).measurements  # noqa: B018


def _compress() -> None:
    picture = picture_from_array(balloons(32), Origin(""))
    problem = compress.prepare(picture, compress_settings.Settings())
    last = _run(problem, compress_settings.DEFAULT_RUN)
    preview(problem, last)
    result = finish(problem, last)
    result.error_map()
    result.score_as("png")
