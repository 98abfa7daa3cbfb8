"""A pandas or Polars frame as a table, with neither library imported."""

from decimal import Decimal
from typing import Any

import numpy as np

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.cells import TEXT, ColumnCells
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.table import Table, check_size
from kmeans_studio.files.tables.understand import understand


def table_from_frame(frame: Any, reading: ReadOptions) -> Table:
    """Every row, in order. A pandas index is no column."""
    frame = frame.collect() if hasattr(type(frame), "collect") else frame
    if not hasattr(frame, "columns"):
        raise InputError("Give a pandas or Polars frame, or a path. For an array, use `fit`.")
    if not len(frame) or not len(frame.columns):
        raise InputError("The frame has no rows or no columns.")
    check_size(*frame.shape)
    if hasattr(type(frame), "iloc"):
        columns = [_cells(each.to_numpy(), each.isna().to_numpy()) for _, each in frame.items()]
    else:
        columns = [_cells(each.to_numpy(), each.is_null().to_numpy()) for each in frame]
    grid, names = ColumnCells(columns, len(frame)), [str(name) for name in frame.columns]
    # Its columns have types, as a Parquet file's do.
    return understand(grid, Origin("frame", "frame"), reading, DetectedLayout("parquet"), names)


def _cells(values: Array, missing: Array) -> Array:
    """Numbers, or else text."""
    if values.dtype == object and all(isinstance(v, float | Decimal) for v in values[~missing]):
        return np.where(missing, np.nan, values).astype(float)
    if values.dtype.kind in "iuf" and values.ndim == 1:
        return values
    if values.dtype.kind == "M":
        texts = values.astype("M8[s]").astype(TEXT)
    else:
        texts = np.array([str(value) for value in values], TEXT)
    return np.where(missing, "", texts)
