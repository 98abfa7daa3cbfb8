"""A saved result on another file: written out, or opened as new work and compared with the old."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables.table import Table
from kmeans_studio.files.targets import Destination, path_key
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.drift import Baseline, drift_warning, find_drift
from kmeans_studio.jobs.labels import WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points.analysis.changes import Changes, match
from kmeans_studio.jobs.points.problem import PointsProblem
from kmeans_studio.jobs.recipe import Recipe
from kmeans_studio.jobs.work.format import SavedResult, SavedWork, read_work
from kmeans_studio.jobs.work.links import content_hash
from kmeans_studio.jobs.work.model import ModeWork, Result, Work
from kmeans_studio.jobs.work.reopen import MissingSourceError, labelled, reopen


@dataclass(frozen=True, eq=False)
class SavedFit:
    at: Path
    work: SavedWork
    mode: Mode
    result: SavedResult

    @classmethod
    def read(cls, at: Path, mode: Mode | None = None) -> Self:
        """The result of `mode`, or else of the mode that the work opens in."""
        work, _ = read_work(at)
        mode = mode or work.mode
        if (part := work.modes.get(mode)) is None or part.result is None:
            raise InputError(
                f"That work has no result in {mode.title()} to apply. "
                "Open it, press Run, and save it again."
            )
        return cls(at.absolute(), work, mode, part.result)

    def write(self, path: Path, output: str | None, as_of: date | None, *, force: bool) -> Applied:
        """For the command line."""
        description, request = self.mode.description, self._request(path, as_of)
        where = Destination.of(output, description.applied_suffixes) if output else None
        if where and where.name:
            check_target(where.folder / where.name, request.spared)
        applied = description.apply(replace(request, output=where, force=force))
        drift, warnings = self._drift(applied.baselines)
        fields = {**applied.fields, "drift": list(drift)}
        return replace(applied, fields=fields, notes=[*applied.notes, *warnings])

    def open(self, given: Path | Table, as_of: date | None = None) -> Work:
        """New work on what is given, whose result is the saved one and says what has changed."""
        request = self._request(given, as_of)
        problem, run, snapshot = self.mode.description.carry_over(request)
        drift, warnings = self._drift(problem.baselines)
        changes = Changes(
            self.work.source.name, request.sizes, drift, (*warnings, *problem.warnings)
        )
        labels, recipe = labelled(problem, snapshot, self.result), Recipe(run, problem.settings)
        result = Result(problem, recipe, run, labels.snapshot, changes=changes)
        # A title and notes speak of the file that they were written for.
        write_up = WriteUp(total=self.work.write_up.total, distances=self.work.write_up.distances)
        part = ModeWork(recipe, result, labels)
        return Work(problem.source, self.mode, {self.mode: part}, write_up)

    def matched(self, work: Work) -> Work:
        """What `open` gave, with who moved where, if it is a table and the earlier one is there."""
        part = work.modes[self.mode]
        result = part.result
        if self.mode is not Mode.POINTS or not (result and (changes := result.changes)):
            return work
        try:
            earlier = self._earlier
            assert isinstance(earlier.problem, PointsProblem)
            assert isinstance(result.problem, PointsProblem)
            moves = match((earlier.problem, earlier.snapshot), (result.problem, result.snapshot))
        except InputError as error:
            result = replace(result, changes=replace(changes, unmatched=str(error)))
        else:
            changes = replace(changes, moved=moves.counts, by=moves.column)
            result = replace(result, changes=changes, moves=moves)
        return replace(work, modes={self.mode: replace(part, result=result)})

    def _request(self, given: Path | Table, as_of: date | None) -> ApplyRequest:
        if self.mode is not Mode.POINTS and (as_of or isinstance(given, Table)):
            raise InputError(f"{self.at.name} was made on a picture or a scan, not on a table.")
        sources, fitted = self.work.source_paths(self.at), self.work.modes[self.mode].fitted
        relation: Literal["same", "changed", "other"] = "other"
        if isinstance(given, Path):
            with reading(given, "a table, a picture or a scan"):
                if sources and content_hash([given]) == self.work.source.sha256:
                    relation = "same"
                elif path_key(given) in map(path_key, sources):
                    relation = "changed"
        return ApplyRequest(
            settings=fitted.settings,
            run=fitted.run,
            rows=fitted.rows,
            model=self.result.model,
            centers=self.result.centers,
            sizes=self._measures[0],
            presentation=self.result.presentation,
            path=given if isinstance(given, Path) else Path(given.origin.name),
            table=None if isinstance(given, Path) else given,
            as_of=as_of,
            relation=relation,
            spared=(self.at, *sources),
        )

    def _drift(self, new: tuple[Baseline, ...]) -> tuple[tuple[str, ...], list[str]]:
        """The columns that are far off, and a warning of them."""
        sizes, saved = self._measures
        if not sizes:
            return (), ["This older work can't be checked for drift without its own source."]
        drift = find_drift(saved, new)
        return tuple(drift), drift_warning(drift)

    @cached_property
    def _measures(self) -> tuple[tuple[int, ...], tuple[Baseline, ...]]:
        """Sizes and baselines. A version 1 file has none, so they come from its source."""
        if self.result.sizes:
            return self.result.sizes, self.result.baselines
        try:
            return self._earlier.sizes, self._earlier.problem.baselines
        except InputError:
            return (), ()

    @cached_property
    def _earlier(self) -> Result:
        """The result on its own source. The error completes a sentence."""
        source = self.work.source
        if source.pasted:
            raise InputError("its rows were not read from a file.")
        try:
            found = reopen(self.at)
        except MissingSourceError:
            raise InputError("that file is no longer where it was.") from None
        if found.changed or (result := found.work.modes[self.mode].result) is None:
            raise InputError("that file has changed since the work was saved.")
        return result
