"""From a saved file back to the work. It notices a changed source."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.reading import reading
from kmeans_studio.jobs.labels import ClusterLabel, ClusterLabels, default_colour
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Problem, Source
from kmeans_studio.jobs.recipe import Centers, Recipe, Run
from kmeans_studio.jobs.samples.catalogue import SAMPLES, drawn_points, sample_source
from kmeans_studio.jobs.work.format import (
    Home,
    SavedMode,
    SavedRecipe,
    SavedResult,
    SavedWork,
    read_work,
)
from kmeans_studio.jobs.work.links import content_hash, follow
from kmeans_studio.jobs.work.model import ModeWork, Result, Work


class MissingSourceError(InputError):
    """The user can say where the source is now."""


@dataclass(frozen=True, eq=False)
class Reopened:
    work: Work
    """A result's snapshot has no `stop` if the source has changed."""
    home: Home | None
    """Where it saves to. For a recovery copy, that is the file of the work that it copies."""
    notes: tuple[str, ...]
    changed: bool
    """Whether the source has changed since."""


def reopen(path: Path, moved_to: Path | None = None, *, recovering: bool = False) -> Reopened:
    saved, home = read_work(path)
    paths, main = saved.source_paths(path), saved.modes[saved.mode]
    notes, changed = [], False
    if paths or saved.source.pasted:
        found = _find(paths, path, moved_to)
        if paths and found != paths:
            notes.append(f"{saved.source.name} has moved. It was found in {found[0].parent}.")
        with reading(found[0], "the source"):
            changed = bool(paths) and content_hash(found) != saved.source.sha256
        source = saved.mode.description.open(found, main.fitted.settings)
    else:
        source = _generated(saved, path)
    if not all(mode.description.takes(source) for mode in saved.modes):
        raise InputError(
            f"{source.origin.name} is not the kind of file that {path.name} was made on."
        )
    if changed:
        notes.append(f"{source.origin.name} has changed since this was saved. Press Run to refit.")
    modes = {
        mode: _Restorer(mode, part, source, changed, notes).restored()
        for mode, part in saved.modes.items()
    }
    work = Work(source, saved.mode, modes, saved.write_up, saved.opens_at)
    own = saved.home and replace(saved.home, file=str(follow(saved.home.file, path.parent)))
    return Reopened(work, own if recovering else home, tuple(dict.fromkeys(notes)), changed)


def _find(paths: list[Path], work: Path, moved_to: Path | None) -> list[Path]:
    def in_folder(folder: Path) -> list[Path]:
        return [folder / path.name for path in paths]

    if moved_to:
        whole = len(paths) <= 1 and not any(map(Path.is_dir, paths))
        places = [[moved_to] if whole else in_folder(moved_to.parent)]
    elif paths:
        places = [paths, in_folder(work.resolve().parent)]
    else:
        raise MissingSourceError(
            "That work was made on pasted content or a frame, which is never stored unasked. "
            "Save it as a file and locate that, to get the names and settings back."
        )
    for place in places:
        if all(path.is_file() or path.is_dir() for path in place):
            return place
    raise MissingSourceError(
        f"{work.name} was made on {paths[0].name}, which is no longer in {paths[0].parent}. "
        f"Locate it, or put it beside {work.name}."
    )


def _generated(work: SavedWork, path: Path) -> Source:
    if work.source.points is not None:
        return drawn_points(work.source.points, work.source.name)
    if work.source.name not in SAMPLES:
        raise InputError(f"Can't open {path.name}: it names no source. Save the work again.")
    return sample_source(work.source.name)


@dataclass
class _Restorer:
    """One mode's part of saved work, on the source as it is now."""

    mode: Mode
    saved: SavedMode
    source: Source
    changed: bool
    notes: list[str]

    def restored(self) -> ModeWork:
        saved, recipe = self.saved.result, self._recipe(self.saved.fitted)
        if saved is None:
            return ModeWork(recipe)
        problem = self.mode.description.prepare(self.source, recipe.settings)
        recipe = replace(recipe, run=_run_on(problem, recipe.run, saved))
        latest = self._recipe(self.saved.recipe) if saved.recipe else recipe
        if not set(saved.columns) & set(problem.columns):
            self.notes.append("None of the clustered columns is left, so there is no result.")
            return ModeWork(latest)
        if self.changed:
            self.notes += problem.notes
        labels = self._labels(problem, recipe.run, saved)
        run = _run_on(problem, saved.continuation or recipe.run, saved)
        sweep = None if self.changed else saved.sweep
        changes = None if self.changed else saved.changes
        result = Result(problem, recipe, run, labels.snapshot, sweep, changes)
        return ModeWork(latest, result, labels)

    def _recipe(self, saved: SavedRecipe) -> Recipe:
        settings, result = saved.settings, self.saved.result
        if self.changed:
            model = result.model if result and saved is self.saved.fitted else None
            settings, lost = self.mode.description.follow(settings, saved.rows, model, self.source)
            self.notes += lost
        return Recipe(saved.run, settings)

    def _labels(self, problem: Problem, run: Run, saved: SavedResult) -> ClusterLabels:
        from kmeans_studio.engine.run import solve

        centers = _centers_on(problem, saved.centers, saved)
        still = replace(run, placed=centers, max_iter=0, restarts=1, improve=False)
        snapshot = (
            problem.hold(centers) if run.held else solve(problem.dataset, problem.plan(still))
        )
        stop = None if self.changed else saved.stop
        snapshot = replace(snapshot, iteration=saved.iteration, stop=stop)
        # A changed source may have fewer distinct points than there were clusters.
        if len(snapshot.centers) != len(centers):
            self.notes.append("The clusters no longer fit the source, so their names are lost.")
        return labelled(problem, snapshot, saved)


def labelled(problem: Problem, snapshot: Snapshot, saved: SavedResult) -> ClusterLabels:
    """With the saved names and colours, where there are as many clusters as there were."""
    if len(snapshot.centers) != len(saved.names):
        return ClusterLabels.blank(problem, snapshot)
    # Only colours are saved. Each usual one gets back the marker shape that goes with it.
    usual = {default_colour(at): at for at in range(len(saved.names))}
    if sorted(saved.colours) == sorted(usual):
        snapshot = replace(snapshot, ids=np.array([usual[each] for each in saved.colours]))
        if not any(saved.names):
            return ClusterLabels.blank(problem, snapshot)
    return ClusterLabels(problem, snapshot, tuple(map(ClusterLabel, saved.names, saved.colours)))


def _run_on(problem: Problem, run: Run, saved: SavedResult) -> Run:
    placed, held = (_centers_on(problem, each, saved) for each in (run.placed, run.held))
    return replace(run, placed=placed, held=held)


def _centers_on(problem: Problem, centers: Centers, saved: SavedResult) -> Centers:
    """By column name. A new one, such as a category's new value, starts at 0."""
    named = (dict(zip(saved.columns, center, strict=False)) for center in centers)
    return tuple(tuple(center.get(name, 0.0) for name in problem.columns) for center in named)
