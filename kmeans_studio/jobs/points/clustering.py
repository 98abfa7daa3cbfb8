"""A table from start to finish, for the command line and Python: prepare, choose K, fit."""

from dataclasses import dataclass, replace

from kmeans_studio.engine.run import solve
from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.analysis.sweep import Sweep, sweep_k
from kmeans_studio.jobs.points.problem import PointsProblem, prepare
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run


@dataclass(frozen=True, eq=False)
class Clustering:
    problem: PointsProblem
    run: Run
    snapshot: Snapshot
    sweep: Sweep | None = None


def cluster_table(
    table: Table, settings: Settings, run: Run, *, auto: bool = False, max_k: int | None = None
) -> Clustering:
    """With `auto`, a sweep up to `max_k` overrules the run's K."""
    # Given centres were chosen for the columns as they are.
    problem = prepare(table, replace(settings, raw=True) if run.placed else settings)
    if not auto:
        return Clustering(problem, run, solve(problem.dataset, problem.plan(run)))
    sweep, snapshot = sweep_k(problem, run, max_k)
    return Clustering(problem, sweep.run, snapshot, sweep)
