"""Does each job on a tiny sample, so that its kernels are ready before the user's first file."""

from collections import deque
from typing import Any

from kmeans_studio import progress
from kmeans_studio.engine.run import snapshots
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.images.pixels import picture_from_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.compress.result import finish, preview
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points.scatter.dots import draw_dots
from kmeans_studio.jobs.points.scatter.moment import Colouring
from kmeans_studio.jobs.points.scatter.projection import project
from kmeans_studio.jobs.points.scatter.regions import regions
from kmeans_studio.jobs.problem import Source
from kmeans_studio.jobs.samples.catalogue import LESSONS, sample_source
from kmeans_studio.jobs.samples.pictures import balloons, phantom
from kmeans_studio.jobs.segment.result import Segmentation


def rehearse() -> None:
    for done, job in enumerate((_points, _segments, _photo)):
        progress.report("Preparing the engine", done / 3)
        job()


def _run(mode: Mode, source: Source) -> tuple[Any, Snapshot]:
    recipe = mode.default_recipe()
    problem = mode.prepare(source, recipe.settings)
    return problem, deque(snapshots(problem.dataset, problem.plan(recipe.run)), maxlen=1)[0]


def _points() -> None:
    problem, last = _run(Mode.POINTS, sample_source(LESSONS[0].sample))
    last.label()
    plane = project(problem)
    draw_dots(plane, Colouring(plane).dots(None, ()), plane.bounds, (8, 8))
    regions(plane, plane.place(last.centers), plane.bounds)


def _segments() -> None:
    problem, last = _run(Mode.SEGMENT, picture_from_array(phantom(32), Origin("")))
    Segmentation(problem, last.centers).volume()


def _photo() -> None:
    problem, last = _run(Mode.COMPRESS, picture_from_array(balloons(32), Origin("")))
    preview(problem, last)
    finish(problem, last).error_map()
