"""A table and its settings, as points for the engine."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Bools, Floats, Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.drift import Baseline, baselines, sampled
from kmeans_studio.jobs.narration import count, figure
from kmeans_studio.jobs.points.prepare.derive import derivation_of, derive
from kmeans_studio.jobs.points.prepare.features import (
    decode,
    encode,
    fit_category,
    known_values,
    level_places,
    original_values,
    outlying,
    plain_log_unit,
    raw_values,
    standardised,
)
from kmeans_studio.jobs.points.prepare.lookup import require_columns
from kmeans_studio.jobs.points.prepare.roles import (
    ColumnRole,
    column_roles,
    is_automatic,
    is_standardised,
)
from kmeans_studio.jobs.points.prepare.transforms import Transforms
from kmeans_studio.jobs.points.settings import Feature, Model, Settings
from kmeans_studio.jobs.problem import Problem
from kmeans_studio.jobs.recipe import as_centers

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot

_T = TypeVar("_T")


@dataclass(frozen=True, eq=False, kw_only=True)
class PointsProblem(Problem[Table, Settings]):
    """`columns` names the coordinates: a category gives one for each value, as "sex=male"."""

    rows: Ints
    """(n,) the table's row behind each point, ascending."""
    values: Floats
    """(n, len(columns)) the points in original units, with gaps filled and no caps."""
    features: tuple[Feature, ...]
    """One for each clustered column of the table."""
    roles: tuple[ColumnRole, ...]
    """One for each column of the table."""
    standardised: bool
    incomplete: int
    """Rows left out for a missing value."""
    capped: dict[str, Bools]
    """For each column with outliers, (n,) which points were capped in it."""

    @cached_property
    def outliers(self) -> Bools:
        """(n,) which points were capped for the fit, in any column."""
        return reduce(np.logical_or, self.capped.values(), np.zeros(len(self.rows), bool))

    @cached_property
    def outlier_counts(self) -> dict[str, int]:
        return {name: int(np.count_nonzero(capped)) for name, capped in self.capped.items()}

    @cached_property
    def steps(self) -> list[str]:
        """A sentence for each automatic step on whole columns, with its reason."""
        if not is_automatic(self.source, self.settings):
            return []
        answers = [feature.name for feature in self.features if feature.yes_no]
        steps = {
            "Counted as 1 and 0, being yes or no": answers,
            "Left out, being unrelated to the other columns and without groups of their own": [
                role.name for role in self.roles if role.unrelated and not role.ticked
            ],
            "Logged, so that a long tail does not decide everything": [
                feature.name for feature in self.features if feature.log_unit
            ],
        }
        return [f"{step}: {listed(names)}." for step, names in steps.items() if names]

    @cached_property
    def preparation(self) -> list[str]:
        """The steps, and the outliers with some of their values."""
        notes = list(self.steps)
        if outliers := np.flatnonzero(self.outliers).tolist():
            notes.append(
                f"{count(len(outliers), 'outlier')} capped for the fit, and still labelled: "
                f"{listed(outliers, name=self._outlier)}."
            )
        return notes

    def _outlier(self, point: int) -> str:
        column = next(name for name, capped in self.capped.items() if capped[point])
        value = figure(self.values[point, self.columns.index(column)])
        return f"row {self.rows[point] + 1} ({column} {value})"

    @property
    def skipped(self) -> int:
        """Rows left out, for any reason."""
        return self.source.row_count - len(self.rows)

    @cached_property
    def baselines(self) -> tuple[Baseline, ...]:
        """Of the numbers, before any cap."""
        each = [feature for feature in self.features for _ in feature.coordinates]
        numeric = [at for at, feature in enumerate(each) if not feature.levels]
        names = [each[at].name for at in numeric]
        return baselines(names, sampled(self.values)[:, numeric]) if numeric else ()

    def to_original(self, centers: Floats) -> Floats:
        return decode(self.features, centers)

    def from_original(self, centers: Floats) -> Floats:
        return encode(self.features, centers, cap=False)

    def model(self, snapshot: Snapshot) -> Model:
        centers = self.to_original(snapshot.centers).tolist()
        return Model(self.features, as_centers(centers), derivation_of(self.source))

    def members(self, snapshot: Snapshot) -> Ints:
        return self.row_labels(snapshot)

    def row_labels(self, snapshot: Snapshot) -> Ints:
        """(table rows,) each row's cluster from 0, or -1 where it was left out."""
        labels = np.full(self.source.row_count, -1, np.int32)
        labels[self.rows] = snapshot.label()
        return labels


def prepare(source: Table, settings: Settings) -> PointsProblem:
    table = derive(source, settings)
    roles, saved = column_roles(table, settings), settings.features
    indices = _matched(table, saved) if saved else _ticked(table, settings, roles)
    if saved:
        raws = [
            known_values(table, index, each) for index, each in zip(indices, saved, strict=True)
        ]
    else:
        raws = [raw_values(table, index, one_hot=roles[index].one_hot) for index in indices]
    used, incomplete = _used_rows(table, settings, indices, raws)
    features = [
        replace(each, name=table.names[at]) for at, each in zip(indices, saved, strict=False)
    ]
    features = features or _fitted(table, settings, indices, raws, used)
    filled = sum(int(np.isnan(raw[used]).sum()) for raw in raws) if settings.fill_median else 0
    values = original_values(table, indices, features, used)
    return PointsProblem(
        source=table,
        settings=settings,
        dataset=Dataset(encode(features, values)),
        columns=tuple(name for feature in features for name in feature.coordinates),
        notes=(
            *table.notes,
            *_unknown_levels(table, indices, settings.features),
            *missing_notes(incomplete, filled),
        ),
        rows=np.flatnonzero(used),
        values=values,
        features=tuple(features),
        roles=roles,
        standardised=is_standardised(table, settings),
        incomplete=incomplete,
        capped=outlying(features, values),
    )


def _fitted(
    table: Table, settings: Settings, indices: list[int], raws: list[Floats], used: Bools
) -> list[Feature]:
    roles = column_roles(table, settings)
    logged = [table.names[index] for index in require_columns(table, settings.log)]
    scale, automatic = is_standardised(table, settings), is_automatic(table, settings)
    transforms = Transforms(settings, raws, used) if automatic and used.any() else None
    features = []
    for done, (index, raw) in enumerate(zip(indices, raws, strict=True)):
        progress.report("Preparing columns", done / len(indices))
        column, known = table.columns[index], raw[used & ~np.isnan(raw)]
        gaps = int(used.sum()) - len(known)
        if gaps and not len(known):
            raise InputError(f"{column.name} has no values. Leave it out.")
        if roles[index].one_hot:
            levels = table.categories(index)[1]
            features.append(
                fit_category(column.name, known, levels, fill=settings.fill_median, gaps=gaps)
            )
            continue
        median = float(np.median(known)) if settings.fill_median and len(known) else None
        feature = Feature(
            column.name, fill=median, stand_ins=column.stand_ins, yes_no=roles[index].yes_no
        )
        whole = np.append(known, np.full(gaps, median)) if gaps else known
        if column.name in logged:
            feature = replace(feature, log_unit=plain_log_unit(whole))
        if transforms:
            feature = transforms.fit(feature, done, whole)
        elif scale and len(whole):
            feature = standardised(feature, whole)
        features.append(feature)
    return features


def _matched(table: Table, saved: Sequence[Feature]) -> list[int]:
    indices = require_columns(table, tuple(feature.name for feature in saved))
    for index, feature in zip(indices, saved, strict=True):
        if not (feature.levels or feature.yes_no) and table.columns[index].numbers is None:
            raise InputError(
                f"In {table.origin.name}, {feature.name} holds text, where the saved work has "
                "numbers. Check that column."
            )
    return indices


def _unknown_levels(table: Table, indices: list[int], saved: Sequence[Feature]) -> Iterator[str]:
    for index, feature in zip(indices, saved, strict=False):
        levels = table.categories(index)[1] if feature.levels else ()
        if -1 in (places := level_places(feature, levels)):
            new = levels[places.index(-1)]
            yield (
                f"{feature.name} has values that the saved work never saw, such as “{new}”. "
                "They count as none of the known ones."
            )


def listed(items: Sequence[_T], most: int = 4, name: Callable[[_T], str] = str) -> str:
    more = len(items) - most
    return ", ".join(map(name, items[:most])) + f" and {more:,} more" * (more > 0)


def missing_notes(incomplete: int, filled: int) -> list[str]:
    notes = []
    if incomplete:
        rows = (
            "1 row with a missing value is"
            if incomplete == 1
            else f"{incomplete:,} rows with missing values are"
        )
        notes.append(f"{rows} left out.")
    if filled:
        cells = "1 missing value is" if filled == 1 else f"{filled:,} missing values are"
        notes.append(f"{cells} filled with the median.")
    return notes


def _ticked(table: Table, settings: Settings, roles: tuple[ColumnRole, ...]) -> list[int]:
    if settings.columns is None:
        indices = [at for at, role in enumerate(roles) if role.ticked]
    else:
        indices = list(dict.fromkeys(require_columns(table, settings.columns)))
    if indices:
        return indices
    if settings.columns is not None:
        raise InputError("No column is ticked. Tick at least one.")
    reasons = ", ".join(f"{role.name[:40]} ({role.reason})" for role in roles[:8])
    raise InputError(
        f"{table.origin.name} has no column of measurements: {reasons}. "
        "Choose the columns yourself, or check the separator and the header rows."
    )


def _used_rows(
    table: Table, settings: Settings, indices: list[int], raws: list[Floats]
) -> tuple[Bools, int]:
    wanted = np.ones(table.row_count, bool)
    wanted[[row for row in settings.left_out if 0 <= row < len(wanted)]] = False
    if table.row_count and not wanted.any():
        raise InputError("Every row is left out. Bring some back.")
    gaps = [np.isnan(raw) for raw in raws]
    used = wanted if settings.fill_median else wanted & ~np.any(gaps, 0)
    if table.row_count and not used.any():
        worst = table.columns[indices[int(np.argmax(np.sum(gaps, 1)))]].name
        raise InputError(
            f"Every row has a missing value, most often in {worst}. "
            "Leave that column out, or fill gaps with the median."
        )
    return used, int(wanted.sum() - used.sum())
