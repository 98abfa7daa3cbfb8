"""The labelled table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.arrays import Ints
from kmeans_studio.files.tables.labelled import Added, write_labelled
from kmeans_studio.files.tables.layout import free_name
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.labels import Presentation

if TYPE_CHECKING:
    from kmeans_studio.engine.snapshot import Snapshot
    from kmeans_studio.jobs.points.problem import PointsProblem


def export_labelled(
    target: Path, problem: PointsProblem, snapshot: Snapshot, presentation: Presentation
) -> list[str]:
    """Every original cell plus `cluster`, as .csv, .tsv or .xlsx. Returns notes for the user."""
    return export_rows(target, problem.source, problem.row_labels(snapshot), presentation)


def export_rows(target: Path, table: Table, labels: Ints, presentation: Presentation) -> list[str]:
    """`labels` count from 0, with -1 for a row left out."""
    taken = {name.lower() for name in table.names}
    count = 2 if any(presentation.names) else 1
    names = [free_name(name, taken) for name in ("cluster", "cluster_name")]
    choices = [(at + 1, name)[:count] for at, name in enumerate(presentation.names)]
    added = Added(names[:count], choices, labels)
    return write_labelled(target, table, added, table.origin.paths)
