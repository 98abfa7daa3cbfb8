"""Gives the rows of another table the clusters of saved work."""

from dataclasses import replace

import numpy as np

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.files.targets import check_targets, stem_of
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.narration import aligned
from kmeans_studio.jobs.points.analysis.profiles import percent
from kmeans_studio.jobs.points.analysis.summary import Summary
from kmeans_studio.jobs.points.exports import export_rows
from kmeans_studio.jobs.points.follow import find_rows
from kmeans_studio.jobs.points.prepare.derive import (
    derivation_of,
    derive,
    open_table,
    period_warning,
    replay,
)
from kmeans_studio.jobs.points.prepare.features import original_values
from kmeans_studio.jobs.points.prepare.lookup import require_columns
from kmeans_studio.jobs.points.problem import PointsProblem, prepare
from kmeans_studio.jobs.points.settings import Model, Settings
from kmeans_studio.jobs.recipe import Run


def carry_over(request: ApplyRequest) -> tuple[PointsProblem, Run, Snapshot]:
    """Columns are matched by name, and go through the steps and scaling that were saved."""
    model, settings = request.model, request.settings
    assert isinstance(model, Model)
    assert isinstance(settings, Settings)
    names = tuple(feature.name for feature in model.features)
    if request.relation == "same" and not request.as_of:
        settings = replace(settings, derivation=model.derivation)
        table = derive(open_table(request.path, settings), settings)
    else:
        given = request.table or request.path
        table = replay(given, model.derivation, settings.reading, names, request.as_of)
    if request.relation != "same":
        rows = find_rows(table, request.rows) if request.relation == "changed" else ()
        settings = replace(settings, left_out=rows)
    done = derivation_of(table)
    settings = replace(
        settings, reading=table.reading, derivation=done, columns=names, features=model.features
    )
    problem = replace(prepare(table, settings), warnings=period_warning(model.derivation, done))
    return problem, request.held, problem.hold(request.centers)


def apply(request: ApplyRequest) -> Applied:
    path, presentation = request.path, request.presentation
    output = request.output.path(f"{stem_of(path.name)}-labelled.csv") if request.output else None
    check_targets([output], [path, *request.spared], force=request.force)
    problem, _, snapshot = carry_over(request)
    notes = [*problem.notes, *problem.warnings]
    if request.output and output:
        request.output.make_folder()
        notes += export_rows(output, problem.source, problem.row_labels(snapshot), presentation)
    summary, means = Summary.of(problem, snapshot), _means(problem, snapshot)
    fields = summary.fields() | {
        "centers": request.centers,
        "means": [[None if np.isnan(mean) else mean for mean in row] for row in means],
        "sizes_before": request.sizes or None,
    }
    *table, total = replace(summary, centers=tuple(map(tuple, means))).lines(presentation)
    shares = [("share", summary.sizes), ("before", request.sizes)]
    columns = [[title, *(percent(n / sum(each)) for n in each)] for title, each in shares if each]
    lines = map("  ".join, zip(table, aligned(zip(*columns, strict=True)), strict=True))
    told = [*lines, f"{total} The values are this file's means."]
    return Applied(fields, told, notes, problem.baselines)


def _means(problem: PointsProblem, snapshot: Snapshot) -> list[list[float]]:
    """(k, coordinates) in original units, without filled values."""
    table, labels, k = problem.source, snapshot.label(), len(snapshot.centers)
    indices = require_columns(table, tuple(feature.name for feature in problem.features))
    unfilled = [replace(feature, fill=None) for feature in problem.features]
    means = []
    for values in original_values(table, indices, unfilled, problem.row_labels(snapshot) >= 0).T:
        known = ~np.isnan(values)
        counts = np.bincount(labels[known], minlength=k)
        means.append(
            np.bincount(labels[known], values[known], k) / np.where(counts, counts, np.nan)
        )
    return [list(row) for row in zip(*(each.tolist() for each in means), strict=True)]
