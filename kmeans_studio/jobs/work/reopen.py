"""From saved work back to a problem and its result, noticing a moved or changed source."""

from dataclasses import dataclass, replace
from pathlib import Path

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.reading import reading
from kmeans_studio.jobs.labels import ClusterLabel, ClusterLabels
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.samples.catalogue import PICTURES, drawn_points, sample_source
from kmeans_studio.jobs.work.links import content_hash
from kmeans_studio.jobs.work.saved import SavedResult, Work, read_work


class MissingSourceError(InputError):
    """The user can say where the source is now."""


@dataclass(frozen=True, eq=False)
class Reopened:
    work: Work
    problem: Problem
    marks: ClusterLabels | None
    """The saved result with its names. Its snapshot has no `stop` if the source has changed."""
    notes: tuple[str, ...]


def reopen(path: Path, moved_to: Path | None = None) -> Reopened:
    work = read_work(path)
    paths = work.source_paths(path)
    notes, changed = [], False
    if paths:
        found = _find(paths, path, moved_to)
        if found != paths:
            notes.append(f"{work.source.name} has moved. It was found in {found[0].parent}.")
        with reading(found[0], "the source"):
            changed = content_hash(found) != work.source.sha256
        source = work.mode.description.open(found, work.settings)
    else:
        source = _generated(work, path)
    if not work.mode.description.takes(source):
        raise InputError(
            f"{source.origin.name} is not the kind of file that {path.name} was made on."
        )
    problem = work.mode.description.prepare(source, work.settings)
    result = work.result
    if changed:
        notes.append(f"{source.origin.name} has changed since this was saved. Press Run to refit.")
        result = result and replace(result, stop=None)
    if result is None or result.columns != problem.columns:
        return Reopened(work, problem, None, tuple(notes))
    marks = tuple(map(ClusterLabel, result.names, result.colours))
    snapshot = _restored(problem, work.run, result)
    # A changed source may have fewer distinct points than there were clusters.
    kept = ClusterLabels(problem, snapshot, marks) if len(marks) == len(snapshot.centers) else None
    return Reopened(work, problem, kept, tuple(notes))


def _find(paths: list[Path], work: Path, moved_to: Path | None) -> list[Path]:
    def in_folder(folder: Path) -> list[Path]:
        return [folder / path.name for path in paths]

    if moved_to:
        places = [
            [moved_to] if len(paths) == 1 and not paths[0].is_dir() else in_folder(moved_to.parent)
        ]
    else:
        places = [paths, in_folder(work.resolve().parent)]
    for place in places:
        if all(path.is_file() or path.is_dir() for path in place):
            return place
    raise MissingSourceError(
        f"{work.name} was made on {paths[0].name}, which is no longer in {paths[0].parent}. "
        f"Locate it, or put it beside {work.name}."
    )


def _generated(work: Work, path: Path) -> Source:
    if work.points is not None:
        return drawn_points(work.points, work.source.name)
    if work.source.name not in PICTURES:
        raise InputError(f"Can't open {path.name}: it names no source. Save the work again.")
    return sample_source(work.source.name)


def _restored(problem: Problem, run: Run, result: SavedResult) -> Snapshot:
    from kmeans_studio.engine.run import solve

    still = replace(run, placed=result.centers, max_iter=0, restarts=1, improve=False)
    snapshot = solve(problem.dataset, problem.plan(still))
    return replace(snapshot, iteration=result.iteration, stop=result.stop)
