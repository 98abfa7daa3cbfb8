"""A table from start to finish, for the command line and Python: prepare, choose K, fit."""

from dataclasses import replace

from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.labels import Presentation, WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.narration import count
from kmeans_studio.jobs.points.analysis.sweep import sweep_k
from kmeans_studio.jobs.points.exports import PointsOutcome
from kmeans_studio.jobs.points.prepare.lookup import require_columns
from kmeans_studio.jobs.points.problem import PointsProblem, prepare
from kmeans_studio.jobs.points.settings import Settings
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.work.model import Result, Work


def cluster_table(
    table: Table,
    settings: Settings,
    run: Run,
    *,
    auto: bool = False,
    max_k: int | None = None,
    names: tuple[str, ...] = (),
    write_up: WriteUp | None = None,
) -> PointsOutcome:
    """With `auto`, a sweep up to `max_k` overrules the run's K. `names` are for the segments."""
    if not auto:
        _check_names(names, run.k)
    if run.placed:
        # Given centres were chosen for the columns as they are.
        derivation = replace(settings.derivation, automatic=False)
        settings = replace(settings, raw=True, derivation=derivation)
    problem = prepare(table, settings)
    if auto:
        sweep, snapshot = sweep_k(problem, run, max_k)
        run = sweep.run
    else:
        sweep, snapshot = None, solve(problem.dataset, problem.plan(run))
    _check_names(names, len(snapshot.centers))
    plain = Presentation.plain(len(snapshot.centers))
    presentation = replace(plain, names=names or plain.names)
    if write_up and write_up.total:
        [at] = require_columns(problem.source, (write_up.total,))
        if problem.source.columns[at].numbers is None:
            raise InputError(f"{write_up.total} holds text, which has no total. Choose another.")
        write_up = replace(write_up, total=problem.source.names[at])
    return PointsOutcome(problem, run, snapshot, presentation, sweep, write_up)


def _check_names(names: tuple[str, ...], k: int) -> None:
    if names and len(names) != k:
        raise InputError(
            f"There are {count(k, 'segment')} but {count(len(names), 'name')}. "
            "Give a name for each, or choose K to match."
        )


def as_work(outcome: PointsOutcome) -> Work:
    names = outcome.presentation.names
    work = Work.of(outcome.problem, outcome.run, outcome.snapshot, names, outcome.sweep)
    return replace(work, write_up=outcome.write_up or work.write_up)


def outcome_of(work: Work) -> PointsOutcome:
    part = work.modes[Mode.POINTS]
    assert part.result
    return presented(part.result, part.presentation(), work.write_up)


def presented(result: Result, presentation: Presentation, write_up: WriteUp) -> PointsOutcome:
    assert isinstance(result.problem, PointsProblem)
    fit = result.problem, result.run, result.snapshot
    return PointsOutcome(*fit, presentation, result.sweep, write_up, result.changes, result.moves)
