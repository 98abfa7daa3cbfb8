"""Carries a table's settings over to another reading of its file."""

from dataclasses import replace

import numpy as np

from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import reread
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.settings import Settings


def read_again(table: Table, settings: Settings, reading: ReadOptions) -> tuple[Table, Settings]:
    """Ticks, logs and rows left out stay for as long as they mean the same columns and rows."""
    fresh = reread(table, reading)
    names = set(fresh.names)
    ticked = settings.columns if names.issuperset(settings.columns or ()) else None
    same_sheet = fresh.understood.sheet == table.understood.sheet
    records = table.records[
        [row for row in settings.left_out if same_sheet and row < table.row_count]
    ]
    left_out = tuple(np.flatnonzero(np.isin(fresh.records, records)).tolist())
    log = tuple(name for name in settings.log if name in names)
    return fresh, replace(settings, reading=reading, columns=ticked, log=log, left_out=left_out)
