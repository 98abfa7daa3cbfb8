"""Carries a table's settings over to another reading of its file."""

from dataclasses import replace

import numpy as np

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import reread
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.points.prepare.derivation import Derivation
from kmeans_studio.jobs.points.prepare.derive import derive
from kmeans_studio.jobs.points.settings import Settings


def read_again(table: Table, settings: Settings, reading: ReadOptions) -> tuple[Table, Settings]:
    """Ticks, logs and rows left out stay for as long as they mean the same columns and rows."""
    carried = replace(settings, reading=reading, left_out=())
    read = reread(table, reading, whole=settings.derivation.orders is None)
    try:
        fresh = derive(read, carried)
    except InputError:
        if read.names == table.as_read.names:
            return read, carried
        carried = replace(carried, derivation=Derivation())
        fresh = reread(read, reading)
    names = set(fresh.names)
    ticked = settings.columns if names.issuperset(settings.columns or ()) else None
    same_rows = fresh.understood.sheet == table.understood.sheet and not carried.derivation.orders
    records = table.records[
        [row for row in settings.left_out if same_rows and row < table.row_count]
    ]
    left_out = tuple(np.flatnonzero(np.isin(fresh.records, records)).tolist())
    log = tuple(name for name in settings.log if name in names)
    return fresh, replace(carried, columns=ticked, log=log, left_out=left_out)
