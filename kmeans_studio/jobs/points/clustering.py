"""A table from start to finish, for the command line and Python: prepare, choose K, fit."""

from dataclasses import replace

from kmeans_studio.engine.run import solve
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.points.analysis.sweep import sweep_k
from kmeans_studio.jobs.points.exports import PointsOutcome
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run


def cluster_table(
    table: Table, settings: Settings, run: Run, *, auto: bool = False, max_k: int | None = None
) -> PointsOutcome:
    """With `auto`, a sweep up to `max_k` overrules the run's K."""
    # Given centres were chosen for the columns as they are.
    problem = prepare(table, replace(settings, raw=True) if run.placed else settings)
    if auto:
        sweep, snapshot = sweep_k(problem, run, max_k)
        run = sweep.run
    else:
        sweep, snapshot = None, solve(problem.dataset, problem.plan(run))
    return PointsOutcome(problem, run, snapshot, Presentation.plain(len(snapshot.centers)), sweep)
