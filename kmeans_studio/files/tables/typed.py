"""Sources whose columns have names and types: Parquet files, and pandas or Polars frames."""

import glob
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.cells import TEXT, Cells, ColumnCells, chunks
from kmeans_studio.files.tables.table import check_size

_SIZES = ("tinyint", "smallint", "integer", "bigint")
_NUMERIC = {"float", "double", *_SIZES, *(f"u{size}" for size in _SIZES)}


def read_parquet(path: Path, legacy: bool) -> tuple[Cells, list[str]]:
    """The cells, and the names of the columns."""
    import duckdb

    # Left to itself, DuckDB downloads extensions and spills into the working folder.
    offline = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), False)
    with duckdb.connect(config={**offline, "temp_directory": ""}) as connection:
        connection.execute("SET enable_progress_bar = false")
        # DuckDB reads a path as a pattern, and a folder such as year=2024 as a column.
        source = connection.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
        [(height,)] = source.count("*").fetchall()
        check_size(height, len(source.types))
        columns: list[Array] = []
        # Columns are asked for by position, so that no name enters a query.
        for place, kind in enumerate(source.types):
            progress.report("Reading", place / len(source.types))
            # A DECIMAL with no fraction may be an identifier, too long for a double.
            fraction = kind.id == "decimal" and dict(kind.children)["scale"]
            if kind.id in _NUMERIC or (fraction and not legacy):
                columns.append(np.asanyarray(source.select(f"#{place + 1} AS v").fetchnumpy()["v"]))
                continue
            texts = source.select(f"coalesce(#{place + 1}::VARCHAR, '')").sql_query()
            columns.append(np.empty(height, TEXT))
            with connection.cursor() as cursor:
                cursor.execute(texts)
                for part in chunks(height):
                    rows = cursor.fetchmany(part.stop - part.start)
                    columns[-1][part] = [text for (text,) in rows]
        return ColumnCells(columns, height), source.columns


def read_frame(frame: Any) -> tuple[Cells, list[str]]:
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
    return ColumnCells(columns, len(frame)), [str(name) for name in frame.columns]


def _cells(values: Array, missing: Array) -> Array:
    """Numbers, or else text. A duration is in days."""
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    if values.dtype == object and all(isinstance(v, float | Decimal) for v in values[~missing]):
        return np.where(missing, np.nan, values).astype(float)
    if values.dtype.kind in "iuf" and values.ndim == 1:
        return values
    if values.dtype.kind != "M":
        return np.where(missing, "", np.array([*map(str, values)], TEXT))
    unit = "M8[D]" if np.array_equal(values.astype("M8[D]"), values, equal_nan=True) else "M8[s]"
    return np.where(missing, "", values.astype(unit).astype(TEXT))
