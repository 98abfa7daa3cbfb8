"""Gives the rows of another table the clusters of saved work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kmeans_studio.arrays import Ints
from kmeans_studio.engine.dataset import Dataset
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.read import read_like, read_table
from kmeans_studio.files.tables.table import Table
from kmeans_studio.files.targets import check_targets, stem_of
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.points.analysis.summary import Summary
from kmeans_studio.jobs.points.exports import export_rows
from kmeans_studio.jobs.points.follow import find_rows
from kmeans_studio.jobs.points.prepare.features import encode, original_values, raw_values
from kmeans_studio.jobs.points.prepare.lookup import require_columns
from kmeans_studio.jobs.points.problem import missing_notes
from kmeans_studio.jobs.points.settings import Feature, Model, Settings


@dataclass(frozen=True, eq=False)
class Assignment:
    table: Table
    labels: Ints
    """(table rows,) from 0, or -1 where a value is missing."""
    summary: Summary
    notes: tuple[str, ...]


def apply(request: ApplyRequest) -> Applied:
    model, settings, path = request.model, request.settings, request.path
    assert isinstance(model, Model)
    assert isinstance(settings, Settings)
    output = request.output.path(f"{stem_of(path.name)}-labelled.csv") if request.output else None
    check_targets([output], [path, *request.spared], force=request.force)
    if request.relation == "same":
        found = assign(model, read_table(path, settings.reading), settings.left_out)
    else:
        table = read_like(path, settings.reading, partial(_suits, model))
        rows = find_rows(table, request.rows) if request.relation == "changed" else ()
        found = assign(model, table, rows)
    notes = list(found.notes)
    if request.output and output:
        request.output.make_folder()
        notes += export_rows(output, found.table, found.labels, request.presentation)
    return Applied(found.summary.fields(), found.summary.lines(request.presentation), notes)


def _suits(model: Model, table: Table) -> bool:
    try:
        _matched(model, table)
    except InputError:
        return False
    return True


def assign(model: Model, table: Table, left_out: Sequence[int] = ()) -> Assignment:
    """Columns are matched by name, and scaled as they were when the model was fitted."""
    features, indices = model.features, _matched(model, table)
    used, filled = np.ones(table.row_count, bool), np.zeros(table.row_count, np.int32)
    used[[row for row in left_out if 0 <= row < len(used)]] = False
    notes, by_hand = list(table.notes), int((~used).sum())
    for index, feature in zip(indices, features, strict=True):
        raw = raw_values(table, index, one_hot=bool(feature.levels))
        gaps = np.isnan(raw) | np.isin(raw, feature.stand_ins)
        if feature.fill is None:
            used &= ~gaps
        filled += gaps
        notes += _unknown_levels(table, index, feature)
    if not used.any():
        raise InputError(f"Every row of {table.origin.name} has a missing value. Check the file.")
    dataset = Dataset(encode(features, original_values(table, indices, features, used)))
    centers = encode(features, np.array(model.centers))
    nearest = dataset.nearest(centers)
    labels = np.full(table.row_count, -1, np.int32)
    labels[used] = nearest
    skipped = int((~used).sum())
    summary = Summary(
        columns=tuple(name for feature in features for name in feature.coordinates),
        centers=model.centers,
        sizes=tuple(np.bincount(nearest, minlength=len(centers)).tolist()),
        inertia=float(dataset.errors(centers, nearest).sum()),
        iterations=0,
        rows_skipped=skipped,
    )
    incomplete = skipped - by_hand
    return Assignment(
        table, labels, summary, (*notes, *missing_notes(incomplete, int(filled[used].sum())))
    )


def _matched(model: Model, table: Table) -> list[int]:
    indices = require_columns(table, tuple(feature.name for feature in model.features))
    for index, feature in zip(indices, model.features, strict=True):
        if not (feature.levels or feature.yes_no) and table.columns[index].numbers is None:
            raise InputError(
                f"In {table.origin.name}, {feature.name} holds text, where the saved work has "
                "numbers. Check that column."
            )
    return indices


def _unknown_levels(table: Table, index: int, feature: Feature) -> list[str]:
    if not feature.levels:
        return []
    new = [level for level in table.categories(index)[1] if level not in feature.levels]
    return [
        f"{feature.name} has values that the saved work never saw, such as “{level}”. "
        "They count as none of the known ones."
        for level in new[:1]
    ]
