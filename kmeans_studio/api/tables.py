"""`cluster` and `load`: what the window does with a table."""

import datetime
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table, table_from_frame
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.exports import export_named
from kmeans_studio.jobs.labels import WriteUp
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.points.analysis.exhibits import records
from kmeans_studio.jobs.points.clustering import as_work, cluster_table, outcome_of
from kmeans_studio.jobs.points.exports import EXPORTS
from kmeans_studio.jobs.points.prepare.derivation import Derivation
from kmeans_studio.jobs.points.prepare.order_columns import choose_orders
from kmeans_studio.jobs.points.problem import listed
from kmeans_studio.jobs.points.settings import DEFAULT_RUN, Model, Settings
from kmeans_studio.jobs.work.apply import SavedFit
from kmeans_studio.jobs.work.model import Work
from kmeans_studio.jobs.work.save import save_work
from kmeans_studio.limits import MAX_K

PathLike = str | os.PathLike[str]
Day = datetime.date | str | None


class Segments:
    """A clustered table. Its lists of records suit `pandas.DataFrame` and `polars.DataFrame`."""

    def __init__(self, work: Work, compare: Callable[[Work], Work] = lambda work: work) -> None:
        self._work, self._compare, self._outcome = work, compare, outcome_of(work)
        outcome = self._outcome
        problem, snapshot, sweep = outcome.problem, outcome.snapshot, outcome.sweep
        self.labels: Ints = problem.row_labels(snapshot)
        """(rows,) each row's segment from 0, or -1 where it was left out."""
        self.k, self.names = len(snapshot.centers), outcome.presentation.names
        self.columns, self.centers = problem.columns, problem.to_original(snapshot.centers)
        self.drift = list(outcome.changes.drift if outcome.changes else ())
        self.verdict = sweep.verdict if sweep else None
        self.notes = [*problem.notes, *problem.preparation, *snapshot.notes]
        self.notes += [sweep.advice] if sweep else []

    def __repr__(self) -> str:
        return f"<{self.k} segments of {len(self.labels):,} rows, by {listed(self.columns)}>"

    @cached_property
    def profiles(self) -> list[dict[str, object]]:
        """A record for each segment, as in the profiles file."""
        each = records(self._outcome.findings)[:-1]
        return [{key: None if v != v else v for key, v in record.items()} for record in each]

    @cached_property
    def table(self) -> dict[str, Any]:
        """The columns that `labels` go with: after `per`, those of the customers."""
        table, rows = self._outcome.problem.source, np.arange(len(self.labels))
        return {
            column.name: [text for (text,) in table.cells(rows, [at])]
            if column.numbers is None
            else column.numbers.copy()
            for at, column in enumerate(table.columns)
        }

    @cached_property
    def migration(self) -> Ints | None:
        """After `apply`: (k + 1, k + 1) from each segment, or new, to each segment, or lapsed."""
        changes = outcome_of(self._compared).changes
        return np.array(changes.moved) if changes and changes.moved else None

    def export(
        self, name: Literal["labelled", "profiles", "workbook", "report"], path: PathLike
    ) -> None:
        """Replaces any file of that name, but never an input."""
        compared = name in ("workbook", "report")
        outcome = outcome_of(self._compared) if compared else self._outcome
        for note in export_named(EXPORTS, name, outcome, Path(path)):
            warnings.warn(note, stacklevel=2)

    def save(self, path: PathLike) -> None:
        """As a .kmeans file, for the window, `apply` and `load`."""
        save_work(Path(path), self._compared)

    @cached_property
    def _compared(self) -> Work:
        """It reads the earlier file again, so it waits until it is needed."""
        return self._compare(self._work)


def cluster(
    data: Any,
    k: int | Literal["auto"] | None = None,
    *,
    columns: Sequence[str] | None = None,
    scale: bool | None = None,
    log: Sequence[str] = (),
    raw: bool = False,
    fill_median: bool = False,
    per: str | None = None,
    date: str | None = None,
    amount: str | None = None,
    order: str | None = None,
    as_of: Day = None,
    names: Sequence[str] = (),
    title: str = "",
    notes: str = "",
    total: str | None = None,
    distances: bool = False,
    max_k: int | None = None,
    seed: int = 0,
    **reading: Any,
) -> Segments:
    """Segment a pandas or Polars frame, or the table at a path, as `kmeans-studio cluster` does.

    Without `k`, K is the number of `names`, or else "auto". The keywords are that command's
    options. Bad input raises ValueError.
    """
    names = _several(names)
    k = (len(names) or "auto") if k is None else k
    if k != "auto" and not (isinstance(k, int | np.integer) and 1 <= k <= MAX_K):
        raise InputError(f'k must be a whole number from 1 to {MAX_K:,}, or "auto".')
    if (date or amount or order) and not per:
        raise InputError("date, amount and order go with per.")
    options = ReadOptions(**reading)
    options = replace(options, missing=_several(options.missing))
    if isinstance(data, str | os.PathLike):
        table = read_table(Path(data), options, whole=not per)
    else:
        table = _frame_table(data, options)
    orders = choose_orders(table, per, date, amount, order) if per else None
    ticked = None if columns is None else _several(columns)
    settings = Settings(table.reading, ticked, scale, _several(log), fill_median, raw=raw)
    found = cluster_table(
        table,
        replace(settings, derivation=Derivation(orders, _day(as_of))),
        replace(DEFAULT_RUN, k=DEFAULT_RUN.k if k == "auto" else int(k), seed=seed),
        auto=k == "auto",
        max_k=max_k,
        names=names,
        write_up=WriteUp(title, notes, total, distances),
    )
    return Segments(as_work(found))


class SavedSegments:
    """Saved work on a table."""

    def __init__(self, fit: SavedFit) -> None:
        self._fit, self.names, self.columns = fit, fit.result.names, fit.result.columns

    def apply(self, data: Any, as_of: Day = None) -> Segments:
        """Label the rows of a frame or a file with the saved segments. Drift gives a warning."""
        given = Path(data) if isinstance(data, str | os.PathLike) else self._table(data)
        work = self._fit.open(given, _day(as_of))
        changes = outcome_of(work).changes
        for warning in changes.warnings if changes else ():
            warnings.warn(warning, stacklevel=2)
        return Segments(work, self._fit.matched)

    def _table(self, frame: Any) -> Table:
        settings, model = self._fit.work.modes[Mode.POINTS].fitted.settings, self._fit.result.model
        assert isinstance(settings, Settings)
        assert isinstance(model, Model)
        day_first = model.derivation.day_first
        reading = replace(settings.reading, day_first=day_first, tentative=True)
        return _frame_table(frame, reading)


def load(path: PathLike) -> SavedSegments:
    """Read a .kmeans file that was saved on a table, here, in the window or by `--save`."""
    fit = SavedFit.read(Path(path))
    if fit.mode is not Mode.POINTS:
        raise InputError(f"{fit.at.name} is not of a table. Use `kmeans-studio apply` for it.")
    return SavedSegments(fit)


def _frame_table(frame: Any, reading: ReadOptions) -> Table:
    """A named pandas index, as `groupby` leaves, says who each row is: it is kept, as text."""
    levels = frame.index.names if hasattr(type(frame), "iloc") and frame.ndim == 2 else ()
    named = [name for name in levels if name is not None and name not in frame.columns]
    table = table_from_frame(frame.reset_index(named) if named else frame, reading)
    keys = [
        column
        if column.numbers is None
        else replace(column, kind="text", numbers=None, meaning="identifier")
        for column in table.columns[: len(named)]
    ]
    return replace(table, columns=(*keys, *table.columns[len(named) :]))


def _several(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def _day(given: Day) -> datetime.date | None:
    return None if given is None else datetime.date.fromisoformat(str(given)[:10])
